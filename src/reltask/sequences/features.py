"""Sparse indicator features of a token's surroundings."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from reltask.support.arrays import Ints

# A template joins attributes, each read at an offset from the token: (("word", -1), ("word", 0)) is a bigram.
Template = tuple[tuple[str, int], ...]
# An attribute's distinct values, and each token's position among them.
Attribute = tuple[Sequence[str], Ints]
# (tokens, templates): the feature that each template yields at each token, or -1 for none.
Features = NDArray[np.int32]

_OUTSIDE, _UNSEEN, _FIRST_VALUE = 0, 1, 2


def _shape(word: str) -> str:
    """`McCallum` is XxXx and `1,200` is 9,9."""
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word)
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


def _affix(part: slice) -> Callable[[str], str]:
    return lambda word: word.lower()[part]


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "word": str.lower,
    "shape": _shape,
    **{f"prefix{length}": _affix(slice(length)) for length in (1, 2, 3)},
    **{f"suffix{length}": _affix(slice(-length, None)) for length in (1, 2, 3, 4)},
}


def ngrams(name: str, length: int, reach: int) -> list[Template]:
    """Every run of `length` tokens that lies within `reach` of the current one."""
    starts = range(-reach, reach - length + 2)
    return [tuple((name, start + step) for step in range(length)) for start in starts]


WORD_TEMPLATES: list[Template] = [
    (),
    *ngrams("word", 1, reach=2),
    *ngrams("word", 2, reach=1),
    *ngrams("shape", 1, reach=1),
    *ngrams("shape", 2, reach=1),
    *ngrams("suffix2", 1, reach=1),
    *(((name, 0),) for name in ("prefix1", "prefix2", "prefix3", "suffix1", "suffix3", "suffix4")),
]


def attribute(values: Sequence[str]) -> Attribute:
    distinct = sorted(set(values))
    position = {value: at for at, value in enumerate(distinct)}
    return distinct, np.array([position[value] for value in values], dtype=np.int64)


def spellings(words: Sequence[str]) -> dict[str, Attribute]:
    """The attributes that `WORD_TEMPLATES` read, worked out once for each distinct word."""
    distinct, positions = attribute(words)
    return {name: ([spell(w) for w in distinct], positions) for name, spell in _SPELLINGS.items()}


class TokenFeatures:
    """Numbers the features that occur in the training tokens. Others are ignored from then on."""

    def __init__(self, templates: Sequence[Template], attributes: Mapping[str, Attribute], lengths: Ints):
        self.templates = list(templates)
        self._codes = {
            name: {value: code for code, value in enumerate(sorted(set(values)), _FIRST_VALUE)}
            for name, (values, _) in attributes.items()
        }
        self._known = [np.unique(keys) for keys in self._keys(attributes, lengths)]
        self._starts = np.cumsum([0, *map(len, self._known)])

    def transform(self, attributes: Mapping[str, Attribute], lengths: Ints) -> Features:
        columns = np.empty((lengths.sum(), len(self.templates)), dtype=np.int32)
        for at, (keys, known) in enumerate(zip(self._keys(attributes, lengths), self._known, strict=True)):
            nearest = np.searchsorted(known, keys).clip(max=len(known) - 1)
            columns[:, at] = np.where(known[nearest] == keys, self._starts[at] + nearest, -1)
        return columns

    def _keys(self, attributes: Mapping[str, Attribute], lengths: Ints) -> list[Ints]:
        """For each template, a number per token that identifies the values it reads there."""
        coded = {
            name: np.array([self._codes[name].get(value, _UNSEEN) for value in values], dtype=np.int64)[at]
            for name, (values, at) in attributes.items()
        }
        token = np.arange(lengths.sum())
        end = np.repeat(np.cumsum(lengths), lengths)
        start = end - np.repeat(lengths, lengths)
        keys = []
        for template in self.templates:
            key = np.zeros_like(token)
            for name, offset in template:
                inside = (start <= token + offset) & (token + offset < end)
                key *= len(self._codes[name]) + _FIRST_VALUE
                key += np.where(inside, np.roll(coded[name], -offset), _OUTSIDE)
            keys.append(key)
        return keys
