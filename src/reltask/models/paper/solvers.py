"""Two optimisers with one line search: the paper's conjugate gradient, and a much faster L-BFGS.

Equation and algorithm numbers are those of Nocedal and Wright, Numerical Optimization, second edition.
The loops are compiled, since at the paper's size Python would take ten times as long as the likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.paper.objective import Objective, evaluate, guess_curvature
from reltask.support.arrays import Floats
from reltask.support.jit import portable
from reltask.support.portable.lanes import WIDTH
from reltask.support.portable.linear_algebra import add_multiple, inner

_MEMORY = 20
_RESCALE_EVERY = 16
_ROUNDING = 1e-13
_MAX_TRIALS = 40  # of one line search
# The constants c1 and c2 of the Wolfe conditions. They are scipy's.
_SUFFICIENT_DECREASE, _CG_FLATNESS, _LBFGS_FLATNESS = 1e-4, 0.4, 0.9


class Solution(NamedTuple):
    theta: Floats
    value: float
    iterations: int
    converged: bool


class _Memory(NamedTuple):
    """The latest steps of L-BFGS and the changes of the gradient along them, in a ring."""

    steps: Floats
    changes: Floats
    coefficients: Floats  # of `_two_loop_recursion`


class _Trial(NamedTuple):
    """A point on a line: how far along it lies, and the objective's value and slope there."""

    length: float
    value: float
    slope: float


@portable(allocates=True)
def conjugate_gradient(objective: Objective, start: Floats, max_iter: int, tol: float) -> Solution:
    """Algorithm 5.4 with Polak and Ribiere's beta = max(0, g . (g - g_before) / |g_before|^2), as in (5.45).

    Stops when no entry of the gradient exceeds `tol`.
    """
    theta = start.copy()
    gradient, before, direction = np.empty(len(theta)), np.empty(len(theta)), np.zeros(len(theta))
    spare = np.empty((3, len(theta)))
    value = evaluate(objective, theta, gradient)
    gain, beta = math.sqrt(inner(gradient, gradient)) / 2, 0.0  # so that the first trial has length one
    for iteration in range(max_iter):
        if _largest(gradient) <= tol:
            return Solution(theta, value, iteration, True)
        if beta * inner(gradient, direction) >= inner(gradient, gradient):  # it would lead uphill
            beta = 0.0
        for j in range(len(theta)):
            direction[j] = beta * direction[j] - gradient[j]
            before[j] = gradient[j]
        here = _Trial(0.0, value, inner(gradient, direction))
        length = min(1.0, -2.02 * gain / here.slope)  # (3.60): expects the gain of the last step again
        found = _line_search(objective, theta, gradient, direction, here, length, _CG_FLATNESS, spare)
        if found.length == 0 and beta == 0:
            return Solution(theta, value, iteration, False)
        if found.length > 0:
            gain, value = value - found.value, found.value
        beta = max(0.0, (inner(gradient, gradient) - inner(gradient, before)) / inner(before, before))
    return Solution(theta, value, max_iter, _largest(gradient) <= tol)


@portable(allocates=True)
def lbfgs(objective: Objective, start: Floats, max_iter: int, tol: float) -> Solution:
    """Algorithm 7.5. Stops when the next step, in standard errors, is below `tol`.

    Each direction starts from a diagonal guess at the Hessian. That is what makes it quick, since shared
    weights see far more rows than a source's own do.
    """
    theta, size = start.copy(), len(start)
    gradient, before, curvature = np.empty(size), np.empty(size), np.empty(size)
    # The recursion is quicker on vectors that zeros fill up to whole lanes.
    padded = size + -size % WIDTH
    direction = np.zeros(padded)
    memory = _Memory(np.zeros((_MEMORY, padded)), np.zeros((_MEMORY, padded)), np.empty(_MEMORY))
    spare = np.empty((3, len(theta)))
    value = evaluate(objective, theta, gradient)
    remembered = int(np.int64(0))  # a literal would have its callees compiled twice
    for iteration in range(max_iter):
        if iteration == 3 or iteration == 8 or iteration % _RESCALE_EVERY == 0:
            guess_curvature(objective, theta, gradient, curvature)
        _two_loop_recursion(gradient, curvature, memory, remembered, direction)
        here = _Trial(0.0, value, inner(gradient, direction))
        if -here.slope <= max(tol * tol, _ROUNDING * abs(value)):
            return Solution(theta, value, iteration, True)
        # The curvature at a start says little about the way ahead, so the first step is short.
        length = 1.0 if remembered else min(1.0, 1 / _largest(direction))
        for j in range(size):
            before[j] = gradient[j]
        found = _line_search(objective, theta, gradient, direction, here, length, _LBFGS_FLATNESS, spare)
        if found.length == 0:
            if not remembered:
                return Solution(theta, value, iteration, False)
            remembered = 0
        value = found.value
        # Each pair is stored with a product of one, which the recursion then need not divide by.
        product = found.length * (found.slope - here.slope)
        if product > 1e-200:
            at, scale = remembered % _MEMORY, 1 / math.sqrt(product)
            for j in range(size):
                memory.steps[at, j] = scale * found.length * direction[j]
                memory.changes[at, j] = scale * (gradient[j] - before[j])
            remembered += 1
    return Solution(theta, value, max_iter, False)


