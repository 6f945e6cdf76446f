"""How many items stand behind a figure. An item is one person or thing, however many rows it has."""

import numpy as np

from reltask.support.arrays import Bools, Ints

# A mean and a deviation of fewer items could be solved for their values.
LEAST_ITEMS = 3


def have_support(marked: Bools, items: Ints, least: int = LEAST_ITEMS) -> Bools:
    """For each column of `marked` (rows, columns): whether its marked rows are of so many items."""
    n_rows = np.count_nonzero(marked, axis=0)
    supported = n_rows >= least
    largest_item = np.bincount(items).max(initial=1)
    for column in np.flatnonzero(supported & (n_rows <= (least - 1) * largest_item)):
        supported[column] = len(np.unique(items[marked[:, column]])) >= least
    return supported


def items_per_value(values: Ints, items: Ints, n_values: int) -> Ints:
    """How many items have each of the values 0, 1, ..."""
    pairs = np.unique(items.astype(np.int64) * n_values + values)
    return np.bincount(pairs % n_values, minlength=n_values)
