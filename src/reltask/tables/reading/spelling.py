"""When two spellings are one, what a word is, and how a message shows a cell."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2})?")
_NUMBER = re.compile(r"(-?)(\d+)(?:[.,](\d*))?")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """What two spellings of a name share when they differ only in spaces, case or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_value(text: str) -> str:
    """Like `fold`, for a class or a category: "Yes." is also "yes", and 1.0 is 1."""
    folded = fold(text)
    if whole := _WHOLE_NUMBER.fullmatch(folded):
        return whole[1]
    return folded[:-1] if folded.endswith(".") and folded[-3:-1].isalpha() else folded


def plain_number(text: str) -> str:
    """Without the zeros that a program adds or drops: 02 is 2, and 1,50 is 1.5. Other text stays as it is."""
    if not (number := _NUMBER.fullmatch(text)):
        return text
    sign, whole, fraction = number.groups("")
    return f"{sign}{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".removesuffix(".")


def abbreviates(value: str, others: Sequence[str]) -> bool:
    """Whether one of the `others` is the same word, in full or cut short: F and female."""
    word = fold_value(value)
    others = [fold_value(other) for other in others if other.isalpha()]
    return word.isalpha() and any(other.startswith(word) or word.startswith(other) for other in others)


def words(text: str) -> list[str]:
    """Runs of two or more letters or digits, with the vowel signs and other marks that belong to them."""
    return _word().findall(fold(text))


@cache
def _word() -> re.Pattern[str]:
    points = chain(range(0x300, 0x20000), range(0xE0100, 0xE01F0))
    marks = "".join(mark for mark in map(chr, points) if unicodedata.category(mark)[0] == "M")
    return re.compile(rf"\w(?:\w+|(?=[^\x00-\u02ff])[{marks}\u200c\u200d])+")


def tokens(text: str) -> list[str]:
    """`words`, and between them every other character but a space: a lone letter, a sign, an emoji."""
    return _token().findall(fold(text))


@cache
def _token() -> re.Pattern[str]:
    return re.compile(rf"{_word().pattern}|\S")


def quoted(text: str) -> str:
    """A cell as a one-line message shows it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
