"""From the rows of a text file or a workbook to a sheet: which is the header, and which rows are data."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.rules import IDENTIFIER, MISSING_AMONG_NUMBERS
from reltask.tables.reading.sheets.cells import Cells, trimmed
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed, quoted, tidy

# A row's cells, with the number of its line in a text file or of its row in a workbook.
Row = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 50
_ROWS_EXAMINED = 200
_MOST_EXTRA_HEADERS = 3
_CELLS_PER_BATCH = 40_000
_LEAST_ROWS_PER_BATCH = 100
_AROUND_NAMES = '\ufeff" '  # after a byte-order mark, quotes are read as letters
_TOTALS = {"total", "totals", "sum", "grand total"}
_NUMBER = re.compile(r"[-+\u2212$€£ ]*[.,]?\d[\d.,: ]*([eE][-+]?\d+)? ?\S{0,4}")


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if row[1] and (row[1][0].strip() or "".join(row[1]).strip()))


def find_header(top: Sequence[Row], expected: Sequence[str]) -> tuple[int, int]:
    """Which row is the header, and how many expected names it has. What stands above it is a title."""
    wanted = set(map(fold, expected))
    names = [[fold(cell) for cell in cells if cell.strip()] for _, cells in top]
    found = [len(wanted.intersection(own)) for own in names]
    if max(found) == 0:
        widest = max(map(len, names))
        return next(position for position, own in enumerate(names) if 2 * len(own) > widest), 0
    # Of a header in two storeys, the upper one repeats its merged cells.
    best = [position for position, count in enumerate(found) if count == max(found)]
    return min(best, key=lambda position: len(set(names[position])) < len(names[position])), max(found)


def from_rows(rows: Iterable[Row], expected: Sequence[str], separator: str | None) -> Sheet:
    remaining = filled(rows)
    top = list(islice(remaining, HEADER_SEARCH_ROWS))
    if not top:
        raise UserError("The file is empty.")
    position, _ = find_header(top, expected)
    header_line, header = top[position]
    names = [tidy(name) for name in header]
    while not names[-1] and separator in (None, " "):
        names.pop()
    limits.check_shape(0, len(names))

    notes = []
    remaining = chain(top[position + 1 :], remaining)
    if len(header) > 1:
        remaining = _without_repeated_headers(remaining, top[position])
    first = list(islice(remaining, _ROWS_EXAMINED))
    if extra := _extra_headers([cells for _, cells in first]):
        skipped = " and ".join(str(line) for line, _ in first[:extra])
        notes.append(f"More header, not data, was skipped on line{'s' * (extra > 1)} {skipped}.")
        first = first[extra:]
    if not first:
        raise UserError("The table has a header but no rows.")
    if separator and _has_row_names(names, [cells for _, cells in first]):
        names.insert(0, "")
    # A workbook leaves out a row's last empty cells. In a text file, either most rows do or one is cut short.
    named = max(column for column, name in enumerate(names) if name) + 1
    usual, count = Counter(len(cells) for _, cells in first).most_common(1)[0]
    shortest = min(named, usual) if count > 1 and 2 * usual > named else named

    body = _evened(chain(first, remaining), len(names), shortest if separator else 0, header_line, separator)
    sheet = Sheet(*_columns(body, names, is_text=separator is not None), separator, notes)
    _refuse_totals(sheet)
    return sheet


def _evened(
    rows: Iterable[Row], width: int, shortest: int, header: int, separator: str | None
) -> Iterator[Row]:
    """Adds or drops empty cells at the end of each row."""
    for line, cells in rows:
        if len(cells) != width:
            if any(map(str.strip, cells[width:])) or len(cells) < shortest:
                raise UserError(_ragged(line, cells, header, width, separator))
            cells = cells[:width] + [""] * (width - len(cells))
        yield line, cells


def _columns(rows: Iterator[Row], names: list[str], is_text: bool) -> tuple[list[Cells], Ints]:
    """Also returns each row's line. Text goes into Arrow in batches, since Python's strings are large."""
    lines = array("q")  # a list would slow the garbage collector
    chunks: list[list] = [[] for _ in names]
    while batch := list(islice(rows, max(_LEAST_ROWS_PER_BATCH, _CELLS_PER_BATCH // len(names)))):
        lines.extend([line for line, _ in batch])
        limits.check_shape(len(lines), len(names))
        flat = list(chain.from_iterable([cells for _, cells in batch]))
        if is_text:
            by_column = np.arange(len(flat)).reshape(len(batch), -1).ravel(order="F")
            columns_in_turn = trimmed(pa.array(flat, pa.large_string())).take(by_column)
            for at, chunk in enumerate(chunks):
                chunk.append(columns_in_turn.slice(at * len(batch), len(batch)))
        else:
            for at, chunk in enumerate(chunks):
                chunk += flat[at :: len(names)]
    columns = [
        Cells(name, pa.chunked_array(chunk)) if is_text else Cells.of_rows(name, chunk)
        for name, chunk in zip(names, chunks, strict=True)
    ]
    return columns, np.array(lines)


def _without_repeated_headers(rows: Iterable[Row], header: Row) -> Iterator[Row]:
    """Where files were joined, each brings its header. Its rows are put in the first one's order."""
    names, order = _header_names(header[1]), None
    known = set(names) - {""}
    for row in rows:
        line, cells = row
        if cells[0].strip(_AROUND_NAMES).casefold() in known or cells[-1].casefold() in known:
            own = _header_names(cells)
            if sorted(own) == sorted(names):
                ranks = np.argsort(np.argsort(names, stable=True))  # pairs two columns of one name in turn
                order = None if own == names else np.argsort(own, stable=True)[ranks].tolist()
                continue
            if 2 * len(known.intersection(own)) > len(known) and all(map(_is_name, own)):
                raise UserError(
                    f"Line {line} is a second header, and differs from that on line {header[0]} in "
                    f"{listed(sorted(set(own) ^ set(names)))}. Give the joined files the same columns."
                )
        if order:
            if any(map(str.strip, cells[len(order) :])):
                raise UserError(_ragged(line, cells, header[0], len(order), None))
            row = line, [cells[at] if at < len(cells) else "" for at in order]
        yield row


