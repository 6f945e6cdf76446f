"""A task that measures a column in other units than the rest is brought to theirs."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from reltask.models.adaptive.data import TaskData, dense
from reltask.models.adaptive.features.blocks import select
from reltask.support.arrays import Floats, Ints, Matrix

_LEAST_ROWS = 8
_RATIO = 10.0  # of two tasks' spreads, or of the gap between their medians to a spread
_MOST_ROWS = 1000


@dataclass(frozen=True)
class Units:
    """These columns become factor * value + offset. Usually there are none."""

    columns: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    factor: Floats = field(default_factory=lambda: np.empty(0))
    offset: Floats = field(default_factory=lambda: np.empty(0))

    def convert(self, X: Matrix) -> Matrix:
        if not len(self.columns):
            return X
        factor, offset = np.ones(X.shape[1]), np.zeros(X.shape[1])
        factor[self.columns], offset[self.columns] = self.factor, self.offset
        if not sparse.issparse(X):
            return X * factor + offset
        offsets = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(offset[None])
        return sparse.csr_array(X @ sparse.diags_array(factor) + offsets)


@dataclass(frozen=True)
class UsualUnits:
    """The median and the interquartile range that `columns` have in a typical task; NaN if in none."""

    columns: Ints
    median: Floats
    spread: Floats

    @classmethod
    def of(cls, data: TaskData, columns: Ints) -> tuple["UsualUnits", list[Units]]:
        """Also returns each task's conversion."""
        values = dense(select(data.X, columns))
        medians, spreads = np.stack(
            [_quartiles(values[data.rows(task)]) for task in range(len(data.sizes))], 1
        )
        middle = (np.isfinite(spreads).sum(axis=0, keepdims=True) - 1) // 2
        median, spread = (
            np.take_along_axis(np.sort(part, axis=0), middle, 0)[0] for part in (medians, spreads)
        )
        usual = cls(columns, median, spread)
        return usual, [usual._conversion(*own) for own in zip(medians, spreads, strict=True)]

    def units_of(self, X: Matrix) -> Units:
        return self._conversion(*_quartiles(dense(select(X, self.columns))))

    def _conversion(self, median: Floats, spread: Floats) -> Units:
        scaled = (spread > _RATIO * self.spread) | (spread < self.spread / _RATIO**1.5)
        odd = scaled | (np.abs(median - self.median) > _RATIO * np.maximum(spread, self.spread))
        factor = np.where(scaled, self.spread / spread, 1.0)
        return Units(self.columns[odd], factor[odd], (self.median - factor * median)[odd])


def _quartiles(values: Floats) -> Floats:
    """(2, columns): the median and the interquartile range. NaN where too few values differ to tell."""
    if len(values) < _LEAST_ROWS:
        return np.full((2, values.shape[1]), np.nan)
    ranked = np.sort(values[:: 1 + len(values) // _MOST_ROWS], axis=0)
    quarter = len(ranked) // 4
    low, median, high = ranked[[quarter, len(ranked) // 2, -1 - quarter]]
    return np.where((low < median) & (median < high), [median, high - low], np.nan)
