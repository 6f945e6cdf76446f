"""Stacking, the trees that see the task, repeated visits and missing values."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier
from reltask.models.adaptive import blending
from reltask.models.adaptive.features.trees import Growth, grow_trees
from reltask.models.adaptive.gaps import Gaps
from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.rows import TaskRows
from reltask.models.adaptive.visits import Counted


def fit(X, y, tasks, items=None, estimator=AdaptiveTransferClassifier):
    model = estimator(0)
    return (model.set_params(random_state=0) if hasattr(model, "random_state") else model).fit(
        X, y, tasks, items
    )


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X), labels=[0, 1])


@pytest.mark.parametrize("seed", range(3))
def test_the_usual_blend_is_scipys_optimum(seed, monkeypatch):
    monkeypatch.setattr(blending, "_FAR", np.inf)
    monkeypatch.setattr(blending, "_STEPS", 5000)
    likelihoods = np.random.default_rng(seed).beta([[3], [2.5], [2]], 2, (3, 1000))

    def objective(logits):
        shares = softmax(logits)
        return -400 * np.log(shares @ likelihoods).mean() - 4 * np.log(shares) @ [0.6, 0.2, 0.2]

    expected = softmax(optimize.minimize(objective, np.zeros(3)).x)
    np.testing.assert_allclose(blending.usual_blend(np.log(likelihoods), has_pool=True), expected, atol=1e-3)


@given(st.integers(0, 1000), st.integers(1, 12))
def test_a_labels_held_out_likelihood_is_that_of_the_shares_found_without_it(seed, n_labels):
    rng = np.random.default_rng(seed)
    held_out, odds = np.log(rng.uniform(0.01, 1, (3, n_labels))), rng.uniform(0.01, 1, 4)
    blends = np.vstack([rng.dirichlet(np.ones(3)), np.eye(3)])
    for row, found in enumerate(blending.weigh(blends, odds, held_out)[1]):
        shares, _ = blending.weigh(blends, odds, np.delete(held_out, row, axis=1))
        assert found == pytest.approx(np.log(shares @ np.exp(held_out[:, row])))


def bending_tasks(seed, target_rows):
    """Each task has a step in a column of its own, or a product of two, beside a common slope."""
    rng = np.random.default_rng(seed)
    tasks = np.r_[np.zeros(target_rows, int), np.arange(1, 9).repeat(400), np.zeros(1000, int)]
    X = rng.standard_normal((len(tasks), 6))
    bends = [2.5 * (X[:, 0] > 0.3) * (X[:, 1] > 0), -2.5 * (np.abs(X[:, 0]) > 1), 2.5 * (X[:, 2] < -0.4)]
    y = np.choose(tasks % 3, bends) + X[:, 3] > rng.logistic(size=len(X))
    return X[:-1000], y[:-1000], tasks[:-1000], X[-1000:], y[-1000:]


def test_where_tasks_bend_the_rule_differently_it_keeps_up_with_lightgbm():
    leads = []
    for X, y, tasks, X_test, y_test in (bending_tasks(seed, 100) for seed in range(4)):
        trees = lightgbm.LGBMClassifier(
            num_leaves=15, learning_rate=0.05, min_data_per_group=10, verbose=-1, n_jobs=1
        )
        trees.fit(np.c_[X, tasks], y, categorical_feature=[6])
        theirs = log_loss(y_test, trees.booster_.predict(np.c_[X_test, np.zeros(1000)]))
        leads.append(theirs - loss(fit(X, y, tasks), X_test, y_test))
    assert np.mean(leads) > -0.005


def test_each_tasks_view_of_the_trees_predicts_what_lightgbms_own_do(monkeypatch):
    X, y, tasks, *_ = bending_tasks(0, 100)
    rows = TaskRows.of(X, y.astype(int), Softmax(2), tasks)
    codes = 7 * rows.tasks  # so that a set needs several words
    grown, cv = [], lightgbm.cv
    monkeypatch.setattr(lightgbm, "cv", lambda *given, **named: grown.append(cv(*given, **named)) or grown[0])
    trees, splits, _ = grow_trees(rows, np.arange(6), np.zeros((len(y), 1)), Growth(0.1, 15, 3), codes)
    assert len(splits.nodes) > 20
    boosters = grown[0]["cvbooster"]
    for code in np.unique(codes):
        given = np.c_[rows.X, np.full(len(y), code)]
        theirs = np.mean(
            boosters.predict(given, raw_score=True, num_iteration=boosters.best_iteration), axis=0
        )
        np.testing.assert_allclose(splits.applied(trees, code).transform(rows.X)[:, 0], theirs, atol=1e-9)


@pytest.mark.parametrize(("target_rows", "size", "most_regret"), [(20, 0.1, 0.02), (50, 0.5, 0.015)])
def test_a_few_unlucky_labels_do_not_throw_like_sources_away(target_rows, size, most_regret):
    regrets = []
    for rng in map(np.random.default_rng, range(20)):
        tasks = np.r_[np.zeros(target_rows, int), np.arange(1, 9).repeat(120)]
        X, X_test = np.split(rng.standard_normal((len(tasks) + 1000, 6)), [len(tasks)])
        y, y_test = (size * rows.sum(axis=1) > rng.logistic(size=len(rows)) for rows in (X, X_test))
        regrets.append(
            loss(fit(X, y, tasks), X_test, y_test) - loss(LogisticRegression().fit(X, y), X_test, y_test)
        )
    assert np.mean(regrets) < most_regret and max(regrets) < 0.1


def visits(rng, n_visits, noise, slope=0.0):
    """25 patients at each of three sites. A patient has one label."""
    levels = rng.standard_normal((75, 5))
    labels = slope * levels[:, 0] > rng.logistic(size=75)
    patients = np.arange(75).repeat(n_visits)
    return (
        levels[patients] + noise * rng.standard_normal((len(patients), 5)),
        labels[patients],
        patients % 3,
        patients,
    )


@pytest.mark.parametrize("estimator", [AdaptiveTransferClassifier, HierarchicalClassifier])
@pytest.mark.parametrize("slope", [0, 1.5])
def test_six_visits_do_as_well_as_one(estimator, slope):
    losses = np.zeros((12, 2))
    for seed, at in np.ndindex(losses.shape):
        rng = np.random.default_rng(seed)
        model = fit(*visits(rng, (1, 6)[at], 0.3, slope), estimator)
        fresh = [visits(np.random.default_rng(100 + number), 1, 0.3, slope)[:2] for number in range(8)]
        losses[seed, at] = loss(model, *map(np.concatenate, zip(*fresh, strict=True)))
    assert np.diff(losses.mean(axis=0)) < 0.02


def test_visits_count_by_how_far_their_labels_repeat():
    rng = np.random.default_rng(0)
    X, y, tasks, patients = visits(rng, 6, 0.3)
    for labels, least, most in ((y, 75, 75), (rng.random(450) < 0.5, 350, 450)):
        rows = TaskRows.of(X, labels.astype(int), Softmax(2), tasks, patients)
        counted = Counted.of(rows)
        assert least <= len(counted.rows) <= most
        np.testing.assert_array_equal(rows.items[counted.rows][counted.stand_ins], rows.items)


def test_every_visit_gets_its_figures_and_adapting_counts_visits_once_too():
    X, y, tasks, patients = visits(np.random.default_rng(0), 6, 0.0, slope=3)
    model = fit(X, y, tasks, patients)
    assert np.ptp(model.row_relevance_.reshape(75, 6), axis=1).max() == 0
    assert 0.6 < model.label_probability().mean() < 0.95 and model.label_probability().shape == (450,)
    X, y, _, patients = visits(np.random.default_rng(1), 6, 0.0)
    six, one = model.adapt(X[:120], y[:120], patients[:120]), model.adapt(X[:120:6], y[:120:6])
    np.testing.assert_allclose(six.predict_proba(X), one.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("estimator", [AdaptiveTransferClassifier, HierarchicalClassifier])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_nan_is_a_missing_value_and_being_missing_is_learned(estimator, form):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 3))
    is_gap = rng.random(900) < 0.3
    y = 2 * X[:, 0] + 3 * is_gap - 1 > rng.logistic(size=900)
    X[is_gap, 1] = np.nan
    given = X.copy()
    model = fit(form(given), y, np.arange(900) % 3, estimator=estimator)
    np.testing.assert_array_equal(given, X)
    filled, gap, first_gap = model.predict_proba(form([[0, 0, 0], [0, np.nan, 0], [np.nan, 0, 0]]))[:, 1]
    assert filled < 0.4 and gap > 0.75 and first_gap == pytest.approx(filled, abs=0.05)
    assert model.coef_.shape == (1, 3) and model.adapt(form(X[:30]), y[:30]).score(form(X), y) > 0.75
    assert np.isfinite(model.adapt().predict_proba(form(X))).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_what_fills_a_gap_gives_away_no_value(form):
    X = np.zeros((301, 3))
    X[:, 0] = np.random.default_rng(0).normal(50_000, 9_000, 301)
    X[:10, 0] = np.nan
    X[7, 1] = 48213.77  # one payout, which the column's mean would show
    X[:, 2] = np.nan
    X[7, 2] = 1234.56
    salary, payout, lone = Gaps.of(form(X)).fills
    assert salary not in X[:, 0] and salary == pytest.approx(50_000, abs=2_000)
    assert payout == lone == 0
