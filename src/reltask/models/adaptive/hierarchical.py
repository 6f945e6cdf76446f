"""Shared plus per-task weights, with the spread learned from the data."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from reltask.models.adaptive.data import TaskData
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.features.units import Units
from reltask.models.adaptive.pool.hierarchy import fit_hierarchy
from reltask.models.adaptive.pool.hypotheses import single_regressions
from reltask.models.adaptive.pool.search import work
from reltask.models.adaptive.pool.weighing import Hypotheses
from reltask.models.adaptive.pooled import PoolClassifier
from reltask.support.arrays import Floats, Ints

_FEW_WEIGHTS = 40
_MOST_WORK = 2e9  # of one pass, over the number of logits, if the features are to have slopes of their own


class HierarchicalClassifier(PoolClassifier):
    """A softmax regression with random slopes and a random intercept for each task.

        p(c | x, S) = softmax((W + V_S) x)_c,    W ~ N(0, sigma^2),    V_S ~ N(0, tau^2)

    The slopes of standardised features share one sigma, and each has a tau that is drawn towards the others'.
    The intercept has its own. The evidence sets them all. Predictions average over the target's posterior.
    Wide and sparse features enter through cross-fitted linear scores.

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
        It stops once no weight moves by `tol` posterior deviations, and no variance by that share.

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
    n_iter_ : int
    converged_ : bool
        If False, `fit` gave a ConvergenceWarning.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **PoolClassifier._parameter_constraints,
        "max_iter": [Interval(Integral, 1, 1_000_000, closed="both")],
        "tol": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self, target: Any = None, *, feature_groups: Any = None, max_iter: int = 1000, tol: float = 1e-3
    ) -> None:
        self.target = target
        self.feature_groups = feature_groups
        self.max_iter = max_iter
        self.tol = tol

    @property
    def shared_coef_(self) -> Floats:
        """The slopes that all tasks deviate from, in the units of X."""
        return self._plain_effects(self._hierarchy.shared, Units())[0]

    @property
    def shared_intercept_(self) -> Floats:
        """The intercepts that go with `shared_coef_`."""
        return self._plain_effects(self._hierarchy.shared, Units())[1]

    @property
    def source_coef_(self) -> Floats:
        """The slopes of each of `sources_`."""
        return self._of_sources(0)

    @property
    def source_intercept_(self) -> Floats:
        """The intercepts that go with `source_coef_`."""
        return self._of_sources(1)

    def _of_sources(self, part: int) -> Floats:
        found = [
            self._plain_effects(self._hierarchy.tasks[s], self._space.units[s])[part] for s in self._sources
        ]
        return np.reshape(found, (len(found), *np.shape((self.shared_coef_, self.shared_intercept_)[part])))

    def _plain_effects(self, weights: Floats, units: Units) -> tuple[Floats, Floats]:
        coefficients, intercepts = self._effects(weights[:, None], (), units)
        return (
            (coefficients[0], intercepts[0])
            if len(self.classes_) > 2
            else (coefficients[0, 0], intercepts[0, 0])
        )

    def _has_room(self, data: TaskData, n_weights: int) -> bool:
        n_logits = data.n_classes - 1
        return n_weights <= _FEW_WEIGHTS or work(data.sizes, n_logits, n_weights) <= _MOST_WORK / n_logits**2

    def _fit_pool(self, space: FeatureSpace) -> FeatureSpace:
        self._hierarchy = fit_hierarchy(
            space.margins(), space.data.bounds, space.layout, self.max_iter, self.tol
        )
        return space

    def _hypotheses(self, task: int | None, margins: Floats) -> tuple[Hypotheses, Ints]:
        return single_regressions(np.ones(1), self._hierarchy.prior_of(task), 0), np.zeros(1, dtype=np.int64)

    def _describe(self) -> None:
        hierarchy, layout = self._hierarchy, self._space.layout
        self.n_iter_, self.converged_ = hierarchy.n_iter, self.converged_ and hierarchy.converged
        spreads = np.sqrt(hierarchy.scales.deviation)
        self.slope_spread_, self.intercept_spread_ = np.zeros(self.n_features_in_), float(spreads[-1])
        if self._space.narrow:
            self.slope_spread_[self._space.numbers.columns] = spreads[: layout.n_slopes : layout.n_intercepts]
