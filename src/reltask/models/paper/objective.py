"""The function that training minimises, apart from any optimiser."""

import math
from typing import NamedTuple, Self

import numpy as np

from reltask.models.paper.kernels import NONE, log_likelihood, normalise_logs
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

# However little the features matter, a task's base rate may still be extreme.
MAX_INTERCEPT_PRECISION = 0.25


class Parameters(NamedTuple):
    weights: Floats  # (regressions, D); the last column is the intercept
    logits: Floats  # (mixtures,): log-odds of each mixture's first regression
    gamma_logits: Floats  # (T, K), or (0, K) where gamma is not a parameter


class SignedRows(NamedTuple):
    """label * input by column (D, n), and the columns bounds[t]:bounds[t + 1] of each task."""

    signed: Floats
    bounds: Ints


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

    rows: Floats
    bounds: Ints
    mixtures: Ints
    n_regressions: int
    n_logits: int
    precision: Floats  # (D,): of the prior
    membership: Floats  # (T, K): p(mixture | the task's rows), which each evaluation overwrites

    @classmethod
    def of(cls, rows: SignedRows, mixtures: Ints, alpha: float) -> Self:
        n_regressions, n_logits = int(mixtures[..., :2].max()) + 1, int(mixtures[..., 2].max()) + 1
        precision = np.full(len(rows.signed), float(alpha))
        precision[-1] = min(alpha, MAX_INTERCEPT_PRECISION)
        return cls(*rows, mixtures, n_regressions, n_logits, precision, np.empty(mixtures.shape[:2]))

    @property
    def weights_shape(self) -> tuple[int, int]:
        return self.n_regressions, len(self.rows)

    def pack(self, weights: Floats) -> Floats:
        """The parameter vector with these weights, even shares and even gamma."""
        has_gamma = self.membership.shape[1] > 1 and not self.precision.any()
        return np.concatenate([weights.ravel(), np.zeros(self.n_logits + has_gamma * self.membership.size)])

    def unpack(self, theta: Floats) -> Parameters:
        end = math.prod(self.weights_shape)
        gamma_logits = theta[end + self.n_logits :].reshape(-1, self.membership.shape[1])
        return Parameters(theta[:end].reshape(self.weights_shape), theta[end:][: self.n_logits], gamma_logits)

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        """The value and its gradient."""
        gradient = np.empty(len(theta))
        return evaluate(self, theta, gradient, np.empty((0, 0))), gradient

    def information(self, theta: Floats) -> Floats:
        """The diagonal of Fisher's information on the weights."""
        information = np.zeros(self.weights_shape)
        evaluate(self, theta, np.empty(len(theta)), information)
        return information


@jit()
def guess_curvature(objective: Objective, theta: Floats, curvature: Floats) -> None:
    """Fills `curvature` with a positive guess at the Hessian's diagonal, for preconditioning."""
    _, bounds, mixtures, n_regressions, n_logits, precision, membership = objective
    information = np.zeros((n_regressions, len(precision)))
    evaluate(objective, theta, curvature, information)
    logits_at = information.size
    for at in range(len(theta)):
        curvature[at] = 2.0 if at < logits_at + n_logits else 0.1
    for regression in range(n_regressions):
        for j in range(len(precision)):
            curvature[regression * len(precision) + j] = information[regression, j] + precision[j] + 1e-3
    # A row says about a third as much on a share as it would if its component were seen.
    for task in range(len(mixtures)):
        for k in range(mixtures.shape[1]):
            if mixtures[task, k, 1] != NONE:
                n_rows = membership[task, k] * (bounds[task + 1] - bounds[task])
                curvature[logits_at + mixtures[task, k, 2]] += n_rows / 3
    for at in range(logits_at, logits_at + n_logits):
        curvature[at] = curvature[at] / (2 * math.cosh(theta[at] / 2)) ** 2 + 1e-3


@jit()
def evaluate(objective: Objective, theta: Floats, gradient: Floats, information: Floats) -> float:
    """Returns the objective and fills `gradient`. Adds to `information` unless it is empty."""
    rows, bounds, mixtures, n_regressions, n_logits, precision, membership = objective
    for at in range(len(gradient)):
        gradient[at] = 0.0
    n_tasks, n_mixtures = membership.shape
    shape = (n_regressions, len(rows))
    logits_at = n_regressions * len(rows)
    gamma_at = logits_at + n_logits
    log_gamma = np.empty((n_tasks, n_mixtures))
    log_gamma[:] = -math.log(n_mixtures)
    for at in range(gamma_at, len(theta), n_mixtures):
        # Gamma's slope is membership - gamma; the gradient holds gamma until the membership is known.
        for k in range(n_mixtures):
            gradient[at + k] = theta[at + k]
        log_sum = normalise_logs(gradient[at : at + n_mixtures])
        for k in range(n_mixtures):
            log_gamma[(at - gamma_at) // n_mixtures, k] = theta[at + k] - log_sum

    value = -log_likelihood(
        rows,
        bounds,
        mixtures,
        theta[:logits_at].reshape(shape),
        theta[logits_at:gamma_at],
        log_gamma,
        gradient[:logits_at].reshape(shape),
        gradient[logits_at:gamma_at],
        membership,
        information,
    )
    for first in range(0, logits_at, len(rows)):
        for j in range(len(rows)):
            value += precision[j] * theta[first + j] ** 2 / 2
            gradient[first + j] = precision[j] * theta[first + j] - gradient[first + j]
    for at in range(logits_at, gamma_at):
        gradient[at] = -gradient[at]
        if precision[-1] > 0:
            value += abs(theta[at]) + 2 * math.log1p(math.exp(-abs(theta[at])))
            gradient[at] += math.tanh(theta[at] / 2)
    for at in range(len(theta) - gamma_at):
        gradient[gamma_at + at] -= membership[at // n_mixtures, at % n_mixtures]
    return value
