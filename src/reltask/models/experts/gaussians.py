"""The two Gaussian levels above the rows.

    expert ~ N(0, diag(scales.expert)),    weights ~ N(their expert, diag(scales.deviation))

Given the rows' messages, both are integrated out exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.experts.sites import Messages
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

# What the hyperpriors expect, as variances of a logit, each with the weight of one observed coefficient.
EXPERT_VARIANCE = 4.0
DEVIATION_VARIANCE = 0.5


class Scales(NamedTuple):
    """Prior variances (D,): one value for all the slopes, and last the intercept's."""

    expert: Floats
    deviation: Floats

    @classmethod
    def expected(cls, size: int, n_features: int) -> "Scales":
        per_unit = np.append(np.full(size - 1, 1 / n_features), 1.0)
        return cls(EXPERT_VARIANCE * per_unit, DEVIATION_VARIANCE * per_unit)


class Gaussians(NamedTuple):
    mean: Floats  # (K, D)
    covariance: Floats  # (K, D, D)


@jit(reorder_sums=True)
def factorise(matrix: Floats) -> None:
    """Overwrites the lower triangle with its Cholesky factor."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest / matrix[j, j] if j < i else math.sqrt(max(rest, 1e-300))


@jit(reorder_sums=True)
def invert(matrix: Floats, diagonal: Floats) -> Floats:
    """The inverse of the positive definite matrix + diag(diagonal)."""
    size = len(matrix)
    factor = matrix.copy()
    for i in range(size):
        factor[i, i] += diagonal[i]
    factorise(factor)
    root = np.zeros((size, size))  # the factor's inverse, transposed
    for i in range(size):
        root[i, i] = 1 / factor[i, i]
        for j in range(i + 1, size):
            total = 0.0
            left, right = factor[j, i:j], root[i, i:j]
            for k in range(j - i):
                total += left[k] * right[k]
            root[i, j] = -total / factor[j, j]
    return np.dot(root, root.T)


@jit(reorder_sums=True)
def times(matrix: Floats, vector: Floats) -> Floats:
    product = np.zeros(len(matrix))
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total
    return product


@jit()
def lift(messages: Messages, deviation: Floats, out: Messages) -> None:
    """What each message says of an expert, once the deviation from that expert is integrated out."""
    tightness = 1 / deviation
    for slot in range(len(messages.shift)):
        covariance = invert(messages.precision[slot], tightness)
        mean = times(covariance, messages.shift[slot])
        for i in range(len(deviation)):
            out.shift[slot, i] = tightness[i] * mean[i]
            for j in range(len(deviation)):
                out.precision[slot, i, j] = -tightness[i] * covariance[i, j] * tightness[j]
            out.precision[slot, i, i] += tightness[i]


@jit()
def gather(lifted: Messages, expert_of: Ints, n_experts: int) -> Messages:
    """The product of the messages to each expert."""
    size = lifted.shift.shape[1]
    total = Messages(np.zeros((n_experts, size, size)), np.zeros((n_experts, size)))
    for slot in range(len(expert_of)):
        add_message(total, expert_of[slot], lifted, slot, 1.0)
    return total


@jit()
def add_message(total: Messages, expert: int, lifted: Messages, slot: int, sign: float) -> None:
    for i in range(lifted.shift.shape[1]):
        total.shift[expert, i] += sign * lifted.shift[slot, i]
        for j in range(lifted.shift.shape[1]):
            total.precision[expert, i, j] += sign * lifted.precision[slot, i, j]


@jit()
def _solve(total: Messages, tightness: Floats) -> None:
    for expert in range(len(total.shift)):
        covariance = invert(total.precision[expert], tightness)
        mean = times(covariance, total.shift[expert])
        for i in range(len(mean)):
            total.shift[expert, i] = mean[i]
            for j in range(len(mean)):
                total.precision[expert, i, j] = covariance[i, j]


def expert_posteriors(lifted: Messages, expert_of: Ints, scales: Scales) -> Gaussians:
    total = gather(lifted, expert_of, int(expert_of.max()) + 1)
    _solve(total, 1 / scales.expert)
    return Gaussians(total.shift, total.precision)


@jit()
def weight_posteriors(
    lifted: Messages, expert_of: Ints, experts: Gaussians, deviation: Floats, out: Gaussians
) -> Floats:
    """Writes each slot's posterior to `out`. Returns the deviations' statistics (2, D) for `rescale`."""
    size = len(deviation)
    statistics = np.zeros((2, size))
    for slot in range(len(expert_of)):
        precision = lifted.precision[slot]
        mean, covariance = experts.mean[expert_of[slot]], experts.covariance[expert_of[slot]]
        pull = times(precision, mean)
        cross = np.dot(precision, covariance)
        unexplained = np.dot(cross, precision)
        for i in range(size):
            offset = deviation[i] * (lifted.shift[slot, i] - pull[i])
            out.mean[slot, i] = mean[i] + offset
            for j in range(size):
                out.covariance[slot, i, j] = (
                    covariance[i, j]
                    - deviation[i] * cross[i, j]
                    - deviation[j] * cross[j, i]
                    - deviation[i] * deviation[j] * (precision[i, j] - unexplained[i, j])
                )
            out.covariance[slot, i, i] += deviation[i]
            statistics[0, i] += offset**2
            statistics[1, i] += deviation[i] * (precision[i, i] - unexplained[i, i])
    return statistics


def rescale(scales: Scales, expected: Scales, experts: Gaussians, deviations: Floats) -> Scales:
    """MacKay's step towards the scales of greatest evidence: squares over well-determined coefficients."""
    determined = 1 - np.einsum("kii->ki", experts.covariance) / scales.expert
    return Scales(
        _variances((experts.mean**2).sum(axis=0), determined.sum(axis=0), expected.expert),
        _variances(deviations[0], deviations[1], expected.deviation),
    )


@jit()
def _variances(squares: Floats, determined: Floats, expected: Floats) -> Floats:
    slopes = (squares[:-1].sum() + expected[0]) / (determined[:-1].sum() + 1)
    variances = np.full(len(expected), slopes)
    variances[-1] = (squares[-1] + expected[-1]) / (determined[-1] + 1)
    return variances
