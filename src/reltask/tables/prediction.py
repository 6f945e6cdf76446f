"""Applies a saved model to a new table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reltask.support.errors import UserError
from reltask.tables.columns import Values, typed_columns
from reltask.tables.encoders import CategoryEncoder
from reltask.tables.model_file import Model
from reltask.tables.numbers import has_no_values, is_missing
from reltask.tables.options import FileOptions
from reltask.tables.reading import read_sheet
from reltask.tables.sheet import Sheet, fold, listed


def predict_table(
    model: Model, path: Path, options: FileOptions, keep: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """One row for each of the table's, in order, and notes for the user. `keep` names columns to copy."""
    kinds = {encoder.column: encoder.kind for encoder in model.encoders}
    sheet = read_sheet(path, list(kinds), options)
    if missing := [name for name in kinds if not sheet.has(name)]:
        known = set(map(fold, kinds))
        unused = [name for name in sheet.names if name and fold(name) not in known]
        others = f" Columns that the model does not know: {listed(unused)}." if unused else ""
        raise UserError(f"The table lacks columns that the model needs: {listed(missing, most=20)}.{others}")

    features = typed_columns(sheet, kinds, options.decimal)
    rows = np.arange(len(sheet))
    predicted = model.predict(features, rows)
    table = pd.DataFrame({"row": rows + 1})
    identifiers = [name for name in (model.task_column, model.item_column) if name and sheet.has(name)]
    for cells in map(sheet.column, [*identifiers, *keep]):
        name = str(cells.name)
        table[f"input {name}" if fold(name) in ("row", *predicted) else name] = cells
    return table.join(predicted), _notes(model, sheet, features)


def _notes(model: Model, sheet: Sheet, features: pd.DataFrame) -> list[str]:
    notes = []
    for encoder in model.encoders:
        cells = features[encoder.column]
        if isinstance(encoder, CategoryEncoder) and (unseen := encoder.level_numbers(cells) < 0).any():
            notes.append(
                f"Column {encoder.column!r} has values that the model does not know, in {unseen.sum():,} "
                f"of the rows: {listed(cells[unseen].unique().tolist(), most=5)}. They count as an average "
                "value."
            )
        elif encoder.kind != "category" and has_no_values(sheet.column(encoder.column)):
            notes.append(f"Column {encoder.column!r} has no values.")
    blank = np.arange(len(sheet))
    for encoder in model.encoders:
        blank = blank[is_missing(sheet.column(encoder.column).iloc[blank])]
    if blank.size:
        notes.append(
            f"No feature has a value in {blank.size:,} of the rows, first on {sheet.place(blank[0])}."
        )
    if sheet.has(model.task_column):
        tasks = Values.of(sheet.column(model.task_column), fold)
        if others := len(sheet) - len(tasks.rows_of(fold(model.target))):
            notes.append(
                f"Other tasks have {others:,} of the rows. Those too are predicted as {model.target!r} would "
                "label them."
            )
    return notes
