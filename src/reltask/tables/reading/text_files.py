"""CSV, TSV and their like, gzipped or not."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import chardet
from chardet.registry import lookup_encoding
from clevercsv import Detector

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.layout import RaggedRow, Row, from_rows
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.sheet import Sheet

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_SEPARATORS = {"tab": "\t", "space": " "}
_SNIFFED_CHARACTERS = 2**16
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"?')


def read_text(path: Path, expected: Sequence[str], options: FileOptions, usual_encoding: str | None) -> Sheet:
    content = _content(path)
    # A short table says too little to choose among all legacy encodings: "Genève" can pass for Big5.
    legacy = lookup_encoding(usual_encoding or "") or "cp1252"
    encoding = (
        options.encoding
        or chardet.detect(
            content,
            max_bytes=len(content) + 1,
            include_encodings=(*_UNICODE, legacy),
            no_match_encoding=legacy,
        )["encoding"]
    )
    if encoding is None:
        raise UserError(f"{path} is not a text file. Parquet files must end in .parquet, workbooks in .xlsx.")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding=encoding, newline=None)
    except LookupError as error:
        raise UserError(f"There is no text encoding called {encoding!r}.") from error
    try:
        sample = text.read(_SNIFFED_CHARACTERS)
        if "\0" in sample:
            line = sample.count("\n", 0, sample.index("\0")) + 1
            raise UserError(
                f"Line {line} holds a NUL character: the file is damaged, or is not {encoding} text."
            )
        named = options.separator
        separator = _SEPARATORS.get(named, named) if named else _sniff(sample, expected)
        try:
            return from_rows(_rows(text, separator), expected, separator)
        except RaggedRow:
            # R quotes every name, and writes \" inside a cell. Many other programs write TSV with no quoting.
            is_quoted = sample.lstrip("\ufeff").startswith('"')
            if separator == "\t" or (separator == " " and is_quoted):
                quoting = {"escapechar": "\\"} if is_quoted else {"quoting": csv.QUOTE_NONE}
                with suppress(RaggedRow):
                    return from_rows(_rows(text, separator, **quoting), expected, separator)
            raise
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} text. Name its encoding with --encoding.") from error


def _content(path: Path) -> bytes:
    content = io.BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while content.write(file.read(2**24)):
            limits.check(content.tell(), limits.BYTES, "bytes")
    return content.getvalue()


def _sniff(sample: str, expected: Sequence[str]) -> str:
    names = [name.lower() for name in expected[:2]]
    headers = "".join(line for line in sample.lower().split("\n") if all(name in line for name in names))
    if len(names) == 2 and headers and not set(headers) & set(",;\t|"):
        return " "
    # Quoting is not in question, and the commas of long quoted texts would outvote the real separator.
    dialect = Detector().detect(_QUOTED_CELL.sub("x", sample), delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise UserError("Cannot tell what separates the cells. Name it with --separator.")
    return dialect.delimiter or ("," if len(expected) == 1 else " ")


def _rows(text: io.TextIOWrapper, separator: str, **quoting: Any) -> Iterator[Row]:
    text.seek(0)
    if text.read(1) != "\ufeff":  # as when the user says utf-8, and the file has a byte-order mark
        text.seek(0)
    csv.field_size_limit(limits.CELL_CHARACTERS)
    # Strict, because a quote left open would otherwise swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True, **quoting)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _are_whole_rows(cells, separator):
                raise RaggedRow(
                    f"Lines {line} to {reader.line_num} are either one row with a long cell in quotes, "
                    "or several rows with two stray quotes. Remove the quotes, or save as Parquet or xlsx."
                )
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise RaggedRow(
            f"Cannot read line {line}: {str(error).expandtabs(1)}. A cell that begins with a double quote "
            f"must end with one, and may hold at most {limits.CELL_CHARACTERS:,} characters. "
            f"If the cells are not separated by {separator!r}, name the --separator."
        ) from error


def _are_whole_rows(cells: list[str], separator: str) -> bool:
    """Whether each line of a row that runs over several would be a row itself."""
    rows = [line.split(separator) for line in separator.join(cells).split("\n") if line.strip()]
    if min(len(cells), len(rows)) < 2 or any(len(own) != len(cells) for own in rows):
        return False
    first, *others = rows
    # Prose has commas but no tabs, so commas also need a cell in common, such as the task.
    return separator == "\t" or any(a and a == b for own in others for a, b in zip(first, own, strict=True))
