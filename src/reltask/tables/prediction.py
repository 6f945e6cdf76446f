"""Applies a saved model to a new table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reltask.tables.model import NEW_TASK, Model
from reltask.tables.new_rows import NewRows
from reltask.tables.odd_values import check_new_rows
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import gaps_of
from reltask.tables.reading.options import PredictOptions
from reltask.tables.reading.sheets.files import Table
from reltask.tables.reading.spelling import listed


def predict_table(
    model: Model, table: Table, options: PredictOptions, keep: Sequence[str] = ()
) -> tuple[dict[str, Any], list[str]]:
    """Columns with a cell for each of the table's rows, and notes. `keep` names columns to copy."""
    threshold = model.threshold_or(options.threshold)
    rows = NewRows.read(model, table, options)
    check_new_rows(model, rows.features, rows.tasks, rows.questions)
    rows.questions.ask()
    predicted = model.predictions(model.predict(rows.features, rows.tasks), threshold)
    notes = rows.questions.notes + _gap_notes(rows) + task_notes(model, rows.tasks)
    return rows.identifiers(model, list(predicted), keep) | predicted, notes


def _gap_notes(rows: NewRows) -> list[str]:
    notes = []
    blank = np.ones(len(rows.features), dtype=bool)
    for name, column in rows.features.items():
        gaps = gaps_of(column)
        blank &= gaps
        if gaps.all() and not isinstance(column, Coded):
            notes.append(f"Column {name!r} has no values.")
    if blank.any():
        first = rows.sheet.place(int(blank.argmax()))
        notes.append(f"No feature has a value in {blank.sum():,} of the rows, first on {first}.")
    return notes


def task_notes(model: Model, tasks: Coded | None) -> list[str]:
    if tasks is None:
        whose = "a new task" if model.target is None else repr(model.target)
        absent = f"With no column {model.task_column!r}, rows are predicted as {whose} would label them."
        return [absent] if model.follows_tasks else []
    is_unknown = model.task_numbers(tasks) == NEW_TASK
    if not (count := np.count_nonzero(is_unknown)):
        return []
    if model.follows_tasks:
        return [
            f"The model does not know the task of {count:,} of the rows: "
            f"{listed(tasks.names_in(is_unknown), most=5)}. They are predicted as a new task would label "
            "them."
        ]
    return [
        f"Other tasks have {count:,} of the rows. "
        f"Those too are predicted as {model.target!r} would label them."
    ]
