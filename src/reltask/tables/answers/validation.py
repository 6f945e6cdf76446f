"""Did transfer help? Repeated cross-validation on the target's rows, against target-only and pooled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from reltask.evaluation import metrics
from reltask.evaluation.splits import item_folds
from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.answers.baselines import POOLED, STRENGTHS, TARGET_ONLY, Baseline, best_strength
from reltask.tables.answers.verdicts import Gain, gain, signal
from reltask.tables.fitter import Fitter
from reltask.tables.methods import POOL_METHODS
from reltask.tables.reading.dataset import Dataset

MOST_REPEATS = 10
MOST_TESTED_TASKS = 250
_PREDICTIONS_WANTED = 600  # of log-odds; with so many, another draw of the folds changes little
_MOST_REFITTED_REPEATS = 3
_SMALL_ROWS, _SMALL_TASKS = 5000, 50  # a table that is quick to fit again


@dataclass(frozen=True)
class Validation:
    folds: int
    repeats: int
    rows: Ints  # those that were held out
    labels: Ints
    log_proba: dict[str, Floats]  # by model: each row's prediction, averaged over the repeats
    log_likelihood: dict[str, Floats]  # by model: each row's, likewise
    scores: pd.DataFrame  # a row for the method and each baseline
    gains: list[Gain]  # over target-only, then over pooled
    has_signal: bool  # whether the method beat the share of each class

    def is_right(self, model: str) -> Bools:
        return self.log_proba[model].argmax(axis=1) == self.labels


def cross_validate(
    fitter: Fitter, baseline: Baseline, target: int | None, is_linear: bool = True
) -> Validation | None:
    """With no target, every task is tested. None if there are not two items to deal into folds.

    A model that is not linear learns much from the target's rows before the pool, so each fold refits it.
    """
    dataset, options = fitter.dataset, fitter.options
    labelled, rng = dataset.labelled_rows(), np.random.default_rng(options.seed)
    tested = _rows_of_all_tasks(dataset, rng) if target is None else dataset.labelled_rows(target)
    n_items = len(np.unique(dataset.items[tested]))
    if (folds := min(options.folds, n_items)) < 2:
        return None
    repeats = -(-_PREDICTIONS_WANTED // (len(tested) * (len(dataset.classes) - 1)))
    repeats = 1 if folds == n_items else min(repeats, MOST_REPEATS)
    if target is not None and is_linear and (sources := _sources_to_share(fitter, tested)) is not None:
        predict = _adapting(fitter, sources, tested)
    else:
        is_small = len(labelled) <= _SMALL_ROWS and len(dataset.task_names) <= _SMALL_TASKS
        repeats = min(repeats, _MOST_REFITTED_REPEATS if is_small else 1)
        fitter.expect(folds * repeats)
        predict = _refitting(fitter, tested, target)

    shape = (len(tested), len(dataset.classes))
    ours, alone = np.empty((repeats, *shape)), np.empty((len(STRENGTHS), repeats, *shape))
    pooled = np.empty((len(STRENGTHS), 1, *shape))  # it hardly depends on the draw, so it has just one
    fold_of = np.empty((repeats, len(tested)), dtype=np.int64)
    tasks = dataset.tasks[tested]
    for repeat in range(repeats):
        for fold, held_out in enumerate(item_folds(dataset.items, tested, folds, rng)):
            is_test = held_out[tested]
            fold_of[repeat, is_test] = fold
            ours[repeat, is_test] = predict(held_out)
            for task in np.unique(tasks[is_test]):
                test, train = is_test & (tasks == task), ~is_test & (tasks == task)
                alone[:, repeat, test] = baseline.log_proba(tested[train], tested[test])
            if repeat == 0:
                pooled[:, 0, is_test] = baseline.log_proba(labelled[~held_out[labelled]], tested[is_test])

    labels = dataset.labels[tested]
    models = {options.method: ours}
    models |= {
        name: own[best_strength(own, labels)] for name, own in ((TARGET_ONLY, alone), (POOLED, pooled))
    }
    return _validation(dataset, tested, models, fold_of)


def _rows_of_all_tasks(dataset: Dataset, rng: np.random.Generator) -> Ints:
    labelled = dataset.labelled_rows()
    chosen = rng.permutation(np.unique(dataset.tasks[labelled]))[:MOST_TESTED_TASKS]
    return labelled[np.isin(dataset.tasks[labelled], chosen)]


def _sources_to_share(fitter: Fitter, tested: Ints) -> Ints | None:
    """Source rows on none of the target's items, if that is most rows. One pool then serves all folds."""
    dataset, labelled = fitter.dataset, fitter.dataset.labelled_rows()
    sources = labelled[~np.isin(dataset.items[labelled], dataset.items[tested])]
    enough = (
        len(sources) >= 0.8 * len(labelled) and np.isin(dataset.labels[tested], dataset.labels[sources]).all()
    )
    has_classes = len(np.unique(dataset.labels[sources])) > 1
    return sources if fitter.options.method in POOL_METHODS and enough and has_classes else None


