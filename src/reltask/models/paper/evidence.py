"""The one rule by which every `*_map` method sets its prior's strength from its training rows."""

import math

from reltask.models.paper.objective import Objective, SignedRows
from reltask.models.paper.solvers import lbfgs
from reltask.support.arrays import Floats, Ints

# What the hyperprior expects of the logits, with the weight of one observed coefficient.
_LOGIT_VARIANCE = 9.0
# Fewer rows can understate a feature's spread many times over, which would make new rows' logits huge.
_ROWS_FOR_A_SCALE = 10
_MAX_ROUNDS = 12
_SETTLED = 0.1


def choose_alpha(rows: SignedRows, mixtures: Ints, weights: Floats) -> tuple[float, Floats]:
    """The prior precision that maximises the Laplace evidence, and the parameters that it ends with.

    MacKay's fixed point: alpha = (coefficients that the data determine) / (their sum of squares).
    """
    trust = min(1.0, rows.bounds[-1] / _ROWS_FOR_A_SCALE) ** 4
    expected_square = trust * _LOGIT_VARIANCE / max(1, len(rows.signed) - 1)
    alpha = 1 / expected_square
    theta = Objective.of(rows, mixtures, alpha).pack(weights)
    for _ in range(_MAX_ROUNDS):
        objective = Objective.of(rows, mixtures, alpha)
        theta = lbfgs(objective, theta, max_iter=50, tol=0.1).theta
        information = objective.information(theta)[:, :-1]
        determined = (information / (information + alpha)).sum()
        squares = (objective.unpack(theta).weights[:, :-1] ** 2).sum()
        previous, alpha = alpha, float((determined + 1) / (squares + expected_square))
        if abs(math.log(alpha / previous)) < _SETTLED:
            break
    return alpha, theta
