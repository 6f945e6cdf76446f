"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Matrix = Any  # a 2-D array, or a scipy CSR array


def rows_by_value(values: Ints) -> list[tuple[int, Ints]]:
    """Each value that occurs, rising, with its positions."""
    order = np.argsort(values, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
    return [(int(values[rows[0]]), rows) for rows in groups if len(rows)]
