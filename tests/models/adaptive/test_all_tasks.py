"""What one fit says of every task, of a new one, and of the labels."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from worlds import training_rows, world

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier

WORLDS = [{"drift": 1.0}, {"classes": 3, "tasks": 4}, {"features": 200, "density": 0.05, "tasks": 4}]


def fit(X, y, tasks, target=0, seed=0):
    return AdaptiveTransferClassifier(target, random_state=seed).fit(X, y, tasks)


def score(model, problem):
    return model.predict_log_proba(problem["X_test"])[
        np.arange(len(problem["y_test"])), problem["y_test"]
    ].mean()


@pytest.mark.parametrize("settings", WORLDS, ids=str)
@pytest.mark.parametrize(
    "estimator", [AdaptiveTransferClassifier(0, random_state=0), HierarchicalClassifier(0)], ids=type
)
def test_another_task_is_what_a_fit_for_it_gives(estimator, settings):
    problem = world(test_rows=50, **settings)
    model = clone(estimator).fit(*training_rows(problem))
    before, relevance = model.predict_proba(problem["X_test"]), getattr(model, "relevance_", None)
    other, refitted = model.for_task(2), clone(estimator).set_params(target=2).fit(*training_rows(problem))
    np.testing.assert_array_equal(*(one.predict_proba(problem["X_test"]) for one in (other, refitted)))
    for name in ("target", "sources_", "coef_", "relevance_", "row_relevance_", "source_coef_"):
        np.testing.assert_equal(getattr(other, name, None), getattr(refitted, name, None))
    np.testing.assert_array_equal(model.predict_proba(problem["X_test"]), before)
    np.testing.assert_equal(getattr(model, "relevance_", None), relevance)
    with pytest.raises(ValueError, match="No row belongs"):
        model.for_task(77)


@pytest.mark.parametrize("settings", WORLDS, ids=str)
def test_adapting_to_a_new_task_is_as_good_as_fitting_with_it(settings):
    problem = world(target_rows=20, source_rows=200, **settings)
    X, y, tasks = training_rows(problem)
    adapted = fit(X[20:], y[20:], tasks[20:], target=1).adapt(X[:20], y[:20])
    assert score(adapted, problem) > score(fit(X, y, tasks), problem) - 0.03
    assert adapted.sources_.tolist() == np.unique(tasks[20:]).tolist()


def test_a_task_with_no_labels_follows_what_the_others_share():
    problem = world(relevance=1.0, weight_norm=4.0)
    model = fit(*training_rows(problem))
    assert score(model.adapt(), problem) > score(model, problem) - 0.05
    np.testing.assert_array_equal(model.adapt(np.empty((0, 5)), []).coef_, model.adapt().coef_)
    split = fit(*training_rows(world(relevance=1.0, flipped=0.55))).adapt()
    assert np.abs(split.predict_proba(problem["X_test"]) - 0.5).max() < 0.15
    with pytest.raises(ValueError, match="7, a class that no task had"):
        model.adapt(problem["X"][:2], [0, 7])


@pytest.mark.parametrize(
    "settings", [{}, {"classes": 3}, {"features": 200, "density": 0.1, "source_rows": 300}], ids=str
)
def test_wrong_labels_have_a_low_probability_in_every_task(settings):
    X, y, tasks = training_rows(world(relevance=1.0, drift=1.0, target_rows=100, **settings))
    order = np.random.default_rng(0).permutation(len(y))
    X, y, tasks, wrong = X[order], y[order], tasks[order], np.arange(len(y)) % 20 == 0
    doubt = 1 - fit(X, (y + wrong) % (y.max() + 1), tasks).label_probability()
    assert roc_auc_score(wrong, doubt) > 0.85
    assert roc_auc_score(wrong[tasks == 0], doubt[tasks == 0]) > 0.75


def test_agreement_is_the_kappa_of_tasks_that_are_sure():
    problem = world(
        relevance=1.0,
        drift=1.0,
        flipped=0.2,
        weight_norm=50.0,
        input_noise=0.0,
        target_rows=300,
        source_rows=300,
    )
    model = fit(*training_rows(problem))
    labels = [model.for_task(task).predict(problem["X_test"]) for task in range(10)]
    expected = [[cohen_kappa_score(a, b) for a in labels] for b in labels]
    np.testing.assert_allclose(model.agreement(), expected, atol=0.08)
    assert model.agreement().min() < -0.9


def test_noise_gives_no_agreement_and_no_verdict_on_relevance():
    X, _, tasks = training_rows(world(tasks=5, target_rows=40))
    model = fit(X, np.random.default_rng(0).integers(2, size=len(X)), tasks)
    assert np.median(np.abs(model.agreement())) < 0.4
    assert np.diff(model.relevance_interval_).min() > 0.9


def test_sources_too_small_to_tell_get_wide_intervals():
    model = fit(*training_rows(world(relevance=1.0, flipped=0.5, tasks=61, source_rows=3, target_rows=40)))
    assert np.median(np.diff(model.relevance_interval_)) > 0.9


def test_relevance_holds_still_over_seeds_where_the_structure_is_in_doubt():
    rows = training_rows(world(relevance=1.0, deviation=0.35, weight_norm=3.0))
    assert np.ptp([fit(*rows, seed=seed).relevance_ for seed in range(5)], axis=0).max() < 0.2
