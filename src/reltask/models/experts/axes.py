"""The coordinates that inference works in."""

import math
from dataclasses import dataclass

import numpy as np

from reltask.models.base import TaskData
from reltask.models.predictive import Predictive, Scaling
from reltask.models.principal_axes import principal_axes, with_constant
from reltask.support.arrays import Floats

_MAX_AXES = 512
_MIN_AXES = 32
_CELLS = 2**24  # in one square matrix for each task


@dataclass(frozen=True)
class Axes:
    """Directions in which the features vary, and last the constant."""

    basis: Floats  # (d + 1, D), orthonormal
    scaling: Scaling
    n_varying: int  # features that are not constant, and at least one

    @classmethod
    def of(cls, data: TaskData) -> "Axes":
        """The features themselves if there is room, and otherwise their principal axes."""
        features, varying = data.design[:, :-1], np.isfinite(data.scaling.scale)
        room = min(_MAX_AXES, max(_MIN_AXES, math.isqrt(_CELLS // data.n_tasks)))
        fits = varying.sum() <= min(room, len(features))
        axes = np.eye(len(varying))[:, varying] if fits else _widest_axes(features, room)
        return cls(with_constant(axes), data.scaling, max(1, int(varying.sum())))

    def signed_rows(self, data: TaskData) -> Floats:
        """Rows (n, D) times their label's sign, so that a row's likelihood is sigmoid(w . row)."""
        rows = data.design @ self.basis
        rows *= data.signs[:, None]
        return rows

    def predictive(self, shares: Floats, means: Floats, covariances: Floats, unseen: Floats) -> Predictive:
        """`unseen` is each component's variance in the directions off these axes, where it is the prior's."""
        off_axes = np.eye(len(self.basis)) - self.basis @ self.basis.T
        covariances = self.basis @ covariances @ self.basis.T + unseen[:, None, None] * off_axes
        return Predictive(self.scaling, shares, means @ self.basis.T, covariances)


def _widest_axes(features: Floats, limit: int) -> Floats:
    axes, squares = principal_axes(features)
    return axes[:, np.argsort(-squares, kind="stable")[:limit]]
