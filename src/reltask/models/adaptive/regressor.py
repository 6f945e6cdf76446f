"""The adaptive model for numbers, such as a length of stay, a score or a price."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from reltask.models.adaptive.likelihood.scale import Scale
from reltask.models.adaptive.likelihood.student import StudentT
from reltask.models.adaptive.transfer import AdaptiveTransfer
from reltask.support.arrays import Array, Floats, Ints, Matrix


class AdaptiveTransferRegressor(RegressorMixin, AdaptiveTransfer):
    """`AdaptiveTransferClassifier` with a likelihood for numbers.

    Skewed labels are modelled on a root or log scale, which the fit chooses. Errors follow Student's t, with
    a spread for each task, so a wild label does little harm. Predictions are expected values in the units of
    y. There is nothing to tune, and NaN in X is a missing value.

    Parameters
    ----------
    target : hashable, default=None
        The task to predict. None means that there is only one.
    feature_groups : array-like of shape (n_features,), default=None
        What each column is, as for the classifier.
    random_state : int, RandomState or None, default=None
        Seeds the search for the pool.
    verbose : bool, default=False
        Shows a progress bar on stderr.

    Attributes
    ----------
    tasks_, sources_, relevance_, relevance_interval_, row_relevance_, no_transfer_probability_
        As for the classifier.
    coef_ : ndarray of shape (n_features,)
        The target's slopes, in the units of X and y. They are averages over training rows.
    power_ : float
        That of the model's scale: 1 for y itself, 0.5 or 0.25 for a root, and 0 for a logarithm.
    linear_ : bool
        False if a kernel, trees or the logarithm of counts is in use.
    converged_ : bool
        If False, `fit` gave a ConvergenceWarning.

    Examples
    --------
    >>> model = AdaptiveTransferRegressor(target="va", random_state=0).fit(X, days, tasks=site)
    >>> model.predict(X_new)
    >>> low, high = model.predict_interval(X_new).T
    """

    def predict(self, X: ArrayLike) -> Floats:
        """The expected value of each row's label, as the target would give it."""
        return self._predict(X)[:, 0]

    def predict_interval(self, X: ArrayLike) -> Floats:
        """(n_rows, 2): the low and the high end of the interval that should hold 90% of the labels."""
        return self._predict(X)[:, 1:]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        tasks: ArrayLike | None = None,
    ) -> float:
        """R squared on the target's rows. Without `tasks`, every row is the target's."""
        predicted = self.predict(X)
        return float(
            r2_score(y, predicted, sample_weight=self._of_target(len(predicted), sample_weight, tasks))
        )

    @property
    def coef_(self) -> Floats:
        """The target's slopes in the units of X and y, averaged over training rows."""
        return self._per_unit_of_z * self._target.line.slopes[0, : self.n_features_in_]

    def _likelihood_of(self, X: Matrix, labels: Array, tasks: Ints) -> StudentT:
        numbers = _numbers(labels)
        scale = Scale.of(X, numbers, tasks)
        self.power_ = scale.power
        z = scale.tamed(numbers, tasks)
        self._per_unit_of_z = float(np.mean(scale.to_user(z + 0.5) - scale.to_user(z - 0.5)))
        return StudentT(scale)

    def _coded(self, labels: Array, tasks: Ints) -> Floats:
        return cast(StudentT, self._likelihood).scale.tamed(_numbers(labels), tasks)


def _numbers(labels: Array) -> Floats:
    return check_array(labels, ensure_2d=False, dtype=np.float64, input_name="y")
