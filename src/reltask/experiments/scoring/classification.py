"""Scores of a two-class method on the target's test rows."""

import inspect
import math
from typing import Any

import numpy as np
from scipy.special import log_expit

from reltask.experiments.scoring.metrics import BOUND
from reltask.problems.base import Problem
from reltask.support.arrays import Array, Floats

CALIBRATION_BINS = 10


def unsuitable(estimator: type, rows: str | None) -> str | None:
    """Why this class cannot be scored, if so."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict_proba")):
        return "it needs the methods fit and predict_proba."
    if rows == "tasks" and not _takes_tasks(estimator):
        return "its fit takes no `tasks`, so rows must be target or pooled."
    return None


def score(estimator: Any, problem: Problem, rows: str | None) -> dict[str, Any]:
    X, y, tasks = problem["X"], problem["y"], problem["tasks"]
    rows = rows or ("tasks" if _takes_tasks(estimator) else "target")
    of_target = tasks == 0
    X_target, y_target = X[of_target], y[of_target]
    if rows == "target":
        X, y = X[of_target], y[of_target]
    one_class = y.min() == y.max()
    try:
        estimator.fit(X, y, **({"tasks": tasks} if rows == "tasks" else {}))
        fallback = one_class and len(getattr(estimator, "classes_", (0, 1))) < 2
    except ValueError:
        if not one_class:
            raise
        fallback = True

    def log_proba(inputs: Floats) -> Floats:
        if fallback:
            rate = (y.sum() + 1) / (len(y) + 2)
            return np.tile(np.log([1 - rate, rate]), (len(inputs), 1))
        return _log_proba(estimator, inputs)

    scores = _test_scores(log_proba(problem["X_test"]), problem["y_test"])
    scores["training_log_likelihood"] = _log_likelihood(log_proba(X_target), y_target)
    if rows == "tasks" and "relevant" in problem and not fallback:
        scores |= _relevance_scores(estimator, problem["relevant"], tasks)
    return scores | {"converged": bool(getattr(estimator, "converged_", True)), "fallback": bool(fallback)}


def reference_scores(problem: Problem) -> dict[str, dict[str, Any]]:
    """The paper's approximate bound: the model that labelled the inputs, before noise was added to them."""
    if "true_logits" not in problem:
        return {}
    scores = _test_scores(log_expit(np.outer(problem["true_logits"], [-1, 1])), problem["y_test"])
    return {BOUND: scores | {"converged": True, "fallback": False}}


def auc(truth: Array, ranking: Floats) -> float:
    """The chance that a true case outranks a false one; NaN without both. Far quicker than scikit-learn's."""
    true, false = np.sort(ranking[truth != 0]), np.sort(ranking[truth == 0])
    if not (len(true) and len(false)):
        return math.nan
    below = np.searchsorted(false, true, "left").sum() + np.searchsorted(false, true, "right").sum()
    return float(below / (2 * len(true) * len(false)))


def _takes_tasks(estimator: Any) -> bool:
    return "tasks" in inspect.signature(estimator.fit).parameters


def _log_proba(estimator: Any, X: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        if hasattr(estimator, "predict_log_proba"):
            log_proba = np.array(estimator.predict_log_proba(X), dtype=float)
        else:
            log_proba = np.log(np.asarray(estimator.predict_proba(X), dtype=float))
    if log_proba.shape != (len(X), 2) or not (np.abs(np.exp(log_proba).sum(axis=1) - 1) < 1e-4).all():
        raise ValueError("the predictions are not two probabilities per row that sum to one")
    # Most logistic models take log(1 - sigmoid), which rounds to -inf although their logit is finite.
    if np.isinf(log_proba).any() and hasattr(estimator, "decision_function"):
        exact = log_expit(np.outer(estimator.decision_function(X), [-1, 1]))
        if np.allclose(np.exp(exact), np.exp(log_proba), rtol=0, atol=1e-12):
            return exact
    return log_proba


def _log_likelihood(log_proba: Floats, y: Array) -> float:
    return float(np.where(y == 1, log_proba[:, 1], log_proba[:, 0]).mean())


def _test_scores(log_proba: Floats, y: Array) -> dict[str, Any]:
    probability = np.exp(log_proba[:, 1])
    log_odds = log_proba[:, 1] - log_proba[:, 0]
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return {
        "log_likelihood": _log_likelihood(log_proba, y),
        "accuracy": float(((log_odds > 0) == y).mean()),
        "auc": auc(y, log_odds),
        "brier": float(((probability - y) ** 2).mean()),
        # By bin: rows, the positives expected and the positives seen. Sums can be pooled over replicates.
        "calibration": [
            np.bincount(bins, weights, CALIBRATION_BINS).tolist() for weights in (None, probability, y)
        ],
    }


def _relevance_scores(estimator: Any, relevant: Array, tasks: Array) -> dict[str, float]:
    """A source counts as relevant if the target's concept labelled any of its rows."""
    scores = {}
    source_is_relevant = np.bincount(tasks, relevant)[1:] > 0
    if np.shape(getattr(estimator, "relevance_", 0.0)) == source_is_relevant.shape:
        relevance = np.asarray(estimator.relevance_, dtype=float)
        scores["source_auc"] = auc(source_is_relevant, relevance)
        if not source_is_relevant.all():
            scores["false_relevance"] = float(relevance[~source_is_relevant].mean())
    if np.shape(getattr(estimator, "row_relevance_", 0.0)) == tasks.shape:
        scores["row_auc"] = auc(relevant[tasks > 0], np.asarray(estimator.row_relevance_)[tasks > 0])
    return scores