def _adapting(fitter: Fitter, sources: Ints, tested: Ints) -> Callable[[Bools], Floats]:
    dataset = fitter.dataset
    fitter.expect(1)
    fitted = fitter.fit(sources, encoder_rows=np.union1d(sources, tested))
    X, y = fitted.encode(dataset.features, tested), dataset.labels[tested]

    def predict(held_out: Bools) -> Floats:
        train, test = np.flatnonzero(~held_out[tested]), np.flatnonzero(held_out[tested])
        return fitter.log_proba(fitted.estimator.adapt(X[train], y[train]), X[test], len(sources))

    return predict


def _refitting(fitter: Fitter, tested: Ints, target: int | None) -> Callable[[Bools], Floats]:
    dataset, labelled = fitter.dataset, fitter.dataset.labelled_rows()

    def predict(held_out: Bools) -> Floats:
        train, test = labelled[~held_out[labelled]], tested[held_out[tested]]
        log_proba = np.empty((len(test), len(dataset.classes)))
        if len(np.unique(dataset.labels[train])) < 2:  # nothing to learn but which class is the common one
            counts = np.bincount(dataset.labels[train], minlength=len(dataset.classes)) + 0.5
            return np.broadcast_to(np.log(counts / counts.sum()), log_proba.shape)
        fitted = fitter.fit(train, target)
        X, estimator = fitted.encode(dataset.features, test), fitted.estimator
        for task in np.unique(dataset.tasks[test]):
            own = estimator
            if target is None:
                own = estimator.for_task(task) if task in estimator.tasks_ else estimator.adapt()
            rows = np.flatnonzero(dataset.tasks[test] == task)
            log_proba[rows] = fitter.log_proba(own, X[rows], len(train))
        return log_proba

    return predict


def _validation(dataset: Dataset, rows: Ints, models: dict[str, Floats], fold_of: Ints) -> Validation:
    """`models` hold log-probabilities (repeats, rows, classes), the method's first."""
    labels, folds = dataset.labels[rows], int(fold_of.max()) + 1
    log_proba = {name: logsumexp(own, axis=0) - np.log(len(own)) for name, own in models.items()}
    likelihood = {name: own[:, np.arange(len(rows)), labels].mean(axis=0) for name, own in models.items()}
    scores = [
        {
            "model": name,
            "log_likelihood": likelihood[name].mean(),
            "accuracy": metrics.accuracy(log_proba[name], labels),
            "auc": auc_within_folds(own, labels, fold_of + folds * dataset.tasks[rows]),
            "brier": np.mean([metrics.brier(repeat, labels) for repeat in own]),
        }
        for name, own in models.items()
    ]
    ours = next(iter(likelihood.values()))
    has_signal = signal(ours, labels, dataset.tasks[rows]) > 0
    gains = [
        gain(name, ours - likelihood[name], dataset.items[rows], labels, folds, has_signal)
        for name in (TARGET_ONLY, POOLED)
    ]
    return Validation(
        folds, len(fold_of), rows, labels, log_proba, likelihood, pd.DataFrame(scores), gains, has_signal
    )


def auc_within_folds(log_probas: Floats, labels: Ints, fold_of: Ints) -> float:
    """Ranks only rows that one model scored: pooling the folds would punish a model for its intercept.

    With more than two classes, each stands against the rest.
    """
    wins = pairs = 0.0
    for log_proba, folds in zip(log_probas, fold_of, strict=False):
        odds = log_proba - log_proba[:, ::-1] if log_proba.shape[1] == 2 else log_proba
        for fold in np.unique(folds):
            own, scores = labels[folds == fold], odds[folds == fold]
            for label in np.unique(own):
                if count := np.count_nonzero(own == label) * np.count_nonzero(own != label):
                    wins, pairs = wins + count * metrics.auc(own == label, scores[:, label]), pairs + count
    return wins / pairs if pairs else np.nan
