"""The target's posterior and evidence under each of many Gaussian priors."""

import math

import numpy as np

from reltask.models.experts.gaussians import Gaussians, factorise, invert, times
from reltask.models.experts.sites import MEAN, RIGHT, VARIANCE, cavities, move_sites, multiply_sites
from reltask.support.arrays import Floats
from reltask.support.jit import jit

_MAX_ITER = 100
_TOLERANCE = 0.02  # of a logit, in its posterior deviations


@jit()
def _log_normaliser(mean: Floats, covariance: Floats, shift: Floats) -> float:
    factor = covariance.copy()
    factorise(factor)
    value = 0.0
    for i in range(len(mean)):
        value += math.log(factor[i, i]) + mean[i] * shift[i] / 2
    return value


@jit()
def condition(
    rows: Floats, prior_mean: Floats, prior_covariance: Floats
) -> tuple[Floats, Floats, float, bool]:
    """By expectation propagation: the posterior's mean and covariance, the log evidence, and convergence."""
    n_rows, size = rows.shape
    nothing = np.zeros(size)
    prior_precision = invert(prior_covariance, nothing)
    prior_shift = times(prior_precision, prior_mean)
    precision, shift = np.zeros(n_rows), np.zeros(n_rows)
    total_precision, total_shift = np.empty((size, size)), prior_shift.copy()
    mean, covariance = prior_mean.copy(), prior_covariance.copy()
    table = cavities(rows, mean, covariance, precision, shift)
    step, change = 0.9, np.inf
    last_move = np.zeros(n_rows)
    for _ in range(_MAX_ITER):
        move_sites(table, table, 1.0, step, precision, shift)
        multiply_sites(rows, precision, shift, total_precision, total_shift)
        for i in range(size):
            total_shift[i] += prior_shift[i]
            for j in range(size):
                total_precision[i, j] += prior_precision[i, j]
        covariance = invert(total_precision, nothing)
        mean = times(covariance, total_shift)
        before, table = table, cavities(rows, mean, covariance, precision, shift)
        change = agreement = length = 0.0
        for i in range(n_rows):
            move = (table[MEAN, i] - before[MEAN, i]) / math.sqrt(table[VARIANCE, i] + 1e-12)
            change = max(change, abs(move) / step)
            agreement += move * last_move[i]
            length += last_move[i] ** 2
            last_move[i] = move
        if change < _TOLERANCE:
            break
        step = step / 2 if agreement < -0.5 * length else min(0.9, 1.2 * step)  # halved when it swings

    evidence = _log_normaliser(mean, covariance, total_shift)
    evidence -= _log_normaliser(prior_mean, prior_covariance, prior_shift)
    for i in range(n_rows):
        logit, variance = table[MEAN, i], table[VARIANCE, i]
        narrowing = 1 + precision[i] * variance
        exponent = 2 * shift[i] * logit + shift[i] ** 2 * variance - precision[i] * logit**2
        evidence += math.log(table[RIGHT, i] * math.sqrt(narrowing)) - exponent / (2 * narrowing)
    return mean, covariance, evidence, change < _TOLERANCE


def merge(shares: Floats, parts: Gaussians, limit: int) -> tuple[Floats, Gaussians]:
    order = np.argsort(-shares, kind="stable")[:limit]
    return shares[order] / shares[order].sum(), Gaussians(parts.mean[order], parts.covariance[order])
