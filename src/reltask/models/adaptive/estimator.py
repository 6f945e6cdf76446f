"""scikit-learn's protocol around a fit of all tasks. It checks inputs, and does no mathematics."""

import copy
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import _fit_context
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from reltask.models.adaptive.all_tasks import AllTasks, Line, Placed, Transfer
from reltask.models.adaptive.candidates import TaskPrior, fit_new_task
from reltask.models.adaptive.features.blocks import GROUPS, guess_groups
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.gaps import Gaps
from reltask.models.adaptive.likelihood import Likelihood
from reltask.models.adaptive.predictive import Average
from reltask.models.adaptive.rows import TaskRows
from reltask.models.base import TaskEstimator, number_tasks, position_of
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.threads import one_thread

_INPUT = {"dtype": np.float64, "accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


@dataclass(frozen=True)
class Target:
    """What a fit says of one task. A subclass may add findings, each as a cached property."""

    all_tasks: AllTasks | None  # None once it has been pickled
    task: int | None  # None for a new one
    placed: Placed

    @property
    def with_rows(self) -> AllTasks:
        if self.all_tasks is None:
            raise AttributeError(
                "This needs the training rows, which a pickle does not hold. Ask before pickling."
            )
        return self.all_tasks

    @property
    def sources(self) -> Ints:
        """Their numbers in the fit's rows."""
        numbers = self.with_rows.numbers
        return numbers[np.arange(len(numbers)) != self.task]

    @cached_property
    def new_task_prior(self) -> TaskPrior:
        return self.with_rows.new_task_prior

    @cached_property
    def line(self) -> Line:
        fit = self.placed.fit
        candidates = fit.predictive.candidates
        lines = [
            self.with_rows.line(one.features, one.components.mean, fit.centre if one is fit.alone else None)
            for one in candidates
        ]
        return Line(*(np.tensordot(fit.predictive.shares, part, 1) for part in zip(*lines, strict=True)))

    def without_rows(self) -> Self:
        """With every finding worked out, while the rows are at hand."""
        if self.all_tasks is None:
            return self
        findings = [
            name for name in dir(type(self)) if isinstance(getattr(type(self), name), cached_property)
        ]
        detached = type(self)(None, self.task, self.placed)
        vars(detached).update({name: getattr(self, name) for name in findings})
        return detached


class PoolEstimator(TaskEstimator):
    """One subclass says what the labels are, and another fits what the tasks offer to each other."""

    feature_groups: Any
    verbose = False
    _target: Any
    _target_type: ClassVar[type[Target]] = Target
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskEstimator._parameter_constraints,
        "feature_groups": ["array-like", None],
    }

    @abstractmethod
    def _fit_transfer(self, rows: TaskRows, groups: Array) -> tuple[FeatureSpace, Transfer]: ...

    @abstractmethod
    def _likelihood_of(self, X: Matrix, labels: Array, tasks: Ints) -> Likelihood: ...

    @abstractmethod
    def _coded(self, labels: Array, tasks: Ints) -> Array:
        """The labels as the likelihood takes them."""

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(
        self, X: ArrayLike, y: ArrayLike, tasks: ArrayLike | None = None, items: ArrayLike | None = None
    ) -> Self:
        """Fits the pool to all tasks, and places the target in it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            NaN is a missing value.
        y : array-like of shape (n_rows,)
            Labels: of two classes or more for a classifier, and numbers for a regressor.
        tasks : array-like of shape (n_rows,), optional
            Each row's task. It may be left out only if `target` is None.
        items : array-like of shape (n_rows,), optional
            The person or thing that each row describes, where one has several rows. Rows are held out by
            item, and count for less the more they repeat each other. By default, equal rows of different
            tasks are one item.
        """
        features, labels = validate_data(self, X, y, **_INPUT)
        self.tasks_, positions, target = number_tasks(tasks, self.target, len(labels))
        features = _canonical(features)
        self._gaps = Gaps.of(features)
        features = self._gaps.filled(features)
        with one_thread():
            self._likelihood = self._likelihood_of(features, labels, positions)
            rows = self._rows(features, labels, positions, items)
            space, transfer = self._fit_transfer(rows, self._checked_groups(rows.X))
        numbers = np.argsort(positions[rows.order[rows.bounds[:-1]]])
        all_tasks = AllTasks(space, transfer, numbers)
        return self._aimed_at(self._target_type(all_tasks, target, all_tasks.of_task(target)))

    def for_task(self, name: Any) -> Self:
        """A fitted estimator for another of `tasks_`, with no new search. It equals a fit for that task."""
        all_tasks = self.all_tasks()
        task = position_of(name, self.tasks_)
        other = copy.copy(self)
        other.target = name
        return other._aimed_at(self._target_type(all_tasks, task, all_tasks.of_task(task)))

    def adapt(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, items: ArrayLike | None = None
    ) -> Self:
        """A fitted estimator for a new task, with no new search. All of `tasks_` are its sources.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features), optional
        y : array-like of shape (n_rows,), optional
            The new task's labelled rows, with no class that the fit lacked. They must not be rows of the fit:
            for one of its tasks, use `for_task`. With none, it predicts as an unknown task does.
        items : array-like of shape (n_rows,), optional
            As in `fit`.
        """
        check_is_fitted(self, "predictive_")
        if (X is None) != (y is None):
            raise ValueError("adapt takes both X and y, or neither.")
        if y is None or not np.size(y):
            rows = TaskRows.none(self._gaps.filled(np.empty((0, self.n_features_in_))), self._likelihood)
        else:
            features, labels = validate_data(self, X, y, reset=False, **_INPUT)
            rows = self._rows(
                self._gaps.filled(_canonical(features)), labels, np.zeros(len(labels), dtype=np.int64), items
            )

        other = copy.copy(self)
        other.target = None
        if all_tasks := self._target.all_tasks:
            return other._aimed_at(self._target_type(all_tasks, None, all_tasks.of_new_task(rows)))
        with one_thread():
            target = self._target_type(None, None, Placed(fit_new_task(self.new_task_prior_, rows), None))
        vars(target)["new_task_prior"] = self.new_task_prior_
        return other._aimed_at(target)

    def _predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "predictive_")
        features = _canonical(validate_data(self, X, reset=False, **_INPUT))
        with one_thread():
            return self.predictive_.predict(self._gaps.filled(features))

    def label_probability(self) -> Floats:
        """For each training row, the probability of its label under its task's model, without that row.

        For a number it is a density, on the model's own scale.
        """
        all_tasks = self.all_tasks()
        tasks = tqdm(range(len(self.tasks_)), "Fitting each task", leave=False, disable=not self.verbose)
        return all_tasks.label_probability(tasks)

    def agreement(self) -> Floats:
        """(n_tasks, n_tasks) in the order of `tasks_`: 1 if two tasks would label alike, and 0 at chance.

        It is Cohen's kappa for probabilities, or Lin's concordance for numbers. It is negative for tasks that
        oppose each other.
        """
        return self.all_tasks().agreement()

    def all_tasks(self) -> AllTasks:
        """The fit itself, in which a task is its position in `tasks_`."""
        check_is_fitted(self, "predictive_")
        return self._target.with_rows

    @property
    def new_task_prior_(self) -> TaskPrior:
        """What a new task starts from. It holds no row."""
        return self._target.new_task_prior

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training row."""
        state = super().__getstate__()
        return state | {"_target": self._target.without_rows()} if "_target" in state else state

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(vars(self))
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(copy.deepcopy(vars(self), memo))
        return other

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags

    def _aimed_at(self, target: Target) -> Self:
        """Sets every attribute that depends on the target."""
        fit = target.placed.fit
        self._target = target
        self.predictive_: Average = fit.predictive
        self.linear_ = fit.predictive.linear_share == 1
        self.sources_ = self.tasks_[np.arange(len(self.tasks_)) != target.task]
        self.converged_ = bool(
            fit.converged and (not target.all_tasks or target.all_tasks.transfer.converged)
        )
        self._warn_unless_converged()
        return self

    def _rows(self, X: Matrix, labels: Array, tasks: Ints, items: ArrayLike | None) -> TaskRows:
        if items is not None and np.shape(items) != labels.shape:
            raise ValueError(f"items must name one item for each of the {len(labels)} rows.")
        named = None if items is None else np.asarray(items)
        return TaskRows.of(X, self._coded(labels, tasks), self._likelihood, tasks, named)

    def _checked_groups(self, X: Matrix) -> Array:
        if self.feature_groups is None:
            return self._gaps.groups(guess_groups(X, np.arange(self.n_features_in_)))
        groups = np.asarray(self.feature_groups)
        if groups.shape != (self.n_features_in_,) or not np.isin(groups, GROUPS).all():
            raise ValueError(
                f"feature_groups must give each of the {self.n_features_in_} columns one of {GROUPS}."
            )
        return self._gaps.groups(groups)


def _canonical(X: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X
