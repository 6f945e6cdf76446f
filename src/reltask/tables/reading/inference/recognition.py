"""What a column is, from its name and its cells."""

from collections.abc import Collection, Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from reltask.support.arrays import Floats, Ints
from reltask.tables.reading import rules
from reltask.tables.reading.features import are_whole
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.schema import Kind
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold, quoted
from reltask.tables.reading.values.conversion import DURATION, VECTOR, are_booleans, boolean_words
from reltask.tables.reading.values.levels import missing_keys
from reltask.tables.reading.values.numbers import LIMIT, matches, number_share, present

_LETTERED_CODE = r"[A-Za-z]{1,2}[0-9]+(\.[0-9]+)?"  # V45.81
_PAIR = r"[0-9]{1,3}([.,][0-9]+)? ?[/x] ?[0-9]{1,3}([.,][0-9]+)?( ?[A-Za-z]{1,4})?"
_SAMPLE = 2000
_FEW_VALUES = 50
_SCALE_VALUES = 12
_LEAST_ROWS = 20  # fewer are all different, or in order, by chance


class Unused(StrEnum):
    """Why a column is no feature."""

    EMPTY = "no values"
    NAMELESS = "no name"
    CONSTANT = "the same in every row"
    ROW_NUMBERS = "row numbers"
    IDENTIFIER = "an identifier"
    TIMESTAMP = "dates or times"
    BOOKKEEPING = "the export's bookkeeping"
    IGNORED = "named with --ignore"
    NOT_CHOSEN = "not among --features"


def bookkeeping_columns(sheet: Sheet) -> set[str]:
    patterns = [pattern for signs, pattern in rules.BOOKKEEPING.items() if all(map(sheet.has, signs))]
    return {name for pattern in patterns for name in sheet.names if pattern.fullmatch(fold(name))}


def is_empty(cells: Cells, codes: Collection[str]) -> bool:
    if cells.plain is not None:
        return bool(np.isnan(cells.plain).all())
    if cells.stored != "text":
        return False
    missing = list(missing_keys(list(codes)))
    return all(part.str.lower().isin(missing).all() for part in (cells.written.head(9), cells.written))


def kind_of(cells: Cells, codes: Collection[str]) -> Kind:
    if cells.is_category:
        return "category"
    if cells.stored in ("duration", "vector"):
        return "duration" if cells.stored == "duration" else "vector"
    if (values := cells.plain) is not None:
        return "boolean" if are_booleans(values) else "number"
    text = present(cells, codes)
    if boolean_words(cells, text):
        return "boolean"
    typed = 0 if cells.typed is None else np.count_nonzero(~np.isnan(cells.typed))
    if text.empty:
        return "number" if typed else "category"
    sample = text.iloc[:: -(-len(text) // _SAMPLE)]
    patterns: dict[Kind, str] = {"date": rules.TIMESTAMP, "duration": DURATION, "vector": VECTOR}
    for kind, pattern in patterns.items():
        if matches(sample, pattern).mean() * len(text) > (len(text) + typed) / 2:
            return kind
    others = (1 - number_share(sample)) * len(text)
    if 2 * others > len(text) + typed:
        return "text" if _is_free_text(cells.name, text, sample) else "category"
    # Among numbers, other cells are mistakes. But a short scale may end in 3+, and codes may have letters.
    many = max(5, len(cells) / 20)
    limits = matches(sample, LIMIT).mean() * len(text)
    lettered = matches(sample, "[0-9]+[a-z]").mean()  # stage 3a beside 3. On every cell, it would be a unit
    is_scale = (
        max(others, limits, lettered * len(text) if lettered < 0.5 else 0) >= many
        and cells.text.nunique() <= _SCALE_VALUES
    )
    are_codes = matches(sample, _LETTERED_CODE).mean() * len(text) >= many
    return "category" if is_scale or are_codes else "number"


def check_pairs(cells: Cells, codes: Collection[str], questions: Questions) -> None:
    """As a category, a blood pressure of 120/80 would have too many values to teach anything."""
    text = present(cells, codes).head(_SAMPLE)
    if (
        len(text)
        and (pairs := text[matches(text, _PAIR)]).nunique() > _SCALE_VALUES
        and 2 * len(pairs) > len(text)
    ):
        questions.add(
            f"Column {cells.name!r} has two numbers in a cell, such as {quoted(pairs.iloc[0])}. Split it "
            "into two columns, or name it with --categorical or --ignore."
        )


def _is_free_text(name: str, text: pd.Series, sample: pd.Series) -> bool:
    """Unlike the levels of a category, which can be long too, texts are many or seldom repeat."""
    length = sample.drop_duplicates().str.count(r"\s+").mean() + 1
    distinct = text.nunique()
    varied = distinct > 5 and 2 * distinct > len(text)
    if rules.FREE_TEXT.fullmatch(fold(name)):
        return bool(varied or (distinct > 10 and length >= 2))
    return bool((varied and length >= 2.5) or (distinct > _LEAST_ROWS and length >= 4))


def reason_to_leave_out(cells: Cells, kind: Kind, by_task: Sequence[Ints]) -> Unused | None:
    """`by_task` holds each task's rows, the largest task first."""
    if kind == "date":
        return Unused.TIMESTAMP
    if kind == "vector" or cells.is_category:
        return None
    values = cells.plain
    if values.min() == values.max() if values is not None else (cells.text == cells.text.iloc[0]).all():
        return Unused.CONSTANT
    whole = values is not None and kind == "number" and are_whole(values)
    if values is not None and whole and _are_row_numbers(cells.name, values, by_task):
        return Unused.ROW_NUMBERS
    if kind != "category" and not whole:
        return None
    filled = cells.text[cells.text != ""] if values is None else pd.Series(values).dropna()
    distinct = filled.nunique()
    if rules.IDENTIFIER.fullmatch(cells.name):
        # `ward_id` with a few values, each in many rows, is a category.
        few = distinct <= _FEW_VALUES and 5 * distinct <= len(filled) and fold(cells.name) != "id"
        return None if few else Unused.IDENTIFIER
    if kind == "category":
        varied = distinct > _FEW_VALUES and 2 * distinct > len(filled)
        return Unused.IDENTIFIER if varied or distinct == len(filled) >= _LEAST_ROWS else None
    # Long numbers of one length: record numbers, or seconds since 1970.
    is_long = filled.min() >= 1e8 and filled.max() < 2 * filled.min()
    return Unused.IDENTIFIER if is_long and distinct >= max(_LEAST_ROWS, len(filled) / 2) else None


def _are_row_numbers(name: str, values: Floats, by_task: Sequence[Ints]) -> bool:
    """Also after rows were shuffled, some were dropped, or each task counted its own."""
    named = rules.ROW_NUMBERS.fullmatch(fold(name))
    if np.isnan(values).any() or len(values) < (_LEAST_ROWS // 2 if named else _LEAST_ROWS):
        return False
    steps = np.diff(values)
    if (steps == steps[0]).all() and steps[0] > 0:
        return True
    if named and ((steps > 0).all() or (steps == 1).mean() > 0.8):
        return True
    if _count_rows(values):
        return True
    if not by_task or len(by_task[0]) < _LEAST_ROWS // 2 or not _count_rows(values[by_task[0]]):
        return False
    return sum(len(rows) for rows in by_task if _count_rows(values[rows])) > 0.8 * len(values)


def _count_rows(values: Floats) -> bool:
    span = len(values) * (2 if len(values) > _FEW_VALUES else 1)
    return bool(np.ptp(values) < span and len(pd.unique(values)) == len(values))
