"""The compiled likelihood. It takes eight rows at a time, and rounds alike on every machine.

Each step is a short loop of its own over a task's rows, since the processor overlaps the rounds of a short
loop and not those of a long one.
"""

from typing import NamedTuple

import numpy as np

from reltask.models.paper.data import SignedRows
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import portable
from reltask.support.portable.elementary import (
    clamp,
    empty_product,
    exp,
    exp_as_fraction,
    log,
    log_of,
    normalise_logs,
    times,
)
from reltask.support.portable.lanes import (
    WIDTH,
    aligned_zeros,
    filled,
    fma,
    load,
    maximum,
    minimum,
    store,
    sum_of_lanes,
)

NONE = -1
_TAIL = -40.0  # below this, sigmoid(a) is exp(a) to double precision
# Within these limits no product overflows, and beyond them a term is lost in the rounding of the other.
_MAX_ROW_LOGIT, _MAX_MIXING_LOGIT = 300.0, 200.0
_NO_MEMBERSHIP = 1e-18  # a mixture with less adds only rounding to the gradient
# Each row has four places in the workspace. In the end, 0 and 1 hold the slopes along its two logits.
_PROBABILITY, _SPARE = 2, 3


class Parameters(NamedTuple):
    weights: Floats  # (regressions, D); the last column is the intercept
    logits: Floats  # (mixtures,): log-odds of each mixture's first regression
    gamma_logits: Floats  # (T, K), or (0, K) where gamma is not a parameter


class Workspace(NamedTuple):
    """What `log_likelihood` overwrites. It runs too often to allocate."""

    by_row: Floats  # (K, 4, groups of the largest task, 8)
    gradient: Floats  # (regressions, D, 8): still in lanes
    mixing_slopes: Floats  # (K,): on one task
    shares: Floats  # (mixtures, 2): of each one's two regressions


@portable(allocates=True)
def workspace_for(rows: SignedRows, n_mixtures: int, n_regressions: int, n_logits: int) -> Workspace:
    width = rows.groups.shape[1]
    by_row = aligned_zeros(n_mixtures * 4 * rows.most_groups).reshape(
        (n_mixtures, 4, rows.most_groups, WIDTH)
    )
    gradient = aligned_zeros(n_regressions * width).reshape((n_regressions, width, WIDTH))
    return Workspace(by_row, gradient, np.empty(n_mixtures), np.empty((n_logits, 2)))


@portable()
def log_likelihood(
    rows: SignedRows,
    mixtures: Ints,
    at: Parameters,
    membership: Floats,
    gradient: Parameters,
    information: Floats,
    workspace: Workspace,
) -> float:
    """Returns the sum over tasks t of log sum_k gamma[t, k] prod_i p(row i | mixtures[t, k]).

    A mixture is three positions (first, second, logit), and

        p(row | mixture) = s sigmoid(weights[first] . row) + (1 - s) sigmoid(weights[second] . row)

    with s = sigmoid(logits[logit]). If second is NONE, the first regression stands alone.

    `membership` (T, K) comes with log gamma, and leaves with p(k | the task's rows). It fills the gradient of
    the weights and logits. Unless `information` is empty, it fills that with the diagonal of Fisher's
    information on the weights.
    """
    by_row, gradient_lanes, mixing_slopes, shares = workspace
    for logit in range(len(shares)):
        odds = exp(clamp(at.logits[logit], _MAX_MIXING_LOGIT))
        shares[logit, 0], shares[logit, 1] = odds / (1 + odds), 1 / (1 + odds)
    gradient_lanes.fill(0.0)
    gradient.logits.fill(0.0)
    information.fill(0.0)
    total = rows.n_padding * log(2.0)  # a row of padding has the probability 1 / 2 under any parameters
    for task in range(len(mixtures)):
        groups = rows.groups[rows.bounds[task] : rows.bounds[task + 1]]
        for k in range(mixtures.shape[1]):
            first, second, logit = mixtures[task, k, 0], mixtures[task, k, 1], mixtures[task, k, 2]
            if second == NONE:
                value = _one_regression(groups, at.weights[first], by_row[k])
            else:
                value, mixing_slopes[k] = _two_regressions(
                    groups, at.weights[first], at.weights[second], shares[logit], by_row[k]
                )
            membership[task, k] += value
        total += normalise_logs(membership[task])

        for k in range(mixtures.shape[1]):
            share = membership[task, k]
            if share < _NO_MEMBERSHIP:
                continue
            is_mixture = mixtures[task, k, 1] != NONE
            if is_mixture:
                gradient.logits[mixtures[task, k, 2]] += share * mixing_slopes[k]
            for part in range(2 if is_mixture else 1):
                regression = mixtures[task, k, part]
                _add_gradient(groups, by_row[k, part], share, gradient_lanes[regression])
                if len(information):
                    _add_information(groups, by_row[k], part, share, information[regression])

    for regression in range(len(at.weights)):
        for j in range(at.weights.shape[1]):
            gradient.weights[regression, j] = sum_of_lanes(load(gradient_lanes, (regression, j)))
    return total


