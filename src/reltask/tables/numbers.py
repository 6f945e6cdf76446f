"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from reltask.support.arrays import Bools, Floats
from reltask.support.errors import UserError
from reltask.tables.sheet import Sheet, quoted

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", ".", "-", "\\n")
_LARGEST = 1e100  # squares of larger numbers overflow when they are summed
_SPACES = " \u00a0\u202f'\u2019"
_SIGN = "[-+\u2212]?"
# Also what is plainly meant as a number but is not read as one: 12%, $5, (3), <0.1, 5-.
_MEANT_AS_NUMBER = f"[-+\u2212(<>~$€£ ]*[.,]?[0-9][0-9.,{_SPACES}]*([eE][-+]?[0-9]+)?[-)%$€£ ]*"


def _pattern(decimal: str) -> str:
    separator = f"[{'.' if decimal == ',' else ','}{_SPACES}]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+)"
    return f"{_SIGN}({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"


def _matches(cells: pd.Series, pattern: str) -> Bools:
    return cells.str.fullmatch(pattern).to_numpy(dtype=bool)


def _plain_numbers(cells: pd.Series) -> Floats | None:
    """The usual column, with only numbers such as -1.5 and empty cells, is read without any pattern."""
    try:
        numbers = pa.array(cells.mask(cells == "")).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    values = np.asarray(numbers)
    return (
        values if np.count_nonzero(np.abs(values) <= _LARGEST) == len(values) - numbers.null_count else None
    )


def is_missing(cells: pd.Series) -> Bools:
    return cells.str.lower().isin(MISSING).to_numpy()


def has_no_values(cells: pd.Series) -> bool:
    return bool(is_missing(cells.head(1)).all() and is_missing(cells).all())


def looks_numeric(cells: pd.Series) -> bool:
    """Whether at least half of the filled cells are numbers. The others are then mistakes, not categories."""
    if _plain_numbers(cells) is not None:
        return True
    return bool(2 * _matches(cells, _MEANT_AS_NUMBER).sum() >= (~is_missing(cells)).sum())


def decimal_mark(sheet: Sheet, columns: Sequence[pd.Series]) -> str:
    """The mark that most of the numbers in `columns` need. 1.234 and 1,234 could have either."""
    # Outside semicolon files, only a comma gives reason for doubt.
    marks = "[.,]" if sheet.separator == ";" else ","
    suspects = [cells.str.contains(marks).to_numpy(dtype=bool) for cells in columns]
    if not any(suspect.any() for suspect in suspects):
        return "."
    only_point = only_comma = 0
    doubt = None
    for cells, suspect in zip(columns, suspects, strict=True):
        point, comma = _matches(cells, _pattern(".")), _matches(cells, _pattern(","))
        only_point += int((point & ~comma).sum())
        only_comma += int((comma & ~point).sum())
        if doubt is None and (either := np.flatnonzero(point & comma & suspect)).size:
            doubt = f"{quoted(cells.iloc[either[0]])} in column {cells.name!r}, {sheet.place(either[0])},"
    if doubt and only_point == only_comma:
        raise UserError(
            f"{doubt} has either a decimal mark or a thousands separator. Say which mark is the decimal one, "
            "with --decimal . or --decimal ,"
        )
    return "," if only_comma > only_point else "."


def parse_numbers(sheet: Sheet, cells: pd.Series, decimal: str, advice: str = "") -> Floats:
    """A missing cell is NaN. Anything else that is not a number is reported with its row."""
    if decimal == "." and (plain := _plain_numbers(cells)) is not None:
        return plain
    valid = _matches(cells, _pattern(decimal))
    digits = cells[valid].str.replace(f"[^-\u22120-9eE{decimal}]", "", regex=True)
    digits = digits.str.replace("\u2212", "-", regex=False).str.replace(",", ".", regex=False)
    values = np.full(len(cells), np.nan)
    values[valid] = digits.astype("float64[pyarrow]")

    others = np.flatnonzero(~valid)
    if (stray := others[~is_missing(cells.iloc[others])]).size:
        cell = cells.iloc[stray[0]]
        mark = f" with the decimal mark {decimal!r}" if any(map(str.isdigit, cell)) else ""
        more = f", like {stray.size - 1:,} more of its cells" if stray.size > 1 else ""
        raise UserError(
            f"Column {cells.name!r} holds numbers{mark}, but {sheet.place(stray[0])} has {quoted(cell)}, "
            f"which is not one{more}. Correct or empty the cell{advice}."
        )
    if (huge := np.flatnonzero(np.abs(values) > _LARGEST)).size:
        raise UserError(
            f"Column {cells.name!r} has {quoted(cells.iloc[huge[0]])} on {sheet.place(huge[0])}, and the "
            f"largest number allowed is {_LARGEST:g}. If it stands for a missing value, empty the cell."
        )
    return values
