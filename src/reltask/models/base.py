"""The scikit-learn protocol, shared by every estimator."""

import warnings
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets

from reltask.support.arrays import Array, Floats, Ints
from reltask.support.errors import suggest


class TaskEstimator(BaseEstimator, ABC):
    """An estimator for the task `target`, which `fit(X, y, tasks)` trains on several tasks."""

    target: Any
    converged_: bool
    _parameter_constraints: ClassVar[dict[str, Any]] = {"target": "no_validation"}
    # Inside a Pipeline or a search with metadata routing on, `tasks` arrives without being asked for.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"tasks": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"tasks": True}

    def _of_target(self, n_rows: int, sample_weight: ArrayLike | None, tasks: ArrayLike | None) -> Any:
        """The weights of a score, with 0 for the rows of other tasks."""
        if tasks is None:
            return sample_weight
        _, numbers, target = number_tasks(tasks, self.target, n_rows)
        return (numbers == target) * np.asarray(1.0 if sample_weight is None else sample_weight)

    def _warn_unless_converged(self) -> None:
        if not self.converged_:
            advice = " Raise max_iter or tol." if hasattr(self, "max_iter") else ""
            warnings.warn(
                f"{type(self).__name__} did not converge.{advice}", ConvergenceWarning, stacklevel=4
            )


class TaskClassifier(ClassifierMixin, TaskEstimator):
    classes_: Array

    @abstractmethod
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Log-probabilities (n_rows, n_classes) for rows of the target; the columns follow `classes_`."""

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Probabilities (n_rows, n_classes) for rows of the target; the columns follow `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each row, as the target would label it."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        tasks: ArrayLike | None = None,
    ) -> float:
        """The accuracy on the target's rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        tasks : array-like of shape (n_rows,), optional
            Each row's task. Rows of other tasks are left out. Without it, every row is the target's.
        """
        predicted = self.predict(X)
        weights = self._of_target(len(predicted), sample_weight, tasks)
        return float(accuracy_score(y, predicted, sample_weight=weights))


def generator(random_state: Any) -> np.random.Generator:
    """From scikit-learn's `random_state`. Seeding a RandomState takes as long as a tenth of a small fit."""
    if isinstance(random_state, Integral):
        return np.random.default_rng(int(random_state))
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def classes_of(labels: Array) -> Array:
    """Sorted, and at least two."""
    classes = np.unique(labels)
    if classes.dtype.kind not in "biu":
        check_classification_targets(labels)
    if len(classes) > 1:
        return classes
    if classes.dtype.kind in "biuf" and classes[0] in (-1, 0, 1):
        return np.array([min(classes[0], 0), 1], dtype=classes.dtype)
    raise ValueError(f"y holds one class, {classes.tolist()[0]!r}, and the other is unknown. Use 0 and 1.")


def number_tasks(tasks: ArrayLike | None, target: Any, n_rows: int) -> tuple[Array, Ints, int]:
    """The sorted names of the tasks, and the position among them of each row's task and of the target."""
    if tasks is None:
        if target is not None:
            raise ValueError(
                f"target={target!r} needs `tasks`, which names each row's task: fit(X, y, tasks=...). "
                "If every row is the target's, set target=None."
            )
        return np.array([None]), np.zeros(n_rows, dtype=np.int64), 0
    tasks = np.asarray(tasks)
    if tasks.shape != (n_rows,):
        raise ValueError(
            f"tasks must name one task for each of the {n_rows} rows; its shape is {tasks.shape}."
        )
    try:
        names = np.unique(tasks)
        numbers = names.searchsorted(tasks)
    except TypeError as error:
        raise ValueError("tasks has missing values, or mixes text with numbers.") from error
    if (names != names).any():
        raise ValueError("tasks has missing values.")
    if target is None and len(names) > 1:
        raise ValueError(
            f"There are {len(names)} tasks: say which one to predict, as in target={names.tolist()[0]!r}."
        )
    return names, numbers, 0 if target is None else position_of(target, names)


def position_of(task: Any, names: Array) -> int:
    known = names.tolist()
    if task not in known:
        raise ValueError(f"No row belongs to the target {task!r}. {suggest(task, known)}")
    return known.index(task)
