"""What kind each column is, and which of its values are usual."""

import numpy as np

from reltask.models.adaptive.data import spread_rows
from reltask.support.arrays import Array, Floats, Ints, Matrix

NUMBERS, SPARSE, WORDS, LEVELS, EMBEDDING = GROUPS = ("numbers", "sparse", "words", "levels", "embedding")
_MANY_SPARSE = 128  # columns that are mostly zero, beyond which they form a group
_SAMPLE = 20_000  # rows for medians and quartiles
_FAR = 8.0  # times the upper quartile of the distances from the median: nine deviations of a Gaussian


def guess_groups(X: Matrix, columns: Ints) -> Array:
    """Numbers, unless many of these columns are mostly zero. Then all but the nearly full ones are sparse."""
    filled = np.asarray((X != 0).sum(axis=0))[columns] / X.shape[0]
    return np.where((filled < 0.95) & ((filled < 0.5).sum() > _MANY_SPARSE), SPARSE, NUMBERS)


def usual_range(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's low and high end, beyond which a cell is wild, and a typical distance from its median.

    Only cells that differ from the median count, so that a rare flag is neither wild nor blown up.
    """
    sample = values[spread_rows(len(values), _SAMPLE)]
    median = np.sort(sample, axis=0)[len(sample) // 2]
    distances = np.sort(np.abs(sample - median), axis=0)
    n_differing = np.count_nonzero(distances, axis=0)
    ranks = len(sample) - n_differing + np.outer([0.5, 0.75], n_differing - 1).astype(np.int64)
    found = np.take_along_axis(distances, np.minimum(ranks, len(sample) - 1), axis=0)
    typical, upper = np.where(n_differing > 0, found, np.ptp(values, axis=0))
    return median - _FAR * upper, median + _FAR * upper, typical
