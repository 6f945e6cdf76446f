"""A column of few distinct values, such as a category, a label or a task."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reltask.support.arrays import Bools, Ints
from reltask.tables.reading.spelling import tidy


@dataclass(frozen=True)
class Coded:
    codes: Ints  # each row's index into `names`
    names: list[str]  # "" stands for a missing value

    @classmethod
    def of(cls, text: pa.Array | pa.ChunkedArray) -> "Coded":
        """The names are in the order of their first rows."""
        encoded = text.dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return cls(encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist())

    @classmethod
    def stacked(cls, parts: list["Coded"]) -> "Coded":
        """One column below another."""
        number: dict[str, int] = {}
        codes = []
        for part in parts:
            renumbered = np.array([number.setdefault(name, len(number)) for name in part.names])
            codes.append(renumbered[part.codes])
        return cls(np.concatenate(codes), list(number))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> "Coded":
        """It keeps all names, also those that no longer have a row."""
        return Coded(self.codes[rows], self.names)

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.names))

    def names_in(self, rows: Bools | Ints | slice = slice(None)) -> list[str]:
        """Those that these rows have, the commonest first."""
        counts = np.bincount(self.codes[rows])
        return [self.names[code] for code in np.argsort(-counts, kind="stable") if counts[code]]

    def where(self, condition: Callable[[str], bool]) -> Bools:
        """The rows whose name meets the condition."""
        return np.array([condition(name) for name in self.names], dtype=bool)[self.codes]

    def merged(self, key: Callable[[str], str]) -> "Coded":
        """Spellings with one key become one name: the commonest of them, or "" for the key "".

        The names are sorted by key, so that neither spelling nor the order of the rows moves them.
        """
        keys = list(map(key, self.names))
        commonest = {"": ""} if "" in keys else {}
        for code in np.argsort(-self.counts(), kind="stable").tolist():
            if keys[code] not in commonest:
                commonest[keys[code]] = tidy(self.names[code])
        position = {key: number for number, key in enumerate(sorted(commonest))}
        renumbered = np.array([position[key] for key in keys], dtype=np.int64)
        return Coded(renumbered[self.codes], [commonest[key] for key in position])
