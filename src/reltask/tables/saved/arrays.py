"""From the lists and objects of a model.json to arrays and fields. What does not fit raises a ValueError."""

from typing import Any

import numpy as np

from reltask.support.arrays import Floats, Ints

MISFIT = "its arrays do not fit each other or the encoders' features"
LARGEST_VALUE = 1e150  # of a figure in a column's own units
LARGEST_WEIGHT = 1e30

Saved = dict[str, Any]


def check_keys(saved: Saved, *keys: str) -> None:
    if unknown := saved.keys() - set(keys):
        raise ValueError(f"it has the unknown key {min(unknown)!r}")
    if lacking := set(keys) - saved.keys():
        raise ValueError(f"it lacks {min(lacking)!r}")


def array(values: Any, *shape: int, largest: float = LARGEST_WEIGHT) -> Floats:
    found = np.asarray(values, dtype=float)
    if found.shape != shape and found.size:
        raise ValueError(MISFIT)
    if not (np.abs(found) < largest).all():
        raise ValueError("a number is so large that it would overflow, or is none")
    return found.reshape(shape)


def in_units(values: Any, *shape: int) -> Floats:
    return array(values, *shape, largest=LARGEST_VALUE)


def positive(values: Any, *shape: int) -> Floats:
    found = in_units(values, *shape)
    if not (found > np.finfo(float).tiny).all():
        raise ValueError("a scale or a share is not positive")
    return found


def indices(values: Any, allowed: range, *shape: int) -> Ints:
    found = array(values, *shape)
    if not ((found >= allowed.start) & (found < allowed.stop)).all():
        raise ValueError(MISFIT)
    return found.astype(np.int64)


def positions(values: list[int], width: int) -> Ints:
    if values != sorted(set(values)):
        raise ValueError(MISFIT)
    return indices(values, range(width), len(values))


def shares(values: list[float]) -> Floats:
    if not abs(sum(values) - 1) < 1e-6 or min(values) < 0:
        raise ValueError("the shares of a task must sum to one, and none may be negative")
    return np.array(values, dtype=float)


def triangles_of(covariances: Floats) -> Floats:
    """A covariance is saved as its lower triangle, row by row."""
    return covariances[:, *np.tril_indices(covariances.shape[1])]


def covariances_of(triangles: Any, count: int, size: int) -> Floats:
    rows, columns = np.tril_indices(size)
    covariances = np.empty((count, size, size))
    covariances[:, rows, columns] = covariances[:, columns, rows] = array(triangles, count, len(rows))
    variances = np.linalg.eigvalsh(covariances)
    if (variances[:, 0] < -1e-6 * variances[:, -1] - 1e-12).any():
        raise ValueError("a covariance has a negative variance")
    return covariances
