"""CSV, TSV and their like, gzipped or not."""

import codecs
import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import chardet
import numpy as np
from chardet.registry import lookup_encoding
from clevercsv import Detector

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.questions import QuotingNote
from reltask.tables.reading.sheets.layout import Row, from_rows
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import listed

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_SEPARATORS = {"tab": "\t", "space": " "}
_SNIFFED_CHARACTERS, _SNIFFED_ROWS = 2**16, 10
_MOST_SNIFFED_CHARACTERS = 2 * limits.CELL_CHARACTERS  # a quote that is still open then never closes
_LONGEST_WORD = 40  # bytes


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
        rows = _sample(text)
        if "\0" in (sample := "".join(rows)):
            line = sample.count("\n", 0, sample.index("\0")) + 1
            raise UserError(
                f"Line {line} holds a NUL character: the file is damaged, or is not {encoding} text."
            )
        dialect = _dialect(rows, expected, options.separator)
        sheet = from_rows(_rows(text, dialect), expected, dialect["delimiter"])
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} text. Name its encoding with --encoding.") from error
    return replace(sheet, notes=[*_encoding_notes(content, encoding), *sheet.notes])


def _content(path: Path) -> bytes:
    content = io.BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while content.write(file.read(2**24)):
            limits.check(content.tell(), limits.BYTES, "bytes")
    return content.getvalue()


def _encoding_notes(content: bytes, encoding: str) -> list[str]:
    """Any bytes pass for a legacy encoding, so only the user can tell whether it was the right one.

    The words come from the start, the middle and the end, since joined files may differ in their encoding.
    """
    if codecs.lookup(encoding).name.startswith("utf") or content.isascii():
        return []
    foreign = np.frombuffer(content, np.uint8) > 127
    words = []
    for start in (foreign.argmax(), len(content) // 2, len(content) - 1 - foreign[::-1].argmax()):
        at = int(start + foreign[start:].argmax())
        nearby = content[max(at - _LONGEST_WORD, 0) : at + _LONGEST_WORD].decode(encoding, errors="ignore")
        words += [word for word in re.split(r'[ \t\r\n,;|"]', nearby) if not word.isascii()][:1]
    fact = f"The file is not Unicode text, and was read as {encoding}."
    advice = "If that looks wrong, name the --encoding, or save every part of the file as UTF-8."
    return [QuotingNote.of(fact, f"It has {listed(list(dict.fromkeys(words)))}. {advice}")]


def _sample(text: io.TextIOWrapper) -> list[str]:
    """The first rows, whole. A sample that ends inside quotes would seem to have no quoting."""
    rows, lines = [], []
    length = quotes = escaped = 0
    while length < _MOST_SNIFFED_CHARACTERS and (line := text.readline(_MOST_SNIFFED_CHARACTERS)):
        lines.append(line)
        length += len(line)
        quotes += line.count('"')
        escaped += line.count('\\"')
        if quotes % 2 == escaped % 2 == 0:
            rows.append("".join(lines))
            lines = []
            if length >= (_SNIFFED_CHARACTERS if len(rows) >= _SNIFFED_ROWS else limits.CELL_CHARACTERS):
                break
    return [*rows, *lines]


def _dialect(rows: list[str], expected: Sequence[str], named: str | None) -> dict[str, Any]:
    """The arguments of `csv.reader`."""
    separators = [_SEPARATORS.get(named, named)] if named else [",", ";", "\t", "|"]
    names = [name.lower() for name in expected[:2]]
    headers = [row for row in rows if all(name in row.lower().partition("\n")[0] for name in names)]
    if not named and len(names) == 2 and headers:
        separators = [mark for mark in separators if mark in "".join(headers)] or [" "]
    # A title, a footer or a blank line would count against reading quoted paragraphs as cells.
    table = rows[rows.index(headers[0]) :] if headers else rows
    sample = "".join(
        [row for row in table if row.strip() and any(mark in row for mark in separators)] or table
    )
    found = Detector().detect(sample, delimiters=separators)
    if found is None and len(separators) > 1:
        raise UserError("Cannot tell what separates the cells. Name it with --separator.")
    separator = (
        separators[0] if len(separators) == 1 else found.delimiter or ("," if len(names) == 1 else " ")
    )
    # Only a TSV is written with no quoting, and only R, with tabs or spaces, escapes a quote by a backslash.
    is_bare = separator == "\t" and found and found.quotechar != '"' and '"' in sample
    is_escaped = '\\"' in sample and (separator == " " or (separator == "\t" and found and found.escapechar))
    return {
        "delimiter": separator,
        "quoting": csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        "escapechar": "\\" if is_escaped else None,
    }


def _rows(text: io.TextIOWrapper, dialect: dict[str, Any]) -> Iterator[Row]:
    separator = dialect["delimiter"]
    text.seek(0)
    if text.read(1) != "\ufeff":  # as when the user says utf-8, and the file has a byte-order mark
        text.seek(0)
    csv.field_size_limit(limits.CELL_CHARACTERS)
    # Strict, because a quote left open would otherwise swallow the rows after it.
    reader = csv.reader(text, skipinitialspace=True, strict=True, **dialect)
    line = 1
    try:
        for cells in reader:
            if (last := reader.line_num) > line and _are_whole_rows(cells, separator):
                raise UserError(
                    f"Lines {line} to {last} are either one row with a long cell in quotes, "
                    "or several rows with two stray quotes. Remove the quotes, or save as Parquet or xlsx."
                )
            yield line, cells
            line = last + 1
    except csv.Error as error:
        raise UserError(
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
