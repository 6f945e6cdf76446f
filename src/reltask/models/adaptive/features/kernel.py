"""A Gaussian kernel on the numbers, for curved boundaries.

    k(z, l) = exp(-gamma |z - l|^2),    gamma = 1 / (the total variance of z)

Rows z are compared with a few landmarks l, as in Nystrom's method (Williams and Seeger, 2001).
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from reltask.models.adaptive.features.blocks import DenseBlock, best_line
from reltask.models.adaptive.rows import spread_rows
from reltask.support.arrays import Floats, Ints, Matrix
from reltask.support.items import LEAST_ITEMS

_SAMPLE = 20_000  # rows from which landmarks are made
_GRID = 1 / 8  # of a standard deviation
_LINEAR_SHARE = 0.2  # of the block's prior variance


@dataclass(frozen=True)
class KernelBlock:
    """Scaled numbers, and beside them their kernel with each landmark, less its mean.

    A landmark is the mean of rows of at least three items, rounded so that it cannot be solved for a value.
    """

    kind: ClassVar[str] = "kernel"
    is_linear: ClassVar[bool] = False
    numbers: DenseBlock
    landmarks: Floats  # (m, numbers.width)
    gamma: float
    center: Floats  # (m,)

    @classmethod
    def of(cls, X: Matrix, items: Ints, numbers: DenseBlock, most_landmarks: int) -> Self:
        first_rows = np.sort(np.unique(items, return_index=True)[1])
        values = numbers.transform(X[first_rows[spread_rows(len(first_rows), _SAMPLE)]])
        # Sorted by where they first appear, which a change of units leaves alone.
        values = values[np.sort(np.unique(values, axis=0, return_index=True)[1])]
        landmarks = np.round(_landmarks(values, most_landmarks) / _GRID) * _GRID
        gamma = 1 / max(values.var(axis=0).sum(), 1e-12)
        return cls(numbers, landmarks, gamma, _kernel(values, landmarks, gamma).mean(axis=0))

    @property
    def columns(self) -> Ints:
        return self.numbers.columns

    @property
    def width(self) -> int:
        return self.numbers.width + len(self.landmarks)

    def transform(self, X: Matrix) -> Floats:
        values = self.numbers.transform(X)
        return np.hstack([values, _kernel(values, self.landmarks, self.gamma) - self.center])

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        return best_line(self.columns, self.transform(X) @ weights, X)

    def prior_basis(self, covariance: Floats) -> Floats:
        """Takes the transform to features whose products are the kernel plus a little of a linear one."""
        squares, axes = np.linalg.eigh(_kernel(self.landmarks, self.landmarks, self.gamma))
        basis, is_linear = np.eye(self.width), np.arange(self.width) < self.numbers.width
        basis[np.ix_(~is_linear, ~is_linear)] = axes / np.sqrt(np.maximum(squares, 1e-6))
        variances = np.einsum("ij,ij->j", basis, covariance @ basis)
        linear, curved = (max(variances[part].sum(), 1e-12) for part in (is_linear, ~is_linear))
        return basis * np.sqrt(np.where(is_linear, _LINEAR_SHARE / linear, (1 - _LINEAR_SHARE) / curved))


def _kernel(left: Floats, right: Floats, gamma: float) -> Floats:
    exponents = left @ (2 * gamma * right.T)
    exponents -= gamma * (left**2).sum(axis=1)[:, None]
    exponents -= gamma * (right**2).sum(axis=1)
    return np.exp(exponents, out=exponents)


def _landmarks(values: Floats, most: int) -> Floats:
    """Splits the rows, again and again along their widest direction, into cells of about equal size."""
    cells, found = [(values, min(most, len(values) // LEAST_ITEMS))], []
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
