import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from worlds import training_rows, world

from reltask import (
    AllTogetherClassifier,
    RelevantSubtaskClassifier,
    SingleTaskClassifier,
    TaskClusteringClassifier,
)
from reltask.models.paper.data import SignedData
from reltask.study.fitting.classification import score


@pytest.mark.parametrize("solver", ["cg", "lbfgs"])
@pytest.mark.parametrize("alpha", [0, 0.2])
def test_single_task_matches_scikit_learn(solver, alpha):
    X, y, tasks = training_rows(world(target_rows=200, weight_norm=2.0, positive_rate=0.3))
    ours = SingleTaskClassifier(0, alpha=alpha, solver=solver, tol=1e-7, random_state=0).fit(X, y, tasks)
    X, y = X[tasks == 0], y[tasks == 0]
    design = np.column_stack([StandardScaler().fit_transform(X), np.ones(len(X))])
    theirs = LogisticRegression(C=1 / alpha if alpha else np.inf, fit_intercept=False, tol=1e-10).fit(
        design, y
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(design), atol=1e-6)
    np.testing.assert_allclose(expit(X @ ours.coef_[0] + ours.intercept_), ours.predict_proba(X)[:, 1])


@pytest.mark.parametrize("params", [{}, {"alpha": 0, "solver": "cg"}])
def test_rsm_recovers_weights_and_relevances(params):
    rng = np.random.default_rng(0)
    weights = np.array([[3.0, 0, 1], [0, 3, 0], [-2, -2, 0], [0, 0, -3]])
    intercepts, relevance = np.array([0.5, -1, 0, 1]), np.array([1, 0.2, 0.5, 0.8])
    tasks = np.repeat(range(4), [500, 40_000, 40_000, 40_000])
    X = rng.standard_normal((len(tasks), 3)) + 0.5
    owner = np.where(rng.random(len(tasks)) < relevance[tasks], 0, tasks)
    y = rng.random(len(tasks)) < expit((X * weights[owner]).sum(axis=1) + intercepts[owner])
    model = RelevantSubtaskClassifier(0, random_state=0, **params).fit(X, y, tasks)
    np.testing.assert_allclose(model.coef_, weights[:1], atol=0.15)
    np.testing.assert_allclose(model.intercept_, intercepts[:1], atol=0.15)
    np.testing.assert_allclose(model.source_coef_, weights[1:], atol=0.5)
    np.testing.assert_allclose(model.source_intercept_, intercepts[1:], atol=0.4)
    np.testing.assert_allclose(model.relevance_, relevance[1:], atol=0.02)
    for low, high in [(0, 0.1), (0.3, 0.7), (0.9, 1)]:
        rows = (model.row_relevance_ >= low) & (model.row_relevance_ <= high)
        assert (owner[rows] == 0).mean() == pytest.approx(model.row_relevance_[rows].mean(), abs=0.02)


@pytest.mark.parametrize("params", [{}, {"alpha": 0, "solver": "cg"}])
def test_tcm_finds_the_clusters_and_predicts_by_the_targets_gamma(params):
    problem = world(drift=1.0, target_rows=50, source_rows=300)
    model = TaskClusteringClassifier(0, random_state=0, **params).fit(*training_rows(problem))
    found = model.gamma_.argmax(axis=1)
    assert len(set(found)) == 3 and (found == found[np.arange(10) % 3]).all()
    sigmoids = expit(
        np.einsum("kcd,nd->nkc", model.cluster_coef_, problem["X_test"]) + model.cluster_intercept_
    )
    expected = (sigmoids * model.mixing_).sum(axis=2) @ model.gamma_[0]
    np.testing.assert_allclose(model.predict_proba(problem["X_test"])[:, 1], expected, atol=1e-10)


def test_all_together_is_tcm_with_one_cluster():
    problem = world()
    together = AllTogetherClassifier(0, random_state=0).fit(*training_rows(problem))
    clustered = TaskClusteringClassifier(0, n_clusters=1, random_state=0).fit(*training_rows(problem))
    assert together.cluster_coef_.shape == (1, 2, 5)
    np.testing.assert_array_equal(together.predict_proba(problem["X"]), clustered.predict_proba(problem["X"]))


