"""Where the solvers start. From random weights, a mixture can settle on the wrong concept."""

import numpy as np

from reltask.models.paper.data import SignedRows
from reltask.models.paper.kernels import NONE
from reltask.models.paper.objective import objective_of, pack, weights_in
from reltask.models.paper.solvers import lbfgs
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import portable
from reltask.support.portable.linear_algebra import product
from reltask.support.portable.rounding import standard_normal

_INFORMED_JITTER = 0.3  # two regressions that start equal would stay equal


def starting_weights(
    rows: SignedRows,
    mixtures: Ints,
    from_tasks: Floats,
    basis: Floats,
    n_starts: int,
    rng: np.random.Generator,
) -> Floats:
    """(starts, regressions, D): `from_tasks`, then one from all rows, and then random ones."""
    # Drawn before the rotation, so that a start does not hang on how the axes happen to be signed.
    n_columns = basis.shape[1]
    draws = standard_normal(rng, (n_starts * len(from_tasks), n_columns)) / np.sqrt(n_columns)
    weights = product(draws, basis.T.copy()).reshape(n_starts, *from_tasks.shape)
    weights[:2] *= _INFORMED_JITTER
    weights[0] += from_tasks
    if n_starts > 1:
        weights[1] += _pooled_start(rows, mixtures, from_tasks)
    return weights


@portable(allocates=True)
def separate_fits(rows: SignedRows) -> Floats:
    """A rough regression for each task, with a prior since a small task is often separable."""
    n_tasks, width = len(rows.sizes), rows.groups.shape[1]
    mixtures = np.empty((n_tasks, 1, 3), dtype=np.int64)
    mixtures.fill(NONE)
    for task in range(n_tasks):
        mixtures[task, 0, 0] = task
    objective = objective_of(rows, mixtures, 1.0)
    start = pack(objective, np.zeros((n_tasks, width)))
    max_iter = int(np.int64(8))  # a literal would have the solver compiled again
    return weights_in(objective, lbfgs(objective, start, max_iter, 0.3).theta)


def _pooled_start(rows: SignedRows, mixtures: Ints, from_tasks: Floats) -> Floats:
    """Each mixture's first regression starts at what all rows have in common, and its second is flat.

    A target with one or two positive rows says too little of its concept for the other start to find it.
    """
    common = separate_fits(rows.pooled())
    common[:, :-1] *= 2  # mixed evenly with a flat regression, it then has the pooled slopes
    weights = from_tasks.copy()
    weights[:, :-1] = 0
    weights[mixtures[..., 0]] = common
    return weights
