"""The paper's single-task baseline."""

import numpy as np

from reltask.models.base import TaskData
from reltask.models.mixture.estimator import MixtureClassifier
from reltask.models.mixture.objective import Parameters, single_slots
from reltask.models.predictive import Predictive
from reltask.support.arrays import Floats, Ints


class SingleTaskClassifier(MixtureClassifier):
    """One logistic regression on the target's rows alone.

    Takes `target, alpha, solver, n_init, max_iter, tol, random_state`: see `MixtureClassifier`.
    Fitted, in the units of X: `coef_` (1, d) and `intercept_` (1,).
    """

    _reads_sources = False

    def _slots(self, n_tasks: int) -> Ints:
        return single_slots(np.zeros((1, 1), dtype=np.int64))

    def _informed_start(self, separate: Floats) -> Floats:
        return separate

    def _keep(self, data: TaskData, fitted: Parameters, membership: Floats) -> Predictive:
        self.coef_, self.intercept_ = data.scaling.in_units_of_x(fitted.weights)
        return Predictive(data.scaling, np.ones(1), fitted.weights)
