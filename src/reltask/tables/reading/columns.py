"""Reads a sheet's feature columns as a schema says. Every command's rows take this path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reltask.support.arrays import Bools, Floats
from reltask.support.errors import UserError
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import Features
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.schema import Column, Schema
from reltask.tables.reading.sheets.cells import EMPTY, Cells
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold, fold_value, listed, tidy
from reltask.tables.reading.values import conversion
from reltask.tables.reading.values.codes import are_among, are_codes, codes_for, without_codes
from reltask.tables.reading.values.levels import missing_keys
from reltask.tables.reading.values.numbers import (
    Mark,
    Written,
    magnitude,
    refuse_doubt,
    shown_mark,
    stray_cell,
    to_floats,
    two_way_cells,
    unit_key,
)

_MANY_UNKNOWN = 0.2  # of the rows, whose word is neither yes nor no


class ColumnReader:
    """It keeps the numbers that it has parsed, since inference looks at them before there is a schema."""

    def __init__(self, sheet: Sheet, options: FileOptions, questions: Questions) -> None:
        self.sheet = sheet
        self.questions = questions
        self.decimal: Mark | None = options.decimal
        self._missing = options.missing
        self._written: dict[str, Written] = {}
        self._numbers: dict[str, Floats] = {}

    def read(self, schema: Schema) -> Features:
        """A column that cannot be read becomes a question, and is left out."""
        self._check_present(schema)
        numeric = self._readable_numbers(schema)
        if self.decimal is None:
            self.settle_decimal(list(numeric.values()), _fitted_mark(self.sheet, schema, numeric))
        features: dict[str, Any] = {}
        for column in schema.columns:
            if column.kind == "number" and column.name not in numeric:
                continue
            with self.questions.gathered():
                values = self._values(column)
                parts = [values] if column.width is None else values.T
                for name, part in zip(column.feature_names(), parts, strict=True):
                    if features.setdefault(name, part) is not part:
                        raise UserError(f"Two columns give a feature called {name!r}. Rename one.")
        return Features(features, len(self.sheet))

    def codes(self, name: str) -> list[str]:
        """The user's codes for a missing value in that column."""
        return codes_for(name, self._missing)

    def written(self, column: Column) -> Written:
        """A column of numbers, as far as it can be read without the decimal mark."""
        if column.name not in self._written:
            cells = column.cells_in(self.sheet).as_numbers()
            self._written[column.name] = Written.of(cells, self.codes(column.name), column.unit)
        return self._written[column.name]

    def settle_decimal(self, columns: Sequence[Written], usual: Mark | None = None) -> None:
        """The mark that the numbers show, or else the `usual` one. With neither, 1,234 is a question."""
        self.decimal = shown_mark(columns) or usual
        if self.decimal is None:
            self.decimal = "."
            with self.questions.gathered():
                refuse_doubt(self.sheet, columns)

    def numbers(self, column: Column, advice: str = "") -> Floats:
        """With the user's codes as NaN. `advice` is for a cell that is no number."""
        if column.name not in self._numbers:
            values = self.written(column).parse(self.sheet, self.decimal or ".", advice)
            self._numbers[column.name] = without_codes(values, self.codes(column.name))
        return self._numbers[column.name]

    def _check_present(self, schema: Schema) -> None:
        if lacking := [column.name for column in schema.columns if not self.sheet.has(column.name)]:
            known = {fold(column.name) for column in schema.columns}
            unused = [name for name in self.sheet.names if fold(name) not in known]
            others = f" Columns that the model does not know: {listed(unused)}." if unused else ""
            raise UserError(f"The table lacks columns that the model needs: {listed(lacking, 20)}.{others}")

    def _readable_numbers(self, schema: Schema) -> dict[str, Written]:
        readable = {}
        for column in schema.columns:
            if column.kind == "number":
                with self.questions.gathered():
                    readable[column.name] = self.written(column)
        return readable

    def _values(self, column: Column) -> Any:
        if column.kind == "number":
            return self._number(column)
        cells = column.cells_in(self.sheet)
        codes = self.codes(column.name)
        match column.kind:
            case "boolean":
                return self._boolean(column, cells, codes)
            case "category":
                return _category(column, cells, codes)
            case "text":
                return _text(column, cells, codes)
            case "vector":
                return without_codes(conversion.vectors(self.sheet, cells, codes, column.width or 1), codes)
            case "duration":
                return conversion.seconds(self.sheet, cells, codes)
            case "date":
                return conversion.days(self.sheet, cells, codes)

    def _number(self, column: Column) -> Floats:
        values = self.numbers(column)
        if column.codes:
            values = self._emptied(column, values, are_among(values, column.codes))
        self._check_unit(column, values)
        return values

    def _boolean(self, column: Column, cells: Cells, codes: list[str]) -> Floats:
        values, unknown = conversion.booleans(cells, codes)
        if len(unknown) and column.words is None:
            raise stray_cell(self.sheet, cells, unknown, "0 or 1")
        if len(unknown):
            shown = listed(cells.coded.names_in(unknown), most=5)
            fact = f"has values that the model does not know, in {len(unknown):,} of the rows: {shown}."
            if len(unknown) >= _MANY_UNKNOWN * len(cells):
                self.questions.about(column.name, f"{fact} Spell them as {listed(column.words or [])}.")
            self.questions.note(f"Column {column.name!r} {fact} They count as missing.")
        values = without_codes(values, codes)
        return self._emptied(column, values, are_codes(values))

    def _emptied(self, column: Column, values: Floats, is_code: Bools) -> Floats:
        if not is_code.any():
            return values
        self.questions.note(
            f"Column {column.name!r} {self.sheet.cells_with(values, is_code)}, far from its other values. "
            "They were read as missing. Confirm that with --missing, or keep them by fitting with --numeric."
        )
        return np.where(is_code, np.nan, values)

    def _check_unit(self, column: Column, values: Floats) -> None:
        unit = self.written(column).unit
        if unit and column.unit:
            if unit_key(unit) != unit_key(column.unit):
                raise UserError(
                    f"Column {column.name!r} is in {unit!r}, but the model was fitted on {column.unit!r}."
                )
        elif "%" in (unit, column.unit) and np.nansum(np.abs(values)):
            # Fractions such as 0.12 may stand for 12%, and are known by their size.
            direction = -1 if unit else 1
            if column.magnitude is None or (magnitude(values) - column.magnitude) * direction > 1:
                raise UserError(
                    f"Column {column.name!r} has % signs in only one of this table and the fitted one, and "
                    "12% is read as 0.12. Write it as it was for the fit."
                )
        elif unit:
            self.questions.note(f"Column {column.name!r} is in {unit!r}; the fitted table named no unit.")


