"""The classifier that gains from relevant data and is not hurt by the rest."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from tqdm import tqdm

from reltask.models.adaptive.base import PoolClassifier
from reltask.models.adaptive.candidates import ALONE_ODDS, Ready
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.pool.gaussian import NOBODY
from reltask.models.adaptive.pool.hypotheses import Hypotheses, expert_chances, hypotheses_about
from reltask.models.adaptive.pool.posterior import PoolPosterior
from reltask.models.adaptive.pool.relevance import Relevance, relevance
from reltask.models.adaptive.pool.search import sample_sizes, search, work
from reltask.models.adaptive.predictive import Components
from reltask.models.adaptive.rows import TaskRows
from reltask.models.base import generator
from reltask.support.arrays import Array, Floats

# Slopes of their own are given to so few weights always, and to more if one pass of the search is this cheap.
_FEW_WEIGHTS, _MOST_WORK = 20, 1e7
_CLEARLY_BETTER = 5.0  # in log evidence
_TRIAL_ROWS = 100
_MOST_CLASSES = 20  # a row costs the pool the cube of their number, so beyond it the other candidates serve


@dataclass(kw_only=True, repr=False, eq=False)
class AdaptiveTransferClassifier(PoolClassifier):
    """Averages a pool of experts, pooled models and the target alone, by the target's held-out labels.

    In the pool, each task's rows are labelled by one or two softmax regressions, from which it deviates by a
    learned amount. Wide and sparse features, a kernel and boosted trees enter through cross-fitted scores.
    There is nothing to tune.

    A pickle holds no training row, only numbers derived from them, such as each row's relevance. It can
    predict and `adapt`, but not serve `for_task`, `label_probability` or `agreement`.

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
        False if a kernel, trees or the logarithm of counts is in use.
    new_task_prior_ : TaskPrior
        What `adapt` starts from. It holds no row.
    converged_ : bool
        Whether the target's fit settled under every hypothesis that matters. If not, `fit` gave a
        ConvergenceWarning.

    Examples
    --------
    >>> model = AdaptiveTransferClassifier(target="va", random_state=0).fit(X, y, tasks=site)
    >>> model.predict_proba(X_new)
    >>> model.for_task("cleveland").predict(X_new)
    """

    target: Any = field(default=None, kw_only=False)
    feature_groups: Any = None
    random_state: Any = None
    verbose: bool = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **PoolClassifier._parameter_constraints,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    _from_rows = (*PoolClassifier._from_rows, "_relevance", "no_transfer_probability_")
    _alone_odds = ALONE_ODDS

    def _fit_pool(self, rows: TaskRows, groups: Array) -> FeatureSpace:
        rng, n_logits = generator(self.random_state), rows.n_classes - 1

        def has_room(n_numbers: int) -> bool:
            shape = n_logits, (n_numbers + 1) * n_logits
            return shape[1] <= _FEW_WEIGHTS or work(sample_sizes(rows.sizes, *shape), *shape) <= _MOST_WORK

        def searched(space: FeatureSpace) -> PoolPosterior:
            return search(space.margins(), rows.bounds, space.layout, space.design_effect, rng)

        with tqdm(total=3, desc="Fitting regressions", leave=False, disable=not self.verbose) as progress:
            linear = FeatureSpace.of(rows, groups, has_room)
            progress.set_description("Fitting a kernel and trees", refresh=False)
            progress.update()
            curved = linear.with_curves()
            progress.set_description("Searching the pool", refresh=False)
            progress.update()
            self._pool: PoolPosterior | None = None
            if rows.n_classes > _MOST_CLASSES and curved.fits:
                return curved
            space, self._pool = curved, searched(curved)
            if linear.narrow and curved is not linear:
                # A mixture of linear experts bends too, so with slopes the pool's evidence has the last word.
                simpler = searched(linear)
                if max(simpler.evidence.sum(axis=1)) > max(self._pool.evidence.sum(axis=1)) - _CLEARLY_BETTER:
                    space, self._pool = linear, simpler
        return space

    def _hypotheses(self, task: int | None, margins: Floats, fresh: float) -> Hypotheses | None:
        return hypotheses_about(self._pool, task, margins, fresh) if self._pool else None

    def _ready(self, task: int | None, fresh: float) -> list[Ready]:
        """A pooled model starts as far behind the pool as it falls in `_TRIAL_ROWS` of the others' rows."""
        space = self.feature_space()
        others = np.arange(len(space.rows.sizes)) != task
        if not space.fits or (self._pool and not others.any()):
            return []
        evidence = space.pooled_evidence[:, others].sum(axis=1)
        best = self._pool.evidence[:, others].sum(axis=1).max() if self._pool else evidence.max()
        behind = _TRIAL_ROWS * (best - evidence) / max(space.rows.sizes[others].sum(), 1)
        pooled = [
            Ready(odds / len(evidence), Components(np.ones(1), weights[None]))
            for odds, weights in zip(np.exp(-behind.clip(0, 50)), space.pooled_weights(task), strict=True)
        ]
        mixture = self._pool and self._pool.common_mixture(task, fresh)
        return [*pooled, Ready(mixture.odds, mixture.components)] if mixture else pooled

    @property
    def relevance_(self) -> Floats:
        """For each of `sources_`, the expected share of its rows that the target's expert labelled."""
        return self._relevance.of_tasks[self._sources]

    @property
    def relevance_interval_(self) -> Floats:
        """The 95% interval of each source's share."""
        return self._relevance.intervals[self._sources]

    @property
    def row_relevance_(self) -> Floats:
        """For each training row, the probability that the target's expert labelled it."""
        return self._relevance.of_rows

    @cached_property
    def no_transfer_probability_(self) -> float:
        """The probability that the target follows no expert of the sources', and no pooled model."""
        self.feature_space()
        is_new = self._fit.hypotheses @ (self._tried.experts == NOBODY) if self._tried else 0.0
        return 1.0 if not len(self._sources) else min(1.0, float(self._fit.alone + is_new))

    @cached_property
    def _relevance(self) -> Relevance:
        rows, fit, chances, pooled = self.feature_space().rows, self._fit, [], self._fit.ready
        if self._pool and self._tried:
            chances = expert_chances(self._pool, self._tried, fit.hypotheses)
            # The last ready model is then no pooled one, but a mixture of two of the pool's experts.
            if len(pooled) and (mixture := self._pool.common_mixture(self._task, 1.0)):
                _, by_expert = chances[mixture.structure]
                by_expert[mixture.pair] += pooled[-1]
                pooled = pooled[:-1]
        found = relevance(chances, pooled.sum(), rows.sizes)
        of_rows = np.where(rows.tasks == self._task, 1.0, found.of_rows)
        return found._replace(of_rows=rows.in_callers_order(of_rows))
