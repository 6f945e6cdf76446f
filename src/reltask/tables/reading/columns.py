"""Turns a sheet's feature columns into typed ones, and settles or follows their `Schema`.

In the DataFrame of features a number is a float, NaN where missing; a category is a `category`, "" where
missing; and free text is a `str`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reltask.support.arrays import Bools, Floats
from reltask.support.errors import UserError
from reltask.tables.reading import conversion
from reltask.tables.reading.cells import Cells
from reltask.tables.reading.codes import are_among, are_codes, far_codes, named_codes, suspected_codes
from reltask.tables.reading.levels import Values, missing_keys, read_levels, values_like_missing
from reltask.tables.reading.numbers import (
    Mark,
    Written,
    present,
    refuse_doubt,
    shown_mark,
    stray_cell,
    tick_lists,
    to_floats,
    two_way_cells,
    unit_key,
)
from reltask.tables.reading.options import FileOptions, TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.schema import Column, Kind, Schema
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import counted, fold, fold_value, listed, tidy

_MANY_COLUMNS, _SAMPLE = 100, 100_000
_ADVICE = ", or name the column with --categorical or --ignore"


@dataclass
class _ColumnReader:
    sheet: Sheet
    codes: list[str]
    notes: list[str]
    features: dict[str, Any] = field(default_factory=dict)

    def add(self, column: Column, values: Any) -> None:
        parts = [values] if column.width is None else values.T
        for name, part in zip(column.feature_names(), parts, strict=True):
            if self.features.setdefault(name, part) is not part:
                raise UserError(f"Two columns give a feature called {name!r}. Rename one.")

    def frame(self) -> pd.DataFrame:
        """Copying joins the numbers into one block, from which rows are quick to take."""
        return pd.DataFrame(self.features, copy=len(self.features) > _MANY_COLUMNS)

    def text(self, cells: Cells, column: Column) -> pd.Series:
        return cells.text.mask(cells.text.str.lower().isin(missing_keys(self.codes, column.not_missing)), "")

    def without_named_codes(self, name: str, values: Floats) -> Floats:
        return np.where(named_codes(values, name, self.codes), np.nan, values) if self.codes else values

    def without_far_codes(self, column: Column, values: Floats, advice: str = "") -> Floats:
        far = are_among(values, column.codes)
        if column.codes_below is not None and column.codes_above is not None:
            far |= are_codes(values) & ((values < column.codes_below) | (values > column.codes_above))
        if not far.any():
            return values
        self.notes.append(
            f"{self.cells_with(column.name, values, far)}, far from its other values. They were read as "
            f"missing.{advice}"
        )
        return np.where(far, np.nan, values)

    def cells_with(self, name: str, values: Floats, where: Bools) -> str:
        rows = np.flatnonzero(where)
        codes = " or ".join(f"{code:.7g}" for code in np.unique(values[rows]))
        lines = rows + 1 if self.sheet.lines is None else self.sheet.lines[rows]
        places = ", ".join(map(str, lines[:10])) + (", ..." if len(rows) > 10 else "")
        unit = ("row" if self.sheet.lines is None else "line") + "s" * (len(rows) > 1)
        return f"Column {name!r} has {codes} in {counted(len(rows), 'cell')} ({unit} {places})"


def learn_columns(
    sheet: Sheet, kinds: Mapping[str, Kind], options: TableOptions, questions: Questions, notes: list[str]
) -> tuple[pd.DataFrame, Schema]:
    """A column about which a question is open is left out."""
    reader = _ColumnReader(sheet, options.missing, notes)
    numeric, categorical = (set(map(fold, names)) for names in (options.numeric, options.categorical))
    kinds, written = dict(kinds), {}
    for name in [name for name in kinds if kinds[name] == "number"]:
        with questions.gathered():
            written[name] = Written.of(sheet.column(name), options.missing)
    # A cell such as 1,3 may be two ticked boxes, so the other columns must first show the decimal mark.
    ticks = {
        name: lists
        for name, own in written.items()
        if own.cells.plain is None and fold(name) not in numeric and (lists := tick_lists(own.text))
    }
    decimal = options.decimal or shown_mark([own for name, own in written.items() if name not in ticks])
    for name, lists in ticks.items():
        own = written.pop(name)
        with questions.gathered():
            if _are_ticks(sheet, own, lists, decimal):
                kinds[name] = "category"
            else:
                written[name] = own
    decimal = decimal or shown_mark(list(written.values()))
    if decimal is None:
        with questions.gathered():
            refuse_doubt(sheet, list(written.values()))

    columns = []
    for name, kind in kinds.items():
        with questions.gathered():
            cells = sheet.column(name)
            if kind != "number":
                column, values = _learn_other(reader, cells, kind, fold(name) in categorical)
            elif name in written:
                values = reader.without_named_codes(name, written[name].parse(sheet, decimal or ".", _ADVICE))
                column, values = _learn_number(reader, written[name], values, fold(name) in numeric)
            else:
                continue
            reader.add(column, values)
            columns.append(column)
    if not columns:
        questions.ask()
    if decimal == "." and options.decimal is None and sheet.separator != ";":
        decimal = None  # nothing to remember, so a file and its DataFrame give the same model
    schema = Schema(
        columns=columns,
        missing=options.missing,
        decimal=decimal,
        separator=sheet.separator if decimal else None,
        encoding=options.encoding,
    )
    return reader.frame(), schema


def _are_ticks(sheet: Sheet, written: Written, lists: list[list[int]], decimal: Mark | None) -> bool:
    """Whether 1,3 is two ticked boxes, and not a number."""
    if max(map(len, lists)) > 2:
        return True
    seconds = {str(boxes[1]) for boxes in lists}
    are_ticked_alone = len(lists) > 2 and seconds <= {*written.cells.text.unique()}
    if (decimal != "." and seconds == {"5"}) or (decimal == "," and not are_ticked_alone):
        return False
    if len(lists) > 1 and (decimal == "." or (decimal is None and sheet.separator == ",")):
        return True
    raise UserError(
        f"Column {written.cells.name!r} has '{lists[0][0]},{lists[0][1]}', which is either a number or two "
        "ticked boxes. Name the column with --numeric or with --categorical."
    )


def _learn_number(
    reader: _ColumnReader, written: Written, values: Floats, as_is: bool
) -> tuple[Column, Floats]:
    name = written.cells.name
    sure, doubtful = ([], []) if as_is else far_codes(values)
    # One or two cells of 77 or 99 are more likely a stray count.
    if doubtful and (np.abs(doubtful).max() > 99 or are_among(values, doubtful).sum() > 2):
        raise UserError(
            f"{reader.cells_with(name, values, are_among(values, doubtful))}, far from its other values. If "
            f"that stands for a missing value, say so with --missing {f'{name}={doubtful[0]:g}'!r}. If it is "
            "a true value, name the column with --numeric."
        )
    column = Column(name=name, kind="number", unit=written.unit, codes=sure)
    values = reader.without_far_codes(
        column, values, " Confirm that with --missing, or keep them by naming the column with --numeric."
    )
    if not as_is and written.unit is None and conversion.are_booleans(values):
        return Column(name=name, kind="boolean"), values
    if not as_is and (suspects := suspected_codes(values)).any():
        reader.notes.append(
            f"{reader.cells_with(name, values, suspects)}, apart from its other values. If that stands for a "
            "missing value, name it with --missing."
        )
    return column.model_copy(update={"magnitude": round(_magnitude(values))}), values


def _magnitude(values: Floats) -> float:
    sizes = np.abs(values[(values != 0) & ~np.isnan(values)][:_SAMPLE])
    return float(np.log10(np.median(sizes))) if len(sizes) else 0.0


def _learn_other(reader: _ColumnReader, cells: Cells, kind: Kind, as_spelled: bool) -> tuple[Column, Any]:
    if kind == "category":
        kept = values_like_missing(cells.text)
        levels = read_levels(cells.text, missing_keys(reader.codes, kept), as_spelled)
        return Column(name=cells.name, kind=kind, not_missing=kept), _categorical(levels)
    if kind == "vector":
        values = conversion.vectors(reader.sheet, cells, reader.codes, None)
        column = Column(name=cells.name, kind=kind, width=values.shape[1])
        return column, reader.without_named_codes(cells.name, values)
    column = Column(name=cells.name, kind=kind)
    if kind == "boolean" and cells.plain is None:
        words = conversion.boolean_words(cells, present(cells, reader.codes))
        column = column.model_copy(update={"words": None if words == ["0", "1"] else words})
    return column, _read_other(reader, cells, column)


def _categorical(levels: Values) -> Any:
    return pd.Categorical.from_codes(levels.codes, pd.Index(levels.names))


def _read_other(reader: _ColumnReader, cells: Cells, column: Column) -> Any:
    sheet, codes = reader.sheet, reader.codes
    if column.kind == "text":
        return reader.text(cells, column)
    if column.kind == "category":
        missing = missing_keys(codes, column.not_missing)
        return _categorical(
            Values.of(cells.text, lambda own: "" if fold_value(own) in missing else tidy(own))
        )
    if column.kind == "vector":
        return reader.without_named_codes(column.name, conversion.vectors(sheet, cells, codes, column.width))
    if column.kind == "duration":
        return conversion.seconds(sheet, cells, codes)
    if column.kind == "date":
        return conversion.days(sheet, cells, codes)
    values, others = conversion.booleans(cells, codes)
    if others.size and column.words is None:
        raise stray_cell(sheet, cells, others, "0 or 1")
    if others.size:
        reader.notes.append(
            f"Column {column.name!r} has values that the model does not know, in {others.size:,} of the "
            f"rows: {listed(cells.text[others].unique().tolist(), most=5)}. They count as missing."
        )
    bounded = column.model_copy(update={"codes_below": 0.0, "codes_above": 1.0})
    return reader.without_far_codes(bounded, reader.without_named_codes(column.name, values))


def read_columns(sheet: Sheet, schema: Schema, options: FileOptions) -> tuple[pd.DataFrame, list[str]]:
    """New rows, read as the table of `schema` was, and notes. The `options` include the schema's codes."""
    if lacking := [column.name for column in schema.columns if not sheet.has(column.name)]:
        known = {fold(column.name) for column in schema.columns}
        unused = [name for name in sheet.names if fold(name) not in known]
        others = f" Columns that the model does not know: {listed(unused)}." if unused else ""
        raise UserError(f"The table lacks columns that the model needs: {listed(lacking, most=20)}.{others}")

    reader, questions = _ColumnReader(sheet, options.missing, list(sheet.notes)), Questions()
    written = {}
    for column in schema.columns:
        if column.kind == "number":
            with questions.gathered():
                written[column.name] = Written.of(_untimed(sheet, column), reader.codes, column.unit)
    numbers = [(column, written[column.name]) for column in schema.columns if column.name in written]
    decimal = options.decimal or shown_mark(list(written.values())) or _fitted_mark(sheet, schema, numbers)
    if decimal is None:
        with questions.gathered():
            refuse_doubt(sheet, list(written.values()))
    for column in schema.columns:
        with questions.gathered():
            if column.kind != "number":
                reader.add(column, _read_other(reader, sheet.column(column.name), column))
            elif (own := written.get(column.name)) is not None:
                values = reader.without_named_codes(column.name, own.parse(sheet, decimal or "."))
                values = reader.without_far_codes(column, values)
                _check_unit(reader, column, own.unit, values)
                reader.add(column, values)
    questions.ask()
    return reader.frame(), reader.notes


