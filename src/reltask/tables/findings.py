"""All that `reltask fit` works out about one table."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables import listings
from reltask.tables.answers.baselines import Baseline
from reltask.tables.answers.doubts import doubt_table
from reltask.tables.answers.effects import HELPER_COLUMNS, effect_table
from reltask.tables.answers.likeness import likeness_table
from reltask.tables.answers.scores import threshold_table
from reltask.tables.answers.similarity import Similarity
from reltask.tables.answers.stand_ins import STAND_IN_COLUMNS, StandIns, try_stand_ins
from reltask.tables.answers.validation import Validation, comparison_table, cross_validate
from reltask.tables.answers.verdicts import NOT_TESTED, TOO_FEW
from reltask.tables.fitting import Fitted, fit_method
from reltask.tables.model import Model
from reltask.tables.notes import fit_notes
from reltask.tables.odd_values import check_new_rows
from reltask.tables.options import NO_SOURCES, POOL_METHODS, FitOptions
from reltask.tables.progress import Progress, progress_of
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.labels import UNLABELLED
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.tasks import task_digest

_NO_PREDICTIONS = np.empty((0, 2)), np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Findings:
    dataset: Dataset
    options: FitOptions
    target: int | None
    model: Model
    verdict: str  # on the method against target-only
    validation: Validation | None
    stand_ins: StandIns | None
    similarity: Similarity
    comparison: pd.DataFrame
    thresholds: pd.DataFrame
    sources: pd.DataFrame
    tasks: pd.DataFrame
    rows: pd.DataFrame
    effects: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.effects.drop(columns=HELPER_COLUMNS)

    @property
    def stand_in_table(self) -> pd.DataFrame:
        return self.stand_ins.table if self.stand_ins else pd.DataFrame(columns=STAND_IN_COLUMNS)


@threadpool_limits.wrap(limits=1)  # sums split among threads would make the result depend on their number
def examine(dataset: Dataset, options: FitOptions, quiet: bool = True) -> Findings:
    target = None if options.target is None else dataset.task_number(options.target)
    _check(dataset, options, target)
    with progress_of(dataset, quiet) as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it becomes a note
        warnings.filterwarnings("ignore", "The number of unique classes")  # of a baseline on few rows
        return _examine(dataset, options, target, progress)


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


def _examine(dataset: Dataset, options: FitOptions, target: int | None, progress: Progress) -> Findings:
    labelled = dataset.labelled_rows()
    labelled_target = target if target in dataset.tasks[labelled] else None
    # The paper's methods model no task but the target, so the default one answers for the table.
    wanted = [options]
    if options.method not in POOL_METHODS:
        wanted.append(options.model_copy(update={"method": "adaptive"}))
    fit = partial(fit_method, rows=labelled, target=labelled_target, verbose=progress.is_detailed)
    fits = progress.run("Fitting", [partial(fit, dataset, method) for method in wanted])
    fitted, pool = fits[0], fits[-1]

    estimators, new_task = _task_estimators(fitted, target)
    model = _model(fitted, target, estimators, new_task)
    estimator = estimators.get(target)

    is_open = (dataset.labels == UNLABELLED) & (options.all_tasks | (dataset.tasks == target))
    open_rows = np.flatnonzero(is_open)
    notes = fit_notes(fitted, open_rows) + _check_open_rows(dataset, model, open_rows, options)

    label_probability = pool.estimator.label_probability()
    similarity = Similarity.of(pool, label_probability, labelled_target)
    steps = [
        partial(effect_table, pool, target),
        partial(doubt_table, pool, label_probability),
        partial(likeness_table, pool, similarity, target),
    ]
    effects, doubts, likeness = progress.run("Reading the fit", steps)
    validation, stand_ins, verdict = _test(fitted, target, progress)
    held_out = (validation.log_proba[options.method], validation.labels) if validation else _NO_PREDICTIONS

    if not all(one.converged_ for one in estimators.values()):
        notes.append("The fit stopped at its iteration limit, so its figures are less exact than usual.")
    return Findings(
        dataset=dataset,
        options=options,
        target=target,
        model=model,
        verdict=verdict,
        validation=validation,
        stand_ins=stand_ins,
        similarity=similarity,
        comparison=comparison_table(validation),
        thresholds=threshold_table(*held_out),
        sources=listings.source_table(fitted, likeness, estimator),
        tasks=listings.task_table(fitted, similarity, validation),
        rows=listings.row_table(dataset, labelled_target, is_open, estimator).join(doubts),
        effects=effects,
        predictions=listings.prediction_table(dataset, model, open_rows),
        notes=notes,
    )


def _check_open_rows(dataset: Dataset, model: Model, rows: Ints, options: FitOptions) -> list[str]:
    """The rows with no label are new rows to the model, like those of `predict`. Returns notes."""
    questions = Questions(options.trust)
    tasks = Coded(dataset.tasks[rows], dataset.task_names)
    check_new_rows(model, dataset.features.take(rows), tasks, questions)
    questions.ask()
    return questions.notes


def _task_estimators(fitted: Fitted, target: int | None) -> tuple[dict[Any, Any], Any]:
    """Those that the model keeps, by task; and that of a new task, if one is needed."""
    estimator, all_tasks = fitted.estimator, fitted.options.all_tasks
    new_task = estimator.adapt() if all_tasks or target not in fitted.tasks else None
    estimators = {task: estimator.for_task(task) for task in estimator.tasks_.tolist()} if all_tasks else {}
    if target is not None:
        estimators[target] = estimator if target in fitted.tasks else new_task
    return estimators, new_task


def _model(fitted: Fitted, target: int | None, estimators: dict[int, Any], new_task: Any) -> Model:
    dataset = fitted.dataset
    tasks = {dataset.task_names[task]: estimator.predictive_ for task, estimator in estimators.items()}
    candidates = [one for task in tasks.values() for one in getattr(task, "candidates", [])]
    uses_trees = any(candidate.task_code is not None for candidate in candidates)
    return Model(
        method=fitted.options.method,
        target=None if target is None else dataset.task_names[target],
        task_column=fitted.options.task,
        label_column=dataset.label_column,
        item_column=None if dataset.item_names is None else str(dataset.item_names.name),
        classes=list(dataset.classes),
        labels=dataset.label_schema,
        reading=dataset.schema,
        encoders=fitted.encoders,
        fitted_tasks=sorted(task_digest(dataset.task_names[task]) for task in np.unique(fitted.tasks)),
        task_trees=fitted.estimator.all_tasks().transfer.task_trees if uses_trees else None,
        tasks=tasks,
        new_task=new_task.predictive_ if fitted.options.all_tasks else None,
        prior=getattr(fitted.estimator, "new_task_prior_", None),
    )


def _test(
    whole: Fitted, target: int | None, progress: Progress
) -> tuple[Validation | None, StandIns | None, str]:
    """The last is the verdict."""
    if not whole.options.folds:
        return None, None, NOT_TESTED
    baseline = Baseline(whole.dataset)
    validation = cross_validate(whole, target, baseline, progress)
    verdict = validation.gains[0].verdict if validation else TOO_FEW
    if verdict == TOO_FEW and target is not None and whole.options.method in POOL_METHODS:
        return validation, try_stand_ins(whole, target, baseline, progress), verdict
    return validation, None, NOT_TESTED if whole.options.method == NO_SOURCES else verdict
