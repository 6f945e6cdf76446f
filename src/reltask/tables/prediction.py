"""Applies a saved model to a new table."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import CategoryEncoder
from reltask.tables.model import Model
from reltask.tables.reading.columns import read_columns
from reltask.tables.reading.files import Table, read_sheet
from reltask.tables.reading.options import FileOptions, PredictOptions
from reltask.tables.reading.plausibility import gaps_of
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.ranges import check_new_rows
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed

NewRowOptions = TypeVar("NewRowOptions", bound=FileOptions)


def predict_table(
    model: Model, table: Table, options: PredictOptions, keep: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """One row for each of the table's, in order, and notes for the user. `keep` names columns to copy."""
    if options.threshold is not None and len(model.classes) > 2:
        raise UserError(f"--threshold needs a model of two classes, and this one has {len(model.classes)}.")
    sheet, options = read_new_table(model, table, options)
    features, notes = read_columns(sheet, model.reading, options)
    notes += check_new_rows(model.reading, features, questions := Questions(options.trust))
    questions.ask()
    tasks = sheet.column(model.task_column).text.tolist() if sheet.has(model.task_column) else None
    predicted = model.predictions(model.proba(features, tasks), options.threshold)
    notes += category_notes(model, features) + _gap_notes(sheet, features) + _task_notes(model, tasks)
    return identifiers(model, sheet, list(predicted.columns), keep).join(predicted), notes


def read_new_table(model: Model, table: Table, options: NewRowOptions) -> tuple[Sheet, NewRowOptions]:
    """Also returns the options with the fit's own codes for missing values."""
    schema = model.reading
    options = options.model_copy(update={"missing": [*schema.missing, *options.missing]})
    return read_sheet(table, [column.name for column in schema.columns], options, schema.encoding), options


def identifiers(model: Model, sheet: Sheet, taken: Sequence[str], keep: Sequence[str] = ()) -> pd.DataFrame:
    """Each row's number, task and item, and the columns to `keep`, under names that are not `taken`."""
    copied = pd.DataFrame({"row": np.arange(len(sheet)) + 1})
    names = [name for name in (model.task_column, model.item_column) if name and sheet.has(name)]
    for cells in map(sheet.column, [*names, *keep]):
        copied[f"input {cells.name}" if fold(cells.name) in ("row", *taken) else cells.name] = cells.text
    return copied


def category_notes(model: Model, features: pd.DataFrame) -> list[str]:
    notes = []
    for encoder in model.encoders:
        if isinstance(encoder, CategoryEncoder):
            cells = features[encoder.column]
            if (unseen := encoder.level_numbers(cells) < 0).any():
                notes.append(
                    f"Column {encoder.column!r} has values that the model does not know, in {unseen.sum():,} "
                    f"of the rows: {listed(cells[unseen].unique().tolist(), most=5)}. They count as an "
                    "average value."
                )
    return notes


def _gap_notes(sheet: Sheet, features: pd.DataFrame) -> list[str]:
    notes, blank = [], np.ones(len(sheet), dtype=bool)
    for name, cells in features.items():
        blank &= (gaps := gaps_of(cells))
        if gaps.all() and cells.dtype != "category":
            notes.append(f"Column {name!r} has no values.")
    if blank.any():
        first = sheet.place(int(blank.argmax()))
        notes.append(f"No feature has a value in {blank.sum():,} of the rows, first on {first}.")
    return notes


def _task_notes(model: Model, tasks: list[str] | None) -> list[str]:
    if tasks is None:
        whose = "a new task" if model.target is None else repr(model.target)
        absent = f"With no column {model.task_column!r}, rows are predicted as {whose} would label them."
        return [absent] if model.follows_tasks else []
    unknown = {name: count for name, count in Counter(tasks).items() if model.known_task(name) is None}
    if not unknown:
        return []
    count = sum(unknown.values())
    if model.follows_tasks:
        return [
            f"The model does not know the task of {count:,} of the rows: {listed(list(unknown), most=5)}. "
            "They are predicted as a new task would label them."
        ]
    return [
        f"Other tasks have {count:,} of the rows. "
        f"Those too are predicted as {model.target!r} would label them."
    ]
