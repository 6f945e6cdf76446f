"""Repeated cross-validation on the target's own rows, against target-only and pooled."""

from collections.abc import Callable
from functools import partial

import numpy as np

from reltask.evaluation.folds import deal_folds
from reltask.evaluation.unseen_classes import with_unseen_classes
from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.answers.baselines import STRENGTHS, Baseline, held_out_of, with_best_strength
from reltask.tables.answers.held_out import OURS, POOLED, TARGET_ONLY, HeldOut
from reltask.tables.fitting import Fitted, fit_method
from reltask.tables.model import NUMERIC_COLUMNS
from reltask.tables.options import POOL_METHODS
from reltask.tables.progress import Progress
from reltask.tables.reading.dataset import Dataset

MOST_REPEATS = 4
MOST_TESTED_TASKS = 250
_PREDICTIONS_WANTED = 240  # of log-odds; with so many, another draw of the folds changes little
_MOST_REFITTED_REPEATS = 2
_MOST_REFITTED_ROWS = 4000  # the table's labels times the repeats, if each fold costs a fit
_FEW_ROWS = 20  # of a target: they teach a kernel or trees next to nothing
_LEAST_SHARED = 0.8  # of all labels, for one fit of the sources to serve every fold

FoldPredictor = Callable[[Bools], Floats]  # from the held-out rows to the tested ones' predictions


def cross_validate(
    whole: Fitted, target: int | None, baseline: Baseline, progress: Progress
) -> HeldOut | None:
    """With no target, every task is tested. None if there are not two items to deal into folds.

    A model that is not linear learns much from the target's rows before the pool, so each fold refits it.
    """
    dataset, options, labelled = whole.dataset, whole.options, whole.rows
    rng = np.random.default_rng(options.seed)
    tested = _rows_of_all_tasks(dataset, rng) if target is None else dataset.labelled_rows(target)
    n_items = len(np.unique(dataset.items[tested]))
    if (n_folds := min(options.folds, n_items)) < 2:
        return None
    repeats = 1 if n_folds == n_items else repeats_for(len(tested), dataset.n_logits)
    sources = labelled[~np.isin(dataset.items[labelled], dataset.items[tested])]
    adds_little = _is_mostly_linear(whole) or len(tested) < _FEW_ROWS
    can_be_shared = options.method in POOL_METHODS and len(sources) >= _LEAST_SHARED * len(labelled)
    if target is not None and adds_little and can_be_shared and dataset.has_every_class(sources):
        [predict] = progress.run("Fitting the sources", [partial(_adapting, whole, sources, tested)])
    else:
        repeats = max(1, min(repeats, _MOST_REFITTED_REPEATS, _MOST_REFITTED_ROWS // len(labelled)))
        predict = partial(_refitted, whole, tested, target)

    is_tested = np.isin(np.arange(len(dataset.items)), tested)
    deals = np.array([deal_folds(dataset.items, is_tested, n_folds, rng) for _ in range(repeats)])
    tasks = dataset.tasks[tested]
    ours = np.empty((repeats, len(tested), len(dataset.classes or NUMERIC_COLUMNS)))
    shape = len(tested), len(dataset.classes) or 1
    alone = np.empty((len(STRENGTHS), repeats, *shape))
    pooled = np.empty((len(STRENGTHS), 1, *shape))  # it hardly depends on the draw, so it has just one

    def test_fold(repeat: int, fold: int) -> None:
        held_out = deals[repeat] == fold
        is_test = held_out[tested]
        ours[repeat, is_test] = predict(held_out)
        for task in np.unique(tasks[is_test]):
            test, train = is_test & (tasks == task), ~is_test & (tasks == task)
            alone[:, repeat, test] = baseline.predict(tested[train], tested[test])
        if repeat == 0:
            pooled[:, 0, is_test] = baseline.predict(labelled[~held_out[labelled]], tested[is_test])

    progress.run("Testing on held-out rows", [partial(test_fold, *at) for at in np.ndindex(repeats, n_folds)])
    by_model = {
        OURS: ours,
        TARGET_ONLY: with_best_strength(dataset, alone, tested),
        POOLED: with_best_strength(dataset, pooled, tested),
    }
    return held_out_of(dataset, tested, by_model, deals[:, tested])


def repeats_for(n_rows: int, n_logits: int) -> int:
    return min(-(-_PREDICTIONS_WANTED // (n_rows * n_logits)), MOST_REPEATS)


def _is_mostly_linear(whole: Fitted) -> bool:
    """A minor share for trees changes too little to be worth a fit for each fold."""
    if whole.options.method not in POOL_METHODS:
        return True
    return whole.estimator.predictive_.linear_share > 0.5


def _rows_of_all_tasks(dataset: Dataset, rng: np.random.Generator) -> Ints:
    labelled = dataset.labelled_rows()
    chosen = rng.permutation(np.unique(dataset.tasks[labelled]))[:MOST_TESTED_TASKS]
    return labelled[np.isin(dataset.tasks[labelled], chosen)]


def _adapting(whole: Fitted, sources: Ints, tested: Ints) -> FoldPredictor:
    predict = whole.adapting(sources, tested, tested)
    return lambda held_out: predict(tested[~held_out[tested]], tested[held_out[tested]])


def _refitted(whole: Fitted, tested: Ints, target: int | None, held_out: Bools) -> Floats:
    dataset, labelled = whole.dataset, whole.rows
    train, test = labelled[~held_out[labelled]], tested[held_out[tested]]
    counts = np.bincount(dataset.labels[train], minlength=len(dataset.classes))
    if dataset.classes and np.count_nonzero(counts) < 2:  # nothing to learn but which class is the common one
        return with_unseen_classes(np.zeros((len(test), 1)), np.flatnonzero(counts), counts)
    fitted = fit_method(dataset, whole.options, train, target)
    X, pool = fitted.encode(test), fitted.estimator
    if target is not None:
        return fitted.predict(pool, X)
    predicted = np.empty((len(test), len(dataset.classes or NUMERIC_COLUMNS)))
    for task in np.unique(dataset.tasks[test]):
        rows = np.flatnonzero(dataset.tasks[test] == task)
        estimator = pool.for_task(task) if task in pool.tasks_ else pool.adapt()
        predicted[rows] = fitted.predict(estimator, X[rows])
    return predicted
