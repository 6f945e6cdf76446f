"""Shared plus per-task weights, with the spread learned from the data: the pool with one expert.

weights of task S = W + V_S,    W ~ N(0, sigma^2),    V_S ~ N(0, tau^2)
"""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any, ClassVar, cast

import numpy as np
from sklearn.utils._param_validation import Interval

from reltask.models.adaptive.all_tasks import Line, Transfer
from reltask.models.adaptive.candidates import Ready
from reltask.models.adaptive.classifier import PoolClassifier
from reltask.models.adaptive.estimator import Target
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.pool.chain import Chain
from reltask.models.adaptive.pool.hypotheses import Hypotheses, hypotheses_of
from reltask.models.adaptive.pool.posterior import Structure
from reltask.models.adaptive.pool.search import work
from reltask.models.adaptive.rows import TaskRows
from reltask.models.adaptive.visits import Counted
from reltask.support.arrays import Array, Floats

# Slopes of their own are given to so few weights always, and to more if one pass is this cheap.
_FEW_WEIGHTS, _MOST_WORK = 40, 2e9


@dataclass(frozen=True)
class _Hierarchy:
    structure: Structure
    converged: bool
    alone_odds = 1e-7  # only a safety net
    task_trees = None

    def hypotheses(self, task: int | None, rows: Observed, fresh: float) -> Hypotheses:
        shared = self.structure.experts_without(task, fresh)
        covariance = shared.covariance + np.diag(self.structure.scales.deviation)
        return hypotheses_of(np.ones(1), shared._replace(covariance=covariance), 0)

    def ready(self, task: int | None, fresh: float) -> list[Ready]:
        return []

    @property
    def shared_weights(self) -> Floats:
        return self.structure.experts.mean[0]

    @property
    def task_weights(self) -> Floats:
        """(T, D): each task's posterior mean, W + tau^2 (its message's pull on W)."""
        upward = self.structure.upward
        pulls = (upward.shift - upward.precision @ self.shared_weights)[::2]
        return self.shared_weights + self.structure.scales.deviation * pulls


class _Target(Target):
    @cached_property
    def lines(self) -> Line:
        """Each source's, and last the shared one. With two classes there is no axis for them."""
        all_tasks = self.with_rows
        hierarchy = cast(_Hierarchy, all_tasks.transfer)
        weights = [*hierarchy.task_weights[self.sources], hierarchy.shared_weights]
        lines = [all_tasks.line(all_tasks.space.feature_map, of_task) for of_task in weights]
        slopes, intercepts = map(np.array, zip(*lines, strict=True))
        return Line(slopes, intercepts) if slopes.shape[1] > 1 else Line(slopes[:, 0], intercepts[:, 0])


@dataclass(kw_only=True, repr=False, eq=False)
class HierarchicalClassifier(PoolClassifier):
    """A softmax regression with random slopes and a random intercept for each task.

        p(c | x, S) = softmax((W + V_S) x)_c,    W ~ N(0, sigma^2),    V_S ~ N(0, tau^2)

    The slopes of standardised features share one sigma, and each has a tau that is drawn towards the others'.
    The intercept has its own. The evidence sets them all. Predictions average over the target's posterior.
    Wide and sparse features enter through cross-fitted linear scores. A regression on the target's rows alone
    takes over only if it predicts their held-out labels far better. A pickle holds no training row.

    Parameters
    ----------
    target : hashable, default=None
        The task to predict. None means that there is only one.
    feature_groups : array-like of shape (n_features,), default=None
        What each column is: "numbers", "sparse" (such as counts), "words" (TF-IDF), "levels" (flags of a
        category with many values) or "embedding". Each group is weighed as a whole. By default columns are
        numbers, unless many are mostly zero; those are then sparse.
    max_iter : int, default=1000
        The most passes over the rows.
    tol : float, default=1e-3
        It stops once no shared weight moves by `tol` posterior deviations, and no variance by that share.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    tasks_ : ndarray of shape (n_tasks,)
        Every task, sorted.
    sources_ : ndarray of shape (n_sources,)
        The same without the target.
    coef_ : ndarray of shape (1, n_features) for two classes, or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The posterior mean of the target's weights, in the units of X. Unless `linear_`, they are the effects
        on the logits averaged over training rows.
    shared_coef_ : ndarray of shape (n_features,), or (n_classes, n_features) beyond two classes
    shared_intercept_ : float, or ndarray of shape (n_classes,)
        W.
    source_coef_ : ndarray of shape (n_sources, n_features), or (n_sources, n_classes, n_features)
    source_intercept_ : ndarray of shape (n_sources,), or (n_sources, n_classes)
        W + V_S for each source.
    slope_spread_ : ndarray of shape (n_features,)
    intercept_spread_ : float
        tau, on standardised features. It is 0 for a feature that is constant or enters through scores.
    linear_ : bool
        False if the logarithm of counts is in use.
    new_task_prior_ : TaskPrior
        What `adapt` starts from. It holds no row.
    n_iter_ : int
    converged_ : bool
        If False, `fit` gave a ConvergenceWarning.
    """

    target: Any = field(default=None, kw_only=False)
    feature_groups: Any = None
    max_iter: int = 1000
    tol: float = 1e-3

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **PoolClassifier._parameter_constraints,
        "max_iter": [Interval(Integral, 1, 1_000_000, closed="both")],
        "tol": [Interval(Real, 0, None, closed="left")],
    }
    _target_type = _Target

    @property
    def shared_coef_(self) -> Floats:
        """The slopes that all tasks deviate from, in the units of X."""
        return self._target.lines.slopes[-1, ..., : self.n_features_in_]

    @property
    def shared_intercept_(self) -> Floats:
        """The intercepts that go with `shared_coef_`."""
        return self._target.lines.intercepts[-1]

    @property
    def source_coef_(self) -> Floats:
        """The slopes of each of `sources_`."""
        return self._target.lines.slopes[:-1, ..., : self.n_features_in_]

    @property
    def source_intercept_(self) -> Floats:
        """The intercepts that go with `source_coef_`."""
        return self._target.lines.intercepts[:-1]

    def _fit_transfer(self, rows: TaskRows, groups: Array) -> tuple[FeatureSpace, Transfer]:
        n_logits = rows.likelihood.n_logits

        def has_room(n_numbers: int) -> bool:
            n_weights = (n_numbers + 1) * n_logits
            is_cheap = work(rows.sizes, n_logits, n_weights) <= _MOST_WORK / n_logits**2
            return n_weights <= _FEW_WEIGHTS or is_cheap

        space = FeatureSpace.of(rows, groups, has_room).take(Counted.of(rows).rows)
        chain = Chain(space.observed(), space.rows.bounds, space.layout, np.random.default_rng(0))
        self.n_iter_, converged = chain.settle(self.max_iter, self.tol)

        spreads = np.sqrt(chain.scales.deviation)
        of_columns = np.zeros(rows.X.shape[1])
        if space.narrow:
            of_columns[space.narrow.columns] = spreads[: space.layout.n_slopes : n_logits]
        self.slope_spread_ = of_columns[: self.n_features_in_]
        self.intercept_spread_ = float(spreads[-1])
        return space, _Hierarchy(chain.structure(space.design_effect), converged)
