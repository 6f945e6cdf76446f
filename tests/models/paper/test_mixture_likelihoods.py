"""The compiled likelihood against the paper's formulas, written out row by row."""

import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, softmax

from reltask import (
    AllTogetherClassifier,
    RelevantSubtaskClassifier,
    SingleTaskClassifier,
    TaskClusteringClassifier,
)
from reltask.models.paper.data import SignedRows
from reltask.models.paper.objective import information_at, objective_of, pack
from reltask.models.paper.solvers import conjugate_gradient, lbfgs

MODELS = {
    "rsm": RelevantSubtaskClassifier(),
    "tcm": TaskClusteringClassifier(n_clusters=2),
    "plain clustering": TaskClusteringClassifier(n_clusters=2, n_components=1),
    "all together": AllTogetherClassifier(),
    "single task": SingleTaskClassifier(),
}
sizes = st.lists(st.integers(1, 12), min_size=1, max_size=4)
seeds = st.integers(0, 1000)


def random_objective(name, sizes, seed, alpha=0.0, scale=1.0):
    rng = np.random.default_rng(seed)
    sizes = sizes[:1] if name == "single task" else sizes
    signed, bounds = rng.standard_normal((3, sum(sizes))), np.cumsum([0, *sizes])
    objective = objective_of(SignedRows.of(signed, bounds), MODELS[name]._mixtures(len(sizes)), alpha)
    theta = rng.standard_normal(len(pack(objective, np.zeros((objective.n_regressions, len(signed))))))
    objective.unpack(theta).weights[:] *= scale
    return objective, theta, np.split(signed.T, bounds[1:-1])


def sigmoid(logit):
    return 1 / (1 + Decimal(-logit).exp())  # decimals neither underflow nor round small terms away


def mixture(row, first, second, logit):
    return sigmoid(logit) * sigmoid(first @ row) + sigmoid(-logit) * sigmoid(second @ row)


@given(sizes, seeds, st.sampled_from([1.0, 30.0, 1000.0]))
def test_rsm_is_equation_2(sizes, seed, scale):
    objective, theta, tasks = random_objective("rsm", sizes, seed, scale=scale)
    weights, logits, _ = objective.unpack(theta)
    expected = sum(sigmoid(weights[0] @ row).ln() for row in tasks[0])
    for source in range(1, len(tasks)):
        expected += sum(
            mixture(row, weights[0], weights[source], logits[source - 1]).ln() for row in tasks[source]
        )
    assert -objective(theta)[0] == pytest.approx(float(expected), rel=1e-10, abs=1e-10)


@given(sizes | st.just([1300, 2]), seeds, st.sampled_from([1.0, 30.0, 1000.0]))
def test_tcm_sums_over_clusters_for_whole_tasks(sizes, seed, scale):
    objective, theta, tasks = random_objective("tcm", sizes, seed, scale=scale)
    weights, logits, gamma_logits = objective.unpack(theta)
    expected = sum(
        sum(
            Decimal(gamma[k])
            * math.prod(mixture(row, *weights[2 * k : 2 * k + 2], logits[k]) for row in rows)
            for k in range(2)
        ).ln()
        for rows, gamma in zip(tasks, softmax(gamma_logits, axis=1), strict=True)
    )
    assert -objective(theta)[0] == pytest.approx(float(expected), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("name", MODELS)
@given(sizes | st.just([600, 513]), seeds, st.sampled_from([0.0, 0.1, 3.0]), st.sampled_from([1.0, 40.0]))
def test_gradient_matches_finite_differences(name, sizes, seed, alpha, scale):
    objective, theta, _ = random_objective(name, sizes, seed, alpha, scale)
    steps = 1e-5 * np.eye(len(theta))
    numeric = [(objective(theta + step)[0] - objective(theta - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(objective(theta)[1], numeric, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
@given(sizes, seeds)
def test_lbfgs_ends_where_scipy_cannot_improve(name, sizes, seed):
    objective, theta, _ = random_objective(name, sizes, seed, alpha=0.5)
    found = lbfgs(objective, theta, 500, 1e-7)
    assert found.converged and found.value == objective(found.theta)[0]
    assert minimize(objective, found.theta, jac=True, method="BFGS").fun > found.value - 1e-8


@pytest.mark.parametrize("name", MODELS)
@given(sizes, seeds, st.sampled_from([0.0, 0.5]))
def test_conjugate_gradient_stops_on_the_gradient_alone(name, sizes, seed, alpha):
    objective, theta, _ = random_objective(name, sizes, seed, alpha)
    found = conjugate_gradient(objective, theta, 5000, 1e-3)
    value, gradient = objective(found.theta)
    assert found.converged and np.abs(gradient).max() <= 1e-3 and found.value == value <= objective(theta)[0]


@given(seeds)
def test_conjugate_gradient_finds_scipys_optimum_where_there_is_only_one(seed):
    objective, theta, _ = random_objective("single task", [60], seed)
    theirs = minimize(objective, theta, jac=True, method="CG", options={"gtol": 1e-6})
    np.testing.assert_allclose(conjugate_gradient(objective, theta, 500, 1e-6).theta, theirs.x, atol=1e-5)


@pytest.mark.parametrize("name", ["rsm", "tcm"])
def test_conjugate_gradient_gets_as_far_as_scipys_in_as_many_steps(name):
    ours, theirs = [], []
    for seed in range(30):
        objective, theta, _ = random_objective(name, [40, 120, 120, 120], seed, alpha=0.1)
        found = minimize(objective, theta, jac=True, method="CG", options={"gtol": 0.01})
        theirs.append((found.fun, found.nit))
        ours.append(conjugate_gradient(objective, theta, 5000, 0.01)[1:3])
    assert abs(np.median(np.subtract(ours, theirs)[:, 0])) < 0.01
    assert np.mean(ours, axis=0)[1] == pytest.approx(np.mean(theirs, axis=0)[1], rel=0.2)


@given(sizes, seeds)
def test_the_information_of_one_regression_is_the_hessians_diagonal(sizes, seed):
    objective, theta, (rows,) = random_objective("single task", sizes, seed)
    probability = expit(rows @ theta)
    np.testing.assert_allclose(
        information_at(objective, theta)[0], (probability * (1 - probability)) @ rows**2
    )
