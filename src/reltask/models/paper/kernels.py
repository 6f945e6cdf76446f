"""The compiled likelihood. Rows go through in blocks that stay in cache, each loop in vector lanes."""

import math

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit
from reltask.support.vector_math import exp_nonpositive, sum_of_logs

NONE = -1
_BLOCK = 512
_TAIL = -40.0  # below this, sigmoid(a) is exp(a) to double precision
_MAX_LOGIT = 300.0


@jit()
def log_likelihood(
    rows: Floats,
    bounds: Ints,
    mixtures: Ints,
    weights: Floats,
    logits: Floats,
    log_gamma: Floats,
    weights_gradient: Floats,
    logits_gradient: Floats,
    membership: Floats,
    information: Floats,
) -> float:
    """Returns the sum over tasks t of log sum_k gamma[t, k] prod_i p(row i | mixtures[t, k]).

    `rows` (D, n) holds label * input by column. A mixture is three positions (first, second, logit), and

        p(row | mixture) = s sigmoid(weights[first] . row) + (1 - s) sigmoid(weights[second] . row)

    with s = sigmoid(logits[logit]). If second is NONE, the first regression stands alone.

    It adds to the two gradients, and fills `membership` (T, K) with p(k | the task's rows). Unless
    `information` is empty, it also adds to that the diagonal of Fisher's information on the weights.
    """
    n_tasks, n_mixtures = log_gamma.shape
    scratch = np.empty((4, _BLOCK))
    by_mixture = np.empty((n_mixtures, 4, len(rows)))  # gradient and information of both regressions
    logit_slopes = np.empty(n_mixtures)
    total = 0.0
    for task in range(n_tasks):
        by_mixture[:] = 0.0
        logit_slopes[:] = 0.0
        for k in range(n_mixtures):
            membership[task, k] = log_gamma[task, k]
        for start in range(bounds[task], bounds[task + 1], _BLOCK):
            size = min(_BLOCK, bounds[task + 1] - start)
            for k in range(n_mixtures):
                first, second, logit = mixtures[task, k, 0], mixtures[task, k, 1], mixtures[task, k, 2]
                _project(rows, start, size, weights, first, scratch, 0)
                if second == NONE:
                    membership[task, k] += _one_regression(scratch, size)
                else:
                    _project(rows, start, size, weights, second, scratch, 1)
                    value, slope = _two_regressions(scratch, size, logits[logit])
                    membership[task, k] += value
                    logit_slopes[k] += slope
                for part in range(1 if second == NONE else 2):
                    _add_gradient(rows, start, size, scratch, part, by_mixture, k)
                    if len(information):
                        _add_information(rows, start, size, scratch, part, by_mixture, k)
        total += normalise_logs(membership[task])
        for k in range(n_mixtures):
            share = membership[task, k]
            for part in range(1 if mixtures[task, k, 1] == NONE else 2):
                owner = mixtures[task, k, part]
                for j in range(len(rows)):
                    weights_gradient[owner, j] += share * by_mixture[k, part, j]
                    if len(information):
                        information[owner, j] += share * by_mixture[k, 2 + part, j]
            if mixtures[task, k, 1] != NONE:
                logits_gradient[mixtures[task, k, 2]] += share * logit_slopes[k]
    return total


@jit()
def normalise_logs(values: Floats) -> float:
    """Replaces logs by the shares that they stand for, and returns the log of their sum."""
    top = -math.inf
    for value in values:
        top = max(top, value)
    total = 0.0
    for k in range(len(values)):
        values[k] = math.exp(values[k] - top)
        total += values[k]
    for k in range(len(values)):
        values[k] /= total
    return top + math.log(total)


# The loops below count in unsigned integers, which spares the check for a negative index that would
# keep them out of vector lanes. `scratch` holds two logits or slopes, a probability, and a spare row.