@pytest.mark.parametrize("estimator", [RelevantSubtaskClassifier, TaskClusteringClassifier])
def test_more_starts_never_worsen_the_objective(estimator):
    gains = []
    for replicate in range(5):
        rows = training_rows(world(replicate, drift=1.0, spread=1.0))
        values = [estimator(0, alpha=0.1, n_init=n, random_state=0).fit(*rows).objective_ for n in (1, 3, 8)]
        assert values == sorted(values, reverse=True)
        gains.append(values[0] - values[-1])
    assert max(gains) > 0


def test_the_stopping_rule_sets_the_weight_on_separable_rows():
    X, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    plain = [
        SingleTaskClassifier(alpha=0, solver="cg", tol=tol, random_state=0).fit(X, y) for tol in (0.1, 1e-8)
    ]
    assert plain[1].coef_ > 2 * plain[0].coef_
    assert SingleTaskClassifier(random_state=0).fit(X, y).coef_ < 4


def test_two_rows_do_not_make_single_task_certain():
    problems = [world(replicate, tasks=1, target_rows=2, test_rows=100) for replicate in range(30)]
    scores = [score(SingleTaskClassifier(0, random_state=0), problem, None) for problem in problems]
    assert np.mean([found["log_likelihood"] for found in scores]) > -1.2


def test_the_iteration_cap_is_kept_and_reported():
    model = RelevantSubtaskClassifier(0, alpha=0, solver="cg", max_iter=3).fit(*training_rows(world()))
    assert (model.n_iter_, model.converged_) == (3, False)


def test_the_prior_is_stronger_where_there_is_less_signal():
    weak, strong = (
        RelevantSubtaskClassifier(0, random_state=0).fit(*training_rows(world(weight_norm=norm))).alpha_
        for norm in (0.3, 8.0)
    )
    assert weak > 10 * strong


def test_a_target_with_one_positive_row_still_finds_the_common_concept():
    """Each source likes the target's topic half the time, and otherwise a rarer one of its own."""
    scores = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        tasks = np.repeat(range(10), [20, *[400] * 9])
        topics = rng.choice(11, len(tasks) + 1000, p=[0.2, *[0.04] * 9, 0.44])
        topics[:20] = [0, *[10] * 19]
        X = 2 * rng.standard_normal((11, 5))[topics] + 0.7 * rng.standard_normal((len(topics), 5))
        y = topics[: len(tasks)] == np.where(rng.random(len(tasks)) < 0.5, 0, tasks)
        model = RelevantSubtaskClassifier(0, random_state=seed).fit(X[: len(tasks)], y, tasks)
        scores.append((model.predict(X[-1000:])[topics[-1000:] == 0]).mean())
    assert min(scores) > 0.7


def test_effective_relevance_is_the_slope_of_the_fitted_probabilities():
    X, y, tasks = training_rows(world(drift=0.6, spread=0.5, target_rows=60))
    model = RelevantSubtaskClassifier(0, random_state=0).fit(X, y, tasks)
    for source, share in enumerate(model.relevance_):
        rows = X[tasks == source + 1]
        shared = model.predict_proba(rows)[:, 1]
        own = expit(rows @ model.source_coef_[source] + model.source_intercept_[source])
        slope = np.polyfit(shared, share * shared + (1 - share) * own, 1)[0]
        assert model.effective_relevance_[source] == pytest.approx(np.clip(slope, 0, 1), abs=1e-9)


def test_a_wholly_relevant_source_has_one_effective_relevance_and_any_share():
    """Source 3 follows the target in every row, so its own regression can stand in for the shared one."""
    worlds = [world(replicate, drift=1.0, target_rows=300, source_rows=300) for replicate in range(12)]
    paper = {"alpha": 0, "solver": "cg", "tol": 0.1, "random_state": 0}
    models = [RelevantSubtaskClassifier(0, **paper).fit(*training_rows(problem)) for problem in worlds]
    assert np.ptp([model.relevance_[2] for model in models]) > 0.5
    assert min(model.effective_relevance_[2] for model in models) > 0.9


@pytest.mark.parametrize("n_rows", [6, 200])
def test_the_principal_axes_are_those_of_the_singular_values(n_rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 8)) @ rng.standard_normal((8, 8))
    X = np.column_stack([X, X[:, 0], np.ones(n_rows)])
    data = SignedData.of(X, np.arange(n_rows) % 2 == 0, np.zeros(n_rows, dtype=int))
    axes = data.principal_axes()[:-1, :-1]
    theirs = np.linalg.svd(data.design[:-1].T)[2][: min(8, n_rows - 1)]
    np.testing.assert_allclose(np.abs(axes @ theirs.T).max(axis=1), np.ones(len(theirs)))
