"""Fits a method, or one of the two baselines, to encoded rows."""

from typing import Any

import reltask
from reltask.models.base import TaskClassifier
from reltask.support.arrays import Floats, Ints
from reltask.tables.methods import METHODS

TARGET_ONLY, POOLED = "target only", "pooled"


def fit_method(
    method: str, X: Floats, y: Ints, tasks: Ints, target: int, seed: int, verbose: bool = False
) -> TaskClassifier:
    estimator = getattr(reltask, METHODS[method])(target=target)
    offered: dict[str, Any] = {"random_state": seed, "verbose": verbose}
    estimator.set_params(**{name: offered[name] for name in offered if name in estimator.get_params()})
    return estimator.fit(X, y, tasks=tasks)


def fit_baseline(X: Floats, y: Ints) -> TaskClassifier:
    """A Bayesian logistic regression whose prior is set by the evidence: the hierarchy with one task."""
    return reltask.HierarchicalClassifier().fit(X, y)
