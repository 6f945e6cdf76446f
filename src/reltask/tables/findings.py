"""All that `reltask fit` works out about one table."""

import warnings
from dataclasses import dataclass, replace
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
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import TARGET_ONLY
from reltask.tables.answers.likeness import ALIKE, likeness_table
from reltask.tables.answers.outlook import outlook_table
from reltask.tables.answers.scores import comparison_table, stand_in_table
from reltask.tables.answers.similarity import Similarity
from reltask.tables.answers.stand_ins import try_stand_ins
from reltask.tables.answers.thresholds import threshold_for, threshold_table
from reltask.tables.answers.validation import cross_validate
from reltask.tables.answers.verdicts import NOT_TESTED, TOO_FEW, verdict_on
from reltask.tables.fitting import Fitted, fit_method
from reltask.tables.model import Model, check_two_classes
from reltask.tables.notes import fit_notes
from reltask.tables.odd_values import check_new_rows
from reltask.tables.options import NO_SOURCES, POOL_METHODS, FitOptions
from reltask.tables.progress import Progress, progress_of
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.labels import UNLABELLED
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.tasks import task_digest


@dataclass(frozen=True)
class Findings:
    dataset: Dataset
    options: FitOptions
    target: int | None
    model: Model
    verdict: str  # on the method against target-only
    evidence: Evidence
    similarity: Similarity
    comparison: pd.DataFrame
    outlook: pd.DataFrame
    stand_ins: pd.DataFrame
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


@threadpool_limits.wrap(limits=1)  # sums split among threads would make the result depend on their number
def examine(dataset: Dataset, options: FitOptions, quiet: bool = True) -> Findings:
    target = None if options.target is None else dataset.task_number(options.target)
    _check(dataset, options, target)
    with progress_of(dataset, quiet) as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it becomes a note
        warnings.filterwarnings("ignore", "The number of unique classes")  # of a baseline on few rows
        return _examine(dataset, options, target, progress)


def _check(dataset: Dataset, options: FitOptions, target: int | None) -> None:
    if options.recall:
        check_two_classes(dataset.classes, "--recall")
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
    if target is not None:
        alike = likeness.index[likeness["likeness"] == ALIKE]
        similarity = similarity.keeping_together(np.append(alike, target))

    evidence = _test(fitted, target, progress)
    if options.recall:
        model = model.changed(recall=options.recall, threshold=threshold_for(evidence, options.recall))
        evidence = evidence.with_threshold(model.threshold)
    is_judged = options.folds and options.method != NO_SOURCES

    if not all(one.converged_ for one in estimators.values()):
        notes.append("The fit stopped at its iteration limit, so its figures are less exact than usual.")
    return Findings(
        dataset=dataset,
        options=options,
        target=target,
        model=model,
        verdict=_verdict(evidence) if is_judged else NOT_TESTED,
        evidence=evidence,
        similarity=similarity,
        comparison=comparison_table(evidence, options.method, dataset.outcome),
        outlook=outlook_table(evidence if is_judged else Evidence(None), len(dataset.labelled_rows(target))),
        stand_ins=stand_in_table(evidence.stand_ins, dataset),
        thresholds=threshold_table(evidence),
        sources=listings.source_table(fitted, likeness, estimator),
        tasks=listings.task_table(fitted, similarity, likeness, evidence.own),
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
        scale=fitted.scale,
        recall=None,
        threshold=None,
        reading=dataset.schema,
        encoders=fitted.encoders,
        fitted_tasks=sorted(task_digest(dataset.task_names[task]) for task in np.unique(fitted.tasks)),
        task_trees=fitted.estimator.all_tasks().transfer.task_trees if uses_trees else None,
        tasks=tasks,
        new_task=new_task.predictive_ if fitted.options.all_tasks else None,
        prior=getattr(fitted.estimator, "new_task_prior_", None),
    )


def _test(whole: Fitted, target: int | None, progress: Progress) -> Evidence:
    if not whole.options.folds:
        return Evidence(None)
    whole = _with_tamed_sources(whole, target)
    baseline = Baseline(whole.dataset)
    own = Evidence(cross_validate(whole, target, baseline, progress))
    if target is None or whole.options.method not in POOL_METHODS:
        return own
    is_settled = _verdict(own) != TOO_FEW
    return Evidence(own.own, try_stand_ins(whole, target, baseline, progress, is_settled))


def _with_tamed_sources(whole: Fitted, target: int | None) -> Fitted:
    """One wild number in another task would swamp its squared error, and spoil the pooled baseline."""
    if whole.scale is None:
        return whole
    numbers = whole.dataset.outcomes.copy()
    is_wild = (whole.coded_labels != whole.scale.to_model(whole.labels)) & (whole.tasks != target)
    numbers[whole.rows[is_wild]] = whole.scale.to_user(whole.coded_labels[is_wild])
    return replace(whole, dataset=replace(whole.dataset, numbers=numbers))


def _verdict(evidence: Evidence) -> str:
    return verdict_on(evidence.gain(TARGET_ONLY), evidence.has_signal)
