"""Booleans, durations, dates and vectors as numbers."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.rules import BOOLEANS, MISSING_AMONG_NUMBERS
from reltask.tables.reading.sheets.cells import LARGEST, Cells
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold_value
from reltask.tables.reading.values.numbers import matches, present, stray_cell

DURATION = r"^(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?$"
_ELEMENT = r"(?:[-+]?[0-9]*\.?[0-9]+\.?(?:[eE][-+]?[0-9]+)?|nan)"
VECTOR = rf"\[\s*{_ELEMENT}(?:[\s,]+{_ELEMENT})*\s*\]"
_MOST_BOOLEAN_SPELLINGS = 20


def _start(cells: Cells) -> Floats:
    return np.full(len(cells), np.nan) if cells.typed is None else cells.typed.copy()


def are_booleans(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def boolean_words(cells: Cells, text: pd.Series) -> list[str] | None:
    """The commonest words for 0 and for 1, if `text` and the typed cells hold both and nothing else."""
    if text.head(200).nunique() > _MOST_BOOLEAN_SPELLINGS:
        return None
    spellings = text.value_counts().index.tolist()
    if cells.typed is not None:
        spellings += [f"{value:g}" for value in np.unique(cells.typed[~np.isnan(cells.typed)])]
    meanings = [BOOLEANS.get(fold_value(spelling)) for spelling in spellings]
    return [spellings[meanings.index(value)] for value in (0, 1)] if set(meanings) == {0, 1} else None


def _boolean(key: str) -> float:
    return BOOLEANS.get(key, float(key) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", key) else np.nan)


def booleans(cells: Cells, codes: Collection[str]) -> tuple[Floats, Ints]:
    """0 or 1, or the number that a cell holds; and the rows that hold something else, which are NaN."""
    if cells.typed is not None and cells.plain is not None:
        return cells.plain, np.empty(0, dtype=np.int64)
    missing = MISSING_AMONG_NUMBERS.union(map(fold_value, codes))
    keys = [fold_value(spelling) for spelling in cells.coded.names]
    meanings = np.array([np.nan if key in missing else _boolean(key) for key in keys], dtype=float)
    is_unknown = np.isnan(meanings) & [key not in missing for key in keys]
    values = meanings[cells.coded.codes]
    typed = _start(cells)
    is_written = np.isnan(typed)
    unknown_rows = np.flatnonzero(is_written & is_unknown[cells.coded.codes])
    return np.where(is_written, values, typed), unknown_rows


def seconds(sheet: Sheet, cells: Cells, codes: Collection[str]) -> Floats:
    """From a typed duration, or from h:mm or h:mm:ss with any days in front."""
    if cells.stored == "number":
        raise UserError(
            f"Column {cells.name!r} has plain numbers, where the model was fitted on durations. Their unit "
            "is unknown, so save them as durations, or write them as h:mm:ss."
        )
    text, values = present(cells, codes), _start(cells)
    if (stray := text.index[~matches(text, DURATION)]).size:
        raise stray_cell(sheet, cells, stray, "durations such as 1:30:00")
    parts = text.str.replace(r",(\d+)$", r".\1", regex=True).str.extract(DURATION)
    days, hours, minutes, rest = (parts[at].replace("", "0").fillna("0").astype(float) for at in (0, 2, 3, 4))
    signs = np.where(parts[1] == "-", -1, 1)
    values[text.index] = 86400 * days + signs * (3600 * hours + 60 * minutes + rest)
    return values


def days(sheet: Sheet, cells: Cells, codes: Collection[str]) -> Floats:
    """Since 1970. Only dates that begin with the year are read, since 01/02/2024 could be two days."""
    text = present(Cells(cells.name, cells.strings), codes)
    iso = text.where(matches(text, r"\d{4}-\d\d-\d\d.*"))
    dates = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    if (stray := text.index[dates.isna()]).size:
        raise stray_cell(sheet, cells, stray, "dates, to be written as 2024-01-31")
    values = np.full(len(cells), np.nan)
    values[text.index] = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return values


def _lists(sheet: Sheet, cells: Cells, codes: Collection[str]) -> tuple[pa.Array, Ints, Ints]:
    """From typed lists, or from text such as [0.5, 1]. Also the rows that have one, and their lengths."""
    if cells.stored == "vector":
        rows, lists = np.arange(len(cells)), cells.array
    else:
        text = present(Cells(cells.name, cells.strings), [*codes, "[]"])
        if (stray := text.index[~matches(text, VECTOR)]).size:
            raise stray_cell(sheet, cells, stray, "lists of numbers")
        rows = text.index.to_numpy()
        lists = pc.split_pattern_regex(pa.array(text.str.strip("[] \n"), pa.large_string()), r"[\s,]+")
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    return lists, rows[lengths > 0], lengths[lengths > 0]


def usual_width(sheet: Sheet, cells: Cells, codes: Collection[str]) -> int:
    *_, lengths = _lists(sheet, cells, codes)
    width = int(np.bincount(lengths, minlength=2)[1:].argmax()) + 1
    limits.check_shape(len(cells), width)
    return width


def vectors(sheet: Sheet, cells: Cells, codes: Collection[str], width: int) -> Floats:
    """(rows, width). A missing list is all NaN."""
    lists, rows, lengths = _lists(sheet, cells, codes)
    if (odd := np.flatnonzero(lengths != width)).size:
        raise UserError(
            f"Column {cells.name!r} holds lists of {width:,} numbers, but that on "
            f"{sheet.place(rows[odd[0]])} has {lengths[odd[0]]:,}. All need the same length."
        )
    limits.check_shape(len(cells), width)
    values = np.full((len(cells), width), np.nan)
    values[rows] = np.asarray(pc.list_flatten(lists).cast(pa.float64(), safe=False)).reshape(-1, width)
    if (huge := np.flatnonzero((np.abs(values) > LARGEST).any(axis=1))).size:
        raise UserError(f"Column {cells.name!r} has a number beyond {LARGEST:g} on {sheet.place(huge[0])}.")
    return values
