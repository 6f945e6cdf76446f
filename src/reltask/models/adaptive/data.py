"""Training rows, dense or sparse, grouped by task."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reltask.support.arrays import Array, Floats, Ints, Matrix


@dataclass(frozen=True)
class TaskData:
    """No task is the target. They are numbered as they first appear, so that their names do not matter."""

    X: Matrix
    labels: Ints  # (n,): positions in `classes_`
    n_classes: int
    bounds: Ints  # (T + 1,): task t holds rows bounds[t]:bounds[t + 1]
    order: Ints  # (n,): row i here is row order[i] of the caller's X

    @classmethod
    def of(cls, X: Matrix, labels: Ints, n_classes: int, tasks: Ints) -> Self:
        order = np.argsort(tasks, kind="stable")
        in_order = X if (np.diff(tasks) >= 0).all() else X[order]
        return cls(in_order, labels[order], n_classes, np.append(0, np.bincount(tasks).cumsum()), order)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def tasks(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def rows(self, task: int) -> slice:
        return slice(self.bounds[task], self.bounds[task + 1])

    def in_callers_order(self, per_row: Array) -> Array:
        restored = np.empty_like(per_row)
        restored[self.order] = per_row
        return restored


def dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def spread_rows(n_rows: int, most: int) -> Ints:
    """At most so many rows, evenly spaced."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(np.int64)
