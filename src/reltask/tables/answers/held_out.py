"""Labels beside what models that had not seen them predicted. In every figure, an item counts once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, xlogy

from reltask.evaluation import metrics
from reltask.support.arrays import Array, Floats, Ints
from reltask.tables.answers.borrowing import Mean, Tally

OURS, TARGET_ONLY, POOLED, GUESS = "ours", "target only", "pooled", "guess"
LEAST_ITEMS = 10
LEAST_PER_CLASS = 3


@dataclass(frozen=True)
class HeldOut:
    labels: Ints
    items: Ints
    tasks: Ints
    by_model: dict[str, Floats]  # log-probabilities (repeats, rows, classes)
    folds: Ints | None = None  # (repeats, rows); None if one model predicted all rows in each repeat
    threshold: float | None = None  # from which the positive class is predicted; else the likeliest one is

    @property
    def n_classes(self) -> int:
        return self.by_model[OURS].shape[2]

    @property
    def n_folds(self) -> int:
        return 1 if self.folds is None else int(self.folds.max()) + 1

    @cached_property
    def n_items(self) -> int:
        return len(np.unique(self.items))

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
        return self.log_proba(model)[:, np.arange(len(self.labels)), self.labels]

    def squared_error(self, model: str) -> Floats:
        """(repeats, rows): half the sum over the classes, which for two is the square for either."""
        return ((np.exp(self.log_proba(model)) - np.eye(self.n_classes)[self.labels]) ** 2).sum(axis=2) / 2

    def gain(self, baseline: str) -> Floats:
        """(repeats, rows)."""
        return self.log_likelihood(OURS) - self.log_likelihood(baseline)

    def beyond_shuffled(self) -> Floats:
        """(1, rows): how much better each label is predicted than it would be if the labels were shuffled.

        A wrong share of the classes changes both alike, so this judges only the rule.
        """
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

    def mean(self, by_row: Floats) -> Mean:
        """Of values (repeats, rows).

        Folds share training rows, so the plain variance is too small. Nadeau and Bengio (2003) correct it.
        """
        values = by_row.mean(axis=0)
        totals = np.bincount(self._item_numbers, values - values.mean())
        variance = (totals**2).sum() / len(values) ** 2 * self.n_items / max(self.n_items - 1, 1)
        inflation = 1.0 if self.folds is None else 1 + self.n_folds / (self.n_folds - 1)
        draws = by_row.mean(axis=1) if self.folds is None else np.array([values.mean()])
        return Mean(draws, float(variance), inflation, self.n_items, self.is_enough)

    def tally(self, hits: Array, among: Array | float = 1.0) -> Tally:
        """How many of the rows `among` are `hits`. Both broadcast to (..., models, rows).

        An item's m rows count as one in all, since they may be one outcome told m times.
        """
        hits, among = np.broadcast_arrays(hits * among, np.asarray(among, dtype=float))
        rows_per_item = among @ self._item_sizes / np.maximum(among.sum(axis=-1), 1e-300)
        worth = 1 / np.maximum(rows_per_item, 1)
        return Tally(worth * hits.sum(axis=-1), worth * among.sum(axis=-1))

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
        """For an interval from these rows alone.

        A rare class carries most of the loss, and an interval from rows that lack it would be far too narrow.
        """
        sizes = [len(np.unique(self.items[self.labels == label])) for label in np.unique(self.labels)]
        return self.n_items >= LEAST_ITEMS and sum(size >= LEAST_PER_CLASS for size in sizes) >= 2

    @cached_property
    def _item_numbers(self) -> Ints:
        return np.unique(self.items, return_inverse=True)[1]

    @cached_property
    def _item_sizes(self) -> Floats:
        """Of each row's item."""
        return np.bincount(self._item_numbers)[self._item_numbers].astype(float)

    def _wins_and_pairs(self, log_proba: Floats, groups: Ints) -> tuple[float, float]:
        odds = log_proba - log_proba[:, ::-1] if self.n_classes == 2 else log_proba
        wins = pairs = 0.0
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            for label in np.unique(self.labels[rows]):
                is_of_class = self.labels[rows] == label
                if count := np.count_nonzero(is_of_class) * np.count_nonzero(~is_of_class):
                    wins += count * metrics.auc(is_of_class, odds[rows, label])
                    pairs += count
        return wins, pairs


def item_count(items: Ints) -> float:
    """How many draws these rows are worth, if an item's rows are one (Kish, 1965)."""
    sizes = np.unique(items, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def signal(log_likelihoods: Floats, labels: Ints, tasks: Ints) -> float:
    """How much better, in total, the rows were predicted than by their own task's share of each class."""
    counts = metrics.cross_counts(tasks, labels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return float(log_likelihoods.sum() - xlogy(counts, shares).sum())