@portable()
def _line_search(
    objective: Objective,
    theta: Floats,
    gradient: Floats,
    direction: Floats,
    here: _Trial,
    length: float,
    flatness: float,
    spare: Floats,
) -> _Trial:
    """Algorithms 3.5 and 3.6: moves `theta` and `gradient` to where the strong Wolfe conditions (3.7) hold.

    Failing that, it moves to the lowest point that it saw, which may be `here`.
    """
    start, point, trial_gradient = spare[0], spare[1], spare[2]
    for j in range(len(theta)):
        start[j] = theta[j]
    best, other, bracketed = here, here, False  # once bracketed, a minimum lies between the two
    for _ in range(_MAX_TRIALS):
        for j in range(len(theta)):
            point[j] = start[j] + length * direction[j]
        value = evaluate(objective, point, trial_gradient)
        trial = _Trial(length, value, inner(trial_gradient, direction))
        if value <= here.value + _SUFFICIENT_DECREASE * length * here.slope and value < best.value:
            for j in range(len(theta)):
                theta[j], gradient[j] = point[j], trial_gradient[j]
            if abs(trial.slope) <= -flatness * here.slope:
                return trial
            passed_minimum = trial.slope * (length - best.length) > 0
            if passed_minimum or not bracketed:
                other, bracketed = best, passed_minimum
            best = trial
        else:
            other, bracketed = trial, True
        # In shares of the way from `best` to `other`, so a negative one goes on beyond `best`.
        least, most = (0.05, 0.9) if bracketed else (-4.0, -0.5)
        share = _cubic_minimum(best, other)
        share = least if math.isnan(share) or (share > 0) != bracketed else min(max(share, least), most)
        length = best.length + share * (other.length - best.length)
    return best


@portable()
def _cubic_minimum(a: _Trial, b: _Trial) -> float:
    """(3.59): the minimum of the cubic through both, as a share of the way from a to b; or NaN."""
    first = a.slope + b.slope - 3 * (a.value - b.value) / (a.length - b.length)
    second = math.copysign(math.sqrt(first * first - a.slope * b.slope), b.length - a.length)
    return 1 - (b.slope + second - first) / (b.slope - a.slope + 2 * second)


@portable()
def _largest(vector: Floats) -> float:
    largest = 0.0
    for entry in vector:
        largest = max(largest, abs(entry))
    return largest


@portable()
def _two_loop_recursion(
    gradient: Floats, curvature: Floats, memory: _Memory, remembered: int, direction: Floats
) -> None:
    """Algorithm 7.4: fills `direction` with minus the gradient times the estimated inverse Hessian."""
    size, oldest = len(gradient), max(0, remembered - _MEMORY)
    steps, changes, coefficients = memory
    for j in range(size):
        direction[j] = -gradient[j]
    for count in range(remembered - 1, oldest - 1, -1):
        at = count % _MEMORY
        coefficients[at] = inner(steps[at], direction)
        add_multiple(direction, -coefficients[at], changes[at])
    scale = 1.0
    if remembered:
        newest = changes[(remembered - 1) % _MEMORY]
        scale = 0.0
        for j in range(size):
            scale += newest[j] * newest[j] / curvature[j]
    for j in range(size):
        direction[j] /= scale * curvature[j]
    for count in range(oldest, remembered):
        at = count % _MEMORY
        add_multiple(direction, coefficients[at] - inner(changes[at], direction), steps[at])
