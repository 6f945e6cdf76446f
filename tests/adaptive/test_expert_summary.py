"""From findings to a small predictive, and to relevance."""

import numpy as np
import pytest

from reltask.models.experts.axes import Axes
from reltask.models.experts.gaussians import NOBODY, Gaussians
from reltask.models.experts.search import Labelling
from reltask.models.experts.summary import Relevance, condense
from reltask.models.experts.target import Finding
from reltask.models.experts.task import N_CELLS
from reltask.models.predictive import Predictive, Scaling


def finding(experts=(), mean=(0.0,), variance=1.0):
    weights = Gaussians(np.array([mean]), variance * np.eye(len(mean))[None])
    return Finding(0.0, experts, np.ones(1), weights, 1.0, True)


def second_moment(predictive):
    weights = predictive.weights
    return np.tensordot(predictive.shares, predictive.covariances + weights[:, :, None] * weights[:, None], 1)


def test_condensing_keeps_the_moments_and_the_predictions():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 3, (5, 4))[rng.integers(5, size=100)] + rng.normal(0, 0.2, (100, 4))
    chances, X = rng.dirichlet(np.ones(100)), rng.standard_normal((300, 3))
    scaling = Scaling(np.zeros(3), np.ones(3))
    whole = Predictive(scaling, chances, means, np.tile(0.3 * np.eye(4), (100, 1, 1)))

    findings = [finding(mean=mean, variance=0.3) for mean in means]
    small = condense(findings, chances, Axes(np.eye(4), scaling, 3), scaling.design(X))
    assert len(small.shares) <= 16
    np.testing.assert_allclose(small.shares @ small.weights, chances @ means)
    np.testing.assert_allclose(second_moment(small), second_moment(whole))
    np.testing.assert_allclose(np.exp(small.log_proba(X)), np.exp(whole.log_proba(X)), atol=0.005)


def test_relevance_on_a_worked_example():
    # Source 0 is all expert 0. Source 1 is 21% expert 1 and 79% expert 0. Source 2 is all expert 2.
    pairs = np.array([[0, NOBODY], [1, 0], [2, NOBODY]])
    labelling = Labelling(pairs, np.tile(np.eye(N_CELLS)[10], (3, 1)), np.array([1, 0.9, 0.1, 1]))
    relevance = Relevance(np.array([0, 1, 3, 4]))
    relevance.add(labelling, [finding((0,)), finding((0, 1)), finding()], np.array([0.89, 0.1, 0.01]))

    assert relevance.of_sources == pytest.approx([0.99, 0.89 * 0.79 + 0.1, 0])
    assert relevance.of_rows == pytest.approx([0.99, 0.89 * 0.1 + 0.1, 0.89 * 0.9 + 0.1, 0])
    np.testing.assert_allclose(relevance.intervals, [[0.99, 1], [0.78, 1], [0, 0]])
