"""The Relevant Subtask Model (RSM) of Kaski and Peltonen, section 2."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, log_expit

from reltask.models.paper.data import SignedData
from reltask.models.paper.estimator import MixtureClassifier, with_shared_docs
from reltask.models.paper.kernels import NONE
from reltask.models.paper.objective import Parameters
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Floats, Ints


@with_shared_docs
class RelevantSubtaskClassifier(MixtureClassifier):
    """The target is one logistic regression; each source mixes that regression with one of its own.

        p(c | x, S) = (1 - pi_S) sigmoid(c w_U . x) + pi_S sigmoid(c w_S . x)

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
    intercept_ : ndarray of shape (1,)
        The target's regression, in the units of X.
    source_coef_ : ndarray of shape (n_sources, n_features)
    source_intercept_ : ndarray of shape (n_sources,)
        Each source's own regression.
    relevance_ : ndarray of shape (n_sources,)
        1 - pi: the share of a source's rows that the target's regression labelled.
    row_relevance_ : ndarray of shape (n_rows,)
        For each training row, the probability that it is such a row.
    {attributes}
    """

    def _mixtures(self, n_tasks: int) -> Ints:
        return np.array([[(0, NONE, NONE)], *([(0, source, source - 1)] for source in range(1, n_tasks))])

    def _informed_start(self, separate: Floats) -> Floats:
        return separate

    def _keep(self, data: SignedData, fitted: Parameters, membership: Floats) -> Predictive:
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
