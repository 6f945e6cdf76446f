"""The two Gaussian levels above the rows.

    expert ~ N(0, diag(scales.expert)),    weights ~ N(their expert, diag(scales.deviation))

Given the rows' messages, both are integrated out exactly.

The pool's compiled code is in plain loops. With array expressions it takes three times as long to compile,
and LAPACK's inverse is slower on matrices this small.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

NOBODY = -1  # the expert of a component that is not in use


class Scales(NamedTuple):
    """Prior variances (D,) of the weights."""

    expert: Floats
    deviation: Floats

    @property
    def total(self) -> Floats:
        return self.expert + self.deviation


class Messages(NamedTuple):
    """Gaussian likelihoods exp(shift . w - w . precision . w / 2)."""

    precision: Floats  # (J, D, D)
    shift: Floats  # (J, D)

    @classmethod
    def empty(cls, count: int, size: int) -> "Messages":
        return cls(np.zeros((count, size, size)), np.zeros((count, size)))


class Gaussians(NamedTuple):
    mean: Floats  # (E, D)
    covariance: Floats  # (E, D, D)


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
def invert(matrix: Floats, diagonal: Floats) -> tuple[Floats, float]:
    """The inverse of the positive definite matrix + diag(diagonal), and that sum's log determinant."""
    size = len(matrix)
    factor = matrix.copy()
    for i in range(size):
        factor[i, i] += diagonal[i]
    factorise(factor)
    root = np.zeros((size, size))  # the factor's inverse, transposed
    log_determinant = 0.0
    for i in range(size):
        log_determinant += 2 * math.log(factor[i, i])
        root[i, i] = 1 / factor[i, i]
        for j in range(i + 1, size):
            total = 0.0
            left, right = factor[j, i:j], root[i, i:j]
            for k in range(j - i):
                total += left[k] * right[k]
            root[i, j] = -total / factor[j, j]
    return np.dot(root, root.T), log_determinant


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
def pass_up(messages: Messages, expert_of: Ints, deviation: Floats, out: Messages) -> None:
    """What each message says of an expert, once the deviation from that expert is integrated out."""
    tightness = 1 / deviation
    for component in range(len(expert_of)):
        if expert_of[component] == NOBODY:
            continue
        covariance, _ = invert(messages.precision[component], tightness)
        mean = times(covariance, messages.shift[component])
        for i in range(len(deviation)):
            out.shift[component, i] = tightness[i] * mean[i]
            for j in range(len(deviation)):
                out.precision[component, i, j] = -tightness[i] * covariance[i, j] * tightness[j]
            out.precision[component, i, i] += tightness[i]


@jit()
def gather(upward: Messages, expert_of: Ints, n_experts: int) -> Messages:
    """The product of the messages to each expert."""
    size = upward.shift.shape[1]
    total = Messages(np.zeros((n_experts, size, size)), np.zeros((n_experts, size)))
    for component in range(len(expert_of)):
        if expert_of[component] != NOBODY:
            add_message(total, expert_of[component], upward, component, 1.0)
    return total


@jit()
def add_message(total: Messages, expert: int, upward: Messages, component: int, sign: float) -> None:
    for i in range(upward.shift.shape[1]):
        total.shift[expert, i] += sign * upward.shift[component, i]
        for j in range(upward.shift.shape[1]):
            total.precision[expert, i, j] += sign * upward.precision[component, i, j]


def expert_posteriors(upward: Messages, expert_of: Ints, scales: Scales) -> Gaussians:
    total = gather(upward, expert_of, int(expert_of.max()) + 1)
    covariances = np.linalg.inv(total.precision + np.diag(1 / scales.expert)).astype(float)
    return Gaussians(np.matvec(covariances, total.shift), covariances)


def deviation_statistics(upward: Messages, expert_of: Ints, experts: Gaussians, deviation: Floats) -> Floats:
    """Sums (2, D) of the squared deviations, and of how far the data determine them."""
    used = expert_of != NOBODY
    precisions, own = upward.precision[used], expert_of[used]
    deviations = deviation * (upward.shift[used] - np.matvec(precisions, experts.mean[own]))
    explained = np.einsum("sij,sij->i", precisions @ experts.covariance[own], precisions)
    return np.array([(deviations**2).sum(axis=0), deviation * (np.einsum("sii->i", precisions) - explained)])
