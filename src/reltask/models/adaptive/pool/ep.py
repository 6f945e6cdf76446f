"""Expectation propagation (Minka, 2001): a task's evidence, given a Gaussian prior for each component.

A task's *components* are the one or two regressions that label its rows. Each row's likelihood is replaced
by a Gaussian *site* for each component, and a *message* is the product of a component's sites. Then

    log evidence = sum over components of log integral(prior * message)
                   + sum over rows of [log p(label | the other rows) - log E(site | the other rows)].
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.likelihood.sites import (
    LABEL,
    Observed,
    cavities,
    move_sites,
    multiply_sites,
    n_lines,
)
from reltask.models.adaptive.pool.gaussian import Messages, add_message, invert, times
from reltask.support.arrays import Floats
from reltask.support.jit import jit
from reltask.support.portable.elementary import sum_of_logs
from reltask.support.portable.linear_algebra import inner

N_CELLS = 50
GRID = (np.arange(N_CELLS) + 0.5) / N_CELLS  # the shares that a mixed task's first regression may have
_STEP, _SHORTER, _SHORTEST_STEP = 0.8, 0.6, 0.1  # of the way to the matched sites; shorter where it swings
_ROWS_PER_LOG = 128  # a product of this many factors above 0.01 does not underflow


class Prior(NamedTuple):
    """The Gaussian exp(shift . w - w . precision . w / 2 - log_normaliser), leaving out powers of 2 pi."""

    precision: Floats
    shift: Floats
    log_normaliser: float


class TaskSites(NamedTuple):
    """What expectation propagation keeps of a task, for each of its two components."""

    sites: Floats  # (2 components, lines, n)
    messages: Messages  # two
    shares: Floats  # (N_CELLS,): the posterior of the first component's share, if mixed
    from_first: Floats  # (n,): the probability that the first component labelled each row
    label_probability: Floats  # (n,): of each row's label, given the other rows


class Stopping(NamedTuple):
    max_iter: int
    tolerance: float  # of the log evidence
    least_evidence: float  # it gives up once the evidence looks set to stay below this


@jit()
def empty_fit(rows: Observed) -> TaskSites:
    n_rows, _, size = rows.margins.shape
    sites = np.zeros((2, n_lines(rows), n_rows))
    messages = Messages(np.zeros((2, size, size)), np.zeros((2, size)))
    return TaskSites(sites, messages, np.zeros(N_CELLS), np.ones(n_rows), np.ones(n_rows))


@jit()
def copy_component(source: TaskSites, component: int, destination: TaskSites, place: int) -> None:
    for line in range(source.sites.shape[1]):
        for i in range(source.sites.shape[2]):
            destination.sites[place, line, i] = source.sites[component, line, i]
    destination.messages.precision[place] = 0.0
    destination.messages.shift[place] = 0.0
    add_message(destination.messages, place, source.messages, component, 1.0)


@jit()
def copy_fit(source: TaskSites, destination: TaskSites) -> None:
    for component in range(2):
        copy_component(source, component, destination, component)
    for i in range(len(source.from_first)):
        destination.from_first[i] = source.from_first[i]
        destination.label_probability[i] = source.label_probability[i]
    for cell in range(N_CELLS):
        destination.shares[cell] = source.shares[cell]


@jit()
def prior_around(mean: Floats, covariance: Floats, deviation: Floats) -> Prior:
    precision, log_determinant = invert(covariance, deviation)
    shift = times(precision, mean)
    return Prior(precision, shift, (log_determinant + inner(shift, mean)) / 2)


@jit()
def posterior(prior: Prior, messages: Messages, component: int | np.int64) -> tuple[Floats, Floats, float]:
    """The mean and covariance of prior * message, and the log of its integral."""
    size = len(prior.shift)
    precision, shift = np.empty((size, size)), np.empty(size)
    for i in range(size):
        shift[i] = prior.shift[i] + messages.shift[component, i]
        for j in range(size):
            precision[i, j] = prior.precision[i, j] + messages.precision[component, i, j]
    covariance, log_determinant = invert(precision, np.zeros(size))
    mean = times(covariance, shift)
    return mean, covariance, (inner(shift, mean) - log_determinant) / 2 - prior.log_normaliser


@jit()
def share_posterior(first: Floats, second: Floats, prior: Floats, shares: Floats) -> float:
    """The log of the prior mean of prod(share * first + (1 - share) * second). Writes `shares`."""
    for cell in range(N_CELLS):
        shares[cell] = prior[cell]
    larger = np.empty(len(first))
    log_scale = 0.0
    for start in range(0, len(first), _ROWS_PER_LOG):
        for i in range(start, min(start + _ROWS_PER_LOG, len(first))):
            larger[i] = max(first[i], second[i])
            base, lead = second[i] / larger[i], (first[i] - second[i]) / larger[i]
            for cell in range(N_CELLS):
                shares[cell] *= base + GRID[cell] * lead
        total = 0.0
        for cell in range(N_CELLS):
            total += shares[cell]
        for cell in range(N_CELLS):
            shares[cell] = max(shares[cell] / total, 1e-50)
        log_scale += math.log(total)
    return log_scale + sum_of_logs(larger)


@jit()
def propagate(
    rows: Observed, first: Prior, second: Prior, share_prior: Floats, fit: TaskSites, stopping: Stopping
) -> tuple[float, bool]:
    """Runs expectation propagation on `fit`. Returns the log evidence, and whether it settled.

    `share_prior` is over GRID, or empty if `first` labels every row.
    """
    is_mixed = len(share_prior) > 0
    evidence, change, step = -np.inf, np.inf, _STEP
    for iteration in range(stopping.max_iter):
        last_evidence, last_change = evidence, change
        one, evidence = _cavities_of(rows, first, fit, np.int64(0))
        if is_mixed:
            two, second_evidence = _cavities_of(rows, second, fit, np.int64(1))
            evidence += second_evidence
            evidence += share_posterior(one[LABEL], two[LABEL], share_prior, fit.shares)
            share = inner(fit.shares, GRID)
        else:
            two, share = one, 1.0
            evidence += sum_of_logs(one[LABEL])

        change = evidence - last_evidence
        if iteration > 0 and evidence + 2 * abs(change) < stopping.least_evidence:
            break
        if change * last_change < 0 and abs(change) > abs(last_change) / 2:
            step = max(_SHORTER * step, _SHORTEST_STEP)
        precisions, shifts = fit.messages
        move_sites(rows, one, two, share, step, fit.sites[0])
        multiply_sites(rows.margins, fit.sites[0], precisions[0], shifts[0])
        if is_mixed:
            move_sites(rows, two, one, 1 - share, step, fit.sites[1])
            multiply_sites(rows.margins, fit.sites[1], precisions[1], shifts[1])
        for i in range(len(rows.margins)):
            fit.label_probability[i] = share * one[LABEL, i] + (1 - share) * two[LABEL, i]
            fit.from_first[i] = share * one[LABEL, i] / fit.label_probability[i]
        if abs(change) < stopping.tolerance:
            return evidence, True
    return evidence, False


@jit()
def _cavities_of(rows: Observed, prior: Prior, fit: TaskSites, component: np.int64) -> tuple[Floats, float]:
    """One component's table of cavities, and its terms of the log evidence."""
    mean, covariance, log_integral = posterior(prior, fit.messages, component)
    table, correction = cavities(rows, mean, covariance, fit.sites[component])
    return table, log_integral + correction
