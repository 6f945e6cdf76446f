"""Rows as expectation propagation sees them, and the two steps in which it meets their likelihood.

A *table of cavities* holds what the posterior would say of each row had it not seen that row. Its first line
is the probability of the row's label, or for a number its density.
"""

from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.likelihood import softmax_sites, student_sites
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

LABEL = 0


class Observed(NamedTuple):
    margins: Floats  # (n, C, D): from the weights to a class's lead over the others, or a number's centre
    numbers: Floats  # (n,): the labels, if they are numbers
    noise: float  # the squared scale that a task's errors are expected to have. It is 0 for classes

    @classmethod
    def of_classes(cls, margins: Floats) -> "Observed":
        return cls(margins, np.zeros(len(margins)), 0.0)

    def take(self, rows: Ints | slice) -> "Observed":
        return Observed(self.margins[rows], self.numbers[rows], self.noise)


@jit()
def n_lines(rows: Observed) -> int:
    """That a component's sites have. Each line has a number for each row."""
    n_margins = rows.margins.shape[1]
    return student_sites.N_LINES if rows.noise > 0 else n_margins * (n_margins + 1)


@jit()
def cavities(rows: Observed, mean: Floats, covariance: Floats, sites: Floats) -> tuple[Floats, float]:
    """The table of cavities, and the sites' terms of the log evidence."""
    if rows.noise > 0:
        return student_sites.cavities(rows.margins, rows.numbers, rows.noise, mean, covariance, sites)
    return softmax_sites.cavities(rows.margins, mean, covariance, sites)


@jit()
def move_sites(rows: Observed, own: Floats, other: Floats, share: float, step: float, sites: Floats) -> None:
    """Moves them a `step` towards the likelihood share * own + (1 - share) * other, given as cavities."""
    if rows.noise > 0:
        student_sites.move_sites(rows.numbers, rows.noise, own, other, share, step, sites)
    else:
        softmax_sites.move_sites(own, other, share, step, rows.margins.shape[1], sites)


@jit()
def multiply_sites(margins: Floats, sites: Floats, precision: Floats, shift: Floats) -> None:
    """Writes their product, a Gaussian in the weights, to `precision` and `shift`."""
    n_rows, n_margins, size = margins.shape
    flat = margins.reshape((n_rows * n_margins, size))
    weighted = np.empty_like(flat)
    shift[:] = 0.0
    for i in range(n_rows):
        for a in range(n_margins):
            row, line = i * n_margins + a, a * n_margins
            factor, pull = sites[line, i], sites[n_margins * n_margins + a, i]
            for j in range(size):
                weighted[row, j] = factor * flat[i * n_margins, j]
                shift[j] += pull * flat[row, j]
            for b in range(1, n_margins):
                factor = sites[line + b, i]
                for j in range(size):
                    weighted[row, j] += factor * flat[i * n_margins + b, j]
    np.dot(flat.T, weighted, precision)


@jit()
def noise_of(rows: Observed, sites: Floats) -> float:
    """The squared scale of a component's errors on new rows, as its sites have learned it."""
    return student_sites.predictive_noise(sites, rows.noise) if rows.noise > 0 else 0.0


def rough_log_likelihood(rows: Observed, means: Floats, covariances: Floats, deviation: Floats) -> Floats:
    """Of all rows under each Gaussian, widened by a `deviation`, as if the rows were independent."""
    flat = rows.margins.reshape(-1, rows.margins.shape[2])
    variances = np.einsum("kij,ij->ki", flat @ covariances, flat) + flat**2 @ deviation
    if rows.noise > 0:
        return student_sites.log_density(rows.numbers - means @ flat.T, rows.noise + variances).sum(axis=1)
    return softmax_sites.rough_log_likelihood(means @ flat.T, variances, rows.margins.shape[1])
