"""The distinct values of a category, a label or a task: which spellings are one, and which are missing."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from reltask.support.arrays import Ints
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.rules import BOOLEANS, GENOTYPE, MISSING, SHORT_WORDS
from reltask.tables.reading.spelling import fold_value, plain_number, tidy

_DECIMAL = re.compile(r"-?\d+[.,]\d*")
_COMMON_SHARE = 0.2  # a rarer spelling of a short code is a slip

Key = Callable[[str], str]


def _meaning(value: str) -> str:
    key = plain_number(fold_value(value))
    return str(BOOLEANS.get(key, key))


class Levels:
    """Known names, among which a value is found by its own spelling, or else as the one name like it."""

    def __init__(self, names: Sequence[str], keys: Sequence[Key] = (tidy, fold_value, _meaning)) -> None:
        self._indices = []
        for key in keys:
            index: dict[str, int] = {}
            for number, name in enumerate(map(key, names)):
                index[name] = -1 if name in index else number
            self._indices.append((key, index))

    def find(self, values: Sequence[str]) -> Ints:
        """Each value's index among the names, or -1."""
        return np.array([self._find(value) for value in values], dtype=np.int64)

    def _find(self, value: str) -> int:
        for key, index in self._indices:
            if (number := index.get(key(value), -1)) >= 0:
                return number
        return -1


def missing_keys(codes: Sequence[str], not_missing: Collection[str] = ()) -> frozenset[str]:
    """The usual spellings and the user's `codes`, as `fold_value` gives them."""
    return MISSING.difference(not_missing).union(map(fold_value, codes), [""])


def values_like_missing(spellings: Collection[str]) -> list[str]:
    """`-` is a value beside `+`, and `NA` is one among other codes of two capitals, such as EU."""
    others = [spelling for spelling in spellings if fold_value(spelling) not in MISSING]
    found = []
    if "-" in spellings and any(set(other) == {"+"} for other in others):
        found.append("-")
    are_codes = all(
        re.fullmatch("[A-Z]{2}", other) and not GENOTYPE.fullmatch(other.lower()) for other in others
    )
    if "NA" in spellings and len(others) > 2 and are_codes:
        found.append("na")
    return found


def spellings_that_matter(cells: Coded, missing: Collection[str]) -> tuple[set[str], list[list[str]]]:
    """The keys whose spellings are different values, and among those the spellings that may also be one."""
    groups: dict[str, Counter[str]] = {}
    for spelling, count in zip(cells.names, cells.counts().tolist(), strict=True):
        if (key := fold_value(spelling)) not in missing:
            groups.setdefault(key, Counter())[tidy(spelling)] += count
    has_decimals = any(map(_DECIMAL.fullmatch, groups))

    apart, doubtful = set(), []
    for key, group in groups.items():
        if len(group) == 1:
            continue
        if key.lstrip("-").isdigit():
            # 250, 250.0 and 250.00 are three diagnoses, but 1 and 1.0 are one answer saved by two programs.
            if has_decimals or sum(bool(_DECIMAL.fullmatch(spelling)) for spelling in group) > 1:
                apart.add(key)
        elif GENOTYPE.fullmatch(key):
            apart.add(key)
        elif len(key) <= 2 and key not in SHORT_WORDS:
            _, second_count = group.most_common(2)[1]
            if len(groups) == 1:
                apart.add(key)
            elif second_count >= max(3, _COMMON_SHARE * group.total()):
                apart.add(key)
                doubtful.append(sorted(group))
    return apart, doubtful
