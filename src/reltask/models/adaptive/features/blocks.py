"""Groups of columns, each with the transform that suits it. They are plain numbers, and hold no row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from reltask.models.adaptive.data import dense, spread_rows
from reltask.models.adaptive.features.groups import usual_range
from reltask.support.arrays import Floats, Ints, Matrix

_SAMPLE = 20_000  # rows from which landmarks are made
_LEAST_PER_LANDMARK = 3
_SHARPNESS = 0.5  # of the kernel, over the features' total variance
_MOSTLY_WHOLE = 0.9  # of counts: the rest may be gaps that were filled with a mean
_NEARLY_LINEAR = 8.0  # times a typical value: beyond it the logarithm tames a sparse measurement


def select(X: Matrix, columns: Ints) -> Matrix:
    return X if len(columns) == X.shape[1] else X[:, columns]


@dataclass(frozen=True)
class DenseBlock:
    """Columns clipped to [low, high], centred and scaled."""

    columns: Ints
    low: Floats
    high: Floats
    center: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Matrix, columns: Ints, one_scale: bool = False) -> Self:
        """Of those `columns` that vary. A wild cell flattens none, and a rare flag is not blown up."""
        values = dense(select(X, columns))
        low, high, typical = usual_range(values)
        values = np.clip(values, low, high)
        center, scale = values.mean(axis=0), np.maximum(values.std(axis=0), typical / 2)
        varies = np.ptp(values, axis=0) > 1e-12 * np.abs(center)
        if one_scale and varies.any():
            scale = np.full(len(scale), np.sqrt(np.mean(scale[varies] ** 2)))
        return cls(*(part[varies] for part in (columns, low, high, center, scale)))

    @property
    def width(self) -> int:
        return len(self.columns)

    def transform(self, X: Matrix) -> Floats:
        values = np.clip(dense(select(X, self.columns)), self.low, self.high)
        values -= self.center
        values /= self.scale
        return values

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        """Weights (width, J) on the transform, as effects (columns, J) per unit, averaged over X."""
        return weights / self.scale[:, None]


@dataclass(frozen=True)
class SparseBlock:
    """Columns that are mostly zero, and stay so.

    Without `scale` they are taken as they are. With it, a value becomes log(1 + value / scale), and
    `unit_rows` then gives each row length one, as suits counts.
    """

    columns: Ints
    scale: Floats | None = None
    unit_rows: bool = False

    @classmethod
    def of(cls, X: Matrix, columns: Ints) -> Self:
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
        return cls(columns, _NEARLY_LINEAR * np.exp(logs.sum(axis=0) / np.maximum(np.diff(values.indptr), 1)))

    @property
    def width(self) -> int:
        return len(self.columns)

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


@dataclass(frozen=True)
class KernelBlock:
    """Scaled numbers, and beside them their Gaussian kernel with each landmark, less its mean.

    A landmark is the mean of at least three distinct rows.
    """

    numbers: DenseBlock
    landmarks: Floats  # (m, numbers.width)
    gamma: float
    center: Floats  # (m,)

    @classmethod
    def of(cls, X: Matrix, numbers: DenseBlock, most_landmarks: int) -> Self:
        values = numbers.transform(X[spread_rows(X.shape[0], _SAMPLE)])
        # Sorted by where they first appear, which a change of units leaves alone.
        values = values[np.sort(np.unique(values, axis=0, return_index=True)[1])]
        landmarks, gamma = (
            _landmarks(values, most_landmarks),
            _SHARPNESS / max(values.var(axis=0).sum(), 1e-12),
        )
        return cls(numbers, landmarks, gamma, gaussian_kernel(values, landmarks, gamma).mean(axis=0))

    @property
    def columns(self) -> Ints:
        return self.numbers.columns

    @property
    def width(self) -> int:
        return self.numbers.width + len(self.landmarks)

    def transform(self, X: Matrix) -> Floats:
        values = self.numbers.transform(X)
        return np.hstack([values, gaussian_kernel(values, self.landmarks, self.gamma) - self.center])

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        values = self.numbers.transform(X)
        kernel = gaussian_kernel(values, self.landmarks, self.gamma) / len(values)
        gradients = 2 * self.gamma * (self.landmarks.T * kernel.sum(axis=0) - values.T @ kernel)
        linear, curved = np.split(weights, [self.numbers.width])
        return self.numbers.slopes(linear + gradients @ curved, X)


Block = DenseBlock | SparseBlock | KernelBlock


def gaussian_kernel(left: Floats, right: Floats, gamma: float) -> Floats:
    exponents = left @ (2 * gamma * right.T)
    exponents -= gamma * (left**2).sum(axis=1)[:, None]
    exponents -= gamma * (right**2).sum(axis=1)
    return np.exp(exponents, out=exponents)


def _landmarks(values: Floats, most: int) -> Floats:
    """Splits the rows, again and again along their widest direction, into cells of about equal size."""
    cells, found = [(values, min(most, len(values) // _LEAST_PER_LANDMARK))], []
    while cells:
        rows, count = cells.pop()
        mean = rows.mean(axis=0)
        if count <= 1:
            found += [mean] * count
            continue
        offsets = rows - mean
        along = offsets @ offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
        order, cut = np.argsort(offsets @ (along @ offsets)), len(rows) * (count // 2) // count
        cells += [(rows[order[:cut]], count // 2), (rows[order[cut:]], count - count // 2)]
    return np.array(found).reshape(len(found), values.shape[1])
