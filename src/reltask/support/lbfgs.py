"""L-BFGS for up to millions of weights, where SciPy's spends longer on a step than the gradient takes.

Nocedal and Wright, Numerical Optimization, algorithms 7.4 and 7.5.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import saxpy

from reltask.support.arrays import Array

_MEMORY = 10
_SUFFICIENT_DECREASE = 1e-4
_MAX_HALVINGS = 12


class Minimum(NamedTuple):
    theta: Array
    iterations: int
    converged: bool


def minimise(
    objective: Callable[[Array], tuple[float, Array]],
    start: Array,
    curvature: Array,
    max_iter: int,
    tol: float,
) -> Minimum:
    """Stops when the next step promises to lower the objective by less than `tol`.

    `curvature` guesses the Hessian's diagonal. Backtracking is line search enough for a convex objective.
    """
    theta = start
    value, gradient = objective(theta)
    # Memory traffic is the cost, and a direction needs few digits, so the history is in single precision.
    history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    scaling = (1 / curvature).astype(np.float32)
    for iteration in range(max_iter):
        uphill = _uphill(gradient, scaling, history)
        slope = float(gradient @ uphill)
        if slope <= 2 * tol:
            return Minimum(theta, iteration, True)
        length = 1.0 if history else min(1.0, 1 / float(np.abs(uphill).max()))
        for _ in range(_MAX_HALVINGS):
            step = -length * uphill
            new_theta = theta + step
            new_value, new_gradient = objective(new_theta)
            if new_value <= value - _SUFFICIENT_DECREASE * length * slope:
                break
            length /= 2
        else:
            return Minimum(theta, iteration, False)
        change = (new_gradient - gradient).astype(np.float32)
        if (product := float(step @ change)) > 0:
            history.append((step, change, product))
        theta, value, gradient = new_theta, new_value, new_gradient
    return Minimum(theta, max_iter, False)


def _uphill(gradient: Array, scaling: Array, history: deque[tuple[Array, Array, float]]) -> Array:
    """The gradient times the estimate of the inverse Hessian, by the two-loop recursion."""
    direction = gradient.astype(np.float32)
    shares = []
    for step, change, product in reversed(history):
        shares.append(float(step @ direction) / product)
        direction = saxpy(change, direction, a=-shares[-1])
    direction *= scaling
    if history:
        _, change, product = history[-1]
        direction *= product / float(change @ (scaling * change))
    for step, change, product in history:
        direction = saxpy(step, direction, a=shares.pop() - float(change @ direction) / product)
    return direction
