"""xlsx workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reltask.support.errors import UserError, suggest
from reltask.tables.reading import limits
from reltask.tables.reading.sheets.cells import Cells, Typed, cell_of
from reltask.tables.reading.sheets.layout import HEADER_SEARCH_ROWS, Row, filled, find_header, from_rows
from reltask.tables.reading.sheets.sheet import Sheet, stacked
from reltask.tables.reading.spelling import fold, listed

# calamine gives values only. It does not say which are formulas, or how large a sheet is before loading it.
_FORMULA = re.compile(
    rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)'
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_FILLED_COLUMN = re.compile(rb' r="([A-Z]+)\d+"[^>]*(?<!/)>')
_FILLED_ROW = re.compile(rb'row r="(\d+)"[^>]*(?<!/)>')
_NO_VALUE = "\ufffc"  # stands in the cell of a formula that was never worked out


def read_workbook(path: Path, expected: Sequence[str], name: str | None) -> Sheet:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check(sum(part.file_size for part in archive.infolist()), limits.BYTES, "bytes")
            with CalamineWorkbook.from_path(path) as workbook:
                tabs = {
                    own.name: own for own in workbook.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet
                }
                titles = [title for title in tabs if name is None or fold(title) == fold(name)]
                if not titles:
                    raise UserError(f"The workbook has no sheet {name!r}. {suggest(name, tabs)}")
                rows = {title: _rows(workbook, archive, title) for title in titles}
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError, CalamineError) as error:
        raise UserError(
            f"{path} is not an xlsx workbook, or is damaged or protected by a password."
        ) from error
    shown = [title for title in titles if name or tabs[title].visible == SheetVisibleEnum.Visible]
    sheet = stacked(
        {title: from_rows(rows[title], expected, None) for title in _choose(rows, shown, expected)}
    )
    return replace(sheet, columns=[_with_fault(sheet, cells) for cells in sheet.columns])


def _choose(rows: dict[str, list[Row]], shown: list[str], expected: Sequence[str]) -> list[str]:
    """The sheets that have the table's columns. One that has other data is never passed over in silence."""
    headers, scores = {}, {}
    for title in rows:
        if top := list(islice(rows[title], HEADER_SEARCH_ROWS)):
            position, scores[title] = find_header(top, expected)
            headers[title] = sorted(fold(cell) for cell in top[position][1] if cell.strip())
    if not (shown := [title for title in shown if title in headers]):
        raise UserError("The file is empty.")
    best = max(shown, key=scores.__getitem__)
    chosen = [title for title in shown if headers[title] == headers[best]]
    for title in (title for title in headers if title not in chosen and len(rows[title]) > 1):
        shared = len(set(headers[title]) & set(headers[best]))
        has_numbers = any(isinstance(cell, Typed) for cell in rows[title][-1][1])
        if 2 * shared >= len(headers[best]) or (has_numbers and len(headers[title]) == len(headers[best])):
            differing = sorted(set(headers[title]) ^ set(headers[best]))
            why = f"differs in the columns {listed(differing)}" if differing else "is hidden"
            raise UserError(
                f"The sheet {title!r} holds data like that of {best!r}, but {why}. Sheets that are shown and "
                "have the same columns are read as one table. Make them so, or choose one with --sheet."
            )
    return chosen


def _rows(workbook: CalamineWorkbook, archive: zipfile.ZipFile, title: str) -> list[Row]:
    xml = archive.read(_part_of(archive, title))
    width = max(map(_column_number, set(_FILLED_COLUMN.findall(xml))), default=0) + 1
    limits.check_shape(max(map(int, _FILLED_ROW.findall(xml)), default=0), width)
    worksheet = workbook.get_sheet_by_name(title, load_merged_cells=True)
    rows = [[_cell(value) for value in row] for row in worksheet.to_python(skip_empty_area=False)]
    for line, column in _unsaved_formulas(xml, b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")):
        if line <= len(rows):
            rows[line - 1] += [""] * (column + 1 - len(rows[line - 1]))
            rows[line - 1][column] = _NO_VALUE
    _fill_merged(rows, worksheet)
    return list(filled(enumerate(rows, start=1)))


def _part_of(archive: zipfile.ZipFile, title: str) -> str:
    """The file in the archive that holds a sheet."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = {sheet.get("name"): sheet.attrib for sheet in sheets}[title]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    target = targets[next((value for key, value in attributes.items() if key.endswith("}id")), "")]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _cell(value: object) -> str:
    """A workbook stores the task 7 as 7.0."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return cell_of(int(value) if is_whole and isinstance(value, float) else value)


def _column_number(letters: bytes) -> int:
    """From 0 for A."""
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(letters[::-1])) - 1


def _unsaved_formulas(xml: bytes, awaits_calculation: bool) -> Iterator[tuple[int, int]]:
    """Their lines and columns. openpyxl saves them with no value, and XlsxWriter with 0 in every row."""
    formulas = _FORMULA.findall(xml)
    worked_out = {letters for letters, _, value in formulas if value not in (b"", b"0")}
    for letters, line, value in formulas:
        if not value or (awaits_calculation and letters not in worked_out):
            yield int(line), _column_number(letters)


def _fill_merged(rows: list[list[str]], worksheet: CalamineSheet) -> None:
    """Gives each merged cell the value that its range shows. A title across the table stays one cell."""
    for (top, left), (bottom, right) in worksheet.merged_cell_ranges or []:
        if top >= len(rows) or left >= len(rows[top]) or (right > left and sum(map(bool, rows[top])) == 1):
            continue
        for cells in filter(any, rows[top : bottom + 1]):
            cells[left : right + 1] = [rows[top][left]] * len(cells[left : right + 1])


def _with_fault(sheet: Sheet, cells: Cells) -> Cells:
    if not (unsaved := np.flatnonzero(cells.text == _NO_VALUE)).size:
        return cells
    return replace(
        cells,
        fault=f"Column {cells.name!r} has a formula with no saved value on {sheet.place(unsaved[0])}. Open "
        "the workbook in a spreadsheet program, recalculate it and save it.",
    )