def _category(column: Column, cells: Cells, codes: list[str]) -> Coded:
    missing = missing_keys(codes, column.not_missing)

    def level_of(spelling: str) -> str:
        key = fold_value(spelling)
        if key in missing:
            return ""
        return f"{key}\0{tidy(spelling)}" if column.as_spelled else key

    return cells.coded.merged(level_of)


def _text(column: Column, cells: Cells, codes: list[str]) -> pa.Array:
    missing = pa.array(missing_keys(codes, column.not_missing), pa.large_string())
    return pc.if_else(pc.is_in(pc.utf8_lower(cells.strings), missing), EMPTY, cells.strings)


def _fitted_mark(sheet: Sheet, schema: Schema, numeric: dict[str, Written]) -> Mark | None:
    """That of the fitted file, if this has its form; else the one that gives numbers of the fitted size."""
    if schema.decimal and schema.separator == sheet.separator:
        return schema.decimal
    both: tuple[Mark, Mark] = (".", ",")
    doubted = "[.,]" if sheet.separator == ";" or schema.decimal == "," else ","
    marks: set[Mark] = set()
    for column in schema.columns:
        written = numeric.get(column.name)
        if written and column.magnitude is not None and len(either := two_way_cells(written, doubted)):
            size = column.magnitude + 2 * (written.unit == "%")
            marks.update(mark for mark in both if abs(magnitude(to_floats(either, mark)) - size) < 1.5)
    return marks.pop() if len(marks) == 1 else None
