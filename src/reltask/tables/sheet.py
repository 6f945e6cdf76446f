"""A table as text cells under a header, whatever kind of file it came from."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reltask.support.arrays import Ints
from reltask.support.errors import UserError, suggest
from reltask.tables import limits

# A row's cells, with the number of its line in a text file or of its row in a workbook.
Row = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 50
_CELLS_PER_BATCH = 200_000
_TOTALS = {"total", "totals", "sum", "grand total"}


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """What two spellings of a name share when they differ only in spaces, case or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def quoted(text: str) -> str:
    """A cell as a one-line message shows it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    columns: list[pd.Series]  # text without surrounding spaces; an empty cell is ""
    lines: Ints | None  # where each row stands in the file; Parquet has no lines
    separator: str | None  # None for files that store numbers as numbers

    def __len__(self) -> int:
        return len(self.columns[0])

    def matches(self, name: str) -> list[int]:
        """The positions of the columns called `name`, of which there must be at least one."""
        wanted = fold(name)
        found = [position for position, own in enumerate(self.names) if fold(own) == wanted]
        if not found:
            names = [own for own in self.names if own]
            raise UserError(
                f"The table has no column {quoted(name)}. {suggest(name, names)} It has {listed(names)}."
            )
        return found

    def column(self, name: str) -> pd.Series:
        first, *others = self.matches(name)
        if others:
            raise UserError(
                f"Columns {first + 1} and {others[0] + 1} are both called {quoted(name)}. Rename one."
            )
        return self.columns[first].rename(self.names[first])

    def has(self, name: str) -> bool:
        return fold(name) in map(fold, self.names)

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]} (data row {row + 1})"


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def find_header(top: Sequence[Row], expected: Sequence[str]) -> tuple[int, int]:
    """Which row is the header, and how many expected names it has. What stands above it is a title."""
    wanted = set(map(fold, expected))
    found = [len(wanted.intersection(map(fold, cells))) for _, cells in top]
    if max(found) == 0:
        widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in top]
        return next(position for position, width in enumerate(widths) if 2 * width > max(widths)), 0
    return found.index(max(found)), max(found)


def from_rows(rows: Iterable[Row], expected: Sequence[str], separator: str | None) -> Sheet:
    remaining = filled(rows)
    top = list(islice(remaining, HEADER_SEARCH_ROWS))
    if not top:
        raise UserError("The file is empty.")
    position, _ = find_header(top, expected)
    names = [tidy(name) for name in top[position][1]]
    while not names[-1] and separator is None:
        names.pop()
    limits.check_shape(0, len(names))
    named = max(column for column, name in enumerate(names) if name) + 1

    body = chain(top[position + 1 :], remaining)
    lines: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in names]
    while batch := list(islice(body, _CELLS_PER_BATCH // len(names))):
        lines += [line for line, _ in batch]
        limits.check_shape(len(lines), len(names))
        for line, cells in batch:
            if len(cells) != len(names):
                # A workbook leaves out a row's last empty cells; a text file that does so was cut short.
                if any(map(str.strip, cells[len(names) :])) or (separator and len(cells) < named):
                    raise UserError(_ragged(line, cells, top[position][0], len(names), separator))
                cells += [""] * (len(names) - len(cells))
        for chunk, column in zip(chunks, zip(*(cells for _, cells in batch), strict=False), strict=False):
            chunk.append(trimmed(pa.array(column, pa.large_string())))
    if not lines:
        raise UserError("The table has a header but no rows.")
    columns = [pd.Series(pa.chunked_array(chunk), dtype="str") for chunk in chunks]
    sheet = Sheet(names, columns, np.array(lines), separator)
    _refuse_totals(sheet)
    return sheet


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.fill_null(""))


def _ragged(line: int, cells: list[str], header_line: int, width: int, separator: str | None) -> str:
    if separator is None:
        advice = "Give every column a name, and move notes off the table."
    elif len(cells) > width:
        advice = f"A cell that contains {separator!r} needs double quotes around it."
    else:
        advice = f"Complete or remove that line, which begins {quoted(cells[0])}."
    return f"The header on line {header_line} has {width} cells, but line {line} has {len(cells)}. {advice}"


def _refuse_totals(sheet: Sheet) -> None:
    first = sheet.columns[0]
    last = first.iloc[-1]
    has_gaps = any(not column.iloc[-1] for column in sheet.columns)
    if fold(last).rstrip(":") in _TOTALS and has_gaps and (first == last).sum() == 1:
        raise UserError(f"The last row, {sheet.place(len(sheet) - 1)}, holds totals. Remove it.")