@jit(inline=True)
def _project(
    rows: Floats, start: int, size: int, weights: Floats, owner: int, scratch: Floats, part: int
) -> None:
    offset, count, last = np.uint64(start), np.uint64(size), len(rows) - 1
    intercept = weights[owner, last]
    for i in range(count):
        scratch[part, i] = intercept * rows[last, offset + i]
    # Four columns at once save most of the loads and stores.
    for j in range(0, last - 3, 4):
        a, b, c, d = weights[owner, j], weights[owner, j + 1], weights[owner, j + 2], weights[owner, j + 3]
        for i in range(count):
            at = offset + i
            scratch[part, i] += (
                a * rows[j, at] + b * rows[j + 1, at] + c * rows[j + 2, at] + d * rows[j + 3, at]
            )
    for j in range(last // 4 * 4, last):
        weight = weights[owner, j]
        for i in range(count):
            scratch[part, i] += weight * rows[j, offset + i]


@jit(inline=True)
def _odds(logit: float) -> tuple[float, float]:
    """Odds for and against, the larger of which is one. So sigmoid(logit) is the first over their sum."""
    small = exp_nonpositive(-abs(logit))
    return (1.0 if logit > 0 else small), (small if logit > 0 else 1.0)


@jit()
def _one_regression(scratch: Floats, size: int) -> float:
    """Turns logits into slopes of the log-likelihood, which it returns."""
    for i in range(np.uint64(size)):
        logit = scratch[0, i]
        right, wrong = _odds(logit if logit > _TAIL else _TAIL)
        inverse = 1.0 / (right + wrong)
        scratch[0, i], scratch[2, i] = wrong * inverse, right * inverse
        scratch[3, i] = 0.0 if logit > _TAIL else logit - _TAIL
    return sum_of_logs(scratch[2, :size]) + _sum(scratch, 3, size)


@jit()
def _two_regressions(scratch: Floats, size: int, mixing_logit: float) -> tuple[float, float]:
    """Likewise for a mixture; also returns the slope along `mixing_logit`."""
    odds = math.exp(max(-_MAX_LOGIT, min(_MAX_LOGIT, mixing_logit)))
    first_share, second_share = odds / (1 + odds), 1 / (1 + odds)
    # Where both sigmoids are in the tail, a common factor comes out, so that nothing underflows.
    for i in range(np.uint64(size)):
        top = scratch[0, i] if scratch[0, i] > scratch[1, i] else scratch[1, i]
        scratch[3, i] = 0.0 if top > _TAIL else top - _TAIL
    factored_out = _sum(scratch, 3, size)
    # Divisions are slow, so both terms are put over one denominator.
    for i in range(np.uint64(size)):
        first_right, first_wrong = _odds(scratch[0, i] - scratch[3, i])
        second_right, second_wrong = _odds(scratch[1, i] - scratch[3, i])
        first_sum, second_sum = first_right + first_wrong, second_right + second_wrong
        first, second = first_share * first_right * second_sum, second_share * second_right * first_sum
        inverse = 1.0 / ((first + second) * first_sum * second_sum)
        scratch[0, i] = first * inverse * second_sum * first_wrong
        scratch[1, i] = second * inverse * first_sum * second_wrong
        scratch[2, i] = (first + second) * inverse * (first + second)
        scratch[3, i] = first * inverse * first_sum * second_sum - first_share
    return sum_of_logs(scratch[2, :size]) + factored_out, _sum(scratch, 3, size)


@jit(reorder_sums=True)
def _sum(scratch: Floats, row: int, size: int) -> float:
    total = 0.0
    for i in range(np.uint64(size)):
        total += scratch[row, i]
    return total


@jit(reorder_sums=True)
def _add_gradient(
    rows: Floats, start: int, size: int, scratch: Floats, part: int, sums: Floats, k: int
) -> None:
    offset = np.uint64(start)
    for j in range(0, len(rows) - 3, 4):
        a = b = c = d = 0.0
        for i in range(np.uint64(size)):
            slope, at = scratch[part, i], offset + i
            a, b = a + slope * rows[j, at], b + slope * rows[j + 1, at]
            c, d = c + slope * rows[j + 2, at], d + slope * rows[j + 3, at]
        for ahead, total in enumerate((a, b, c, d)):
            sums[k, part, j + ahead] += total
    for j in range(len(rows) // 4 * 4, len(rows)):
        total = 0.0
        for i in range(np.uint64(size)):
            total += scratch[part, i] * rows[j, offset + i]
        sums[k, part, j] += total


@jit(reorder_sums=True)
def _add_information(
    rows: Floats, start: int, size: int, scratch: Floats, part: int, sums: Floats, k: int
) -> None:
    offset = np.uint64(start)
    for i in range(np.uint64(size)):
        scratch[3, i] = scratch[part, i] ** 2 * scratch[2, i] / (abs(1.0 - scratch[2, i]) + 1e-14)
    for j in range(len(rows)):
        total = 0.0
        for i in range(np.uint64(size)):
            total += scratch[3, i] * rows[j, offset + i] ** 2
        sums[k, 2 + part, j] += total
