"""The classifier that gains from relevant data and is not hurt by the rest."""

import numpy as np
from numpy.typing import ArrayLike

from reltask.models.adaptive.estimator import PoolEstimator
from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.transfer import AdaptiveTransfer
from reltask.models.base import TaskClassifier, classes_of
from reltask.support.arrays import Array, Floats, Ints, Matrix


class PoolClassifier(TaskClassifier, PoolEstimator):
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Log-probabilities (n_rows, n_classes) for rows of the target; the columns follow `classes_`."""
        return self._predict(X)

    @property
    def coef_(self) -> Floats:
        """The target's slopes, in the units of X; average effects unless `linear_`."""
        return self._target.line.slopes[:, : self.n_features_in_]

    @property
    def intercept_(self) -> Floats:
        """The intercepts that go with `coef_`."""
        return self._target.line.intercepts

    def _likelihood_of(self, X: Matrix, labels: Array, tasks: Ints) -> Softmax:
        self.classes_ = classes_of(labels)
        return Softmax(len(self.classes_))

    def _coded(self, labels: Array, tasks: Ints) -> Ints:
        if len(unknown := np.setdiff1d(labels, self.classes_)):
            raise ValueError(
                f"y holds {unknown.tolist()[0]!r}, a class that no task had. Fit again with these rows."
            )
        return np.searchsorted(self.classes_, labels)


class AdaptiveTransferClassifier(PoolClassifier, AdaptiveTransfer):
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
