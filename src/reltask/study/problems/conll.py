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
# CoNLL-U numbers a contraction 4-5, above its words, and an elided word 4.1. Neither is a token.
_NOT_A_TOKEN = re.compile(r"\d+[-.]\d+")
_LINE_END = re.compile(r"\r\n?|\n")


class Token(NamedTuple):
    line: int
    fields: list[str]


def read_conll(
    content: bytes, name: str, columns: Sequence[str], encoding: str = "utf-8"
) -> list[list[Token]]:
    """The sentences of a file whose lines have the named `columns`. `name` is for messages."""
    sentences: list[list[Token]] = [[]]
    header = [column.casefold() for column in columns]
    for number, line in _lines(content, name, encoding):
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
    return [_without_ranges(sentence) for sentence in sentences if sentence]


def _without_ranges(sentence: list[Token]) -> list[Token]:
    """Only where the first column counts the tokens, since 4-5 can also be a word."""
    tokens = [token for token in sentence if not _NOT_A_TOKEN.fullmatch(token.fields[0])]
    counts = all(token.fields[0] == str(number) for number, token in enumerate(tokens, 1))
    return tokens if tokens and counts and len(tokens[0].fields) > 2 else sentence


def _lines(content: bytes, name: str, encoding: str) -> Iterator[tuple[int, str]]:
    try:
        text = content.decode(encoding)
    except LookupError:
        raise UserError(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeDecodeError as error:
        number = len(_LINE_END.split(content[: error.start].decode(encoding)))
        raise UserError(
            f"{name}, line {number}: this is not {encoding.upper()}. Name its `encoding`, such as cp1252."
        ) from None
    for number, line in enumerate(_LINE_END.split(text), 1):
        yield number, line.removeprefix("\ufeff").strip(" ")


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
