import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from worlds import training_rows, world

from reltask import (
    HierarchicalClassifier,
    RelevantSubtaskClassifier,
    SingleTaskClassifier,
    TaskClusteringClassifier,
)
from reltask.evaluation.metrics import auc
from reltask.study.fitting.classification import reference_scores, score, training_folds
from reltask.study.fitting.methods import build

PROBLEM = world(drift=1.0, target_rows=30)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1))
def test_auc_matches_scikit_learn(cases):
    truth, ranking = map(np.array, zip(*cases, strict=True))
    expected = metrics.roc_auc_score(truth, ranking) if len(set(truth)) == 2 else math.nan
    assert auc(truth, ranking) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("rows", "count"), [(None, 30), ("target", 30), ("pooled", 930)])
def test_an_outside_method_is_scored_as_scikit_learn_would(rows, count):
    model = LogisticRegression().fit(PROBLEM["X"][:count], PROBLEM["y"][:count])
    truth, probability = PROBLEM["y_test"], model.predict_proba(PROBLEM["X_test"])[:, 1]
    expected = {
        "log_likelihood": -metrics.log_loss(truth, probability),
        "accuracy": model.score(PROBLEM["X_test"], truth),
        "auc": metrics.roc_auc_score(truth, probability),
        "brier": metrics.brier_score_loss(truth, probability),
        "training_log_likelihood": -metrics.log_loss(
            PROBLEM["y"][:30], model.predict_proba(PROBLEM["X"][:30])
        ),
    }
    scores = score(LogisticRegression(), PROBLEM, rows)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_a_certain_wrong_prediction_is_not_clipped():
    assert score(DecisionTreeClassifier(), PROBLEM, None)["log_likelihood"] == -math.inf


def test_rounding_in_an_outside_logistic_model_does_not_make_its_score_infinite():
    far = PROBLEM | {"X_test": 1000 * PROBLEM["X_test"]}
    assert -math.inf < score(LogisticRegression(), far, None)["log_likelihood"] < -10


@pytest.mark.parametrize("outside", [LogisticRegression(), GaussianNB()])
def test_a_target_of_one_class_falls_back_to_the_base_rate(outside):
    problem = PROBLEM | {"y": np.where(PROBLEM["tasks"] == 0, 1, PROBLEM["y"])}
    scores = score(outside, problem, None)
    expected = np.log(np.where(problem["y_test"] == 1, 31 / 32, 1 / 32)).mean()
    assert scores["fallback"] and scores["log_likelihood"] == pytest.approx(expected)
    assert not score(SingleTaskClassifier(0), problem, None)["fallback"]


def test_predictions_that_are_not_probabilities_are_an_error():
    class Broken(GaussianNB):
        def predict_log_proba(self, X):
            return np.full((len(X), 2), np.nan)

    with pytest.raises(ValueError, match="sum to one"):
        score(Broken(), PROBLEM, None)


def test_relevance_is_scored_against_the_truth():
    model = RelevantSubtaskClassifier(0, random_state=0).fit(*training_rows(PROBLEM))
    in_targets_cluster, sources = np.arange(1, 10) % 3 == 0, PROBLEM["tasks"] > 0
    scores = score(model, PROBLEM, None)
    assert scores["source_auc"] == pytest.approx(metrics.roc_auc_score(in_targets_cluster, model.relevance_))
    assert scores["false_relevance"] == pytest.approx(model.relevance_[~in_targets_cluster].mean())
    expected = metrics.roc_auc_score(PROBLEM["tasks"][sources] % 3 == 0, model.row_relevance_[sources])
    assert scores["row_auc"] == pytest.approx(expected)


@pytest.mark.parametrize("settings", [{}, {"classes": 3}, {"curvature": 0.7}, {"density": 0.5}], ids=str)
@pytest.mark.parametrize("noise", [0.0, 0.1, 0.5])
def test_no_method_beats_the_bound_even_with_ample_rows(noise, settings):
    problem = world(tasks=1, target_rows=20_000, test_rows=20_000, input_noise=noise, **settings)
    X, X_test = (sparse.csr_array(problem[name]).toarray() for name in ("X", "X_test"))
    with_squares = problem | {"X": np.c_[X, X**2, X != 0], "X_test": np.c_[X_test, X_test**2, X_test != 0]}
    best = score(LogisticRegression(C=100, max_iter=500), with_squares, None)["log_likelihood"]
    assert best - 0.002 < reference_scores(problem)["bound"]["log_likelihood"] < best + 0.02


