"""From hypotheses to a small predictive, and to relevance."""

import numpy as np
import pytest
from scipy.special import softmax

from reltask.models.adaptive.features.blocks import DenseBlock
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.pool.ep import N_CELLS
from reltask.models.adaptive.pool.gaussian import NOBODY, Gaussians, Messages, Scales
from reltask.models.adaptive.pool.placement import condense, place
from reltask.models.adaptive.pool.posterior import Structure
from reltask.models.adaptive.pool.relevance import relevance
from reltask.models.adaptive.predictive import Average, Candidate, Components, FeatureMap
from reltask.models.logits import contrasts


def predictive(components, width, n_classes=2):
    ones = np.ones(width)
    narrow = DenseBlock(np.arange(width), -99 * ones, 99 * ones, 0 * ones, ones)
    return Average(np.ones(1), (Candidate(FeatureMap(Softmax(n_classes), narrow, ()), components),))


def test_condensing_keeps_the_moments_and_the_predictions():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 3, (5, 4))[rng.integers(5, size=100)] + rng.normal(0, 0.2, (100, 4))
    whole, X = (
        Components(rng.dirichlet(np.ones(100)), means, np.tile(0.3 * np.eye(4), (100, 1, 1))),
        rng.standard_normal((300, 3)),
    )
    small = condense(whole)
    assert len(small.shares) <= 16
    np.testing.assert_allclose(small.mean, whole.shares @ means)
    np.testing.assert_allclose(
        small.covariance, np.cov(means.T, aweights=whole.shares, ddof=0) + 0.3 * np.eye(4)
    )
    np.testing.assert_allclose(*(np.exp(predictive(one, 3).predict(X)) for one in (small, whole)), atol=0.005)


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_predictive_agrees_with_monte_carlo(n_classes):
    rng, size = np.random.default_rng(0), 3 * (n_classes - 1)
    mean, root, X = (
        rng.normal(0, 1.5, size),
        rng.normal(0, size**-0.5, (size, size)),
        rng.standard_normal((20, 2)),
    )
    found = predictive(Components(np.ones(1), mean[None], (root @ root.T)[None]), 2, n_classes).predict(X)
    draws = (mean + rng.standard_normal((20_000, size)) @ root.T).reshape(-1, 3, n_classes - 1)
    expected = softmax(np.c_[X, np.ones(20)] @ draws @ contrasts(n_classes).T, axis=2).mean(axis=0)
    np.testing.assert_allclose(np.exp(found), expected, atol=0.015 * n_classes)


def test_a_label_probability_is_the_prediction_without_that_row():
    rng = np.random.default_rng(0)
    margins = np.c_[rng.normal(0.5, 1, 8), rng.choice([-1.0, 1.0], 8)][:, None].copy()
    means, covariances = np.array([[2.0, 0.0], [-1.0, 0.0]]), np.tile(0.5 * np.eye(2), (2, 1, 1))

    def placed(rows):
        return place(Observed.of_classes(rows), Components(np.array([0.3, 0.7]), means, covariances))

    for row, found in enumerate(placed(margins).label_probability):
        slope, sign = margins[row, 0]
        without = predictive(placed(np.delete(margins, row, axis=0)).components, 1)
        assert found == pytest.approx(
            np.exp(without.predict(np.array([[slope * sign]]))[0, int(sign > 0)]), abs=0.02
        )


def test_relevance_on_a_worked_example():
    # Task 0 has expert 0. Task 1 is 21% expert 1 and 79% expert 0. Task 2 has expert 2.
    structure = Structure(
        experts=Gaussians(np.zeros((3, 1)), np.ones((3, 1, 1))),
        pairs=np.array([[0, NOBODY], [1, 0], [2, NOBODY]]),
        upward=Messages.empty(6, 1),
        totals=Messages.empty(3, 1),
        shares=np.tile(np.eye(N_CELLS)[10], (3, 1)),
        from_first=np.array([1, 0.9, 0.1, 1]),
        scales=Scales(np.ones(1), np.ones(1)),
        noise=0.0,
    )
    found = relevance([(structure, np.array([0.97, 0.01, 0.0]))], 0.01, np.array([1, 2, 1]))
    # Their rows say nothing, so tasks 0 and 2 have expert 0 at odds of 1.25 / 2 against 2.5 / 4.
    either = 0.97 / 2 + 0.01
    assert found.of_tasks == pytest.approx([either, 0.97 * 0.79 + 0.01 * 0.21 + 0.01, either])
    assert found.of_rows == pytest.approx([either, 0.097 + 0.009 + 0.01, 0.873 + 0.001 + 0.01, either])
    np.testing.assert_allclose(found.intervals, [[0, 1], [0.78, 0.8], [0, 1]], atol=0.002)
