"""Optimisers: the paper's conjugate gradient, and a preconditioned L-BFGS that is much faster."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from reltask.models.mixture.objective import Objective
from reltask.support.arrays import Floats
from reltask.support.jit import jit

_MEMORY = 20
_RESCALE_EVERY = 16
_ROUNDING = 1e-13
_SUFFICIENT_DECREASE = 1e-4


class Solution(NamedTuple):
    theta: Floats
    value: float
    iterations: int
    converged: bool


def conjugate_gradient(objective: Objective, start: Floats, max_iter: int, tol: float) -> Solution:
    """Polak-Ribiere conjugate gradient. Stops when no entry of the gradient exceeds `tol`."""
    result = minimize(objective, start, jac=True, method="CG", options={"maxiter": max_iter, "gtol": tol})
    return Solution(result.x, float(result.fun), int(result.nit), bool(result.success))


def lbfgs(objective: Objective, start: Floats, max_iter: int, tol: float) -> Solution:
    """L-BFGS scaled by the curvature. Stops when the next step, in standard errors, is below `tol`.

    The scaling is what makes it quick: shared weights see far more rows than a source's own do.
    """
    theta = start
    value, gradient = objective(theta)
    steps, changes = np.empty((2, _MEMORY, len(theta)))
    remembered = 0
    for iteration in range(max_iter):
        if iteration in (0, 3, 8) or iteration % _RESCALE_EVERY == 0:
            curvature = objective.curvature(theta)
        direction = np.empty(len(theta))
        slope = _direction(gradient, curvature, steps, changes, remembered, direction)
        if -slope <= max(tol**2, _ROUNDING * abs(value)):
            return Solution(theta, value, iteration, True)
        # The curvature at a start says little about the way ahead, so the first step is kept short.
        length = 1.0 if remembered else min(1.0, 1 / np.abs(direction).max())
        found = _line_search(objective, theta, value, direction, slope, length)
        if found is None:
            if not remembered:
                return Solution(theta, value, iteration, False)
            remembered = 0
            continue
        remembered += _remember(theta, gradient, found[0], found[2], steps, changes, remembered % _MEMORY)
        theta, value, gradient = found
    return Solution(theta, value, max_iter, False)


SOLVERS: dict[str, Callable[[Objective, Floats, int, float], Solution]] = {
    "cg": conjugate_gradient,
    "lbfgs": lbfgs,
}


def _line_search(
    objective: Objective, theta: Floats, value: float, direction: Floats, slope: float, length: float
) -> tuple[Floats, float, Floats] | None:
    """A point that meets the weak Wolfe conditions, or else the last that lowered the objective enough."""
    low, high, found = 0.0, math.inf, None
    for _ in range(40):
        point = theta + length * direction
        new_value, gradient = objective(point)
        if new_value <= value + _SUFFICIENT_DECREASE * length * slope:
            low, found = length, (point, new_value, gradient)
            if gradient @ direction >= 0.9 * slope or high < math.inf:
                break
            length *= 3
        elif low:
            break
        else:
            high = length
            parabola = -slope * length**2 / (2 * (new_value - value - slope * length))
            length = min(0.5 * length, max(0.1 * length, parabola))
    return found


@jit(reorder_sums=True)
def _remember(
    theta: Floats,
    gradient: Floats,
    new_theta: Floats,
    new_gradient: Floats,
    steps: Floats,
    changes: Floats,
    at: int,
) -> int:
    """Stores the step and the gradient's change, scaled to a product of one, if that is positive."""
    product = 0.0
    for j in range(len(theta)):
        product += (new_theta[j] - theta[j]) * (new_gradient[j] - gradient[j])
    if not product > 1e-200:
        return 0
    scale = 1 / math.sqrt(product)
    for j in range(len(theta)):
        steps[at, j] = scale * (new_theta[j] - theta[j])
        changes[at, j] = scale * (new_gradient[j] - gradient[j])
    return 1


@jit(reorder_sums=True)
def _direction(
    gradient: Floats, curvature: Floats, steps: Floats, changes: Floats, remembered: int, direction: Floats
) -> float:
    """Fills `direction` by the two-loop recursion, and returns the objective's slope along it."""
    size, oldest = len(gradient), max(0, remembered - _MEMORY)
    coefficients = np.zeros(_MEMORY)
    for j in range(size):
        direction[j] = -gradient[j]
    for count in range(remembered - 1, oldest - 1, -1):
        at, coefficient = count % _MEMORY, 0.0
        for j in range(size):
            coefficient += steps[at, j] * direction[j]
        for j in range(size):
            direction[j] -= coefficient * changes[at, j]
        coefficients[at] = coefficient
    scale = 1.0
    if remembered:
        at, scale = (remembered - 1) % _MEMORY, 0.0
        for j in range(size):
            scale += changes[at, j] ** 2 / curvature[j]
    for j in range(size):
        direction[j] /= scale * curvature[j]
    for count in range(oldest, remembered):
        at = count % _MEMORY
        coefficient = coefficients[at]
        for j in range(size):
            coefficient -= changes[at, j] * direction[j]
        for j in range(size):
            direction[j] += coefficient * steps[at, j]
    slope = 0.0
    for j in range(size):
        slope += gradient[j] * direction[j]
    return slope
