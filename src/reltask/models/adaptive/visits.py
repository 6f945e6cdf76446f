"""An item's rows within one task, such as a patient's visits, count for what they are worth.

    worth of m rows = m / (1 + (m - 1) rho)    (Kish, 1965)

rho is the correlation of two labels of one item in one task. The pool and the blend take that many of the
rows, drawn at random. The regressions and trees take them all, since they are judged on held-out items.
"""

from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Floats, Ints


class Counted(NamedTuple):
    rows: Ints  # those that count, rising
    stand_ins: Ints  # for every row, the position in `rows` of itself, or else of another visit

    @classmethod
    def of(cls, rows: TaskRows) -> "Counted":
        every_row = np.arange(len(rows))
        if np.bincount(rows.items).max(initial=1) == 1:
            return cls(every_row, every_row)
        groups = np.unique(rows.items * len(rows.sizes) + rows.tasks, return_inverse=True)[1]
        sizes = np.bincount(groups)
        worth = np.round(sizes / (1 + (sizes - 1) * _correlation(rows, groups, sizes)))

        by_group = np.lexsort((np.random.default_rng(0).random(len(rows)), groups))
        starts = np.cumsum(sizes) - sizes
        turn = np.empty(len(rows), dtype=np.int64)
        turn[by_group] = every_row - starts[groups[by_group]]
        counts = turn < worth[groups]
        counted = np.flatnonzero(counts)
        return cls(counted, counted.searchsorted(np.where(counts, every_row, by_group[starts][groups])))


def _correlation(rows: TaskRows, groups: Ints, sizes: Ints) -> float:
    """The mean product of two visits' residuals, over the mean square. A residual is from the task's mean."""
    if sizes.max() == 1:
        return 0.0
    surplus = rows.likelihood.surplus(rows.labels)
    task_means = np.add.reduceat(surplus, rows.bounds[:-1]) / rows.sizes[:, None]
    residuals: Floats = surplus - task_means[rows.tasks]
    squares = np.bincount(groups, (residuals**2).sum(axis=1))
    products = sum(np.bincount(groups, column) ** 2 for column in residuals.T) - squares
    at_most = (sizes - 1) @ squares
    return float(np.clip(products.sum() / at_most, 0, 1)) if at_most > 0 else 1.0
