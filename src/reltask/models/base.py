"""The scikit-learn protocol, shared by every estimator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, _fit_context
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from reltask.models.predictive import Predictive, Scaling
from reltask.support.arrays import Array, Floats, Ints
from reltask.support.errors import suggest


@dataclass(frozen=True)
class TaskData:
    """Training rows grouped by task. Task 0 is the target; task s + 1 is `sources_[s]`."""

    design: Floats  # (n, d + 1): standardised features and a constant
    signs: Floats  # (n,): +1 for the positive class, -1 for the other
    bounds: Ints  # (tasks + 1,): task t holds rows bounds[t]:bounds[t + 1]
    order: Ints  # (n,): row i here is row order[i] of the caller's X
    scaling: Scaling

    @property
    def n_tasks(self) -> int:
        return len(self.bounds) - 1

    def in_callers_order(self, per_row: Floats) -> Floats:
        restored = np.empty_like(per_row)
        restored[self.order] = per_row
        return restored


class TaskClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A two-class classifier for the task `target`. A subclass supplies `_fit_tasks`."""

    target: Any
    _reads_sources = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"target": "no_validation"}
    # Inside a Pipeline or a search with metadata routing on, `tasks` arrives without being asked for.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"tasks": True}

    @abstractmethod
    def _fit_tasks(self, data: TaskData) -> Predictive:
        """Sets the model's own fitted attributes, `converged_` among them, and returns its predictive."""

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: ArrayLike, y: ArrayLike, tasks: ArrayLike | None = None) -> Self:
        """`tasks` names each row's task; None means that every row is the target's."""
        features, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        self.classes_ = _two_classes(labels)
        self.sources_, task_of_row = _number_tasks(tasks, self.target, len(labels))
        if not self._reads_sources:
            features, labels, task_of_row = (
                rows[task_of_row == 0] for rows in (features, labels, task_of_row)
            )
        order = np.argsort(task_of_row, kind="stable")
        bounds = np.concatenate([[0], np.cumsum(np.bincount(task_of_row))])
        scaling = Scaling.of(features)
        signs = np.where(labels[order] == self.classes_[1], 1.0, -1.0)
        design = scaling.design(features[order])
        self.predictive_ = self._fit_tasks(TaskData(design, signs, bounds, order, scaling))
        return self

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "predictive_")
        return self.predictive_.log_proba(validate_data(self, X, dtype=np.float64, reset=False))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Probabilities for rows of the target task; the columns follow `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _two_classes(labels: Array) -> Array:
    classes = np.unique(labels)
    if len(classes) > 2 or classes.dtype.kind not in "biu":
        check_classification_targets(labels)
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported. y holds {len(classes)} classes.")
    if len(classes) == 2:
        return classes
    if classes.dtype.kind in "biuf" and classes[0] in (-1, 0, 1):
        return np.array([min(classes[0], 0), 1], dtype=classes.dtype)
    raise ValueError(f"y holds one class, {classes.tolist()[0]!r}, and the other is unknown. Use 0 and 1.")


def _number_tasks(tasks: ArrayLike | None, target: Any, n_rows: int) -> tuple[Array, Ints]:
    """The sorted source names, and each row's task number with the target as 0."""
    if tasks is None:
        return np.array([]), np.zeros(n_rows, dtype=np.int64)
    tasks = np.asarray(tasks)
    if tasks.shape != (n_rows,):
        raise ValueError(
            f"tasks must name one task for each of the {n_rows} rows; its shape is {tasks.shape}."
        )
    try:
        names, numbers = np.unique(tasks, return_inverse=True)
    except TypeError as error:
        raise ValueError("tasks has missing values, or mixes text with numbers.") from error
    if (names != names).any():
        raise ValueError("tasks has missing values.")
    known = names.tolist()
    if target is None and len(known) > 1:
        raise ValueError(
            f"There are {len(known)} tasks: say which one to predict, as in target={known[0]!r}."
        )
    if target is not None and target not in known:
        raise ValueError(f"No row belongs to the target {target!r}. {suggest(target, known)}")
    position = 0 if target is None else known.index(target)
    return np.delete(names, position), np.where(numbers == position, 0, numbers + (numbers < position))
