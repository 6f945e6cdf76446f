"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5, and $12 or 12 kg or 12%."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reltask.support.arrays import Bools, Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.reading.rules import CURRENCIES, CURRENCY_CODES, MISSING_AMONG_NUMBERS
from reltask.tables.reading.sheets.cells import LARGEST, Cells
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed, quoted

Mark = Literal[".", ","]

_SPACES = " \u00a0\u202f'\u2019"
_SIGN = "[-+\u2212]?"
_DIGITS = f"[.,]?[0-9](?:[0-9.,{_SPACES}]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_CURRENCY = "(?i:" + "|".join(sign.replace("$", "[$]") for sign in (*CURRENCIES, *CURRENCY_CODES)) + ")"
_LETTERS = "%°µA-Za-z\u00c0-\u024f\u0370-\u04ff"
_UNIT = f"[$€£¥₹{_LETTERS}][{_LETTERS}/²³]{{0,11}}(?:/[a-z]+[23])?|[ck]?m[23]"
_WITH_UNIT = (
    f"^(?P<sign>{_SIGN})(?P<before>{_CURRENCY}?)[{_SPACES}]?(?P<number>{_SIGN}{_DIGITS})"
    f"[{_SPACES}]?(?P<after>(?:{_UNIT})?)$"
)
# Also what is plainly meant as a number but is not read as one: (3), <0.1, 5-.
_MEANT_AS_NUMBER = f"[-+\u2212(<>=≤≥~$€£ ]*[.,]?[0-9][0-9.,{_SPACES}]*([eE][-+]?[0-9]+)?[-)%$€£ ]*"
_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
LIMIT = r"(?:[<>]=?|[≤≥]) ?(-?[0-9.,]+).*|([0-9.,]+) ?\+"
_EXAMINED, _SAMPLE = 1000, 100_000
_NO_TEXT = pd.Series([], dtype="str")


def _pattern(decimal: str) -> str:
    separator = f"[{'.' if decimal == ',' else ','}{_SPACES}]"
    lakhs = f"[1-9][0-9]?({separator}[0-9]{{2}})+{separator}[0-9]{{3}}"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+|{lakhs})"
    return f"{_SIGN}({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"


def matches(cells: pd.Series, pattern: str) -> Bools:
    return cells.str.fullmatch(pattern).to_numpy(dtype=bool)


def present(cells: Cells, codes: Collection[str]) -> pd.Series:
    """The text cells, by row, that do not spell a missing number."""
    return cells.written[~cells.written.str.lower().isin([*MISSING_AMONG_NUMBERS, *map(fold, codes)])]


def unit_key(unit: str) -> str:
    key = fold(unit)
    return CURRENCIES.get(key, key.removesuffix("s") if len(key) > 2 else key)


