"""What of a problem a classifier or a regressor gets."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reltask.evaluation.folds import deal_folds
from reltask.study.fitting.methods import is_ours, parameters_of
from reltask.study.problems.base import Problem
from reltask.support.arrays import Array, Ints, Matrix

_BY_ROW = ("X", "X_compact", "y", "tasks", "items")
_TESTED = {"X": "X_test", "X_compact": "X_test_compact", "y": "y_test"}


class Training(NamedTuple):
    rows: str  # target, pooled or tasks
    used: Ints | slice
    extra: dict[str, Array]  # further arguments of `fit`


def training_for(estimator: Any, problem: Problem, rows: str | None) -> Training:
    tasks = problem["tasks"]
    accepted = parameters_of(type(estimator).fit)
    rows = rows or ("tasks" if "tasks" in accepted else "target")
    used = np.flatnonzero(tasks == 0) if rows == "target" else slice(None)
    extra = {"tasks": tasks} if rows == "tasks" else {}
    if is_ours(type(estimator)):
        extra.setdefault("tasks", np.zeros_like(tasks[used]))
        if "items" in problem and "items" in accepted:
            extra["items"] = problem["items"][used]
    return Training(rows, used, extra)


def lacks_tasks(estimator: Any, rows: str | None) -> str | None:
    if rows == "tasks" and "tasks" not in parameters_of(estimator.fit):
        return "its fit takes no `tasks`, so rows must be target or pooled."
    return None


def training_folds(problem: Problem, n_folds: int, rng: np.random.Generator) -> Iterator[tuple[Problem, int]]:
    """Problems that test on some of the target's training rows, each with their number. For tuning."""
    of_target = problem["tasks"] == 0
    fold_of = deal_folds(problem.get("items", np.arange(len(of_target))), of_target, n_folds, rng)
    for fold in np.unique(fold_of[of_target]):
        train, test = np.flatnonzero(fold_of != fold), np.flatnonzero((fold_of == fold) & of_target)
        if not of_target[train].any():
            return
        part = {name: problem[name][train] for name in _BY_ROW if name in problem}
        part |= {tested: problem[name][test] for name, tested in _TESTED.items() if name in problem}
        if "feature_groups" in problem:
            part["feature_groups"] = problem["feature_groups"]
        yield part, len(test)


def tag_of(estimator: Any, read: Callable[[Any], bool], default: bool) -> bool:
    """What scikit-learn's tags say. An estimator need not have them."""
    try:
        return read(estimator.__sklearn_tags__())
    except AttributeError:
        return default


def features_for(estimator: Any, problem: Problem) -> tuple[Matrix, Matrix]:
    """An estimator that cannot take sparse features gets a table's compact ones, or else a dense copy."""
    X, X_test = problem["X"], problem["X_test"]
    if "feature_groups" in problem and getattr(estimator, "feature_groups", ()) is None:
        estimator.feature_groups = problem["feature_groups"]
    if not sparse.issparse(X) or tag_of(estimator, lambda tags: tags.input_tags.sparse, default=False):
        return X, X_test
    if "X_compact" in problem:
        return problem["X_compact"], problem["X_test_compact"]
    return X.toarray(), X_test.toarray()
