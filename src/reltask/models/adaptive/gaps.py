"""Missing values in X.

    x -> (x or, where it is NaN, about the column's median;  whether it was NaN)

The second part is a further column, for each column with enough gaps to learn from.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from reltask.models.adaptive.features.blocks import NUMBERS
from reltask.models.adaptive.rows import dense, side_by_side
from reltask.support.arrays import Array, Floats, Ints, Matrix

_LEAST_GAPS = 5


@dataclass(frozen=True)
class Gaps:
    fills: Floats  # of each column
    flagged: Ints  # the columns that get a further one

    @classmethod
    def of(cls, X: Matrix) -> Self:
        fills = np.asarray(X.mean(axis=0))  # for a column whose first gap comes in new rows
        columns = np.flatnonzero(np.isnan(fills))
        values = np.ma.masked_invalid(dense(X[:, columns]))
        fills[columns] = np.ma.median(values, axis=0).filled(0.0) if len(columns) else []
        n_gaps = np.ma.count_masked(values, axis=0)
        return cls(_coarse(fills, X), columns[np.minimum(n_gaps, X.shape[0] - n_gaps) >= _LEAST_GAPS])

    def groups(self, groups: Array) -> Array:
        """Those of the columns of X, with those of the further ones."""
        return np.append(groups, np.full(len(self.flagged), NUMBERS))

    def filled(self, X: Matrix) -> Matrix:
        flags = [np.isnan(dense(X[:, self.flagged])).astype(float)] if len(self.flagged) else []
        if sparse.issparse(X):
            X = sparse.csr_array(
                (np.where(np.isnan(X.data), self.fills[X.indices], X.data), X.indices, X.indptr), X.shape
            )
        elif (is_gap := np.isnan(X)).any():
            X = np.where(is_gap, self.fills, X)
        return side_by_side([X, *flags]) if flags else X


def _coarse(fills: Floats, X: Matrix) -> Floats:
    """Rounded to about a quarter of each column's deviation, since a median is one row's value."""
    if sparse.issparse(X):
        variance = mean_variance_axis(X, axis=0)[1]
    else:
        variance = np.ma.masked_invalid(X).var(axis=0).filled(0.0)
    varies = variance > 0
    step = 2 ** np.round(np.log2(np.where(varies, variance, 1.0)) / 2 - 2)
    return np.where(varies, step * np.round(fills / step), 0.0)
