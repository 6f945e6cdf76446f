"""The paper's single-task baseline."""

import numpy as np

from reltask.models.paper.data import SignedData
from reltask.models.paper.estimator import MixtureClassifier, with_shared_docs
from reltask.models.paper.kernels import Parameters
from reltask.models.paper.objective import single_regressions
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Floats, Ints


@with_shared_docs
class SingleTaskClassifier(MixtureClassifier):
    """One logistic regression on the target's rows alone.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
    intercept_ : ndarray of shape (1,)
        The target's regression, in the units of X.
    {attributes}
    """

    _reads_sources = False

    def _mixtures(self, n_tasks: int) -> Ints:
        return single_regressions(np.zeros((1, 1), dtype=np.int64))

    def _informed_start(self, separate: Floats) -> Floats:
        return separate

    def _keep(self, data: SignedData, fitted: Parameters, membership: Floats) -> Predictive:
        self.coef_, self.intercept_ = data.scaling.in_units_of_x(fitted.weights)
        return Predictive(data.scaling, np.ones(1), fitted.weights)
