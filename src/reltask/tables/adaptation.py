"""A model for a new task, from a saved model and that task's labelled rows alone."""

from dataclasses import replace

import numpy as np
from pandas import DataFrame

from reltask.models.adaptive.candidates import fit_task
from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import encode, feature_groups
from reltask.tables.model import Model
from reltask.tables.prediction import category_notes, identifiers, read_new_table
from reltask.tables.reading.columns import read_columns
from reltask.tables.reading.copies import item_numbers
from reltask.tables.reading.dataset import task_number
from reltask.tables.reading.files import Table
from reltask.tables.reading.labels import UNLABELLED, match_labels
from reltask.tables.reading.levels import Values
from reltask.tables.reading.options import AdaptOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.ranges import check_new_rows, with_ranges
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed

_NAMELESS_TASK = "new"


def adapt_model(model: Model, table: Table, options: AdaptOptions) -> tuple[Model, int, DataFrame, list[str]]:
    """Returns the new model, its number of labels, its predictions for the task's other rows, and notes."""
    if model.prior is None:
        raise UserError(
            "This model holds nothing that a new task could start from. Fit it again with this version of "
            "reltask, and with the method adaptive or hierarchical."
        )
    sheet, options = read_new_table(model, table, options)
    name, own = _own_rows(model, sheet, options.target)
    label = options.label or model.label_column
    if not sheet.has(label):
        raise UserError(f"The table has no column {label!r}. Name the column of labels with --label.")
    labels = match_labels(sheet, label, model.classes, options.missing, own)
    labelled, unlabelled = own[labels != UNLABELLED], own[labels == UNLABELLED]
    if not len(labelled):
        raise UserError(f"No row of {name!r} has a label in column {label!r}, so there is nothing to learn.")

    features, notes = read_columns(sheet, model.reading, options)
    X, items = encode(model.encoders, features.iloc[labelled]), _items(model, sheet, labelled)
    prior = replace(model.prior, groups=feature_groups(model.encoders, X))
    rows = TaskRows.of(X, labels[labels != UNLABELLED], len(model.classes), np.zeros_like(labelled), items)
    tasks = {name: fit_task(prior, rows).predictive}
    reading = with_ranges(model.reading, features, np.isin(np.arange(len(sheet)), labelled))
    changes = {"target": name, "tasks": tasks, "label_column": label, "reading": reading}
    adapted = model.model_copy(update=changes)  # it keeps the prior, so it can be adapted again
    predicted = adapted.predictions(adapted.proba(features.iloc[unlabelled]))
    named = identifiers(model, sheet, list(predicted.columns)).iloc[unlabelled].reset_index(drop=True)
    notes += category_notes(model, features.iloc[own])
    notes += check_new_rows(reading, features.iloc[unlabelled], questions := Questions(options.trust))
    questions.ask()
    return adapted, len(labelled), named.join(predicted), notes


def _own_rows(model: Model, sheet: Sheet, target: str | None) -> tuple[str, Ints]:
    """The new task's name and rows."""
    if not sheet.has(model.task_column):
        return target or _NAMELESS_TASK, np.arange(len(sheet))
    tasks = Values.of(sheet.column(model.task_column).text, fold)
    if target is None and len(tasks.names) > 1:
        raise UserError(
            f"Column {model.task_column!r} names several tasks: {listed(tasks.names)}. Choose the one to "
            "adapt to with --target."
        )
    number = 0 if target is None else task_number(tasks.names, target)
    return tasks.names[number] or _NAMELESS_TASK, np.flatnonzero(tasks.codes == number)


def _items(model: Model, sheet: Sheet, rows: Ints) -> Ints | None:
    if not model.item_column or not sheet.has(model.item_column):
        return None
    numbers = item_numbers(sheet.column(model.item_column).text.iloc[rows])
    return np.where(numbers < 0, -1 - rows, numbers)  # a row with no name is an item of its own
