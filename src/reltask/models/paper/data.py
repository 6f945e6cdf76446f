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
        return cls(
            scaling.design(features[order]), np.where(positive[order], 1.0, -1.0), bounds, order, scaling
        )

    @property
    def n_tasks(self) -> int:
        return len(self.bounds) - 1

    def in_callers_order(self, per_row: Floats) -> Floats:
        restored = np.empty_like(per_row)
        restored[self.order] = per_row
        return restored
