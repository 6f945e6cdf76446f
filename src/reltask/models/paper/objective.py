"""The function that training minimises, apart from any optimiser."""

from typing import NamedTuple

import numpy as np

from reltask.models.paper.data import SignedRows
from reltask.models.paper.kernels import NONE, Parameters, Workspace, log_likelihood, workspace_for
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import portable
from reltask.support.portable.elementary import log, log_sigmoid, normalise_logs, sigmoid

# However little the features matter, a task's base rate may still be extreme.
MAX_INTERCEPT_PRECISION = 0.25


def single_regressions(regressions: Ints) -> Ints:
    """Mixtures (T, K, 3) in which each of `regressions` (T, K) stands alone."""
    mixtures = np.full((*regressions.shape, 3), NONE, dtype=np.int64)
    mixtures[..., 0] = regressions
    return mixtures


class Objective(NamedTuple):
    """Minus the log-likelihood of `kernels.log_likelihood`, and with alpha > 0 minus the log-prior.

    The prior is N(0, 1 / alpha) on each weight, N(0, max(1 / alpha, 4)) on each intercept, and uniform on
    each mixing share s, which over its log-odds is the density s (1 - s). A uniform prior on gamma
    integrates out, leaving 1 / K. With alpha = 0, gamma is a parameter: the softmax of `gamma_logits`.
    """

    rows: SignedRows
    mixtures: Ints
    n_regressions: int
    n_logits: int
    alpha: float
    membership: Floats  # (T, K): p(mixture | the task's rows), which each evaluation overwrites
    workspace: Workspace

    def unpack(self, theta: Floats) -> Parameters:
        return _unpack.py_func(self, theta)  # type: ignore[attr-defined]

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        """The value and its gradient."""
        gradient = np.empty(len(theta))
        return evaluate(self, theta, gradient), gradient


@portable(allocates=True)
def objective_of(rows: SignedRows, mixtures: Ints, alpha: float) -> Objective:
    n_tasks, n_mixtures, _ = mixtures.shape
    n_regressions = n_logits = 0
    for task in range(n_tasks):
        for k in range(n_mixtures):
            n_regressions = max(n_regressions, mixtures[task, k, 0] + 1, mixtures[task, k, 1] + 1)
            n_logits = max(n_logits, mixtures[task, k, 2] + 1)
    workspace = workspace_for(rows, n_mixtures, n_regressions, n_logits)
    return Objective(
        rows, mixtures, n_regressions, n_logits, alpha, np.empty((n_tasks, n_mixtures)), workspace
    )


@portable(allocates=True)
def pack(objective: Objective, weights: Floats) -> Floats:
    """The parameter vector with these weights, even shares and even gamma."""
    has_gamma = objective.membership.shape[1] > 1 and objective.alpha == 0
    n_gamma_logits = objective.membership.size if has_gamma else 0
    theta = np.zeros(weights.size + objective.n_logits + n_gamma_logits)
    for at, weight in enumerate(weights.flat):
        theta[at] = weight
    return theta


@portable(inline=True, allocates=True)
def weights_in(objective: Objective, theta: Floats) -> Floats:
    """For a caller that allocates, and so may not take the views of `_unpack`."""
    shape = objective.n_regressions, objective.rows.groups.shape[1]
    return theta[: shape[0] * shape[1]].reshape(shape)


@portable(allocates=True)
def information_at(objective: Objective, theta: Floats) -> Floats:
    """The diagonal of Fisher's information on the weights."""
    information = np.empty((objective.n_regressions, objective.rows.groups.shape[1]))
    _evaluate(objective, theta, np.empty(len(theta)), information)
    return information


@portable(inline=True)
def _unpack(objective: Objective, theta: Floats) -> Parameters:
    """Views of the parts of `theta`."""
    width, n_mixtures = objective.rows.groups.shape[1], objective.mixtures.shape[1]
    logits_at = objective.n_regressions * width
    gamma_at = logits_at + objective.n_logits
    weights = theta[:logits_at].reshape((objective.n_regressions, width))
    gamma_logits = theta[gamma_at:].reshape(((len(theta) - gamma_at) // n_mixtures, n_mixtures))
    return Parameters(weights, theta[logits_at:gamma_at], gamma_logits)


@portable(inline=True)
def _precision(alpha: float, j: int, width: int) -> float:
    return min(alpha, MAX_INTERCEPT_PRECISION) if j == width - 1 else alpha


@portable(inline=True)
def evaluate(objective: Objective, theta: Floats, gradient: Floats) -> float:
    """Returns the objective and fills `gradient`."""
    no_information = objective.membership[:0]
    return _evaluate(objective, theta, gradient, no_information)


@portable()
def _evaluate(objective: Objective, theta: Floats, gradient: Floats, information: Floats) -> float:
    """Fills `information` too, unless it is empty."""
    at, slopes = _unpack(objective, theta), _unpack(objective, gradient)
    membership, alpha = objective.membership, objective.alpha
    n_mixtures, width = membership.shape[1], at.weights.shape[1]

    # Gamma's slope is gamma - membership. The gradient holds gamma until the membership is known.
    membership.fill(-log(float(n_mixtures)))
    for task in range(len(at.gamma_logits)):
        for k in range(n_mixtures):
            slopes.gamma_logits[task, k] = at.gamma_logits[task, k]
        log_sum = normalise_logs(slopes.gamma_logits[task])
        for k in range(n_mixtures):
            membership[task, k] = at.gamma_logits[task, k] - log_sum

    rows, mixtures = objective.rows, objective.mixtures
    value = -log_likelihood(rows, mixtures, at, membership, slopes, information, objective.workspace)

    for task in range(len(at.gamma_logits)):
        for k in range(n_mixtures):
            slopes.gamma_logits[task, k] -= membership[task, k]
    for regression in range(len(at.weights)):
        for j in range(width):
            pull = _precision(alpha, j, width) * at.weights[regression, j]
            value += pull * at.weights[regression, j] / 2
            slopes.weights[regression, j] = pull - slopes.weights[regression, j]
    for mixture in range(len(at.logits)):
        logit = at.logits[mixture]
        slopes.logits[mixture] = -slopes.logits[mixture]
        if alpha > 0:
            value -= 2 * log_sigmoid(logit) - logit  # log(s (1 - s))
            slopes.logits[mixture] += 2 * sigmoid(logit) - 1
    return value


@portable()
def guess_curvature(objective: Objective, theta: Floats, gradient: Floats, curvature: Floats) -> None:
    """Fills `gradient`, and `curvature` with a positive guess at the Hessian's diagonal."""
    at, guess = _unpack(objective, theta), _unpack(objective, curvature)
    mixtures, width = objective.mixtures, at.weights.shape[1]
    _evaluate(objective, theta, gradient, guess.weights)
    for regression in range(len(at.weights)):
        for j in range(width):
            guess.weights[regression, j] += _precision(objective.alpha, j, width) + 1e-3
    guess.gamma_logits.fill(0.1)

    # The prior counts as two rows. A row says about a third as much as it would if its component were seen.
    guess.logits.fill(2.0)
    for task in range(len(mixtures)):
        for k in range(mixtures.shape[1]):
            if mixtures[task, k, 1] != NONE:
                n_rows = objective.membership[task, k] * objective.rows.sizes[task]
                guess.logits[mixtures[task, k, 2]] += n_rows / 3
    for mixture in range(len(at.logits)):
        share = sigmoid(at.logits[mixture])
        guess.logits[mixture] = guess.logits[mixture] * share * (1 - share) + 1e-3
