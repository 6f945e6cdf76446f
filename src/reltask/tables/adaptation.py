"""A model for a new task, from a saved model and that task's labelled rows alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reltask.models.adaptive.candidates import fit_new_task
from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import encode, feature_groups
from reltask.tables.model import Model
from reltask.tables.new_rows import NewRows
from reltask.tables.odd_values import check_new_rows
from reltask.tables.reading.checks.examples import check_examples
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.checks.leaks import check_leaks
from reltask.tables.reading.inference.items import infer_items
from reltask.tables.reading.inference.ranges import with_ranges
from reltask.tables.reading.labels import UNLABELLED, LabelCells, read_labels
from reltask.tables.reading.options import AdaptOptions, TableOptions
from reltask.tables.reading.sheets.files import Table
from reltask.tables.reading.spelling import fold, listed
from reltask.tables.reading.tasks import task_digest, task_number

_NAMELESS_TASK = "new"


def adapt_model(
    model: Model, table: Table, options: AdaptOptions
) -> tuple[Model, int, pd.DataFrame, list[str]]:
    """Returns the new model, its number of labels, its predictions for the task's other rows, and notes."""
    if model.prior is None:
        raise UserError(
            "This model holds nothing that a new task could start from. Fit it again with this version of "
            "reltask, and with the method adaptive or hierarchical."
        )
    rows = NewRows.read(model, table, options)
    task, task_rows = _task_and_rows(model, rows, options.target)
    label = options.label or model.label_column
    labelled = _labelled(model, rows, task_rows, label)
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
    fit = fit_new_task(
        prior, TaskRows.of(X, labelled.labels, prior.features.likelihood, labelled.tasks, labelled.items)
    )
    reading = with_ranges(model.reading, rows.features, labelled)
    # It keeps the prior, so it can be adapted again.
    adapted = model.changed(
        target=task, tasks={task: fit.predictive}, task_trees=None, label_column=label, reading=reading
    )

    open_rows = rows.features.take(unlabelled)
    check_new_rows(adapted, open_rows, None, questions)
    questions.ask()
    predicted = adapted.predictions(adapted.proba(open_rows))
    identifiers = {
        name: cells[unlabelled] for name, cells in rows.identifiers(model, list(predicted)).items()
    }
    return adapted, len(labelled.rows), pd.DataFrame(identifiers | predicted), questions.notes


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


def _labelled(model: Model, rows: NewRows, task_rows: Ints, label: str) -> Labelled:
    sheet = rows.sheet
    if not sheet.has(label):
        raise UserError(f"The table has no column {label!r}. Name the column of labels with --label.")
    cells = LabelCells.of(sheet, TableOptions(label=label, missing=rows.missing)).take(task_rows)
    labels = read_labels(cells, model.classes, model.labels, rows.questions)
    known = task_rows[labels != UNLABELLED]

    item = sheet.column(model.item_column) if model.item_column and sheet.has(model.item_column) else None
    tasks = np.zeros(len(sheet), dtype=np.int64) if rows.tasks is None else rows.tasks.codes
    items = infer_items(rows.features, tasks, item, [], rows.questions)
    return Labelled(known, labels[labels != UNLABELLED], np.zeros_like(known), items[known], model.classes)
