"""Applies a saved model to a new table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reltask.reading.columns import read_columns
from reltask.reading.files import Table, read_sheet
from reltask.reading.levels import Values
from reltask.reading.options import FileOptions
from reltask.reading.sheet import Sheet
from reltask.reading.spelling import fold, listed
from reltask.tables.encoders import CategoryEncoder
from reltask.tables.model_file import Model


def predict_table(
    model: Model, table: Table, options: FileOptions, keep: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """One row for each of the table's, in order, and notes for the user. `keep` names columns to copy."""
    schema = model.reading
    sheet = read_sheet(table, [column.name for column in schema.columns], options, schema.encoding)
    features, notes = read_columns(sheet, schema, options)
    rows = np.arange(len(sheet))
    predicted = model.predict(features, rows)
    copied = pd.DataFrame({"row": rows + 1})
    identifiers = [name for name in (model.task_column, model.item_column) if name and sheet.has(name)]
    for cells in map(sheet.column, [*identifiers, *keep]):
        copied[f"input {cells.name}" if fold(cells.name) in ("row", *predicted) else cells.name] = cells.text
    return copied.join(predicted), notes + _notes(model, sheet, features)


def _notes(model: Model, sheet: Sheet, features: pd.DataFrame) -> list[str]:
    notes = []
    blank = np.ones(len(sheet), dtype=bool)
    for encoder in model.encoders:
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
    if sheet.has(model.task_column):
        tasks = Values.of(sheet.column(model.task_column).text, fold)
        if others := len(sheet) - len(tasks.rows_of(fold(model.target))):
            notes.append(
                f"Other tasks have {others:,} of the rows. Those too are predicted as {model.target!r} would "
                "label them."
            )
    return notes
