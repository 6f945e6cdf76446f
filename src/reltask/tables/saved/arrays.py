"""From the lists of model.json to arrays, refusing any that do not fit."""

from typing import Annotated

import numpy as np
from pydantic import Field

from reltask.support.arrays import Floats, Ints

Positions = list[Annotated[int, Field(ge=0, lt=2**31)]]


class Misfit(ValueError):
    def __init__(self) -> None:
        super().__init__("its arrays do not fit each other or the encoders' features")


def array_of(values: list, *shape: int) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except ValueError as error:
        raise Misfit from error
    if array.shape != shape and (array.size or np.prod(shape)):
        raise Misfit
    return array.reshape(shape)


def positions_of(values: list[int], width: int) -> Ints:
    """They must rise, and lie below `width`."""
    positions = np.array(values, dtype=np.int64)
    if (np.diff(positions, append=width) <= 0).any():
        raise Misfit
    return positions


def shares_of(values: list[float]) -> Floats:
    if abs(sum(values) - 1) > 1e-6:
        raise ValueError("the shares of a task do not sum to one")
    return np.array(values)


def triangles_of(covariances: Floats | None) -> list[list[float]] | None:
    """Each one's lower triangle, row by row."""
    return None if covariances is None else covariances[:, *np.tril_indices(covariances.shape[1])].tolist()


def covariances_of(triangles: list[list[float]] | None, count: int, size: int) -> Floats | None:
    if triangles is None:
        return None
    values = array_of(triangles, count, size * (size + 1) // 2)
    rows, columns = np.tril_indices(size)
    covariances = np.empty((count, size, size))
    covariances[:, rows, columns] = covariances[:, columns, rows] = values
    variances = np.linalg.eigvalsh(covariances)
    if not (variances[:, 0] >= -1e-6 * variances[:, -1] - 1e-12).all():
        raise ValueError("a covariance has a negative variance")
    return covariances
