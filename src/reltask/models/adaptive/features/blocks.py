"""Groups of columns, each with the transform that suits it. They are plain numbers, and hold no row.

numbers:  z = (x - center) / scale,  with a logarithmic tail beyond the usual range
sparse:   z = x,  or  sign(x) log(1 + |x| / scale)
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.rows import TaskRows, dense, items_in_columns, spread_rows
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.items import LEAST_ITEMS, have_support

NUMBERS, SPARSE, WORDS, LEVELS, EMBEDDING = GROUPS = ("numbers", "sparse", "words", "levels", "embedding")
_MANY_SPARSE = 128  # columns that are mostly zero, beyond which they form a group
_SAMPLE = 20_000  # rows for medians and quartiles
_LOG_ONSET = 8.0  # times a sparse column's typical value
_MOSTLY_WHOLE = 0.9  # of counts: the rest may be gaps that were filled with a mean


def guess_groups(X: Matrix, columns: Ints) -> Array:
    """Numbers, unless many of these columns are mostly zero. Then all but the nearly full ones are sparse."""
    filled = np.asarray((X != 0).sum(axis=0))[columns] / X.shape[0]
    return np.where((filled < 0.95) & ((filled < 0.5).sum() > _MANY_SPARSE), SPARSE, NUMBERS)


def select(X: Matrix, columns: Ints) -> Matrix:
    return X if len(columns) == X.shape[1] else X[:, columns]


class UsualRange(NamedTuple):
    """Of each column. Only cells that differ from the median count, so that a rare flag is not wild."""

    median: Floats
    distance: Floats  # a typical one from the median
    low: Floats  # beyond these ends, a cell is wild
    high: Floats

    @classmethod
    def of(cls, values: Floats, far: float = Softmax.far) -> "UsualRange":
        """`far` is in upper quartiles of the distances from the median."""
        sample = values[spread_rows(len(values), _SAMPLE)]
        median = np.sort(sample, axis=0)[len(sample) // 2]
        distances = np.sort(np.abs(sample - median), axis=0)
        n_differing = np.count_nonzero(distances, axis=0)
        ranks = len(sample) - n_differing + np.outer([0.5, 0.75], n_differing - 1).astype(np.int64)
        quantiles = np.take_along_axis(distances, np.minimum(ranks, len(sample) - 1), axis=0)
        typical, upper_quartile = np.where(n_differing > 0, quantiles, np.ptp(values, axis=0))
        return cls(median, typical, median - far * upper_quartile, median + far * upper_quartile)


@dataclass(frozen=True)
class DenseBlock:
    """z = (x - center) / scale between `low` and `high`. An excess e beyond them adds log(1 + e / scale).

    So a wild cell cannot dominate, and large values keep their order.
    """

    kind: ClassVar[str] = "dense"
    is_linear: ClassVar[bool] = True
    columns: Ints
    low: Floats
    high: Floats
    center: Floats
    scale: Floats

    @classmethod
    def of(
        cls, X: Matrix, columns: Ints, items: Ints, one_scale: bool = False, far: float = Softmax.far
    ) -> Self:
        """Of the `columns` in which several items differ. No wild cell or rare flag upsets a scale.

        A median is one row's value. So of what comes from medians, only a coarse multiple of the deviation is
        kept.
        """
        values = dense(select(X, columns))
        usual = UsualRange.of(values, far)
        kept = have_support(values != usual.median, items)
        values = np.clip(values, usual.low, usual.high)
        center = values.mean(axis=0)
        deviation = values.std(axis=0)
        kept &= deviation > 1e-12 * np.abs(center)
        center, deviation = center[kept], deviation[kept]

        widening = np.maximum(usual.distance[kept] / 2 / deviation, 1)
        scale = deviation * 2 ** (np.round(4 * np.log2(widening)) / 4)
        if one_scale and kept.any():
            scale = np.full(len(scale), np.sqrt(np.mean(scale**2)))
        low = center + scale * np.floor((usual.low[kept] - center) / scale)
        high = center + scale * np.ceil((usual.high[kept] - center) / scale)
        return cls(columns[kept], low, high, center, scale)

    @property
    def width(self) -> int:
        return len(self.columns)

    def transform(self, X: Matrix) -> Floats:
        given = dense(select(X, self.columns))
        values = np.clip(given, self.low, self.high)
        rows, columns = np.nonzero(values != given)
        if len(rows):
            excess, scale = given[rows, columns] - values[rows, columns], self.scale[columns]
            values[rows, columns] += np.sign(excess) * scale * np.log1p(np.abs(excess) / scale)
        values -= self.center
        values /= self.scale
        return values

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        """Weights (width, J) on the transform, as effects (columns, J) per unit, averaged over X."""
        return weights / self.scale[:, None]


@dataclass(frozen=True)
class SparseBlock:
    """Columns that are mostly zero, and stay so.

    Without `scale` they are taken as they are. With it, x becomes sign(x) log(1 + |x| / scale), and
    `unit_rows` then gives each row length one, as suits counts.
    """

    kind: ClassVar[str] = "sparse"
    columns: Ints
    scale: Floats | None = None
    unit_rows: bool = False

    @classmethod
    def of(cls, X: Matrix, columns: Ints, items: Ints) -> Self:
        """Flags, and rows of length one such as TF-IDF, are taken as they are."""
        values = sparse.csc_array(select(X, columns))
        values.eliminate_zeros()
        lengths = np.sqrt(values.power(2).sum(axis=1))
        if (values.data == 1).all() or (lengths.max() < 1.001 and np.median(lengths[lengths > 0]) > 0.5):
            return cls(columns)
        if (values.data >= 0).all() and np.mean(values.data == values.data.round()) > _MOSTLY_WHOLE:
            return cls(columns, np.ones(len(columns)), unit_rows=True)
        logs = values.copy()
        logs.data = np.log(np.abs(values.data))
        typical = logs.sum(axis=0) / np.maximum(np.diff(values.indptr), 1)
        # A column that few items have would show their values, so it takes the mean of the others.
        supported = items_in_columns(values, items) >= LEAST_ITEMS
        typical[~supported] = typical[supported].mean() if supported.any() else np.round(typical.mean())
        return cls(columns, _LOG_ONSET * np.exp(typical))

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def is_linear(self) -> bool:
        return self.scale is None

    def transform(self, X: Matrix) -> Matrix:
        values = sparse.csr_array(select(X, self.columns))
        if self.scale is None:
            return values
        logs = np.sign(values.data) * np.log1p(np.abs(values.data) / self.scale[values.indices])
        values = sparse.csr_array((logs, values.indices, values.indptr), shape=values.shape)
        if self.unit_rows:
            values.data /= np.repeat(np.sqrt(values.power(2).sum(axis=1)), np.diff(values.indptr)) + 1e-300
        return values

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        if self.scale is None:
            return weights
        before = abs(sparse.csr_array(select(X, self.columns))).sum(axis=0)
        after = abs(self.transform(X)).sum(axis=0)
        usual = after.sum() / max((before / self.scale).sum(), 1e-300) / self.scale
        return weights * np.where(before > 0, after / np.maximum(before, 1e-300), usual)[:, None]


def linear_blocks(rows: TaskRows, groups: Array) -> dict[str, DenseBlock | SparseBlock]:
    """One for each group that has a column which varies, scaled by these rows alone."""
    X, items = rows.X, rows.items
    columns = {str(group): np.flatnonzero(groups == group) for group in np.unique(groups)}
    blocks: dict[str, DenseBlock | SparseBlock] = {}
    for group in (group for group in (NUMBERS, SPARSE, WORDS, LEVELS, EMBEDDING) if group in columns):
        own = columns[group]
        if group in (NUMBERS, EMBEDDING):
            blocks[group] = DenseBlock.of(
                X, own, items, one_scale=group == EMBEDDING, far=rows.likelihood.far
            )
        else:
            own = own[np.asarray((select(X, own) != 0).sum(axis=0)) > 0]
            blocks[group] = SparseBlock.of(X, own, items) if group == SPARSE else SparseBlock(own)
    return {group: block for group, block in blocks.items() if block.width}


def best_line(columns: Ints, outputs: Floats, X: Matrix) -> Floats:
    """(columns, J): the slopes of the least-squares line through the `outputs` of a curved block."""
    values = dense(select(X, columns))
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return np.linalg.lstsq((values - values.mean(axis=0)) / spread, outputs)[0] / spread[:, None]
