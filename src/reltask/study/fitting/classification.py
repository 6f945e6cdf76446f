"""Scores of a classifier on the target's test rows."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from reltask.evaluation import metrics
from reltask.evaluation.unseen_classes import with_unseen_classes
from reltask.study.fitting.inputs import features_for, lacks_tasks, tag_of, training_for
from reltask.study.fitting.inputs import training_folds as training_folds
from reltask.study.fitting.metrics import BOUND
from reltask.study.problems.base import Problem
from reltask.support.arrays import Array, Floats, Matrix

TUNED_BY = ("log_likelihood", "brier")

LogProba = Callable[[Matrix], Floats]  # of log-probabilities


def unsuitable(estimator: Any, rows: str | None) -> str | None:
    """Why this class cannot be scored, if so."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict_proba")):
        return "it needs the methods fit and predict_proba."
    return lacks_tasks(estimator, rows)


def score(estimator: Any, problem: Problem, rows: str | None) -> dict[str, Any]:
    y, tasks = problem["y"], problem["tasks"]
    n_classes = 1 + int(max(1, y.max(), problem["y_test"].max()))
    X, X_test = features_for(estimator, problem)
    rows, used, extra = training_for(estimator, problem, rows)
    of_target = np.flatnonzero(tasks == 0)

    X_target, y_target = X[of_target], y[of_target]
    if n_classes > 2 and not tag_of(estimator, lambda tags: tags.classifier_tags.multi_class, default=True):
        fitted = [copy.deepcopy(estimator) for _ in range(n_classes)]
        predict, fallback = _each_against_the_rest(fitted, X[used], y[used], extra)
    else:
        fitted = [estimator]
        predict, fallback = _fit(estimator, X[used], y[used], extra, n_classes)

    scores = _test_scores(predict(X_test), problem["y_test"])
    scores["training_log_likelihood"] = metrics.log_likelihood(predict(X_target), y_target)
    if "feature_groups" in problem:
        scores["features"] = X.shape[1]
    if rows == "tasks" and "relevant" in problem and not fallback:
        scores |= _relevance_scores(estimator, problem["relevant"], tasks)
    converged = all(getattr(one, "converged_", True) for one in fitted)
    return scores | {"converged": converged, "fallback": fallback}


def reference_scores(problem: Problem) -> dict[str, dict[str, Any]]:
    """The bound: the score of the true probabilities."""
    if "true_logits" not in problem:
        return {}
    scores = _test_scores(_from_logits(problem["true_logits"]), problem["y_test"])
    return {BOUND: scores | {"converged": True, "fallback": False}}


def _from_logits(logits: Floats) -> Floats:
    return log_expit(np.outer(logits, [-1, 1])) if logits.ndim == 1 else log_softmax(logits, axis=1)


def _fit(
    estimator: Any, X: Matrix, y: Array, extra: dict[str, Array], n_classes: int
) -> tuple[LogProba, bool]:
    """Also returns whether it fell back to smoothed base rates, for rows of one class that it cannot fit."""
    counts = np.bincount(y, minlength=n_classes)
    present = np.flatnonzero(counts)
    try:
        estimator.fit(X, y, **extra)
        fallback = len(present) == 1 and len(getattr(estimator, "classes_", (0, 1))) < 2
    except ValueError:
        if len(present) > 1:
            raise
        fallback = True

    def predict(inputs: Matrix) -> Floats:
        if fallback:
            return with_unseen_classes(np.zeros((inputs.shape[0], 1)), present, counts)
        classes = np.asarray(getattr(estimator, "classes_", present if n_classes > 2 else (0, 1)))
        log_proba = _log_proba(estimator, inputs, len(classes))
        if n_classes == 2:  # its columns follow `classes_`, in whatever order that is
            return log_proba[:, ::-1] if classes[0] > classes[1] else log_proba
        order = classes.argsort()
        return with_unseen_classes(log_proba[:, order], classes[order].astype(int), counts)

    return predict, fallback


def _each_against_the_rest(
    estimators: list[Any], X: Matrix, y: Array, extra: dict[str, Array]
) -> tuple[LogProba, bool]:
    fits = [_fit(one, X, (y == label).astype(y.dtype), extra, 2) for label, one in enumerate(estimators)]

    def predict(inputs: Matrix) -> Floats:
        return log_softmax(np.column_stack([one(inputs)[:, 1] for one, _ in fits]), axis=1)

    return predict, all(fallback for _, fallback in fits)


def _log_proba(estimator: Any, X: Matrix, n_classes: int) -> Floats:
    with np.errstate(divide="ignore"):
        if hasattr(estimator, "predict_log_proba"):
            log_proba = np.asarray(estimator.predict_log_proba(X), dtype=float)
        else:
            log_proba = np.log(np.asarray(estimator.predict_proba(X), dtype=float))
    proba = np.exp(log_proba)
    if proba.shape != (X.shape[0], n_classes) or not np.abs(proba.sum(axis=1) - 1).max() < 1e-4:
        raise ValueError(f"the predictions are not {n_classes} probabilities per row that sum to one")
    # Most logistic models take log(1 - sigmoid), which rounds to -inf although their logit is finite.
    if np.isinf(log_proba).any() and hasattr(estimator, "decision_function"):
        exact = _from_logits(np.asarray(estimator.decision_function(X)))
        if exact.shape == proba.shape and np.abs(np.exp(exact) - proba).max() <= 1e-12:
            return exact
    return log_proba


def _test_scores(log_proba: Floats, y: Array) -> dict[str, Any]:
    return {
        "log_likelihood": metrics.log_likelihood(log_proba, y),
        "accuracy": metrics.accuracy(log_proba, y),
        "auc": metrics.mean_auc(log_proba, y),
        "brier": metrics.brier(log_proba, y),
        "calibration": metrics.calibration_bins(log_proba, y),
    }


def _relevance_scores(estimator: Any, relevant: Array, tasks: Array) -> dict[str, float]:
    """A source counts as relevant if the target's concept labelled any of its rows."""
    scores = {}
    source_is_relevant = np.bincount(tasks, relevant)[1:] > 0
    for kind in ("", "effective_"):
        by_source = getattr(estimator, f"{kind}relevance_", 0.0)
        if np.shape(by_source) != source_is_relevant.shape:
            continue
        relevance = np.asarray(by_source, dtype=float)
        scores[f"{kind}source_auc"] = metrics.auc(source_is_relevant, relevance)
        if not source_is_relevant.all():
            scores[f"{kind}false_relevance"] = float(relevance[~source_is_relevant].mean())
            if source_is_relevant.any():
                scores[f"{kind}true_relevance"] = float(relevance[source_is_relevant].mean())
    if np.shape(getattr(estimator, "row_relevance_", 0.0)) == tasks.shape:
        scores["row_auc"] = metrics.auc(relevant[tasks > 0], np.asarray(estimator.row_relevance_)[tasks > 0])
    return scores
