"""Did transfer help? Repeated cross-validation on the target's rows, against target-only and pooled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from reltask.evaluation.folds import deal_folds
from reltask.evaluation.unseen_classes import with_unseen_classes
from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.answers.baselines import POOLED, STRENGTHS, TARGET_ONLY, Baseline, best_strength
from reltask.tables.answers.scores import SCORES, held_out_scores
from reltask.tables.answers.verdicts import Gain, gain, signal
from reltask.tables.fitting import Fitted, fit_method
from reltask.tables.options import POOL_METHODS
from reltask.tables.progress import Progress
from reltask.tables.reading.dataset import Dataset

MOST_REPEATS = 10
MOST_TESTED_TASKS = 250
_PREDICTIONS_WANTED = 600  # of log-odds; with so many, another draw of the folds changes little
_MOST_REFITTED_REPEATS = 3
_MOST_REFITTED_ROWS = 4000  # the table's labels times the repeats, if each fold costs a fit
_FEW_ROWS = 20  # of a target: they teach a kernel or trees next to nothing
_LEAST_SHARED = 0.8  # of all labels, for one fit of the sources to serve every fold

FoldPredictor = Callable[[Bools], Floats]  # from the held-out rows to the tested ones' log-probabilities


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


def comparison_table(validation: Validation | None) -> pd.DataFrame:
    """Each model's held-out scores, and beside each baseline the method's gain over it."""
    gains = ["gain", "gain_low", "gain_high", "verdict"]
    columns = ["model", *SCORES, *gains, *(name + end for name in SCORES for end in ("_low", "_high"))]
    if validation is None:
        return pd.DataFrame(columns=columns)
    rows = {own.baseline: (own.mean, own.low, own.high, own.verdict) for own in validation.gains}
    return validation.scores.join(pd.DataFrame.from_dict(rows, "index", columns=gains), on="model")[columns]


def cross_validate(
    whole: Fitted, target: int | None, baseline: Baseline, progress: Progress
) -> Validation | None:
    """With no target, every task is tested. None if there are not two items to deal into folds.

    A model that is not linear learns much from the target's rows before the pool, so each fold refits it.
    """
    dataset, options, labelled = whole.dataset, whole.options, whole.rows
    rng = np.random.default_rng(options.seed)
    tested = _rows_of_all_tasks(dataset, rng) if target is None else dataset.labelled_rows(target)
    n_items = len(np.unique(dataset.items[tested]))
    if (n_folds := min(options.folds, n_items)) < 2:
        return None
    repeats = -(-_PREDICTIONS_WANTED // (len(tested) * (len(dataset.classes) - 1)))
    repeats = 1 if n_folds == n_items else min(repeats, MOST_REPEATS)
    sources = labelled[~np.isin(dataset.items[labelled], dataset.items[tested])]
    adds_little = _is_mostly_linear(whole) or len(tested) < _FEW_ROWS
    can_be_shared = options.method in POOL_METHODS and len(sources) >= _LEAST_SHARED * len(labelled)
    if target is not None and adds_little and can_be_shared and dataset.has_every_class(sources):
        [predict] = progress.run("Fitting the sources", [partial(_adapting, whole, sources, tested)])
    else:
        repeats = max(1, min(repeats, _MOST_REFITTED_REPEATS, _MOST_REFITTED_ROWS // len(labelled)))
        predict = partial(_refitted, whole, tested, target)

    is_tested = np.isin(np.arange(len(dataset.items)), tested)
    deals = [deal_folds(dataset.items, is_tested, n_folds, rng) for _ in range(repeats)]
    shape, tasks = (len(tested), len(dataset.classes)), dataset.tasks[tested]
    ours, alone = np.empty((repeats, *shape)), np.empty((len(STRENGTHS), repeats, *shape))
    pooled = np.empty((len(STRENGTHS), 1, *shape))  # it hardly depends on the draw, so it has just one

    def test_fold(repeat: int, fold: int) -> None:
        held_out = deals[repeat] == fold
        is_test = held_out[tested]
        ours[repeat, is_test] = predict(held_out)
        for task in np.unique(tasks[is_test]):
            test, train = is_test & (tasks == task), ~is_test & (tasks == task)
            alone[:, repeat, test] = baseline.log_proba(tested[train], tested[test])
        if repeat == 0:
            pooled[:, 0, is_test] = baseline.log_proba(labelled[~held_out[labelled]], tested[is_test])

    progress.run("Testing on held-out rows", [partial(test_fold, *at) for at in np.ndindex(repeats, n_folds)])
    labels, models = dataset.labels[tested], {options.method: ours}
    for name, by_strength in ((TARGET_ONLY, alone), (POOLED, pooled)):
        models[name] = by_strength[best_strength(by_strength, labels)]
    return _validation(dataset, tested, models, np.array([deal[tested] for deal in deals]))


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
    if np.count_nonzero(counts) < 2:  # nothing to learn but which class is the common one
        return with_unseen_classes(np.zeros((len(test), 1)), np.flatnonzero(counts), counts)
    fitted = fit_method(dataset, whole.options, train, target)
    X, pool = fitted.encode(test), fitted.estimator
    if target is not None:
        return fitted.log_proba(pool, X)
    log_proba = np.empty((len(test), len(counts)))
    for task in np.unique(dataset.tasks[test]):
        rows = np.flatnonzero(dataset.tasks[test] == task)
        estimator = pool.for_task(task) if task in pool.tasks_ else pool.adapt()
        log_proba[rows] = fitted.log_proba(estimator, X[rows])
    return log_proba


def _validation(dataset: Dataset, rows: Ints, models: dict[str, Floats], fold_of: Ints) -> Validation:
    """`models` hold log-probabilities (repeats, rows, classes), the method's first."""
    labels, items, tasks = dataset.labels[rows], dataset.items[rows], dataset.tasks[rows]
    folds = int(fold_of.max()) + 1
    log_proba = {name: logsumexp(own, axis=0) - np.log(len(own)) for name, own in models.items()}
    likelihood = {name: own[:, np.arange(len(rows)), labels].mean(axis=0) for name, own in models.items()}
    scores = pd.DataFrame(
        {"model": name, **held_out_scores(own, labels, items, tasks, fold_of)} for name, own in models.items()
    )
    ours = next(iter(likelihood.values()))
    has_signal = signal(ours, labels, tasks) > 0
    gains = [
        gain(name, ours - likelihood[name], items, labels, folds, has_signal)
        for name in (TARGET_ONLY, POOLED)
    ]
    return Validation(folds, len(fold_of), rows, labels, log_proba, likelihood, scores, gains, has_signal)
