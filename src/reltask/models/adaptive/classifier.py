"""The classifier that gains from relevant data and is not hurt by the rest."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, cast

from tqdm import tqdm

from reltask.models.adaptive.all_tasks import Transfer
from reltask.models.adaptive.estimator import PoolClassifier, Target
from reltask.models.adaptive.experts import Experts
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.pool.relevance import Relevance
from reltask.models.adaptive.rows import TaskRows
from reltask.models.base import generator
from reltask.support.arrays import Array, Floats


class _Target(Target):
    @cached_property
    def relevance(self) -> Relevance:
        """Of the sources and of all rows."""
        number = None if self.task is None else int(self.with_rows.numbers[self.task])
        found = self._experts.relevance(number, self.placed)
        return Relevance(
            found.of_tasks[self.sources],
            found.intervals[self.sources],
            self.with_rows.for_every_row(found.of_rows),
        )

    @cached_property
    def no_transfer_probability(self) -> float:
        return self._experts.no_transfer_probability(self.placed) if len(self.sources) else 1.0

    @property
    def _experts(self) -> Experts:
        return cast(Experts, self.with_rows.transfer)


@dataclass(kw_only=True, repr=False, eq=False)
class AdaptiveTransferClassifier(PoolClassifier):
    """Blends a pool of experts, models of all rows, boosted trees and the target alone, by held-out labels.

    In the pool, each task's rows are labelled by one or two softmax regressions, from which it deviates by a
    learned amount. Wide and sparse features, a kernel and boosted trees enter through cross-fitted scores.
    There is nothing to tune, and NaN is a missing value.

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
    _target_type = _Target

    @property
    def relevance_(self) -> Floats:
        """For each of `sources_`, the expected share of its rows that the target's expert labelled."""
        return self._target.relevance.of_tasks

    @property
    def relevance_interval_(self) -> Floats:
        """The 95% interval of each source's share."""
        return self._target.relevance.intervals

    @property
    def row_relevance_(self) -> Floats:
        """For each training row, the probability that the target's expert labelled it."""
        return self._target.relevance.of_rows

    @property
    def no_transfer_probability_(self) -> float:
        """The probability that the target follows no expert of the sources'."""
        return self._target.no_transfer_probability

    def _fit_transfer(self, rows: TaskRows, groups: Array) -> tuple[FeatureSpace, Transfer]:
        with tqdm(total=4, desc="Fitting regressions", leave=False, disable=not self.verbose) as progress:

            def announce(step: str) -> None:
                progress.set_description(step, refresh=False)
                progress.update()

            experts = Experts.fit(rows, groups, generator(self.random_state), announce)
        return experts.space, experts
