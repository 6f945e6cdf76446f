"""Expectation propagation over rows: each row's likelihood becomes a Gaussian site in its logit.

A site is exp(shift * f - precision * f^2 / 2), with f = w . row. A task's sites multiply into one Gaussian
message about w. Sigmoids are averaged over a Gaussian by MacKay's approximation, as in `Predictive`.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit
from reltask.support.vector_math import exp_nonpositive

MEAN, VARIANCE, SLOPE, RIGHT, WRONG = range(5)  # the lines of a table of cavities
PRECISION, SHIFT = range(2)  # the lines of a table of sites


class Messages(NamedTuple):
    """Gaussian likelihoods exp(shift . w - w . precision . w / 2)."""

    precision: Floats  # (J, D, D)
    shift: Floats  # (J, D)

    @classmethod
    def empty(cls, count: int, size: int) -> "Messages":
        return cls(np.zeros((count, size, size)), np.zeros((count, size)))


@jit(reorder_sums=True)
def _logit_moments(rows: Floats, mean: Floats, covariance: Floats, table: Floats) -> None:
    spread = np.dot(rows, covariance)
    for i in range(len(rows)):
        logit = variance = 0.0
        for j in range(len(mean)):
            logit += rows[i, j] * mean[j]
            variance += rows[i, j] * spread[i, j]
        table[MEAN, i], table[VARIANCE, i] = logit, variance


@jit()
def cavities(rows: Floats, mean: Floats, covariance: Floats, precision: Floats, shift: Floats) -> Floats:
    """A table (5, n) of what the posterior would say of each row, had it not seen that row.

    The logit's MEAN and VARIANCE; the SLOPE by which that variance flattens the sigmoid; and the
    probabilities of the RIGHT and of the WRONG label.
    """
    table = np.empty((5, len(rows)))
    _logit_moments(rows, mean, covariance, table)
    logits, variances, slopes, right, wrong = table[0], table[1], table[2], table[3], table[4]
    for i in range(len(rows)):
        variance = max(variances[i], 0.0)
        widening = 1 / max(1 - precision[i] * variance, 1e-6)
        logits[i] = (logits[i] - shift[i] * variance) * widening
        variances[i] = variance * widening
    for i in range(len(rows)):
        slopes[i] = 1 / math.sqrt(1 + math.pi / 8 * variances[i])
    for i in range(len(rows)):
        logit = slopes[i] * logits[i]
        odds = exp_nonpositive(max(-abs(logit), -300.0))
        likelier = 1 / (1 + odds)
        right[i] = likelier if logit > 0 else odds * likelier
        wrong[i] = odds * likelier if logit > 0 else likelier
    return table


@jit()
def move_sites(
    own: Floats, other: Floats, share: float, step: float, precision: Floats, shift: Floats
) -> None:
    """Moves sites a `step` towards the likelihood share * sigmoid(own) + (1 - share) * sigmoid(other).

    Under a mixture a row's curvature can be negative, so its expectation over the label stands in.
    At share = 1 the two are the same.
    """
    for i in range(len(precision)):
        right = share * own[RIGHT, i] + (1 - share) * other[RIGHT, i]
        wrong = share * own[WRONG, i] + (1 - share) * other[WRONG, i]
        rise = share * own[SLOPE, i] * own[RIGHT, i] * own[WRONG, i]
        gradient = rise / right
        curvature = gradient * rise / wrong
        scale = step / (1 - curvature * own[VARIANCE, i])
        precision[i] = (1 - step) * precision[i] + scale * curvature
        shift[i] = (1 - step) * shift[i] + scale * (gradient + curvature * own[MEAN, i])


@jit()
def multiply_sites(
    rows: Floats, precision: Floats, shift: Floats, total_precision: Floats, total_shift: Floats
) -> None:
    weighted = np.empty_like(rows)
    total_shift[:] = 0.0
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            weighted[i, j] = precision[i] * rows[i, j]
            total_shift[j] += shift[i] * rows[i, j]
    np.dot(rows.T, weighted, total_precision)


@jit()
def update_tasks(
    rows: Floats, bounds: Ints, means: Floats, covariances: Floats, step: float, sites: Floats, out: Messages
) -> None:
    """One pass over tasks that have one regression each. Updates `sites` (2, n) and `out`."""
    for task in range(len(bounds) - 1):
        first, last = bounds[task], bounds[task + 1]
        precision, shift = sites[PRECISION, first:last], sites[SHIFT, first:last]
        table = cavities(rows[first:last], means[task], covariances[task], precision, shift)
        move_sites(table, table, 1.0, step, precision, shift)
        multiply_sites(rows[first:last], precision, shift, out.precision[task], out.shift[task])