def _header_names(cells: list[str]) -> list[str]:
    names = [fold(cell.strip(_AROUND_NAMES)) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _is_name(cell: str) -> bool:
    return bool(cell) and not _NUMBER.fullmatch(cell)


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """R writes each row's name first, and no cell above them."""
    return (
        len(rows) > 1
        and all(len(cells) == len(names) + 1 for cells in rows)
        and any(cells[-1].strip() for cells in rows)
        and len({cells[0] for cells in rows}) == len(rows)
        and not (IDENTIFIER.fullmatch(names[0]) and len({cells[1] for cells in rows}) < len(rows))
    )


def _extra_headers(rows: list[list[str]]) -> int:
    """How many of the rows under the header hold the wording of questions, or units."""
    for count, cells in enumerate(rows[:_MOST_EXTRA_HEADERS], 1):
        if cells[0].startswith('{"ImportId"'):  # Qualtrics
            return count
    count = 0
    while count < _MOST_EXTRA_HEADERS and _describes(rows[count:], rows[_MOST_EXTRA_HEADERS:]):
        count += 1
    return count


def _describes(rows: list[list[str]], data: list[list[str]]) -> bool:
    """Whether the first of `rows` has only words that never recur, where the data has numbers or classes."""
    if len(data) < 2:
        return False
    if {cell.strip() for cell in rows[0]} == {"", "-"} and rows[0].count("-") > 2:  # no column has a unit
        return True
    said = {at: fold(cell) for at, cell in enumerate(rows[0]) if fold(cell) not in MISSING_AMONG_NUMBERS}
    if any(map(_NUMBER.fullmatch, said.values())):
        return False
    numeric = repetitive = 0
    for at, word in said.items():
        below = [fold(cells[at]) for cells in data if at < len(cells) and cells[at].strip()]
        if word in below:
            return False
        if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in below) > len(below):
            numeric += 1
        elif len(below) >= 20 and 5 * len(set(below)) <= len(below):
            repetitive += 1
    return numeric + repetitive >= 2 or (numeric == len(said) == 1 and len(data[0]) > 2)


def _ragged(line: int, cells: list[str], header_line: int, width: int, separator: str | None) -> str:
    if separator is None:
        advice = "Give every column a name, and move notes off the table."
    elif len(cells) > width:
        advice = f"A cell that contains {separator!r} needs double quotes around it."
    else:
        advice = f"Complete or remove that line, which begins {quoted(cells[0])}."
    return f"The header on line {header_line} has {width} cells, but line {line} has {len(cells)}. {advice}"


def _refuse_totals(sheet: Sheet) -> None:
    first = sheet.columns[0].text
    last = first.iloc[-1]
    if fold(last).rstrip(":") not in _TOTALS or (first == last).sum() > 1:
        return
    if any(not cells.text.iloc[-1] for cells in sheet.columns):
        raise UserError(f"The last row, {sheet.place(len(sheet) - 1)}, holds totals. Remove it.")
