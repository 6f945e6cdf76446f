"""One expert for all tasks: a logistic regression with random slopes and intercepts."""

from typing import NamedTuple

import numpy as np

from reltask.models.experts.gaussians import (
    Gaussians,
    Scales,
    deviation_statistics,
    expert_posteriors,
    lift,
    rescale,
    weight_posteriors,
)
from reltask.models.experts.sites import Messages, update_tasks
from reltask.support.arrays import Floats, Ints

_STEP = 0.7
_POOLING = 2.0  # a slope's spread is drawn towards all slopes' with the weight of this many tasks


class Hierarchy(NamedTuple):
    shared: Gaussians  # one
    tasks: Gaussians
    scales: Scales
    n_iter: int
    converged: bool


def _apportion(statistics: Floats, scales: Scales) -> Scales:
    """MacKay's step for each slope's deviation, keeping their sum."""
    squares, determined = statistics[:, :-1]
    if not len(squares):
        return scales
    common = scales.deviation[:-1].mean()
    slopes = (squares + _POOLING * common) / (determined + _POOLING)
    return Scales(scales.expert, np.append(slopes * common / slopes.mean(), scales.deviation[-1]))


def fit_hierarchy(rows: Floats, bounds: Ints, expected: Scales, max_iter: int, tol: float) -> Hierarchy:
    """Alternates expectation propagation with steps of the scales, until neither moves by `tol`.

    The slopes first share one deviation, which is then apportioned among them. Learnt at once, the scales
    can grow together without end where every task is separable.
    """
    n_tasks, size = len(bounds) - 1, rows.shape[1]
    messages, lifted = Messages.empty(n_tasks, size), Messages.empty(n_tasks, size)
    sites, expert_of = np.zeros((2, len(rows))), np.zeros(n_tasks, dtype=np.int64)
    scales, step, apportioning = expected, _STEP, False
    before = last_move = np.zeros((n_tasks, size))
    for n_iter in range(1, max_iter + 1):
        lift(messages, expert_of, scales.deviation, lifted)
        shared = expert_posteriors(lifted, expert_of, scales)
        tasks = weight_posteriors(lifted, shared, scales.deviation)
        if apportioning:
            next_scales = _apportion(
                deviation_statistics(lifted, expert_of, shared, scales.deviation), scales
            )
        else:
            next_scales = rescale(lifted, expert_of, shared, scales, expected)
        move = (tasks.mean - before) / np.sqrt(np.einsum("kii->ki", tasks.covariance))
        change = max(np.abs(move).max() * _STEP / step, np.abs(np.log(np.divide(next_scales, scales))).max())
        settled = n_iter > 1 and change < tol
        converged, apportioning = settled and apportioning, settled or apportioning
        if converged or n_iter == max_iter:
            break
        if np.vdot(move, last_move) < -0.5 * np.vdot(last_move, last_move):  # it swings
            step = max(0.6 * step, 0.1)
        update_tasks(rows, bounds, tasks.mean, tasks.covariance, step, sites, messages)
        scales, before, last_move = next_scales, tasks.mean, move
    return Hierarchy(shared, tasks, scales, n_iter, bool(converged))
