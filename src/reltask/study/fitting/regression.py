"""Scores of a regressor on the target's test rows."""

from typing import Any

import numpy as np

from reltask.study.fitting.inputs import features_for, lacks_tasks, training_for
from reltask.study.fitting.inputs import training_folds as training_folds
from reltask.study.problems.base import Problem

TUNED_BY = ("rmse", "mae")


def unsuitable(estimator: Any, rows: str | None) -> str | None:
    """Why this class cannot be scored, if so."""
    if hasattr(estimator, "predict_proba"):
        return "it takes classes, and the outcome is a number."
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        return "it needs the methods fit and predict."
    return lacks_tasks(estimator, rows)


def score(estimator: Any, problem: Problem, rows: str | None) -> dict[str, Any]:
    X, X_test = features_for(estimator, problem)
    _, used, extra = training_for(estimator, problem, rows)
    estimator.fit(X[used], problem["y"][used], **extra)

    truth = problem["y_test"]
    predicted = np.asarray(estimator.predict(X_test), dtype=float)
    if predicted.size != len(truth) or not np.isfinite(predicted).all():
        raise ValueError("the predictions are not one finite number per row")
    errors = predicted.ravel() - truth
    scores = {
        "r2": 1 - np.mean(errors**2) / truth.var() if truth.var() else 0.0,
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": np.abs(errors).mean(),
        "features": X.shape[1],
    }
    if hasattr(estimator, "predict_interval"):
        low, high = np.transpose(estimator.predict_interval(X_test))
        scores["coverage"] = np.mean((low <= truth) & (truth <= high))
    return scores | {"converged": getattr(estimator, "converged_", True), "fallback": False}


def reference_scores(problem: Problem) -> dict[str, dict[str, Any]]:
    """A table has no known truth."""
    return {}
