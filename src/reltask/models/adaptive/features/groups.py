"""What kind each column is. A group of columns is transformed and weighed as a whole."""

import numpy as np

from reltask.support.arrays import Array, Ints, Matrix

NUMBERS, SPARSE, WORDS, LEVELS, EMBEDDING = GROUPS = ("numbers", "sparse", "words", "levels", "embedding")
_MANY_SPARSE = 128  # columns that are mostly zero, beyond which they form a group


def guess_groups(X: Matrix, columns: Ints) -> Array:
    """Numbers, unless many of these columns are mostly zero. Then all but the nearly full ones are sparse."""
    filled = np.asarray((X != 0).sum(axis=0))[columns] / X.shape[0]
    return np.where((filled < 0.95) & ((filled < 0.5).sum() > _MANY_SPARSE), SPARSE, NUMBERS)
