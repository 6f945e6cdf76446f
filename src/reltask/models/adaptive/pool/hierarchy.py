"""One expert for all tasks: a logistic regression with random slopes and intercepts."""

from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.pool.ep import update_tasks
from reltask.models.adaptive.pool.gaussian import (
    Gaussians,
    Messages,
    Scales,
    deviation_statistics,
    expert_posteriors,
    invert,
    pass_up,
    weight_posteriors,
)
from reltask.models.adaptive.pool.scales import Layout, apportion, rescale
from reltask.support.arrays import Floats, Ints

_STEP = 0.7


class Hierarchy(NamedTuple):
    shared: Floats  # (D,): the expert's posterior mean
    tasks: Floats  # (T, D): each task's
    upward: Messages
    scales: Scales
    n_iter: int
    converged: bool

    def prior_of(self, task: int | None) -> Gaussians:
        """The weights of a task given only the others, or those of a new task."""
        others = np.arange(len(self.tasks)) != task
        covariance, _ = invert(self.upward.precision[others].sum(axis=0), 1 / self.scales.expert)
        mean = covariance @ self.upward.shift[others].sum(axis=0)
        return Gaussians(mean[None], (covariance + np.diag(self.scales.deviation))[None])


def fit_hierarchy(margins: Floats, bounds: Ints, layout: Layout, max_iter: int, tol: float) -> Hierarchy:
    """Alternates expectation propagation with steps of the scales, until neither moves by `tol`.

    The slopes first share one deviation, which is then apportioned among them. Learnt at once, the scales
    can grow together without end where every task is separable.
    """
    n_tasks, (n_rows, n_margins, size) = len(bounds) - 1, margins.shape
    messages, upward = Messages.empty(n_tasks, size), Messages.empty(n_tasks, size)
    sites, expert_of = np.zeros(n_margins * (n_margins + 1) * n_rows), np.zeros(n_tasks, dtype=np.int64)
    scales, step, apportioning = layout.expected, _STEP, False
    before = last_move = np.zeros((n_tasks, size))
    for n_iter in range(1, max_iter + 1):
        pass_up(messages, expert_of, scales.deviation, upward)
        shared = expert_posteriors(upward, expert_of, scales)
        tasks = weight_posteriors(upward, shared, scales.deviation)
        if apportioning:
            statistics = deviation_statistics(upward, expert_of, shared, scales.deviation)
            next_scales = apportion(statistics, scales, layout)
        else:
            next_scales = rescale(upward, expert_of, shared, scales, layout)
        move = (tasks.mean - before) / np.sqrt(np.einsum("kii->ki", tasks.covariance))
        change = max(np.abs(move).max() * _STEP / step, np.abs(np.log(np.divide(next_scales, scales))).max())
        settled = n_iter > 1 and change < tol
        converged, apportioning = settled and apportioning, settled or apportioning
        if converged or n_iter == max_iter:
            break
        if np.vdot(move, last_move) < -0.5 * np.vdot(last_move, last_move):  # it swings
            step = max(0.6 * step, 0.1)
        update_tasks(margins, bounds, tasks, step, sites, messages)
        scales, before, last_move = next_scales, tasks.mean, move
    return Hierarchy(shared.mean[0], tasks.mean, upward, scales, n_iter, bool(converged))
