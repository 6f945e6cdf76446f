"""One task's evidence, given Gaussian priors on the one or two regressions that label it."""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.experts.gaussians import add_message, inner, invert, times
from reltask.models.experts.sites import (
    MEAN,
    PRECISION,
    RIGHT,
    SHIFT,
    VARIANCE,
    Messages,
    cavities,
    move_sites,
    multiply_sites,
)
from reltask.support.arrays import Floats
from reltask.support.jit import jit
from reltask.support.vector_math import sum_of_logs

N_CELLS = 50
GRID = (np.arange(N_CELLS) + 0.5) / N_CELLS  # the shares that a mixed task's first regression may have
_ROWS_PER_LOG = 128  # a product of this many factors above 0.01 does not underflow


class Prior(NamedTuple):
    """The Gaussian exp(shift . w - w . precision . w / 2 - log_normaliser), leaving out powers of 2 pi."""

    precision: Floats
    shift: Floats
    log_normaliser: float


class Fit(NamedTuple):
    """What expectation propagation keeps of a task, for each of its two slots for a regression."""

    sites: Floats  # (2 slots, 2, n)
    messages: Messages  # two
    chances: Floats  # (N_CELLS,): the posterior of the first slot's share, if mixed
    from_first: Floats  # (n,): the probability that the first slot labelled each row


@jit()
def empty_fit(n_rows: int, size: int) -> Fit:
    messages = Messages(np.zeros((2, size, size)), np.zeros((2, size)))
    return Fit(np.zeros((2, 2, n_rows)), messages, np.zeros(N_CELLS), np.ones(n_rows))


@jit()
def copy_slot(source: Fit, slot: int, destination: Fit, place: int) -> None:
    for line in range(2):
        for i in range(source.sites.shape[2]):
            destination.sites[place, line, i] = source.sites[slot, line, i]
    destination.messages.precision[place] = 0.0
    destination.messages.shift[place] = 0.0
    add_message(destination.messages, place, source.messages, slot, 1.0)


@jit()
def prior_around(mean: Floats, covariance: Floats, deviation: Floats) -> Prior:
    precision, log_determinant = invert(covariance, deviation)
    shift = times(precision, mean)
    return Prior(precision, shift, (log_determinant + inner(shift, mean)) / 2)


@jit()
def posterior(prior: Prior, messages: Messages, slot: int) -> tuple[Floats, Floats, float]:
    """The mean and covariance of prior * message, and the log of its integral."""
    size = len(prior.shift)
    precision, shift = np.empty((size, size)), np.empty(size)
    for i in range(size):
        shift[i] = prior.shift[i] + messages.shift[slot, i]
        for j in range(size):
            precision[i, j] = prior.precision[i, j] + messages.precision[slot, i, j]
    covariance, log_determinant = invert(precision, np.zeros(size))
    mean = times(covariance, shift)
    return mean, covariance, (inner(shift, mean) - log_determinant) / 2 - prior.log_normaliser


@jit(reorder_sums=True)
def _look(rows: Floats, prior: Prior, fit: Fit, slot: int) -> tuple[Floats, float]:
    """A slot's cavities, and what it adds to their log-probabilities to make the log evidence."""
    mean, covariance, evidence = posterior(prior, fit.messages, slot)
    precision, shift = fit.sites[slot, PRECISION], fit.sites[slot, SHIFT]
    table = cavities(rows, mean, covariance, precision, shift)
    narrowing = np.empty(len(rows))
    for i in range(len(rows)):
        logit, variance = table[MEAN, i], table[VARIANCE, i]
        narrowing[i] = 1 + precision[i] * variance
        exponent = 2 * shift[i] * logit + shift[i] ** 2 * variance - precision[i] * logit**2
        evidence -= exponent / (2 * narrowing[i])
    return table, evidence + _log_product(narrowing) / 2


@jit()
def _log_product(values: Floats) -> float:
    total = 0.0
    for start in range(0, len(values), 1000):
        total += sum_of_logs(values[start : start + 1000])
    return total


@jit()
def share_posterior(first: Floats, second: Floats, prior: Floats, chances: Floats) -> float:
    """The log of the prior mean of prod(share * first + (1 - share) * second). Writes `chances`."""
    for cell in range(N_CELLS):
        chances[cell] = prior[cell]
    larger = np.empty(len(first))
    log_scale = 0.0
    for start in range(0, len(first), _ROWS_PER_LOG):
        for i in range(start, min(start + _ROWS_PER_LOG, len(first))):
            larger[i] = max(first[i], second[i])
            base, rise = second[i] / larger[i], (first[i] - second[i]) / larger[i]
            for cell in range(N_CELLS):
                chances[cell] *= base + GRID[cell] * rise
        total = 0.0
        for cell in range(N_CELLS):
            total += chances[cell]
        for cell in range(N_CELLS):
            chances[cell] = max(chances[cell] / total, 1e-50)
        log_scale += math.log(total)
    return log_scale + _log_product(larger)


@jit()
def improve(
    rows: Floats,
    first: Prior,
    second: Prior,
    share_prior: Floats,
    fit: Fit,
    max_iter: int,
    tol: float,
    bar: float,
) -> tuple[float, bool]:
    """Runs expectation propagation on `fit`. Returns the log evidence, and whether it settled within `tol`.

    `share_prior` is over GRID, or empty if `first` labels every row. It gives up once the evidence looks set
    to stay below `bar`.
    """
    mixed = len(share_prior) > 0
    slot_one, slot_two = int(np.int64(0)), int(np.int64(1))  # numba would compile `_look` for each literal
    evidence, change, step = -np.inf, np.inf, 0.8
    for iteration in range(max_iter):
        before, last_change = evidence, change
        one, evidence = _look(rows, first, fit, slot_one)
        two, share = one, 1.0
        if mixed:
            two, term = _look(rows, second, fit, slot_two)
            evidence += term + share_posterior(one[RIGHT], two[RIGHT], share_prior, fit.chances)
            share = inner(fit.chances, GRID)
        else:
            evidence += _log_product(one[RIGHT])
        change = evidence - before
        if iteration > 0 and evidence + 2 * abs(change) < bar:
            break
        if change * last_change < 0 and abs(change) > abs(last_change) / 2:  # it swings
            step = max(0.6 * step, 0.1)
        for slot in range(1 + mixed):
            precision, shift = fit.sites[slot, PRECISION], fit.sites[slot, SHIFT]
            own, other, part = (one, two, share) if slot == 0 else (two, one, 1 - share)
            move_sites(own, other, part, step, precision, shift)
            multiply_sites(rows, precision, shift, fit.messages.precision[slot], fit.messages.shift[slot])
        for i in range(len(rows)):
            part = share * one[RIGHT, i]
            fit.from_first[i] = part / (part + (1 - share) * two[RIGHT, i])
        if abs(change) < tol:
            return evidence, True
    return evidence, False
