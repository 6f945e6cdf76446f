"""The Relevant Subtask Model (RSM) of Kaski and Peltonen, section 2."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, log_expit

from reltask.models.base import TaskData
from reltask.models.mixture.estimator import MixtureClassifier
from reltask.models.mixture.kernels import NONE
from reltask.models.mixture.objective import Parameters
from reltask.models.predictive import Predictive
from reltask.support.arrays import Floats, Ints


class RelevantSubtaskClassifier(MixtureClassifier):
    """The target is one logistic regression; each source mixes that regression with one of its own.

        p(c | x, S) = (1 - pi_S) sigmoid(c w_U . x) + pi_S sigmoid(c w_S . x)

    Takes `target, alpha, solver, n_init, max_iter, tol, random_state`: see `MixtureClassifier`.

    Fitted, in the units of X: `coef_` (1, d) and `intercept_` (1,). In the order of `sources_`:
    `source_coef_`, `source_intercept_` and `relevance_` (1 - pi). For each training row:
    `row_relevance_`, the probability that the target's regression labelled it.
    """

    def _slots(self, n_tasks: int) -> Ints:
        return np.array([[(0, NONE, NONE)], *([(0, source, source - 1)] for source in range(1, n_tasks))])

    def _informed_start(self, separate: Floats) -> Floats:
        return separate

    def _keep(self, data: TaskData, fitted: Parameters, membership: Floats) -> Predictive:
        coefficients, intercepts = data.scaling.in_units_of_x(fitted.weights)
        self.coef_, self.intercept_ = coefficients[:1], intercepts[:1]
        self.source_coef_, self.source_intercept_ = coefficients[1:], intercepts[1:]
        self.relevance_ = expit(fitted.logits)

        relevance = np.ones(len(data.signs))
        for source, (start, end) in enumerate(pairwise(data.bounds[1:])):
            logits = fitted.weights[[0, source + 1]] @ data.design[start:end].T
            shared, own = log_expit(data.signs[start:end] * logits)
            relevance[start:end] = expit(fitted.logits[source] + shared - own)
        self.row_relevance_ = data.in_callers_order(relevance)
        return Predictive(data.scaling, np.ones(1), fitted.weights[:1])
