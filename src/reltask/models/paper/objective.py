"""The function that training minimises, apart from any optimiser."""

import math
from dataclasses import dataclass
from typing import NamedTuple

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


@dataclass(frozen=True)
class Rows:
    """label * input by column (D, n), and the columns bounds[t]:bounds[t + 1] of each task."""

    signed: Floats
    bounds: Ints


class Terms(NamedTuple):
    """An objective in the form that compiled code takes."""

    rows: Floats
    bounds: Ints
    slots: Ints
    n_regressions: int
    n_logits: int
    precision: Floats  # (D,)
    membership: Floats  # (T, K), overwritten by each evaluation


def single_slots(regressions: Ints) -> Ints:
    """Slots (T, K, 3) in which each of `regressions` (T, K) stands alone."""
    slots = np.full((*regressions.shape, 3), NONE, dtype=np.int64)
    slots[..., 0] = regressions
    return slots


class Objective:
    """Minus the log-likelihood of `kernels.log_likelihood`, and with alpha > 0 minus the log-prior.

    The prior is N(0, 1 / alpha) on each weight, N(0, max(1 / alpha, 4)) on each intercept, and uniform on
    each mixing share s, which over its log-odds is the density s (1 - s). A uniform prior on gamma
    integrates out, leaving 1 / K. With alpha = 0, gamma is a parameter: the softmax of `gamma_logits`.
    """

    def __init__(self, rows: Rows, slots: Ints, alpha: float) -> None:
        n_tasks, self.n_slots = slots.shape[:2]
        self.weights_shape = (int(slots[..., :2].max()) + 1, len(rows.signed))
        self.n_logits = int(slots[..., 2].max()) + 1
        self.n_gamma_logits = n_tasks * self.n_slots if self.n_slots > 1 and alpha == 0 else 0
        precision = np.full(len(rows.signed), float(alpha))
        precision[-1] = min(alpha, MAX_INTERCEPT_PRECISION)
        membership = np.empty((n_tasks, self.n_slots))
        self.terms = Terms(
            rows.signed, rows.bounds, slots, self.weights_shape[0], self.n_logits, precision, membership
        )

    def pack(self, weights: Floats) -> Floats:
        """The parameter vector with these weights, even shares and even gamma."""
        return np.concatenate([weights.ravel(), np.zeros(self.n_logits + self.n_gamma_logits)])

    def unpack(self, theta: Floats) -> Parameters:
        end = math.prod(self.weights_shape)
        return Parameters(
            theta[:end].reshape(self.weights_shape),
            theta[end : end + self.n_logits],
            theta[end + self.n_logits :].reshape(-1, self.n_slots),
        )

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        """The value and its gradient."""
        gradient = np.empty(len(theta))
        return evaluate(self.terms, theta, gradient, np.empty((0, 0))), gradient

    def information(self, theta: Floats) -> Floats:
        """The diagonal of Fisher's information on the weights."""
        information = np.zeros(self.weights_shape)
        evaluate(self.terms, theta, np.empty(len(theta)), information)
        return information

    def membership(self, theta: Floats) -> Floats:
        """(T, K): the probability that each slot generated each task, given the task's rows."""
        self(theta)
        return self.terms.membership.copy()


@jit()
def guess_curvature(terms: Terms, theta: Floats, curvature: Floats) -> None:
    """Fills `curvature` with a positive guess at the Hessian's diagonal, for preconditioning."""
    _, bounds, slots, n_regressions, n_logits, precision, membership = terms
    information = np.zeros((n_regressions, len(precision)))
    evaluate(terms, theta, curvature, information)
    logits_at = information.size
    for at in range(len(theta)):
        curvature[at] = 2.0 if at < logits_at + n_logits else 0.1
    for regression in range(n_regressions):
        for j in range(len(precision)):
            curvature[regression * len(precision) + j] = information[regression, j] + precision[j] + 1e-3
    # A row says about a third as much on a share as it would if its component were seen.
    for task in range(len(slots)):
        for k in range(slots.shape[1]):
            if slots[task, k, 1] != NONE:
                curvature[logits_at + slots[task, k, 2]] += (
                    membership[task, k] * (bounds[task + 1] - bounds[task]) / 3
                )
    for at in range(logits_at, logits_at + n_logits):
        curvature[at] = curvature[at] / (2 * math.cosh(theta[at] / 2)) ** 2 + 1e-3


@jit()
def evaluate(terms: Terms, theta: Floats, gradient: Floats, information: Floats) -> float:
    """Returns the objective and fills `gradient`. Adds to `information` unless it is empty."""
    rows, bounds, slots, n_regressions, n_logits, precision, membership = terms
    for at in range(len(gradient)):
        gradient[at] = 0.0
    n_tasks, n_slots = membership.shape
    shape = (n_regressions, len(rows))
    logits_at = n_regressions * len(rows)
    gamma_at = logits_at + n_logits
    log_gamma = np.empty((n_tasks, n_slots))
    log_gamma[:] = -math.log(n_slots)
    for at in range(gamma_at, len(theta), n_slots):
        # Gamma's slope is membership - gamma; the gradient holds gamma until the membership is known.
        for k in range(n_slots):
            gradient[at + k] = theta[at + k]
        log_sum = normalise_logs(gradient[at : at + n_slots])
        for k in range(n_slots):
            log_gamma[(at - gamma_at) // n_slots, k] = theta[at + k] - log_sum

    value = -log_likelihood(
        rows,
        bounds,
        slots,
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
        gradient[gamma_at + at] -= membership[at // n_slots, at % n_slots]
    return value
