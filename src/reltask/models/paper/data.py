"""Training rows as the paper's models take them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from reltask.models.paper.predictive import Scaling
from reltask.support.arrays import Bools, Floats, Ints
from reltask.support.jit import portable
from reltask.support.portable.lanes import WIDTH, aligned_zeros
from reltask.support.portable.linear_algebra import eigen, gram, product

_NO_VARIATION = 1e-12  # as a share of the largest variance


class SignedRows(NamedTuple):
    """label * input, in groups of eight rows. Rows of zeros fill up the last group of each task."""

    groups: Floats  # (groups, D, 8)
    bounds: Ints  # (tasks + 1,): task t holds groups bounds[t]:bounds[t + 1]
    sizes: Ints  # (tasks,): its rows
    most_groups: int  # of any task
    n_padding: int

    @classmethod
    def of(cls, signed: Floats, row_bounds: Ints) -> "SignedRows":
        """`signed` (D, n) has task t in the columns row_bounds[t]:row_bounds[t + 1]."""
        return _in_groups(signed, row_bounds)

    @property
    def width(self) -> int:
        return self.groups.shape[1]

    def pooled(self) -> Self:
        """As if all rows were of one task."""
        sizes = self.sizes.sum(keepdims=True)
        return self._replace(bounds=self.bounds[[0, -1]], sizes=sizes, most_groups=len(self.groups))


@portable(allocates=True)
def _in_groups(signed: Floats, row_bounds: Ints) -> SignedRows:
    bounds, sizes, most_groups = row_bounds.copy(), row_bounds[1:].copy(), 0
    for task in range(len(sizes)):
        sizes[task] -= row_bounds[task]
        n_groups = (sizes[task] + WIDTH - 1) // WIDTH
        bounds[task + 1] = bounds[task] + n_groups
        most_groups = max(most_groups, n_groups)
    groups = aligned_zeros(bounds[-1] * len(signed)).reshape((bounds[-1], len(signed), WIDTH))
    for task in range(len(sizes)):
        for j in range(len(signed)):
            for row in range(sizes[task]):
                groups[bounds[task] + row // WIDTH, j, row % WIDTH] = signed[j, row_bounds[task] + row]
    return SignedRows(groups, bounds, sizes, most_groups, len(groups) * WIDTH - row_bounds[-1])


@dataclass(frozen=True)
class SignedData:
    """Rows grouped by task. Task 0 is the target; task s + 1 is `sources_[s]`."""

    design: Floats  # (d + 1, n): standardised features and a constant, with a column for each row
    signs: Floats  # (n,): +1 for the positive class, -1 for the other
    bounds: Ints  # (tasks + 1,): task t holds rows bounds[t]:bounds[t + 1]
    order: Ints  # (n,): row i here is row order[i] of the caller's X
    scaling: Scaling

    @classmethod
    def of(cls, features: Floats, positive: Bools, tasks: Ints) -> Self:
        order = tasks.argsort(kind="stable")
        scaling = Scaling.of(features)
        bounds = np.concatenate([[0], np.bincount(tasks).cumsum()])
        signs = 2.0 * positive[order] - 1.0
        return cls(scaling.design(features.take(order, axis=0)), signs, bounds, order, scaling)

    @property
    def n_tasks(self) -> int:
        return len(self.bounds) - 1

    def principal_axes(self) -> Floats:
        """(k + 1, d + 1): an orthonormal axis for each direction in which the rows vary, and the constant."""
        features = self.design[:-1]
        is_wide = len(features) > features.shape[1]
        # Rows and columns have the same sums of squares along their axes, so the fewer of the two serve.
        fewer = features.T.copy() if is_wide else features
        squares, axes = eigen(gram(fewer))
        varies = squares > _NO_VARIATION * squares.max()
        axes = axes[varies]
        if is_wide:
            axes = product(axes / np.sqrt(squares[varies, None]), fewer)
        basis = np.zeros((len(axes) + 1, len(self.design)))
        basis[:-1, :-1] = axes
        basis[-1, -1] = 1.0
        return basis

    def signed_rows(self, basis: Floats) -> SignedRows:
        signed = product(basis, self.design)
        signed *= self.signs
        return SignedRows.of(signed, self.bounds)

    def in_callers_order(self, per_row: Floats) -> Floats:
        restored = np.empty_like(per_row)
        restored[self.order] = per_row
        return restored