@portable(inline=True)
def _one_regression(groups: Floats, weights: Floats, by_row: Floats) -> float:
    """Returns the log-likelihood. It keeps each row's probability, and the slope along its logit."""
    likelihood, factored_out = empty_product(), filled(0.0)
    for group in range(len(groups)):
        logit = filled(0.0)
        for j in range(len(weights)):
            logit = fma(weights[j], load(groups, (group, j)), logit)
        factored_out += minimum(0.0, logit - _TAIL)
        store(by_row, (0, group), minimum(_MAX_ROW_LOGIT, maximum(_TAIL, logit)))
    for group in range(len(groups)):
        right, wrong = exp_as_fraction(load(by_row, (0, group)))
        inverse = 1.0 / (right + wrong)
        probability = right * inverse
        likelihood = times(likelihood, probability)
        store(by_row, (0, group), wrong * inverse)
        store(by_row, (_PROBABILITY, group), probability)
    return log_of(likelihood) + sum_of_lanes(factored_out)


@portable(inline=True)
def _two_regressions(
    groups: Floats, first_weights: Floats, second_weights: Floats, shares: Floats, by_row: Floats
) -> tuple[float, float]:
    """Likewise for a mixture. Also returns the slope along the log-odds of its `shares`."""
    first_share, second_share = shares[0], shares[1]

    # Where both sigmoids are in the tail, a common factor comes out, so that nothing underflows.
    factored_out = filled(0.0)
    for group in range(len(groups)):
        first_logit = second_logit = filled(0.0)
        for j in range(len(first_weights)):
            inputs = load(groups, (group, j))
            first_logit = fma(first_weights[j], inputs, first_logit)
            second_logit = fma(second_weights[j], inputs, second_logit)
        common = minimum(0.0, maximum(first_logit, second_logit) - _TAIL)
        factored_out += common
        store(by_row, (0, group), clamp(common - first_logit, _MAX_ROW_LOGIT))
        store(by_row, (1, group), clamp(common - second_logit, _MAX_ROW_LOGIT))

    # Each sigmoid is right / (right + wrong).
    for group in range(len(groups)):
        for part in range(2):
            wrong, right = exp_as_fraction(load(by_row, (part, group)))
            store(by_row, (part, group), wrong)
            store(by_row, (2 + part, group), right)

    # Divisions are slow, so both terms are put over one denominator.
    likelihood, mixing_slope = empty_product(), filled(0.0)
    for group in range(len(groups)):
        first_wrong, second_wrong = load(by_row, (0, group)), load(by_row, (1, group))
        first_right, second_right = load(by_row, (2, group)), load(by_row, (3, group))
        first_sum, second_sum = first_right + first_wrong, second_right + second_wrong
        first_term = first_share * first_right * second_sum
        second_term = second_share * second_right * first_sum
        numerator, denominator = first_term + second_term, first_sum * second_sum
        inverse = 1.0 / (numerator * denominator)
        probability = numerator * inverse * numerator
        first_term *= inverse
        second_term *= inverse

        likelihood = times(likelihood, probability)
        mixing_slope += fma(first_term, denominator, -first_share)
        store(by_row, (0, group), first_term * (second_sum * first_wrong))
        store(by_row, (1, group), second_term * (first_sum * second_wrong))
        store(by_row, (_PROBABILITY, group), probability)
    return log_of(likelihood) + sum_of_lanes(factored_out), sum_of_lanes(mixing_slope)


@portable(inline=True)
def _add_gradient(groups: Floats, slopes: Floats, share: float, gradient: Floats) -> None:
    """gradient += share * slope * row"""
    for j in range(len(gradient)):
        total = filled(0.0)
        for group in range(len(groups)):
            total = fma(load(slopes, (group,)), load(groups, (group, j)), total)
        store(gradient, (j,), fma(share, total, load(gradient, (j,))))


@portable(inline=True)
def _add_information(groups: Floats, by_row: Floats, part: int, share: float, information: Floats) -> None:
    """A row's information on its logit is slope^2 p / (1 - p)."""
    for group in range(len(groups)):
        slope, probability = load(by_row, (part, group)), load(by_row, (_PROBABILITY, group))
        store(by_row, (_SPARE, group), slope * slope * probability / maximum(1e-14, 1.0 - probability))
    for j in range(len(information)):
        total = filled(0.0)
        for group in range(len(groups)):
            inputs = load(groups, (group, j))
            total = fma(load(by_row, (_SPARE, group)), inputs * inputs, total)
        information[j] += share * sum_of_lanes(total)
