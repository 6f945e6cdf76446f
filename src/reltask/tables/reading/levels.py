"""The distinct values of a category, a label or a task: which spellings are one, and which are missing."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.reading.rules import BOOLEANS, GENOTYPE, MISSING, SHORT_WORDS
from reltask.tables.reading.spelling import fold_value, listed, tidy

_DECIMAL = re.compile(r"(-?\d+)[.,](\d*?)0*")
_COMMON_SHARE = 0.2  # a rarer spelling of a short code is a slip


@dataclass(frozen=True)
class Values:
    """A column's distinct values, sorted by key, so that neither spelling nor row order moves them."""

    codes: Ints  # each row's index into `keys`
    keys: list[str]
    names: list[str]  # the commonest spelling of each; "" for the key ""
    respelled: list[str]  # the other spellings

    @classmethod
    def of(cls, cells: pd.Series, key: Callable[[str], str]) -> "Values":
        codes, distinct = pd.factorize(cells)
        spellings = distinct.tolist()
        keys = [key(spelling) for spelling in spellings]
        names: dict[str, str] = {}
        respelled = []
        for index in np.argsort(-np.bincount(codes), kind="stable"):
            name = tidy(spellings[index]) if keys[index] else ""
            if names.setdefault(keys[index], name) != name:
                respelled.append(name)
        position = {own: index for index, own in enumerate(sorted(names))}
        renumbered = np.array([position[own] for own in keys], dtype=np.int64)
        return cls(renumbered[codes], list(position), [names[own] for own in position], respelled)

    def rows_of(self, key: str) -> Ints:
        return np.flatnonzero(self.codes == self.keys.index(key)) if key in self.keys else self.codes[:0]


def missing_keys(codes: Sequence[str], not_missing: Collection[str] = ()) -> frozenset[str]:
    """The usual spellings and the user's `codes`, as `fold_value` gives them."""
    return MISSING.difference(not_missing).union(map(fold_value, codes), [""])


def values_like_missing(cells: pd.Series) -> list[str]:
    """`-` is a value beside `+`, and `NA` is one among other codes of two capitals, such as EU."""
    spellings = set(cells.unique().tolist())
    others = [own for own in spellings if fold_value(own) not in MISSING]
    signed = "-" in spellings and any(set(own) == {"+"} for own in others)
    are_codes = all(re.fullmatch("[A-Z]{2}", own) and not GENOTYPE.fullmatch(own.lower()) for own in others)
    return ["-"] * signed + ["na"] * ("NA" in spellings and len(others) > 2 and are_codes)


def read_levels(cells: pd.Series, missing: Collection[str], as_spelled: bool = False) -> Values:
    """Missing cells get the key "". `as_spelled` keeps short codes apart where that is in doubt."""
    groups: dict[str, dict[str, int]] = {}
    counts = cells.value_counts()
    for spelling, count in zip(counts.index.tolist(), counts.tolist(), strict=True):
        if (key := fold_value(spelling)) not in missing:
            group = groups.setdefault(key, {})
            group[tidy(spelling)] = group.get(tidy(spelling), 0) + count
    # 250, 250.0 and 250.00 are three diagnoses, but 1 and 1.0 are one answer saved by two programs.
    has_decimals = any(_DECIMAL.fullmatch(key) for key in groups)
    apart = set()
    for key, group in groups.items():
        if len(group) == 1:
            continue
        if key.lstrip("-").isdigit():
            distinct = has_decimals or sum(bool(_DECIMAL.fullmatch(own)) for own in group) > 1
        elif GENOTYPE.fullmatch(key):
            distinct = True
        elif len(key) > 2 or key in SHORT_WORDS:
            distinct = False
        else:
            second = sorted(group.values())[-2]
            distinct = len(groups) == 1 or second >= max(3, _COMMON_SHARE * sum(group.values()))
            if distinct and len(groups) > 1 and not as_spelled:
                raise UserError(
                    f"Column {cells.name!r} has {listed(sorted(group))}, which may be one value or several. "
                    "Spell them alike if they are one, or name the column with --categorical."
                )
        if distinct:
            apart.add(key)

    def key_of(spelling: str) -> str:
        key = fold_value(spelling)
        return "" if key in missing else f"{key}\0{tidy(spelling)}" if key in apart else key

    return Values.of(cells, key_of)


def match_levels(levels: Sequence[str], values: Sequence[str]) -> Ints:
    """Each value's index in `levels`, or -1: that of its own spelling, or of the one level like it."""
    found = np.full(len(values), -1)
    for key in (tidy, fold_value, _meaning):
        index: dict[str, int] = {}
        for at, own in enumerate(map(key, levels)):
            index[own] = -1 if own in index else at
        for at in np.flatnonzero(found < 0).tolist():
            found[at] = index.get(key(values[at]), -1)
    return found


def _meaning(value: str) -> str:
    key = fold_value(value)
    if decimal := _DECIMAL.fullmatch(key):
        return f"{decimal[1]}.{decimal[2]}".rstrip(".")
    return str(BOOLEANS.get(key, key))
