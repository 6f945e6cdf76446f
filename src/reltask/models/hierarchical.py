"""Shared plus per-task weights, with the spread learned from the data."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from reltask.models.base import TaskClassifier, TaskData
from reltask.models.experts.axes import Axes
from reltask.models.experts.gaussians import Scales
from reltask.models.experts.hierarchy import fit_hierarchy
from reltask.models.predictive import Predictive
from reltask.support.threads import one_thread


class HierarchicalClassifier(TaskClassifier):
    """A logistic regression with random slopes and a random intercept for each task.

        p(c | x, S) = sigmoid(c (w + v_S) . x),    w ~ N(0, sigma^2),    v_S ~ N(0, tau^2)

    The slopes of standardised features share one sigma, and each has a tau that is drawn towards the others'.
    The intercept has its own. The evidence sets them all. Predictions average over the target's posterior.

    target: the task to predict.
    max_iter, tol: it stops once no weight moves by `tol` posterior deviations, and no variance by that share.

    Fitted, in the units of X: the target's `coef_` (1, d) and `intercept_` (1,), `shared_coef_` (d,) and
    `shared_intercept_`, and in the order of `sources_`, `source_coef_` and `source_intercept_`. On
    standardised features: tau as `slope_spread_` (d,) and `intercept_spread_`. Also `n_iter_`, `converged_`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskClassifier._parameter_constraints,
        "max_iter": [Interval(Integral, 1, 1_000_000, closed="both")],
        "tol": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(self, target: Any = None, *, max_iter: int = 1000, tol: float = 1e-3) -> None:
        self.target = target
        self.max_iter = max_iter
        self.tol = tol

    @one_thread()
    def _fit_tasks(self, data: TaskData) -> Predictive:
        axes = Axes.of(data)
        rows = axes.signed_rows(data)
        expected = Scales.expected(rows.shape[1], axes.n_varying)
        shared, tasks, scales, self.n_iter_, self.converged_ = fit_hierarchy(
            rows, data.bounds, expected, self.max_iter, self.tol
        )
        coefficients, intercepts = data.scaling.in_units_of_x(tasks.mean @ axes.basis.T)
        self.coef_, self.intercept_ = coefficients[:1], intercepts[:1]
        self.source_coef_, self.source_intercept_ = coefficients[1:], intercepts[1:]
        self.shared_coef_, self.shared_intercept_ = data.scaling.in_units_of_x(axes.basis @ shared.mean[0])
        spreads = np.sqrt(axes.basis**2 @ scales.deviation)
        self.slope_spread_, self.intercept_spread_ = spreads[:-1], spreads[-1]
        return axes.predictive(np.ones(1), tasks.mean[:1], tasks.covariance[:1], scales.total[:1])
