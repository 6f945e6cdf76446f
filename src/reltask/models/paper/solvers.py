"""Optimisers: the paper's conjugate gradient, and a preconditioned L-BFGS that is much faster."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from reltask.models.paper.objective import Objective, Terms, evaluate, guess_curvature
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
    theta = start.copy()
    return Solution(theta, *_descend(objective.terms, theta, int(max_iter), float(tol)))


SOLVERS: dict[str, Callable[[Objective, Floats, int, float], Solution]] = {
    "cg": conjugate_gradient,
    "lbfgs": lbfgs,
}


@jit()
def _descend(terms: Terms, theta: Floats, max_iter: int, tol: float) -> tuple[float, int, bool]:
    """Moves `theta` in place. Compiled, since on small problems Python's overhead would be half the time."""
    size = len(theta)
    gradient, curvature, direction = np.empty(size), np.empty(size), np.empty(size)
    new_theta, new_gradient = np.empty(size), np.empty(size)
    steps, changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    value = evaluate(terms, theta, gradient, np.empty((0, 0)))
    remembered = int(np.int64(0))  # a literal would have its callees compiled twice
    for iteration in range(max_iter):
        if iteration == 3 or iteration == 8 or iteration % _RESCALE_EVERY == 0:
            guess_curvature(terms, theta, curvature)
        slope = _direction(gradient, curvature, steps, changes, remembered, direction)
        if -slope <= max(tol * tol, _ROUNDING * abs(value)):
            return value, iteration, True
        length = 1.0
        if not remembered:  # the curvature at a start says little about the way ahead
            for j in range(size):
                length = min(length, 1 / abs(direction[j]))
        new_value = _line_search(terms, theta, value, direction, slope, length, new_theta, new_gradient)
        if math.isnan(new_value):
            if not remembered:
                return value, iteration, False
            remembered = 0
            continue
        remembered += _remember(
            theta, gradient, new_theta, new_gradient, steps, changes, remembered % _MEMORY
        )
        value = new_value
        for j in range(size):
            theta[j], gradient[j] = new_theta[j], new_gradient[j]
    return value, max_iter, False


@jit()
def _line_search(
    terms: Terms,
    theta: Floats,
    value: float,
    direction: Floats,
    slope: float,
    length: float,
    new_theta: Floats,
    new_gradient: Floats,
) -> float:
    """Finds a point that meets the weak Wolfe conditions, or else the last that lowered the objective enough.

    Fills `new_theta` and `new_gradient` and returns the value there, or NaN if there is no such point.
    """
    point, gradient = np.empty(len(theta)), np.empty(len(theta))
    found, overshot = math.nan, False
    for _ in range(40):
        for j in range(len(theta)):
            point[j] = theta[j] + length * direction[j]
        new_value = evaluate(terms, point, gradient, np.empty((0, 0)))
        if new_value <= value + _SUFFICIENT_DECREASE * length * slope:
            found, new_slope = new_value, 0.0
            for j in range(len(theta)):
                new_theta[j], new_gradient[j] = point[j], gradient[j]
                new_slope += gradient[j] * direction[j]
            if new_slope >= 0.9 * slope or overshot:
                break
            length *= 3
        elif not math.isnan(found):
            break
        else:
            overshot = True
            parabola = -slope * length * length / (2 * (new_value - value - slope * length))
            length = min(0.5 * length, parabola) if parabola > 0.1 * length else 0.1 * length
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
