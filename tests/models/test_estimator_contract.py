"""What every estimator of ours promises."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from worlds import training_rows, world

import reltask

PROBLEM = world(tasks=4, source_rows=40, test_rows=200)
X, Y, TASKS = training_rows(PROBLEM)
X_TEST = PROBLEM["X_test"]


@pytest.fixture(params=[name for name in reltask.__all__ if name.endswith("Classifier")])
def make(request):
    def build(target=0):
        model = getattr(reltask, request.param)(target)
        return model.set_params(random_state=0) if "random_state" in model.get_params() else model

    return build


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(make):
    check_estimator(make(target=None))


@pytest.mark.parametrize("routing", [False, True])
def test_tasks_pass_through_a_pipeline(make, routing):
    pipeline = make_pipeline(StandardScaler(), make())
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline.fit(X, Y, **{"tasks" if routing else f"{pipeline.steps[-1][0]}__tasks": TASKS})
    assert pipeline[-1].sources_.tolist() == [1, 2, 3]


def test_a_features_unit_and_origin_do_not_matter(make):
    unit, origin = np.array([1e-6, 1, 1e6, 3, 0.1]), np.array([0, 1e3, -5e6, 0, 7])
    plain = make().fit(X, Y, TASKS).predict_proba(X_TEST)
    rescaled = make().fit(X * unit + origin, Y, TASKS).predict_proba(X_TEST * unit + origin)
    np.testing.assert_allclose(rescaled, plain, atol=1e-3)


def test_names_may_be_text_and_tasks_interleaved(make):
    mixed = np.argsort(np.concatenate([np.arange(size) for size in np.bincount(TASKS)]), kind="stable")
    names = pd.Series(np.array(["va", "007", "1.10", "NA"])[TASKS[mixed]])
    model = make("va").fit(X[mixed], np.array(["no", "yes"])[Y[mixed]], tasks=names)
    assert model.classes_.tolist() == ["no", "yes"] and model.sources_.tolist() == ["007", "1.10", "NA"]
    np.testing.assert_allclose(
        model.predict_proba(X_TEST), make().fit(X, Y, TASKS).predict_proba(X_TEST), atol=1e-6
    )


AWKWARD = {
    "target of one class": (X, np.where(TASKS == 0, 1, Y), TASKS),
    "one class throughout": (X, np.zeros_like(Y), TASKS),
    "target of one row": (X[9:], Y[9:], TASKS[9:]),
    "sources of one row": (X[:40], Y[:40], np.maximum(np.arange(40) - 9, 0)),
    "constant and duplicated columns": (np.column_stack([X, X[:, 0], np.full(len(X), 0.1)]), Y, TASKS),
    "only constant columns": (np.ones((len(X), 2)), Y, TASKS),
    "more features than rows": (np.random.default_rng(0).standard_normal((len(X), 150)), Y, TASKS),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_rows_give_finite_log_probabilities(make, case):
    features, labels, tasks = AWKWARD[case]
    log_proba = make().fit(features, labels, tasks).predict_log_proba(features)
    assert log_proba.shape == (len(features), 2) and log_proba.min() > -40
    np.testing.assert_allclose(np.exp(log_proba).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("target", "tasks", "message"),
    [
        (None, TASKS, "say which one"),
        ("vaa", np.where(TASKS == 0, "va", "other"), "Did you mean 'va'"),
        (0, None, "needs `tasks`"),
        (0, TASKS[1:], "one task for each"),
        (0, np.where(TASKS == 1, np.nan, TASKS), "missing"),
    ],
)
def test_bad_tasks_are_named(make, target, tasks, message):
    with pytest.raises(ValueError, match=message):
        make(target).fit(X, Y, tasks)


def test_score_counts_only_the_targets_rows(make):
    model = make().fit(X, Y, TASKS)
    right = model.predict(X) == Y
    assert model.score(X, Y, tasks=TASKS) == right[TASKS == 0].mean() != model.score(X, Y) == right.mean()
    weights = np.arange(len(Y), dtype=float)
    assert model.score(X, Y, weights, TASKS) == pytest.approx(np.average(right[:10], weights=weights[:10]))


def test_a_fit_that_stops_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        reltask.RelevantSubtaskClassifier(0, max_iter=1, random_state=0).fit(X, Y, TASKS)


def test_the_docstring_names_every_parameter_and_attribute(make):
    model = make().fit(X, Y, TASKS)
    fitted = {name for name in dir(model) if name.endswith("_") and not name.startswith("_")}
    for name in (fitted - {"n_features_in_", "predictive_"}) | set(model.get_params()):
        assert f"\n{name} : " in inspect.getdoc(model)
