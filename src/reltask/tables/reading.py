"""Opens CSV, TSV, gzipped, Parquet and xlsx files."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
import pyarrow as pa
from clevercsv import Detector

from reltask.support.errors import UserError, suggest
from reltask.tables import limits
from reltask.tables.options import FileOptions
from reltask.tables.sheet import (
    HEADER_SEARCH_ROWS,
    Row,
    Sheet,
    filled,
    find_header,
    fold,
    from_rows,
    listed,
    tidy,
    trimmed,
)

# A short table says too little to choose among all legacy encodings: "Genève" can pass for Big5.
_DETECTED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SNIFFED_CHARACTERS = 2**16
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"?')
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".json", ".jsonl", ".feather"}


def read_sheet(path: Path, expected: Sequence[str], options: FileOptions) -> Sheet:
    """Reads every cell as text. `expected` names columns by which the header is recognised."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise UserError(f"{suffix} files are not supported. Save {path} as CSV, Parquet or xlsx.")
    try:
        size = path.stat().st_size
        limits.check(size, limits.BYTES, "bytes")
        if size == 0 and path.is_file():
            raise UserError("The file is empty.")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            return _read_workbook(path, expected, options.sheet)
        return _read_text(path, expected, options)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or tidy(str(error))
        raise UserError(f"Cannot read {path}: {reason.rstrip('.')}.") from error


def _read_text(path: Path, expected: Sequence[str], options: FileOptions) -> Sheet:
    content = _content(path)
    encoding = (
        options.encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_DETECTED_ENCODINGS)[
            "encoding"
        ]
    )
    if encoding is None:
        raise UserError(f"{path} is not a text file. Parquet files must end in .parquet, workbooks in .xlsx.")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding=encoding, newline=None)
    except LookupError as error:
        raise UserError(f"There is no text encoding called {encoding!r}.") from error
    try:
        sample = text.read(_SNIFFED_CHARACTERS)
        text.seek(0)
        if "\0" in sample:
            line = sample.count("\n", 0, sample.index("\0")) + 1
            raise UserError(
                f"Line {line} holds a NUL character: the file is damaged, or is not {encoding} text."
            )
        if sample.startswith("\ufeff"):  # as when the user says utf-8, and the file has a byte-order mark
            text.read(1)
        separator = "\t" if options.separator == "tab" else options.separator or _sniff(sample)
        return from_rows(_text_rows(text, separator), expected, separator)
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} text. Name its encoding with --encoding.") from error


def _content(path: Path) -> bytes:
    content = io.BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while content.write(file.read(2**24)):
            limits.check(content.tell(), limits.BYTES, "bytes")
    return content.getvalue()


def _sniff(sample: str) -> str:
    # Quoting is not in question, and the commas of long quoted texts would outvote the real separator.
    dialect = Detector().detect(_QUOTED_CELL.sub("x", sample), delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise UserError("Cannot tell what separates the cells. Name it with --separator.")
    return dialect.delimiter or ","  # a table of one column has none


def _text_rows(text: io.TextIOWrapper, separator: str) -> Iterator[Row]:
    csv.field_size_limit(limits.CELL_CHARACTERS)
    # Strict, because a quote left open would otherwise swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"Cannot read line {line}: {str(error).expandtabs(1)}. A cell that begins with a double quote "
            f"must end with one, and may hold at most {limits.CELL_CHARACTERS:,} characters. "
            f"If the cells are not separated by {separator!r}, name the --separator."
        ) from error


def _read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        fields = file.schema_arrow.names
        limits.check_shape(file.metadata.num_rows, len(fields))
        if not file.metadata.num_rows or not fields:
            raise UserError("The table has a header but no rows.")
        chunks: list[list[pa.Array]] = [[] for _ in fields]
        size = 0
        for batch in file.iter_batches(batch_size=2048):
            for chunk, cells in zip(chunks, batch.columns, strict=True):
                chunk.append(trimmed(_as_text(cells)))
                size += chunk[-1].buffers()[-1].size
                limits.check(size, limits.BYTES, "bytes")
    columns = [pd.Series(pa.chunked_array(chunk), dtype="str") for chunk in chunks]
    return Sheet([tidy(name) for name in fields], columns, None, None)


def _as_text(cells: pa.Array) -> pa.Array:
    """Numbers come out in the shortest spelling that reads back exactly."""
    try:
        return cells.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists or images, in a column to be ignored
        return pa.array(map(_cell_text, cells.to_pylist()), pa.large_string())


def _read_workbook(path: Path, expected: Sequence[str], name: str | None) -> Sheet:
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
            return from_rows(_worksheet_rows(worksheet), expected, None)
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise UserError(
            f"{path} is not an xlsx workbook, or is damaged or protected by a password."
        ) from error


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
        and (top := list(islice(filled(_worksheet_rows(worksheet)), HEADER_SEARCH_ROWS)))
    }
    if not found:
        raise UserError("The file is empty.")
    best = [worksheet for worksheet, names in found.items() if names == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        titles = [worksheet.title for worksheet in best]
        raise UserError(f"The sheets {listed(titles)} all have these columns. Choose one with --sheet.")
    return best[0]


def _worksheet_rows(worksheet: Any) -> Iterator[Row]:
    worksheet.reset_dimensions()  # some programs write a wrong extent, which would cut rows off
    for line, values in enumerate(worksheet.iter_rows(values_only=True), start=1):
        yield line, [_cell_text(value) for value in values]


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return "" if value is None else str(value)
