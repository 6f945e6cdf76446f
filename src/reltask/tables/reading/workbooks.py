"""xlsx workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from reltask.support.errors import UserError, suggest
from reltask.tables.reading import limits
from reltask.tables.reading.cells import Cells, cell_of
from reltask.tables.reading.layout import HEADER_SEARCH_ROWS, Row, filled, find_header, from_rows
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed

# openpyxl streams values only. These two facts would need the whole workbook in memory, twice.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNSAVED = re.compile(
    rb'<(?:\w+:)?c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)'
    rb"\s*(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
_NO_VALUE = "\ufffc"  # stands in the cell of such a formula


def read_workbook(path: Path, expected: Sequence[str], name: str | None) -> Sheet:
    from xml.etree.ElementTree import ParseError

    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check(sum(part.file_size for part in archive.infolist()), limits.BYTES, "bytes")
            # openpyxl warns of styles and extensions that it cannot write back, and we write nothing.
            with (
                warnings.catch_warnings(action="ignore"),
                closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook,
            ):
                worksheet = _choose_worksheet(workbook.worksheets, expected, name)
                rows = _as_shown(_rows(worksheet), archive.read(worksheet._worksheet_path))
                sheet = from_rows(rows, expected, None)
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise UserError(
            f"{path} is not an xlsx workbook, or is damaged or protected by a password."
        ) from error
    return replace(sheet, columns=[_with_fault(sheet, cells) for cells in sheet.columns])


def _choose_worksheet(worksheets: list[Any], expected: Sequence[str], name: str | None) -> Any:
    if name is not None:
        for worksheet in worksheets:
            if fold(worksheet.title) == fold(name):
                return worksheet
        titles = [worksheet.title for worksheet in worksheets]
        raise UserError(f"The workbook has no sheet {name!r}. {suggest(name, titles)}")

    found = {
        worksheet: find_header(top, expected)[1]
        for worksheet in worksheets
        if worksheet.sheet_state == "visible"
        and (top := list(islice(filled(_rows(worksheet)), HEADER_SEARCH_ROWS)))
    }
    if not found:
        raise UserError("The file is empty.")
    best = [worksheet for worksheet, names in found.items() if names == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        titles = [worksheet.title for worksheet in best]
        raise UserError(f"The sheets {listed(titles)} all have these columns. Choose one with --sheet.")
    return best[0]


def _rows(worksheet: Any) -> Iterator[Row]:
    worksheet.reset_dimensions()  # some programs write a wrong extent, which would cut rows off
    for line, values in enumerate(worksheet.iter_rows(values_only=True), start=1):
        yield line, [cell_of(value) for value in values]


def _as_shown(rows: Iterator[Row], xml: bytes) -> Iterator[Row]:
    """Gives each merged cell its range's value, and marks each formula that has no saved value."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    unsaved: dict[int, list[int]] = {}
    for reference in _UNSAVED.findall(xml):
        line, column = coordinate_to_tuple(reference.decode())
        unsaved.setdefault(line, []).append(column)
    starting: dict[int, list[tuple[int, int, int]]] = {}
    for reference in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(reference.decode())
        starting.setdefault(top, []).append((left, right, bottom))
    del xml

    merged: list[tuple[int, int, int, str]] = []
    for line, cells in rows:
        for column in unsaved.get(line, []):
            cells[column - 1] = _NO_VALUE
        merged = [own for own in merged if own[2] >= line]
        for left, right, bottom in starting.get(line, []):
            is_title = right > left and sum(map(bool, cells)) == 1
            if left <= len(cells) and not is_title:
                merged.append((left, right, bottom, cells[left - 1]))
        if any(cells):
            for left, right, _, value in merged:
                cells += [""] * (right - len(cells))
                cells[left - 1 : right] = [value] * (right - left + 1)
        yield line, cells


def _with_fault(sheet: Sheet, cells: Cells) -> Cells:
    if not (unsaved := np.flatnonzero(cells.text == _NO_VALUE)).size:
        return cells
    return replace(
        cells,
        fault=f"Column {cells.name!r} has a formula with no saved value on {sheet.place(unsaved[0])}. Open "
        "the workbook in a spreadsheet program and save it, so that the values are worked out.",
    )
