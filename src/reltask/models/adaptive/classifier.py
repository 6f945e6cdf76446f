"""The classifier that gains from relevant data and is not hurt by the rest."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from tqdm import tqdm

from reltask.models.adaptive.data import TaskData
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.pool.gaussian import NOBODY
from reltask.models.adaptive.pool.hypotheses import NO_STRUCTURE, hypotheses_about
from reltask.models.adaptive.pool.relevance import Relevance
from reltask.models.adaptive.pool.search import Search, sample_sizes, work
from reltask.models.adaptive.pool.weighing import Hypotheses
from reltask.models.adaptive.pooled import PoolClassifier
from reltask.models.logits import contrasts
from reltask.support.arrays import Floats, Ints
from reltask.support.threads import one_thread

_FEW_WEIGHTS = 40
_MOST_WORK = 6e7  # of one pass of the search, if the features are to have slopes of their own


class AdaptiveTransferClassifier(PoolClassifier):
    """Tasks share a pool of experts. The target is near one of them, a mix of two, or new.

    Each task's rows are labelled by one or two softmax regressions, from which it deviates by a learned
    amount. Wide and sparse features, and curved boundaries, enter through cross-fitted scores. Predictions
    average over what the pool may be, and over the target's place in it. There is nothing to tune.

    Parameters
    ----------
    target : hashable, default=None
        The task to predict. None means that there is only one.
    feature_groups : array-like of shape (n_features,), default=None
        What each column is: "numbers", "sparse" (such as counts), "words" (TF-IDF), "levels" (flags of a
        category with many values) or "embedding". Each group is weighed as a whole. By default columns are
        numbers, unless many are mostly zero; those are then sparse.
    random_state : int, RandomState or None, default=None
        Seeds the search for the pool.
    verbose : bool, default=False
        Shows a progress bar on stderr.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    tasks_ : ndarray of shape (n_tasks,)
        Every task, sorted.
    sources_ : ndarray of shape (n_sources,)
        The same without the target.
    relevance_ : ndarray of shape (n_sources,)
        The expected share of a source's rows that an expert of the target's labelled.
    relevance_interval_ : ndarray of shape (n_sources, 2)
        The 95% interval of that share, which includes what the search leaves open.
    row_relevance_ : ndarray of shape (n_rows,)
        For each training row, the probability that it is such a row; 1 for the target's.
    no_transfer_probability_ : float
        The probability that the target shares no expert with any source.
    coef_ : ndarray of shape (1, n_features) for two classes, or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The posterior mean of the target's weights, in the units of X. Unless `linear_`, they are the effects
        on the logits averaged over training rows.
    linear_ : bool
        False if a kernel, or the logarithm of counts, is in use.
    converged_ : bool
        Whether the target's fit settled under every hypothesis that matters. If not, `fit` gave a
        ConvergenceWarning.

    Examples
    --------
    >>> model = AdaptiveTransferClassifier(target="va", random_state=0).fit(X, y, tasks=site)
    >>> model.predict_proba(X_new)
    >>> model.for_task("cleveland").predict(X_new)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **PoolClassifier._parameter_constraints,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        target: Any = None,
        *,
        feature_groups: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.target = target
        self.feature_groups = feature_groups
        self.random_state = random_state
        self.verbose = verbose

    def _has_room(self, data: TaskData, n_weights: int) -> bool:
        shape = data.n_classes - 1, n_weights
        return n_weights <= _FEW_WEIGHTS or work(sample_sizes(data.sizes, *shape), *shape) <= _MOST_WORK

    def _fit_pool(self, space: FeatureSpace) -> FeatureSpace:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        with tqdm(desc="Fitting", unit=" sweeps", leave=False, disable=not self.verbose) as progress:

            def explore(space: FeatureSpace) -> Search:
                search = Search(space.margins(), space.data.bounds, space.layout, rng)
                self._pool = search.explore(progress.update)
                return search

            linear = explore(space) if space.narrow else None
            chosen = space.with_curvature(self._linear_logits(space) if linear else None)
            self._pool = (linear if linear and chosen is space else explore(chosen)).refine(progress.update)
        return chosen

    def _linear_logits(self, space: FeatureSpace) -> Floats:
        """(n, C): the free logits of each row under its task's experts, in the likeliest structure."""
        structure = self._pool.structures[self._pool.probabilities().argmax()]
        basis, design = contrasts(space.data.n_classes), space.training_design()
        first = structure.first_shares()
        proba = np.zeros((len(basis), len(design)))
        for means, share in zip(structure.slot_means().transpose(1, 0, 2), (first, 1 - first), strict=True):
            logits = basis @ np.einsum("icd,id->ci", design, means[space.data.tasks])
            odds = np.exp(logits - logits.max(axis=0))
            proba += share[space.data.tasks] * odds / odds.sum(axis=0)
        return 2 * np.log(proba + 1e-6).T @ basis

    def _hypotheses(self, task: int | None, margins: Floats) -> tuple[Hypotheses, Ints]:
        return hypotheses_about(self._pool, task, margins)

    def _describe(self) -> None:
        self.no_transfer_probability_ = min(
            1.0, float(self._fit.probability @ (self._fit.experts[:, 0] == NOBODY))
        )
        self.__dict__.pop("_relevance", None)

    @property
    def relevance_(self) -> Floats:
        """For each of `sources_`, the expected share of its rows that an expert of the target's labelled."""
        return self._relevance.of_tasks[self._sources]

    @property
    def relevance_interval_(self) -> Floats:
        """The 95% interval of each source's share."""
        return self._relevance.intervals[self._sources]

    @property
    def row_relevance_(self) -> Floats:
        """For each training row, the probability that an expert of the target's labelled it."""
        data = self._space.data
        return data.in_callers_order(
            np.where(data.tasks == self._task, 1.0, self._relevance.of_rows.clip(0, 1))
        )

    @cached_property
    def _relevance(self) -> Relevance:
        fit, pool = self._fit, self._pool
        relevance = Relevance(self._space.data.bounds, len(pool.evidence))
        with one_thread():
            for number in np.unique(fit.structures[fit.structures != NO_STRUCTURE]).tolist():
                within = fit.structures == number
                relevance.add(
                    pool.structures[number],
                    int(pool.chains[number]),
                    fit.experts[within],
                    fit.probability[within],
                )
        return relevance
