"""The default is never far behind the simple choices, and depends on the rows alone."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from worlds import training_rows, world

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier

MODEL = AdaptiveTransferClassifier(0, random_state=0)
SLOPES = np.array([2.0, -1.0, 0.5])


def regret(X, y, tasks, X_test, y_test, items=None):
    """How far the default is behind the better of a regression on the target and one on all rows."""
    own, plain = tasks == 0, make_pipeline(StandardScaler(), LogisticRegression())
    models = clone(MODEL).fit(X, y, tasks, items), clone(plain).fit(X[own], y[own]), plain.fit(X, y)
    ours, *others = (log_loss(y_test, model.predict_proba(X_test)) for model in models)
    return ours - min(others)


@pytest.mark.parametrize(
    "as_the_target_writes",
    [lambda x: x, lambda x: 1.8 * x + 60, lambda x: 1000 * x, lambda x: x / 1000],
    ids=["alike", "shifted", "larger", "smaller"],
)
def test_a_target_on_a_scale_of_its_own(as_the_target_writes):
    regrets = []
    for rng in map(np.random.default_rng, range(6)):
        tasks = np.repeat([0, 1, 2, 3, 0], [80, 200, 200, 200, 2000])
        X = rng.standard_normal((len(tasks), 3))
        y = rng.logistic(size=len(X)) < X @ SLOPES
        X[tasks == 0, 0] = as_the_target_writes(X[tasks == 0, 0])
        regrets.append(regret(X[:680], y[:680], tasks[:680], X[680:], y[680:]))
    assert np.mean(regrets) < 0.03


@pytest.mark.parametrize("named", [False, True])
def test_many_annotators_of_the_same_items_do_not_make_it_too_sure(named):
    regrets = []
    for rng in map(np.random.default_rng, range(6)):
        X = rng.standard_normal((2060, 12))
        truth = X[:, 0] > rng.logistic(size=len(X))
        items, tasks = np.tile(np.arange(60), 15), np.arange(15).repeat(60)
        y, y_test = (own ^ (rng.random(len(own)) < 0.05) for own in (truth[items], truth[60:]))
        regrets.append(regret(X[items], y, tasks, X[60:], y_test, items if named else None))
    assert np.mean(regrets) < 0.03


@pytest.mark.parametrize("estimator", [MODEL, HierarchicalClassifier(0)], ids=type)
@pytest.mark.parametrize(
    "settings",
    [{"drift": 1.0}, {"curvature": 1.0, "classes": 3}, {"features": 200, "density": 0.05}],
    ids=str,
)
def test_the_order_of_the_rows_changes_nothing(estimator, settings):
    problem = world(target_rows=20, tasks=5, **settings)
    order = np.random.default_rng(0).permutation(len(problem["y"]))
    given, shuffled = (
        clone(estimator)
        .fit(*(part[rows] for part in training_rows(problem)))
        .predict_proba(problem["X_test"])
        for rows in (np.sort(order), order)
    )
    np.testing.assert_array_equal(given, shuffled)


@pytest.mark.parametrize("estimator", [MODEL, HierarchicalClassifier(0)], ids=type)
def test_a_pickle_holds_no_row_and_still_predicts_and_adapts(estimator):
    problem = world(curvature=1.0, relevance=1.0, target_rows=30)
    (X, y, tasks), X_test = training_rows(problem), problem["X_test"]
    model = clone(estimator).fit(X, y, tasks)
    saved = pickle.dumps(model)
    assert not any(cell.tobytes() in saved for cell in X.ravel())
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(loaded.predict_proba(X_test), model.predict_proba(X_test))
    np.testing.assert_array_equal(loaded.coef_, model.coef_)
    adapted = (
        own.adapt(X_test[:30], problem["y_test"][:30]).predict_proba(X_test) for own in (model, loaded)
    )
    assert np.abs(np.subtract(*adapted)).mean() < 0.02
    with pytest.raises(AttributeError, match="a pickle does not hold"):
        loaded.for_task(1)


def test_many_classes_are_learned_without_the_pool():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=1100)
    X = 3 * rng.standard_normal((30, 8))[y] + rng.standard_normal((1100, 8))
    model = clone(MODEL).fit(X[:600], y[:600], np.arange(600) % 5)
    assert model.score(X[600:], y[600:]) > 0.95 and model.relevance_.shape == (4,)
