"""One column of a table: text to be understood, and values whose type the file has already settled."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Literal, Self, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from reltask.support.arrays import Floats
from reltask.support.errors import UserError
from reltask.tables.reading.coded import Coded

Stored = Literal["text", "number", "duration", "vector"]

LARGEST = 1e100  # squares of larger numbers overflow when they are summed
EMPTY = pa.scalar("", pa.large_string())
_NULL = pa.scalar(None, pa.large_string())
_STR = pd.StringDtype("pyarrow", na_value=np.nan)
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Typed(str):
    """A cell's text, which also knows the number or the duration that it shows."""

    value: float
    stored: Stored

    @classmethod
    def of(cls, text: str, value: float, stored: Stored) -> Self:
        cell = cls(text)
        cell.value, cell.stored = value, stored
        return cell


def cell_of(value: object) -> str:
    """A cell of a workbook, or of a column of Python objects."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value)
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return ""
    if isinstance(value, datetime.timedelta):
        return Typed.of(str(value), value.total_seconds(), "duration")
    if isinstance(value, datetime.time):
        seconds = 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
        return Typed.of(str(value), seconds, "duration")
    if isinstance(value, int | float | Decimal | np.integer | np.floating) and -LARGEST <= value <= LARGEST:
        return Typed.of(str(value), float(value), "number")
    return str(value)


@dataclass(frozen=True)
class Cells:
    name: str
    array: pa.Array | pa.ChunkedArray  # as the file has it
    stored: Stored = "text"
    typed: Floats | None = None  # numbers or seconds; NaN in a cell that is text or empty
    is_category: bool = False  # by its type, though its values look like numbers
    is_string: bool = False  # by its type, whatever its values look like
    behind_words: Floats | None = None  # the numbers of a Stata column whose values all have a label
    fault: str | None = None  # why the column cannot be used

    @classmethod
    def of_rows(cls, name: str, cells: Sequence[str]) -> "Cells":
        """From the results of `cell_of`."""
        array = trimmed(pa.array(cells, pa.large_string()))
        kinds = {cell.stored for cell in cells if isinstance(cell, Typed)}
        if not kinds:
            return cls(name, array)
        stored = min(kinds)  # a bare number among durations has no unit, so it stays text and is reported
        typed = [
            cell.value if isinstance(cell, Typed) and cell.stored == stored else np.nan for cell in cells
        ]
        return cls(name, array, stored, np.array(typed))

    @classmethod
    def stacked(cls, parts: Sequence["Cells"]) -> "Cells":
        """Of columns that `of_rows` made."""
        name, array = parts[0].name, pa.chunked_array([part.array for part in parts])
        if not (kinds := {part.stored for part in parts if part.typed is not None}):
            return cls(name, array)
        typed = [part.typed if part.stored == min(kinds) else np.full(len(part), np.nan) for part in parts]
        return cls(name, array, min(kinds), np.hstack(cast(list[Floats], typed)))

    @classmethod
    def of_arrow(cls, name: str, array: pa.Array | pa.ChunkedArray) -> "Cells":
        if pa.types.is_dictionary(array.type):
            value_type = array.type.value_type
            text_type = pa.large_string() if _is_string(value_type) else value_type
            array = array.cast(pa.dictionary(array.type.index_type, text_type)).cast(text_type)
        kind = array.type
        if _is_number(kind):
            # A decimal's direct cast is inexact.
            exact = array.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(kind) else array
            values = exact.to_numpy(zero_copy_only=False).astype(float, copy=False)
            if (np.abs(values) > LARGEST).any():  # as text, it is reported with its row
                return cls(name, _as_text(array))
            return cls(name, array, "number", values)
        if pa.types.is_boolean(kind):  # spelled as pandas saves it
            return cls(name, _as_text(pc.if_else(array, "True", "False")))
        if pa.types.is_duration(kind):
            ticks = np.asarray(array.cast(pa.int64()).cast(pa.float64(), safe=False))
            return cls(name, array, "duration", ticks / _TICKS_PER_SECOND[kind.unit])
        if hasattr(kind, "value_field") and _is_number(kind.value_type):
            return cls(name, array, "vector")
        return cls(name, _as_text(array), is_string=_is_string(kind))

    def __len__(self) -> int:
        return len(self.array)

    @property
    def has_text(self) -> bool:
        return bool(pa.types.is_large_string(self.array.type))

    def as_numbers(self) -> "Cells":
        """For a column that must hold plain numbers."""
        if self.stored in ("duration", "vector"):
            raise UserError(f"Column {self.name!r} holds {self.stored}s, where plain numbers are needed.")
        return self if self.behind_words is None else replace(self, stored="number", typed=self.behind_words)

    @cached_property
    def strings(self) -> pa.Array | pa.ChunkedArray:
        """Every cell as text, without surrounding spaces. An empty cell is ""."""
        if self.has_text:
            return self.array
        text = _as_text(self.array)
        return text if self.typed is None else pc.if_else(np.isnan(self.typed), EMPTY, text)

    @cached_property
    def text_array(self) -> ExtensionArray:
        return pd.array(self.strings, dtype=_STR)

    @cached_property
    def text(self) -> pd.Series:
        return pd.Series(self.text_array, name=self.name, copy=False)

    @cached_property
    def coded(self) -> Coded:
        return Coded.of(self.strings)

    @cached_property
    def written(self) -> pd.Series:
        """The cells that are text and not empty, indexed by row."""
        if not self.has_text:
            return pd.Series([], dtype="str")
        untyped = self.text != "" if self.typed is None else (self.text != "") & np.isnan(self.typed)
        return self.text if untyped.all() else self.text[untyped]

    @cached_property
    def plain(self) -> Floats | None:
        """The values of the usual column, whose text is only numbers such as -1.5. It needs no pattern."""
        if self.typed is not None:
            return None if self.has_text and len(self.written) else self.typed
        if self.stored != "text":
            return None
        try:
            numbers = pc.if_else(pc.equal(self.array, EMPTY), _NULL, self.array).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        values = np.asarray(numbers)
        finite = np.count_nonzero(np.abs(values) <= LARGEST)
        return values if finite == len(values) - numbers.null_count else None


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.fill_null(EMPTY) if cells.null_count else cells)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_string(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _as_text(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    try:
        return trimmed(array if pa.types.is_large_string(array.type) else array.cast(pa.large_string()))
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records or images
        return pa.array(map(cell_of, array.to_pylist()), pa.large_string())