def split_units(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each cell without its unit, and the unit or "". What is no number stays as it is."""
    units = pd.Series("", index=text.index, dtype="str")
    others = text[~matches(text, _SIGN + _DIGITS)]
    parts = others[matches(others, _WITH_UNIT)].str.extract(_WITH_UNIT)
    if parts.empty:
        return text, units
    text = text.copy()
    text[parts.index], units[parts.index] = parts["sign"] + parts["number"], parts["before"] + parts["after"]
    return text, units


def number_share(text: pd.Series) -> float:
    """The share of cells that are meant as numbers. Those of a unit count only if there is just one."""
    bare, units = split_units(text)
    many_units = len({unit_key(unit) for unit in units.unique() if unit}) > 1
    # 1st, 2nd and 3rd are a category, but many weights in kg and lb are numbers with a fault.
    return float(matches(text if many_units and text.nunique() <= 20 else bare, _MEANT_AS_NUMBER).mean())


@dataclass(frozen=True)
class Written:
    """A column of numbers whose decimal mark is still to be settled."""

    cells: Cells
    bare: pd.Series | None  # None in a column of plain numbers, whose text is seldom needed
    unit: str | None

    @cached_property
    def text(self) -> pd.Series:
        """By row: the cells that are neither typed nor missing, without the unit."""
        if self.bare is not None:
            return self.bare
        has_point = self.cells.typed is None and pc.any(pc.match_substring(self.cells.array, ".")).as_py()
        return self.cells.written if has_point else _NO_TEXT

    @classmethod
    def of(cls, cells: Cells, codes: Collection[str], known_unit: str | None = None) -> "Written":
        if cells.plain is not None:
            return cls(cells, None, None)
        text = present(cells, codes)
        bare, units = split_units(text)
        spellings = [unit for unit in units.value_counts().index.tolist() if unit]
        typed = 0 if cells.typed is None else np.count_nonzero(~np.isnan(cells.typed))
        share = (units != "").sum() / max(1, len(text) + typed)
        keys = set(map(unit_key, spellings))
        if len(keys) > 1 and share >= 0.5:
            raise UserError(
                f"Column {cells.name!r} holds numbers in several units: {listed(spellings, most=4)}. Convert "
                "them to one, or name the column with --categorical or --ignore."
            )
        # A few cells with letters are slips (4O, 5k), and 12 beside 12% could be either: both are reported.
        is_usual = (units != "").all() if keys == {"%"} else share >= 0.5
        is_known = known_unit is not None and known_unit != "%" and keys == {unit_key(known_unit)}
        if len(keys) == 1 and (is_usual or is_known):
            return cls(cells, bare, spellings[0])
        return cls(cells, text, None)

    def parse(self, sheet: Sheet, decimal: Mark, advice: str = "") -> Floats:
        """A missing cell is NaN. Anything else that is not a number is reported with its row."""
        cells = self.cells
        if cells.plain is not None and (decimal == "." or self.text.empty):
            return cells.plain
        if (stray := self.text.index[~matches(self.text, _pattern(decimal))]).size:
            cell = cells.text.iloc[stray[0]]
            if limit := re.fullmatch(LIMIT, cell):
                raise UserError(
                    f"Column {cells.name!r} has {quoted(cell)} on {sheet.place(stray[0])}, which is a limit "
                    f"and no number. Write the limit itself, {limit[1] or limit[2]}, in each such cell. That "
                    "keeps those rows at their end of the scale."
                )
            mark = f" with the decimal mark {decimal!r}" if any(map(str.isdigit, cell)) else ""
            raise stray_cell(sheet, cells, stray, f"numbers{mark}", advice)
        values = np.full(len(cells), np.nan) if cells.typed is None else cells.typed.copy()
        values[self.text.index] = to_floats(self.text, decimal, "e-2" if self.unit == "%" else "")
        if (huge := np.flatnonzero(np.abs(values) > LARGEST)).size:
            raise UserError(
                f"Column {cells.name!r} has {quoted(cells.text.iloc[huge[0]])} on {sheet.place(huge[0])}, "
                f"and the largest number allowed is {LARGEST:g}. If it stands for a missing value, empty it."
            )
        return values


def to_floats(text: pd.Series, decimal: Mark, exponent: str = "") -> Floats:
    digits = text.str.replace(f"[^-\u22120-9eE{decimal}]", "", regex=True)
    digits = digits.str.replace("\u2212", "-", regex=False).str.replace(",", ".", regex=False)
    if exponent and digits.str.contains("[eE]").any():
        return to_floats(text, decimal) * float(f"1{exponent}")
    return np.asarray((digits + exponent).astype("float64[pyarrow]"), dtype=np.float64)


def magnitude(values: Floats) -> float:
    """The logarithm to base ten of a typical value."""
    sizes = np.abs(values[(values != 0) & ~np.isnan(values)][:_SAMPLE])
    return float(np.log10(np.median(sizes))) if len(sizes) else 0.0


def stray_cell(sheet: Sheet, cells: Cells, rows: pd.Index | Ints, what: str, advice: str = "") -> UserError:
    more = f", like {rows.size - 1:,} more of its cells" if rows.size > 1 else ""
    return UserError(
        f"Column {cells.name!r} holds {what}, but {sheet.place(rows[0])} has "
        f"{quoted(cells.text.iloc[rows[0]])}, which is not one{more}. Correct or empty the cell, or name its "
        f"value with --missing{advice}."
    )


def shown_mark(columns: Sequence[Written]) -> Mark | None:
    """The decimal mark that most of the numbers need, if any does. 1.234 and 1,234 could have either."""
    balance = 0
    for column in sorted(columns, key=lambda column: column.cells.plain is not None):
        if balance > 0 and column.cells.plain is not None:  # plain numbers need no comma
            break
        if (text := column.text).empty:
            continue
        marked = text if column.cells.plain is None else text.head(_EXAMINED)
        for part in (marked, text.iloc[len(marked) :]):
            part = part[part.str.contains("[.,]")]
            balance += (votes := matches(part, _pattern(".")).sum() - matches(part, _pattern(",")).sum())
            if votes:
                break
    return "." if balance > 0 else "," if balance < 0 else None


def two_way_cells(column: Written, mark: str) -> pd.Series:
    if column.text.empty:
        return column.text
    text = column.text[column.text.str.contains(mark)]
    return text[matches(text, _pattern(".")) & matches(text, _pattern(","))]


def refuse_doubt(sheet: Sheet, columns: Sequence[Written]) -> None:
    """For a table in which no number shows the decimal mark."""
    for column in columns:
        if column.text.empty:
            continue
        # Outside semicolon files a point is a decimal one, unless 7.040 stands beside 950.
        doubted = sheet.separator == ";" or _counts_in_thousands(column.text.head(_EXAMINED))
        if len(either := two_way_cells(column, "[.,]" if doubted else ",")):
            raise UserError(
                f"{quoted(either.iloc[0])} in column {column.cells.name!r}, "
                f"{sheet.place(either.index[0])}, has either a decimal mark or a thousands separator. Say "
                "which mark is the decimal one, with --decimal . or --decimal ,"
            )


def _counts_in_thousands(text: pd.Series) -> bool:
    dotted = text[matches(text, _THOUSANDS)]
    return bool(len(dotted) and matches(text, "[1-9][0-9]{2}").any() and to_floats(dotted, ".").min() < 10)