def _untimed(sheet: Sheet, column: Column) -> Cells:
    cells = sheet.column(column.name)
    if cells.stored not in ("duration", "vector"):
        return cells
    if column.magnitude is None and pa.types.is_duration(cells.array.type):  # version 1 counted the ticks
        return Cells.of_arrow(cells.name, cells.array.cast(pa.int64()))
    raise UserError(
        f"Column {cells.name!r} holds {cells.stored}s, but the model was fitted on plain numbers."
    )


def _fitted_mark(sheet: Sheet, schema: Schema, numbers: Sequence[tuple[Column, Written]]) -> Mark | None:
    """That of the fitted file, if this has its form; else the one that gives numbers of the fitted size."""
    if schema.decimal and schema.separator == sheet.separator:
        return schema.decimal
    marks: set[Mark] = set()
    doubted = "[.,]" if sheet.separator == ";" or schema.decimal == "," else ","
    for column, written in numbers:
        if column.magnitude is not None and len(either := two_way_cells(written, doubted)):
            size = column.magnitude + 2 * (written.unit == "%")
            both: tuple[Mark, Mark] = (".", ",")
            marks.update(mark for mark in both if abs(_magnitude(to_floats(either, mark)) - size) < 1.5)
    return marks.pop() if len(marks) == 1 else None


def _check_unit(reader: _ColumnReader, column: Column, unit: str | None, values: Floats) -> None:
    if unit and column.unit:
        if unit_key(unit) != unit_key(column.unit):
            raise UserError(
                f"Column {column.name!r} is in {unit!r}, but the model was fitted on {column.unit!r}."
            )
    elif "%" in (unit, column.unit) and np.nansum(np.abs(values)):
        if column.magnitude is None or (_magnitude(values) - column.magnitude) * (-1 if unit else 1) > 1:
            raise UserError(
                f"Column {column.name!r} has % signs in only one of this table and the fitted one, and 12% "
                "is read as 0.12. Write it as it was for the fit."
            )
    elif unit:
        reader.notes.append(f"Column {column.name!r} is in {unit!r}; the fitted table named no unit.")
