"""All that `reltask fit` works out about one table."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables import explanation
from reltask.tables.answers import similarity, stand_ins
from reltask.tables.answers.baselines import Baseline
from reltask.tables.answers.effects import effect_table
from reltask.tables.answers.similarity import Similarity
from reltask.tables.answers.stand_ins import StandIns
from reltask.tables.answers.validation import MOST_TESTED_TASKS, Validation, cross_validate
from reltask.tables.answers.verdicts import LEAST_ITEMS, NOT_TESTED, TOO_FEW, signal
from reltask.tables.encoding.encoders import CategoryEncoder, Encoder
from reltask.tables.fitter import Fitter
from reltask.tables.fitting import Fitted
from reltask.tables.methods import NO_SOURCES, POOL_METHODS
from reltask.tables.options import FitOptions
from reltask.tables.progress import progress
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.labels import UNLABELLED
from reltask.tables.reading.spelling import listed
from reltask.tables.saved.model import Model

_SLOW_CELLS = 100_000
_LEAST_SIGNAL = 1.0  # in total log-likelihood; with less, relevances and groups are fitted to noise


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    options: FitOptions
    target: int | None
    model: Model
    verdict: str  # on the method against target-only
    validation: Validation | None
    stand_ins: StandIns | None
    similarity: Similarity | None
    no_transfer_probability: float | None
    is_linear: bool
    sources: pd.DataFrame
    tasks: pd.DataFrame
    rows: pd.DataFrame
    effects: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]

    @property
    def is_new_task(self) -> bool:
        return self.target is not None and not len(self.dataset.labelled_rows(self.target))

    @property
    def comparison(self) -> pd.DataFrame:
        """Each model's held-out scores, and beside each baseline the method's gain over it."""
        gains = ["gain", "gain_low", "gain_high", "verdict"]
        if self.validation is None:
            return pd.DataFrame(columns=["model", "log_likelihood", "accuracy", "auc", "brier", *gains])
        rows = {own.baseline: (own.mean, own.low, own.high, own.verdict) for own in self.validation.gains}
        return self.validation.scores.join(pd.DataFrame.from_dict(rows, "index", columns=gains), on="model")

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.effects.drop(columns="kind")

    @property
    def stand_in_table(self) -> pd.DataFrame:
        return self.stand_ins.table if self.stand_ins else pd.DataFrame(columns=stand_ins.COLUMNS)

    @property
    def similarity_table(self) -> pd.DataFrame:
        return self.similarity.table() if self.similarity else pd.DataFrame(columns=similarity.COLUMNS)


@threadpool_limits.wrap(limits=1)  # sums split among threads would make the result depend on their number
def study_table(dataset: Dataset, options: FitOptions, quiet: bool = True) -> Study:
    target = None if options.target is None else dataset.task_number(options.target)
    _check(dataset, options, target)
    is_slow = dataset.features.size >= _SLOW_CELLS or (dataset.features.dtypes == "str").any()
    with progress(quiet, bool(is_slow)) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it becomes a note
        return _study(Fitter(dataset, options, bar), target)


def _check(dataset: Dataset, options: FitOptions, target: int | None) -> None:
    labelled = np.unique(dataset.tasks[dataset.labelled_rows()])
    if target is not None and target not in labelled:
        if options.method not in POOL_METHODS:
            raise UserError(
                f"No row of the target {dataset.task_names[target]!r} has a label. Label some, or use the "
                f"method {' or '.join(POOL_METHODS)}."
            )
    elif len(labelled) == 1:
        raise UserError(
            f"Only the task {dataset.task_names[labelled[0]]!r} has labelled rows, so there is nothing to "
            "transfer from."
        )


def _study(fitter: Fitter, target: int | None) -> Study:
    dataset, options, labelled = fitter.dataset, fitter.options, fitter.dataset.labelled_rows()
    is_pool, has_labels = options.method in POOL_METHODS, target in dataset.tasks[labelled]
    fitted = fitter.fit(labelled, target if has_labels else None)
    pool = fitted.estimator
    new_task = pool.adapt() if options.all_tasks or not has_labels else None
    estimator: Any = pool if has_labels else new_task
    estimators = {task: pool.for_task(task) for task in pool.tasks_.tolist()} if options.all_tasks else {}
    if target is not None:
        estimators[target] = estimator
    model = Model.of(
        fitted,
        dataset,
        options.method,
        None if target is None else dataset.task_names[target],
        {dataset.task_names[task]: own for task, own in estimators.items()},
        new_task if options.all_tasks else None,
    )

    label_probability = pool.label_probability() if is_pool else np.full(len(labelled), np.nan)
    alike = None
    if is_pool and len(pool.tasks_) <= similarity.MOST_TASKS:
        names = [dataset.task_names[task] for task in pool.tasks_]
        alike = Similarity.of(names, pool.agreement(), _has_signal(dataset, labelled, label_probability))
    X = fitted.encode(dataset.features, labelled)
    effects = effect_table(dataset, fitted.encoders, estimator, X)
    predicted = estimator.predict(X) if target is not None else None
    del X
    wanted = np.flatnonzero((dataset.labels == UNLABELLED) & (options.all_tasks | (dataset.tasks == target)))
    relevance = getattr(estimator, "row_relevance_", np.nan) if has_labels else np.nan
    is_target = (dataset.tasks == target) | (target is None)
    is_linear = getattr(estimator, "linear_", True)

    validation, others, verdict = _test(fitter, target, is_linear)
    notes = _notes(dataset, options, wanted, fitted.encoders)
    if not all(own.converged_ for own in estimators.values()):
        notes.append("The fit stopped at its iteration limit, so its figures are less exact than usual.")
    return Study(
        dataset=dataset,
        options=options,
        target=target,
        model=model,
        verdict=verdict,
        validation=validation,
        stand_ins=others,
        similarity=alike,
        no_transfer_probability=getattr(estimator, "no_transfer_probability_", None),
        is_linear=is_linear,
        sources=_sources(dataset, target, estimator, predicted, label_probability, alike, validation),
        tasks=explanation.task_table(dataset, alike, validation, options.method),
        rows=explanation.row_table(dataset, is_target, wanted, relevance, label_probability),
        effects=effects,
        predictions=_predictions(dataset, model, fitted, estimators, new_task, wanted),
        notes=notes,
    )


def _test(
    fitter: Fitter, target: int | None, is_linear: bool
) -> tuple[Validation | None, StandIns | None, str]:
    options = fitter.options
    if not options.folds:
        return None, None, NOT_TESTED
    baseline = Baseline(fitter.dataset)
    validation = cross_validate(fitter, baseline, target, is_linear)
    verdict = validation.gains[0].verdict if validation else TOO_FEW
    if verdict == TOO_FEW and target is not None and options.method in POOL_METHODS:
        return validation, stand_ins.try_stand_ins(fitter, baseline, target), verdict
    return validation, None, NOT_TESTED if options.method == NO_SOURCES else verdict


def _has_signal(dataset: Dataset, rows: Ints, label_probability: Floats) -> bool:
    likelihoods = np.log(np.maximum(label_probability, 1e-300))
    return signal(likelihoods, dataset.labels[rows], dataset.tasks[rows]) > _LEAST_SIGNAL


def _sources(
    dataset: Dataset,
    target: int | None,
    estimator: Any,
    predicted: Ints | None,
    label_probability: Floats,
    alike: Similarity | None,
    validation: Validation | None,
) -> pd.DataFrame:
    if target is None or predicted is None:
        return pd.DataFrame(columns=explanation.SOURCE_COLUMNS)
    labelled, name = dataset.labelled_rows(), dataset.task_names[target]
    own = dataset.tasks[labelled] == target
    can_tell = bool(own.any())
    if own.sum() >= LEAST_ITEMS and not np.isnan(label_probability).any():
        can_tell = _has_signal(dataset, labelled[own], label_probability[own])
    if own.sum() >= LEAST_ITEMS and validation is not None:
        can_tell &= validation.has_signal
    agreement = {}
    if alike is not None and name in alike.names:
        agreement = dict(zip(alike.names, alike.agreement[alike.names.index(name)], strict=True))
    return explanation.source_table(dataset, estimator, predicted, agreement, can_tell)


def _predictions(
    dataset: Dataset, model: Model, fitted: Fitted, estimators: dict[int, Any], new_task: Any, rows: Ints
) -> pd.DataFrame:
    table = explanation.row_identifiers(dataset, rows)
    predicted = model.predict(dataset.features, rows, table["task"].tolist())
    proba = predicted.drop(columns="prediction").to_numpy()
    proba = np.c_[1 - proba, proba] if proba.shape[1] == 1 else proba
    priority = 1 - proba.max(axis=1)  # all that a point estimate can say is where it is least sure
    if len(rows) and hasattr(fitted.estimator, "priority"):
        X, tasks = fitted.encode(dataset.features, rows), dataset.tasks[rows]
        for task in np.unique(tasks).tolist():
            own = np.flatnonzero(tasks == task)
            priority[own] = estimators.get(task, new_task).priority(X[own])
    return table.join(predicted).assign(priority=priority, toss_up=explanation.are_toss_ups(proba))


def _notes(dataset: Dataset, options: FitOptions, predicted: Ints, encoders: list[Encoder]) -> list[str]:
    notes, n_tasks = list(dataset.notes), len(dataset.task_names)
    if unused := np.count_nonzero(dataset.labels == UNLABELLED) - len(predicted):
        notes.append(f"Source rows with no label were left out: {unused:,}.")
    if idle := [encoder.column for encoder in encoders if not encoder.width]:
        notes.append(
            f"Columns that are constant, or in which nothing repeats, have no effect: {listed(idle)}."
        )
    for encoder in encoders:
        if isinstance(encoder, CategoryEncoder) and encoder.width:
            cells = dataset.features[encoder.column]
            if rare := np.count_nonzero(encoder.level_numbers(cells) < 0):
                notes.append(
                    f"Column {encoder.column!r} has a value too rare to learn in {rare:,} of the rows. "
                    "It counts as an average value."
                )
    if options.target is None and options.folds and n_tasks > MOST_TESTED_TASKS:
        notes.append(f"The verdict is on {MOST_TESTED_TASKS} of the tasks, drawn at random.")
    if n_tasks > similarity.MOST_TASKS:
        notes.append(f"With over {similarity.MOST_TASKS:,} tasks, their pairs are not compared.")
    return notes
