"""Applies a saved model to a new table."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reltask.tables.encoding.encoders import CategoryEncoder
from reltask.tables.reading.columns import read_columns
from reltask.tables.reading.files import Table, read_sheet
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed
from reltask.tables.saved.model import Model


def predict_table(
    model: Model, table: Table, options: FileOptions, keep: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """One row for each of the table's, in order, and notes for the user. `keep` names columns to copy."""
    schema = model.reading
    sheet = read_sheet(table, [column.name for column in schema.columns], options, schema.encoding)
    features, notes = read_columns(sheet, schema, options)
    rows = np.arange(len(sheet))
    tasks = sheet.column(model.task_column).text.tolist() if sheet.has(model.task_column) else None
    predicted = model.predict(features, rows, tasks)
    copied = pd.DataFrame({"row": rows + 1})
    identifiers = [name for name in (model.task_column, model.item_column) if name and sheet.has(name)]
    for cells in map(sheet.column, [*identifiers, *keep]):
        copied[f"input {cells.name}" if fold(cells.name) in ("row", *predicted) else cells.name] = cells.text
    return copied.join(predicted), notes + _notes(model, sheet, features) + _task_notes(model, tasks)


def _notes(model: Model, sheet: Sheet, features: pd.DataFrame) -> list[str]:
    notes = []
    blank = np.ones(len(sheet), dtype=bool)
    for encoder in {encoder.column: encoder for encoder in model.encoders}.values():
        cells = features[encoder.column]
        empty = (cells.isna() if encoder.kind == "number" else cells == "").to_numpy()
        blank &= empty
        if isinstance(encoder, CategoryEncoder) and (unseen := encoder.level_numbers(cells) < 0).any():
            notes.append(
                f"Column {encoder.column!r} has values that the model does not know, in {unseen.sum():,} "
                f"of the rows: {listed(cells[unseen].unique().tolist(), most=5)}. They count as an average "
                "value."
            )
        elif encoder.kind != "category" and empty.all():
            notes.append(f"Column {encoder.column!r} has no values.")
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
