"""A model for a new task, from a saved model and that task's labelled rows alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from reltask.evaluation.folds import deal_folds
from reltask.models.adaptive.candidates import TaskPrior, fit_new_task
from reltask.models.adaptive.likelihood import StudentT
from reltask.models.adaptive.predictive import Average
from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Ints, Matrix
from reltask.support.errors import UserError
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import OURS, HeldOut
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.held_out_numbers import HeldOutNumbers
from reltask.tables.answers.scores import evaluation_table
from reltask.tables.answers.thresholds import threshold_for
from reltask.tables.answers.validation import repeats_for
from reltask.tables.encoding.encoders import encode, feature_groups
from reltask.tables.model import NUMERIC_COLUMNS, Model, check_two_classes
from reltask.tables.new_rows import NewRows
from reltask.tables.odd_values import check_new_rows
from reltask.tables.reading.checks.examples import check_examples
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.checks.leaks import check_leaks
from reltask.tables.reading.inference.ranges import with_ranges
from reltask.tables.reading.options import AdaptOptions
from reltask.tables.reading.sheets.files import Table
from reltask.tables.reading.spelling import fold, listed
from reltask.tables.reading.tasks import task_digest, task_number

_NAMELESS_TASK = "new"
_FOLDS = 5


class Adaptation(NamedTuple):
    model: Model
    labelled_rows: int
    scores: pd.DataFrame  # by cross-validation; empty with a single item
    predictions: pd.DataFrame  # for the task's rows with no label
    notes: list[str]


def adapt_model(model: Model, table: Table, options: AdaptOptions) -> Adaptation:
    if model.prior is None:
        raise UserError(
            "This model holds nothing that a new task could start from. Fit it again with this version of "
            "reltask, and with the method adaptive or hierarchical."
        )
    if options.recall:
        check_two_classes(model.classes, "--recall")
    label = options.label or model.label_column
    rows = NewRows.read(model, table, options, label)
    task, task_rows = _task_and_rows(model, rows, options.target)
    labelled = rows.labelled(model, task_rows, label)
    if not len(labelled.rows):
        raise UserError(f"No row of {task!r} has a label in column {label!r}, so there is nothing to learn.")
    unlabelled = np.setdiff1d(task_rows, labelled.rows)

    questions = rows.questions
    if task_digest(task) in model.fitted_tasks and not questions.trusts(model.task_column):
        raise UserError(
            f"The model was fitted on labels of {task!r}, and adapting would count them twice. Fit again "
            "with all of that task's rows. If none of these rows was in the fit, add --trust "
            f"{model.task_column!r}."
        )
    training = rows.features.take(labelled.rows)
    check_new_rows(model, training, None, questions)
    check_examples(label, rows.features, labelled, questions)
    check_leaks(rows.features, labelled, questions, known=model.reading.decisive)
    questions.ask()

    X = encode(model.encoders, training)
    prior = replace(model.prior, groups=feature_groups(model.encoders, X))
    predictive = _fit(prior, X, labelled, np.arange(len(labelled.rows)))
    evidence = Evidence(_cross_validate(prior, X, labelled))
    recall = options.recall or model.recall  # another task reaches it from another threshold
    threshold = threshold_for(evidence, recall) if recall else None
    scores = pd.DataFrame()
    if evidence.own:
        scores = evaluation_table(evidence.with_threshold(threshold), model.method)
    # It keeps the prior, so it can be adapted again.
    adapted = model.changed(
        target=task,
        tasks={task: predictive},
        task_trees=None,
        label_column=label,
        reading=with_ranges(model.reading, rows.features, labelled),
        recall=recall,
        threshold=threshold,
    )

    open_rows = rows.features.take(unlabelled)
    check_new_rows(adapted, open_rows, None, questions)
    questions.ask()
    predicted = adapted.predictions(adapted.predict(open_rows))
    identifiers = {
        name: cells[unlabelled] for name, cells in rows.identifiers(model, list(predicted)).items()
    }
    return Adaptation(
        adapted, len(labelled.rows), scores, pd.DataFrame(identifiers | predicted), questions.notes
    )


def _task_and_rows(model: Model, rows: NewRows, target: str | None) -> tuple[str, Ints]:
    if rows.tasks is None:
        return target or _NAMELESS_TASK, np.arange(len(rows.sheet))
    tasks = rows.tasks.merged(fold)
    if target is None and len(tasks.names) > 1:
        raise UserError(
            f"Column {model.task_column!r} names several tasks: {listed(tasks.names)}. Choose the one to "
            "adapt to with --target."
        )
    number = 0 if target is None else task_number(tasks.names, target)
    return tasks.names[number] or _NAMELESS_TASK, np.flatnonzero(tasks.codes == number)


def _cross_validate(prior: TaskPrior, X: Matrix, labelled: Labelled) -> HeldOut | None:
    """None if there are not two items to deal into folds."""
    n_rows = len(labelled.rows)
    if (n_folds := min(_FOLDS, len(np.unique(labelled.items)))) < 2:
        return None
    rng = np.random.default_rng(0)
    every_row = np.full(n_rows, True)
    repeats = repeats_for(n_rows, prior.features.likelihood.n_logits)
    deals = np.array([deal_folds(labelled.items, every_row, n_folds, rng) for _ in range(repeats)])
    kind = HeldOutClasses if labelled.numbers is None else HeldOutNumbers
    width = len(labelled.classes if labelled.numbers is None else NUMERIC_COLUMNS)
    predicted = np.empty((repeats, n_rows, width))
    for repeat, number in np.ndindex(repeats, n_folds):
        is_test = deals[repeat] == number
        predictive = _fit(prior, X, labelled, np.flatnonzero(~is_test))
        predicted[repeat, is_test] = predictive.predict(X[np.flatnonzero(is_test)])
    return kind(labelled.outcomes, labelled.items, labelled.tasks, {OURS: predicted}, deals)


def _fit(prior: TaskPrior, X: Matrix, labelled: Labelled, places: Ints) -> Average:
    """To the labelled rows at these places."""
    likelihood = prior.features.likelihood
    part = labelled.take(places)
    labels = part.outcomes
    if isinstance(likelihood, StudentT):
        labels = likelihood.scale.tamed(labels, part.tasks)
    return fit_new_task(prior, TaskRows.of(X[places], labels, likelihood, part.tasks, part.items)).predictive
