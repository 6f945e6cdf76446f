"""Held-out classes. A prediction is the log-probability of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, xlogy

from reltask.evaluation import metrics
from reltask.support.arrays import Array, Floats, Ints, rows_by_value
from reltask.tables.answers.borrowing import Tally
from reltask.tables.answers.held_out import GUESS, LEAST_ITEMS, OURS, HeldOut

LEAST_PER_CLASS = 3


@dataclass(frozen=True)
class HeldOutClasses(HeldOut):
    headline_score = "accuracy"
    threshold: float | None = None  # from which the positive class is predicted; else the likeliest one is

    @staticmethod
    def fit_of(predicted: Floats, labels: Array) -> Floats:
        return predicted[..., np.arange(len(labels)), labels]

    @staticmethod
    def expected_gain(ours: Floats, other: Floats) -> Floats:
        """Kullback and Leibler's divergence."""
        return (np.exp(ours) * (ours - other)).sum(axis=-1).mean(axis=-1)

    @property
    def n_classes(self) -> int:
        return self.by_model[OURS].shape[2]

    def log_proba(self, model: str) -> Floats:
        """(repeats, rows, classes). The guess knows each class's share of these very rows."""
        if model != GUESS:
            return self.by_model[model]
        shares = np.bincount(self.labels, minlength=self.n_classes) / len(self.labels)
        return np.tile(np.log(shares + 1e-300), (1, len(self.labels), 1))

    def mean_log_proba(self, model: str) -> Floats:
        """(rows, classes), of the probabilities' mean over the repeats."""
        log_proba = self.log_proba(model)
        return logsumexp(log_proba, axis=0) - np.log(len(log_proba))

    def log_likelihood(self, model: str) -> Floats:
        """(repeats, rows)."""
        return self.fit_of(self.log_proba(model), self.labels)

    def squared_error(self, model: str) -> Floats:
        """(repeats, rows): half the sum over the classes, which for two is the square for either."""
        return ((np.exp(self.log_proba(model)) - np.eye(self.n_classes)[self.labels]) ** 2).sum(axis=2) / 2

    def gain(self, baseline: str) -> Floats:
        """(repeats, rows)."""
        return self.log_likelihood(OURS) - self.log_likelihood(baseline)

    def beyond_shuffled(self) -> Floats:
        log_proba = self.log_proba(OURS).mean(axis=0)
        flags = np.eye(self.n_classes)[self.labels]
        return ((flags - flags.mean(axis=0)) * (log_proba - log_proba.mean(axis=0))).sum(axis=1)[None]

    def outcomes(self, model: str) -> Floats:
        """Log-probabilities (models, rows, classes). A cross-validation's repeats stand for one model."""
        return self.log_proba(model) if self.folds is None else self.mean_log_proba(model)[None]

    def predicted(self, model: str) -> Ints:
        """(models, rows)."""
        log_proba = self.outcomes(model)
        if self.threshold is None or model == GUESS:
            return log_proba.argmax(axis=2)
        return (np.exp(log_proba[..., 1]) >= self.threshold).astype(np.int64)

    def signal(self) -> float:
        return signal(self.log_likelihood(OURS).mean(axis=0), self.labels, self.tasks)

    def score_of(self, model: str, rows: Ints | slice = slice(None)) -> float:
        return float(np.mean(self.predicted(model)[:, rows] == self.labels[rows]))

    def auc(self, model: str) -> Tally:
        """As a share of so many draws as give it Newcombe's (2006) variance. Without two classes, none.

            variance = a (1 - a) (1 + (N - 1) ((1 - a) / (2 - a) + a / (1 + a))) / (positives negatives)

        N is the mean of the two counts. It ranks only rows of one task that one model scored: pooling the
        folds would punish a model for its intercept. Of over two classes, each stands against the rest.
        """
        log_probas = self.log_proba(model)
        folds = np.zeros(log_probas.shape[:2], dtype=np.int64) if self.folds is None else self.folds
        groups = folds + self.n_folds * self.tasks
        counts = np.array([self._wins_and_pairs(*repeat) for repeat in zip(log_probas, groups, strict=False)])
        wins, pairs = (counts if self.folds is None else counts.sum(axis=0, keepdims=True)).T
        auc = wins / np.maximum(pairs, 1)

        negatives = self.n_items * np.bincount(self.labels).max() / len(self.labels)
        dependence = 1 + (self.n_items / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        count = (pairs > 0) * negatives * (self.n_items - negatives) / dependence
        return Tally(auc * count, count)

    @cached_property
    def is_enough(self) -> bool:
        """A rare class carries most of the loss, so rows without it give far too narrow an interval."""
        sizes = [len(np.unique(self.items[self.labels == label])) for label in np.unique(self.labels)]
        return self.n_items >= LEAST_ITEMS and sum(size >= LEAST_PER_CLASS for size in sizes) >= 2

    def _wins_and_pairs(self, log_proba: Floats, groups: Ints) -> tuple[float, float]:
        odds = log_proba - log_proba[:, ::-1] if self.n_classes == 2 else log_proba
        wins = pairs = 0.0
        for _, rows in rows_by_value(groups):
            for label in np.unique(self.labels[rows]):
                is_of_class = self.labels[rows] == label
                if count := np.count_nonzero(is_of_class) * np.count_nonzero(~is_of_class):
                    wins += count * metrics.auc(is_of_class, odds[rows, label])
                    pairs += count
        return wins, pairs


def signal(log_likelihoods: Floats, labels: Ints, tasks: Ints) -> float:
    """How much better, in total, the rows were predicted than by their own task's share of each class."""
    counts = metrics.cross_counts(tasks, labels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return float(log_likelihoods.sum() - xlogy(counts, shares).sum())