def test_tuning_sees_only_training_rows_and_holds_each_target_row_out_once():
    problem = PROBLEM | {"items": np.arange(930) % 465}
    folds = list(training_folds(problem, 5, np.random.default_rng(0)))
    tested = np.concatenate([fold["X_test"] for fold, _ in folds])
    assert sorted(tested[:, 0]) == sorted(PROBLEM["X"][:30, 0]) and sum(size for _, size in folds) == 30
    assert all(len(fold["y"]) == 930 - 2 * size for fold, size in folds), "the other row of an item goes too"


def test_n_clusters_follows_the_domain_for_our_estimators_unless_it_is_set():
    assert build(TaskClusteringClassifier, {}, {"n_clusters": 5}, 0).n_clusters == 5
    assert build(TaskClusteringClassifier, {"n_clusters": 2}, {"n_clusters": 5}, 0).n_clusters == 2
    assert (
        build(KMeans, {"random_state": None}, {"n_clusters": 5}, 9).get_params()
        == KMeans(random_state=9).get_params()
    )


FOUR = world(classes=4, target_rows=60, tasks=3, weight_norm=3.0)


def test_many_classes_are_scored_as_scikit_learn_would():
    truth = FOUR["y_test"]
    proba = LogisticRegression().fit(FOUR["X"][:60], FOUR["y"][:60]).predict_proba(FOUR["X_test"])
    expected = {
        "log_likelihood": -metrics.log_loss(truth, proba),
        "accuracy": metrics.accuracy_score(truth, proba.argmax(axis=1)),
        "auc": metrics.roc_auc_score(truth, proba, multi_class="ovr"),
        "brier": metrics.brier_score_loss(truth, proba, scale_by_half=True),
    }
    scores = score(LogisticRegression(), FOUR, None)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert np.sum(scores["calibration"][2]) == pytest.approx(expected["accuracy"] * len(truth))
    assert reference_scores(FOUR)["bound"]["log_likelihood"] > scores["log_likelihood"]


def test_a_class_that_no_training_row_has_gets_its_smoothed_base_rate():
    problem = FOUR | {"y": np.where(FOUR["y"] == 1, 0, FOUR["y"]), "y_test": np.ones(2000, dtype=int)}
    assert score(LogisticRegression(), problem, None)["log_likelihood"] == pytest.approx(np.log(1 / 64))


def test_a_two_class_method_takes_each_class_against_the_rest():
    X, y = FOUR["X"][:60], FOUR["y"][:60]
    each = [SingleTaskClassifier(random_state=0).fit(X, y == label) for label in range(4)]
    odds = np.column_stack([one.predict_proba(FOUR["X_test"])[:, 1] for one in each])
    expected = -metrics.log_loss(FOUR["y_test"], odds / odds.sum(axis=1, keepdims=True))
    scores = score(SingleTaskClassifier(0, random_state=0), FOUR, None)
    assert scores["log_likelihood"] == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "count"), [("target", 30), ("pooled", 930)])
def test_our_estimators_take_the_targets_rows_or_all_as_one_task(rows, count):
    model = HierarchicalClassifier().fit(PROBLEM["X"][:count], PROBLEM["y"][:count])
    expected = -metrics.log_loss(PROBLEM["y_test"], model.predict_proba(PROBLEM["X_test"]))
    assert score(HierarchicalClassifier(0), PROBLEM, rows)["log_likelihood"] == pytest.approx(expected)


def test_sparse_inputs_are_made_dense_for_a_method_that_needs_it():
    problem = world(density=0.5, target_rows=40)
    dense = problem | {name: problem[name].toarray() for name in ("X", "X_test")}
    assert score(GaussianNB(), problem, None) == score(GaussianNB(), dense, None)
