"""Training rows as the paper's models take them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reltask.models.paper.predictive import Scaling
from reltask.support.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class SignedData:
    """Rows grouped by task. Task 0 is the target; task s + 1 is `sources_[s]`."""

    design: Floats  # (n, d + 1): standardised features and a constant
    signs: Floats  # (n,): +1 for the positive class, -1 for the other
    bounds: Ints  # (tasks + 1,): task t holds rows bounds[t]:bounds[t + 1]
    order: Ints  # (n,): row i here is row order[i] of the caller's X
    scaling: Scaling

    @classmethod
    def of(cls, features: Floats, positive: Bools, tasks: Ints) -> Self:
        order, scaling = np.argsort(tasks, kind="stable"), Scaling.of(features)
        bounds = np.concatenate([[0], np.cumsum(np.bincount(tasks))])
        signs = np.where(positive[order], 1.0, -1.0)
        return cls(scaling.design(features[order]), signs, bounds, order, scaling)

    @property
    def n_tasks(self) -> int:
        return len(self.bounds) - 1

    def principal_axes(self) -> Floats:
        """(d + 1, k + 1): an orthonormal axis for each direction in which the rows vary, and the constant."""
        features = self.design[:, :-1]
        if features.shape[1] > len(features):
            axes, deviations, _ = np.linalg.svd(features.T, full_matrices=False)
            squares = deviations**2
        else:
            squares, axes = np.linalg.eigh(features.T @ features)
        basis = np.pad(axes[:, squares > 1e-12 * squares.max()], (0, 1))
        basis[-1, -1] = 1.0
        return np.ascontiguousarray(basis)

    def in_callers_order(self, per_row: Floats) -> Floats:
        restored = np.empty_like(per_row)
        restored[self.order] = per_row
        return restored
