"""The one rule by which every `*_map` method sets its prior's strength from its training rows."""

import numpy as np

from reltask.models.paper.data import SignedRows
from reltask.models.paper.objective import information_at, objective_of, pack, weights_in
from reltask.models.paper.solvers import lbfgs
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import portable

# What the hyperprior expects of the logits, with the weight of one observed coefficient.
_LOGIT_VARIANCE = 9.0
# Fewer rows can understate a feature's spread many times over, which would make new rows' logits huge.
_ROWS_FOR_A_SCALE = 10
_MAX_ROUNDS = 12
_SETTLED = 1.105  # as a ratio of two rounds' values


def choose_alpha(rows: SignedRows, mixtures: Ints, weights: Floats) -> tuple[float, Floats]:
    """The prior precision that maximises the Laplace evidence, and the parameters that it ends with.

    MacKay's fixed point: alpha = (coefficients that the data determine) / (their sum of squares).
    """
    # The powers are of integers, since those of floats would come from libm.
    trust = min(int(rows.sizes.sum()), _ROWS_FOR_A_SCALE) ** 4 / _ROWS_FOR_A_SCALE**4
    expected_square = trust * _LOGIT_VARIANCE / max(1, rows.width - 1)
    return _fixed_point(rows, mixtures, weights, expected_square)


@portable(allocates=True)
def _fixed_point(
    rows: SignedRows, mixtures: Ints, start: Floats, expected_square: float
) -> tuple[float, Floats]:
    max_iter = int(np.int64(50))  # a literal would have the solver compiled again
    alpha = 1 / expected_square
    theta = pack(objective_of(rows, mixtures, alpha), start)
    for _ in range(_MAX_ROUNDS):
        objective = objective_of(rows, mixtures, alpha)
        theta = lbfgs(objective, theta, max_iter, 0.1).theta
        weights, information = weights_in(objective, theta), information_at(objective, theta)
        determined, squares = 1.0, expected_square
        for regression in range(len(weights)):
            for j in range(weights.shape[1] - 1):
                determined += information[regression, j] / (information[regression, j] + alpha)
                squares += weights[regression, j] * weights[regression, j]
        previous, alpha = alpha, determined / squares
        if max(alpha / previous, previous / alpha) < _SETTLED:
            break
    return alpha, theta
