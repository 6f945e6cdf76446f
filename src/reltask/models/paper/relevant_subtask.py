"""The Relevant Subtask Model (RSM) of Kaski and Peltonen, section 2."""

import numpy as np

from reltask.models.paper.data import SignedData
from reltask.models.paper.estimator import MixtureClassifier, with_shared_docs
from reltask.models.paper.kernels import NONE, Parameters
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import portable
from reltask.support.portable.elementary import log_sigmoid, sigmoid
from reltask.support.portable.linear_algebra import add_multiple, inner

_FLAT = 1e-12  # a variance of probabilities below this is rounding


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
    effective_relevance_ : ndarray of shape (n_sources,)
        The slope of a source's fitted probabilities on the target's, over the source's rows, cut to 0 to 1.
        It is 1 - pi if the source's own regression is unrelated to the target's, and 1 if the two agree. In
        that case any pi fits equally well, so the likelihood determines this slope and not `relevance_`.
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
        self.relevance_, self.effective_relevance_, by_row = _relevances(
            data.design, data.signs, data.bounds, fitted.weights, fitted.logits
        )
        self.row_relevance_ = data.in_callers_order(by_row)
        return Predictive(data.scaling, np.ones(1), fitted.weights[:1])


@portable(allocates=True)
def _relevances(
    design: Floats, signs: Floats, bounds: Ints, weights: Floats, logits: Floats
) -> tuple[Floats, Floats, Floats]:
    """`relevance_`, `effective_relevance_` and `row_relevance_`."""
    shares, effective, by_row = np.empty(len(logits)), np.empty(len(logits)), np.empty(len(signs))
    by_row.fill(1.0)
    for source in range(len(logits)):
        start, stop = bounds[source + 1], bounds[source + 2]
        shared, own = np.zeros(stop - start), np.zeros(stop - start)
        for j in range(len(design)):
            add_multiple(shared, weights[0, j], design[j, start:stop])
            add_multiple(own, weights[source + 1, j], design[j, start:stop])
        labels, relevant = signs[start:stop], by_row[start:stop]
        for i in range(len(labels)):
            log_ratio = log_sigmoid(labels[i] * shared[i]) - log_sigmoid(labels[i] * own[i])
            relevant[i] = sigmoid(logits[source] + log_ratio)
        shares[source] = sigmoid(logits[source])
        slope = shares[source] + (1 - shares[source]) * _slope_of_probabilities(own, shared)
        effective[source] = min(max(slope, 0.0), 1.0)
    return shares, effective, by_row


@portable()
def _slope_of_probabilities(own: Floats, shared: Floats) -> float:
    """cov(sigmoid(own), sigmoid(shared)) / var(sigmoid(shared)), or 0 if that is flat. Overwrites both."""
    for i in range(len(shared)):
        own[i], shared[i] = sigmoid(own[i]), sigmoid(shared[i])
    total = 0.0
    for probability in shared:
        total += probability
    for i in range(len(shared)):
        shared[i] -= total / len(shared)
    squares = inner(shared, shared)
    return inner(own, shared) / squares if squares > _FLAT * len(shared) else 0.0
