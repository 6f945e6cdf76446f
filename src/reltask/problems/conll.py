"""CoNLL files: one token a line, one column for each annotation, and an empty line after each sentence."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reltask.support.errors import UserError

MAX_BYTES = 100_000_000
MAX_SENTENCE_TOKENS = 2000
MAX_FIELD_CHARACTERS = 500

# `#` alone is a token, so only CoNLL-U's forms of comment are taken for one.
_COMMENT = re.compile(r"#\s*(?:[\w.:-]+ ){1,3}=(?: |$)|# new(?:doc|par)$")


class Token(NamedTuple):
    line: int
    fields: list[str]


def read_conll(content: bytes, name: str, columns: Sequence[str]) -> list[list[Token]]:
    """The sentences of a UTF-8 file whose lines have the named `columns`. `name` is for messages."""
    sentences: list[list[Token]] = [[]]
    header = [column.casefold() for column in columns]
    for number, line in _lines(content, name):
        fields = _fields(line, len(columns))
        sentence = sentences[-1]
        if not fields or fields[0].upper() == "-DOCSTART-":
            if sentence:
                sentences.append([])
        elif sentence or not (_COMMENT.match(line) or [field.casefold() for field in fields] == header):
            if problem := _problem(fields, columns, len(sentence)):
                raise UserError(f"{name}, line {number}: {problem}")
            sentence.append(Token(number, fields))
    if not sentences[0]:
        raise UserError(f"{name} holds no sentences.")
    return [sentence for sentence in sentences if sentence]


def _lines(content: bytes, name: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(content.splitlines(), 1):
        try:
            yield number, line.decode().removeprefix("\ufeff").strip(" ")
        except UnicodeDecodeError:
            raise UserError(
                f"{name}, line {number}: this is not UTF-8. Save the file as UTF-8 text."
            ) from None


def _fields(line: str, wanted: int) -> list[str]:
    """Tabs come first, since a word between tabs may hold a space."""
    cells = [cell.strip(" ") for cell in line.split("\t")]
    filled = [cell for cell in cells if cell]
    return filled if wanted in (len(cells), len(filled)) else re.findall("[^ \t]+", line)


def _problem(fields: Sequence[str], columns: Sequence[str], position: int) -> str | None:
    if len(fields) != len(columns):
        return (
            f"expected {len(columns)} columns ({', '.join(columns)}) between spaces or tabs, but found "
            f"{len(fields)}: {' '.join(fields)[:80]!r}. Mend the line, or name every column in `columns`."
        )
    if max(map(len, fields)) > MAX_FIELD_CHARACTERS:
        return f"a word or label has more than {MAX_FIELD_CHARACTERS} characters."
    if position == MAX_SENTENCE_TOKENS:
        return f"the sentence has over {MAX_SENTENCE_TOKENS:,} tokens. Put an empty line after each sentence."
    return None
