"""Estimators in three steps: features, one pool for all tasks, and each task's average of candidates."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import _fit_context
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from reltask.models.adaptive.agreement import compared_rows, kappa
from reltask.models.adaptive.candidates import Ready, TaskFit, TaskPrior, fit_task
from reltask.models.adaptive.features.blocks import GROUPS, DenseBlock, SparseBlock, guess_groups
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.pool.hypotheses import Hypotheses
from reltask.models.adaptive.pool.placement import condense
from reltask.models.adaptive.predictive import Components, FeatureMap
from reltask.models.adaptive.priority import greedy_gains, whitened_gradients
from reltask.models.adaptive.rows import TaskRows, spread_rows
from reltask.models.base import TaskClassifier, classes_of, number_tasks, position_of
from reltask.models.logits import contrasts, margins_of
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.threads import one_thread

_TYPICAL_ROWS = 2000
_MOST_PRIOR_COMPONENTS = 32
_INPUT = {"dtype": np.float64, "accept_sparse": "csr"}


class PoolClassifier(TaskClassifier):
    """A subclass fits the pool, and says what a task may be given the others."""

    feature_groups: Any
    verbose = False
    _fit: TaskFit
    _tried: Hypotheses | None
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskClassifier._parameter_constraints,
        "feature_groups": ["array-like", None],
    }
    _alone_odds: ClassVar[float]  # see `TaskPrior`
    _settled = True  # whether the fit of the pool converged
    # These need the training rows. They are worked out on first use, or when a pickle drops the rows.
    _from_rows: ClassVar[tuple[str, ...]] = ("_line", "new_task_prior_")

    @abstractmethod
    def _fit_pool(self, rows: TaskRows, groups: Array) -> FeatureSpace:
        """Sets `_pool`, and returns the features that it was fitted on."""

    @abstractmethod
    def _hypotheses(self, task: int | None, margins: Floats, fresh: float) -> Hypotheses | None:
        """About one of the tasks or a new one. `fresh` of the others' evidence is on other items than its."""

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(
        self, X: ArrayLike, y: ArrayLike, tasks: ArrayLike | None = None, items: ArrayLike | None = None
    ) -> Self:
        """Fits the pool to all tasks, and places the target in it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Labels of two classes or more.
        tasks : array-like of shape (n_rows,), optional
            Each row's task. It may be left out only if `target` is None.
        items : array-like of shape (n_rows,), optional
            The thing that each row describes, where several tasks label the same things. Rows are held out
            by item. By default, equal rows of different tasks are one item.
        """
        features, labels = validate_data(self, X, y, **_INPUT)
        self.classes_ = classes_of(labels)
        self.tasks_, positions, target = number_tasks(tasks, self.target, len(labels))
        if items is not None and np.shape(items) != labels.shape:
            raise ValueError(f"items must name one item for each of the {len(labels)} rows.")
        codes, named = np.searchsorted(self.classes_, labels), None if items is None else np.asarray(items)
        rows = TaskRows.of(_canonical(features), codes, len(self.classes_), positions, named)
        self._numbers = np.argsort(positions[rows.order[rows.bounds[:-1]]])  # of each of `tasks_`, in `rows`
        with one_thread():
            self._space: FeatureSpace | None = self._fit_pool(rows, self._checked_groups(rows.X))
        self._fits: dict[int, tuple[TaskFit, Hypotheses | None]] = {}
        self.__dict__.pop("new_task_prior_", None)
        return self._become_task(int(self._numbers[target]))

    def for_task(self, name: Any) -> Self:
        """A fitted classifier for another of `tasks_`, with no new search. It equals a fit for that task."""
        check_is_fitted(self, "predictive_")
        other = copy.copy(self)
        other.target = name
        return other._become_task(int(self._numbers[position_of(name, self.tasks_)]))

    def adapt(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Self:
        """A fitted classifier for a new task, with no new search. All of `tasks_` are its sources.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features), optional
        y : array-like of shape (n_rows,), optional
            The new task's labelled rows, of the classes in `classes_`. With none, it predicts as a task does
            of which nothing is known.
        """
        check_is_fitted(self, "predictive_")
        if (X is None) != (y is None):
            raise ValueError("adapt takes both X and y, or neither.")
        rows = None
        if y is not None and np.size(y):
            features, labels = validate_data(self, X, y, reset=False, **_INPUT)
            if len(unknown := np.setdiff1d(labels, self.classes_)):
                raise ValueError(
                    f"y holds {unknown.tolist()[0]!r}, a class that no task had. Fit again with these rows."
                )
            codes = np.searchsorted(self.classes_, labels)
            rows = TaskRows.of(_canonical(features), codes, len(self.classes_), np.zeros_like(codes))
        other = copy.copy(self)
        other.target = None
        if self._space is None:
            with one_thread():
                return other._become(None, fit_task(self.new_task_prior_, rows), None)
        return other._become(None, *self._fit_task(None, rows))

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Log-probabilities (n_rows, n_classes) for rows of the target; the columns follow `classes_`."""
        features = self._new_rows(X)
        with one_thread():
            return self.predictive_.log_proba(features)

    def priority(self, X: ArrayLike) -> Floats:
        """How much the target's label for each row would teach: label the highest first.

        It is the expected fall in the mean log loss over X, given the labels of the rows ranked above.
        """
        features, candidate = self._new_rows(X), self._fit.placed or self.predictive_.candidates[0]
        with one_thread():
            return greedy_gains(whitened_gradients(candidate, features))

    def label_probability(self) -> Floats:
        """For each training row, the probability of its label under its task's model, without that row."""
        rows = self.feature_space().rows
        tasks = tqdm(range(len(self.tasks_)), "Fitting each task", leave=False, disable=not self.verbose)
        fits = [self._fit_of(task)[0] for task in tasks]
        return rows.in_callers_order(np.concatenate([fit.label_probability for fit in fits]))

    def agreement(self) -> Floats:
        """(n_tasks, n_tasks) in the order of `tasks_`: 1 if two tasks would label alike, and 0 at chance.

        It is Cohen's kappa for probabilities, and is negative for tasks that oppose each other.
        """
        rows = compared_rows(self.feature_space().rows, len(self.tasks_))
        return kappa(np.array(list(self.rules((task, rows) for task in self.tasks_))))

    def rules(self, requests: Iterable[tuple[Any, Ints]]) -> Iterator[Floats]:
        """For each task and positions of training rows: the probabilities at that task's mean weights.

        The rows' scores are those of the folds that did not see them.
        """
        space, asked = self.feature_space(), None
        places = space.rows.places
        for task, rows in requests:
            if rows is not asked:
                asked, X, design = rows, space.rows.X[places[rows]], space.design(places[rows])
            predictive = self._fit_of(self._numbers[self.tasks_.searchsorted(task)])[0].predictive
            yield predictive.proba_at_means(X, {space.feature_map: design})

    @property
    def coef_(self) -> Floats:
        """The target's slopes, in the units of X; average effects unless `linear_`."""
        return self._line[0]

    @property
    def intercept_(self) -> Floats:
        """The intercepts that go with `coef_`."""
        return self._line[1]

    @cached_property
    def new_task_prior_(self) -> TaskPrior:
        """What a new task starts from. It holds no row."""
        hypotheses = self._hypotheses(None, self.feature_space().margins(slice(0)), 1.0)
        return self._prior(None, hypotheses and condense(hypotheses.components, _MOST_PRIOR_COMPONENTS), 1.0)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training row."""
        if getattr(self, "_space", None) is None:
            return super().__getstate__()
        kept = {name: getattr(self, name) for name in self._from_rows}
        return super().__getstate__() | kept | {"_space": None, "_pool": None, "_fits": {}, "_tried": None}

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return other

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @cached_property
    def _line(self) -> tuple[Floats, Floats]:
        lines = [self._line_of(own.features, own.components.mean) for own in self.predictive_.candidates]
        slopes, intercepts = (
            np.tensordot(self.predictive_.shares, part, 1) for part in zip(*lines, strict=True)
        )
        return slopes, intercepts

    def _line_of(self, features: FeatureMap, weights: Floats) -> tuple[Floats, Floats]:
        """Slopes (1 or K, n_features) and intercepts (1 or K,), in scikit-learn's form."""
        space = self.feature_space()
        typical = space.rows.X[spread_rows(len(space.rows.labels), _TYPICAL_ROWS)]
        with one_thread():
            slopes, intercepts = features.line(
                weights, typical if features is space.feature_map else self._fit.centre
            )
        basis = contrasts(features.n_classes) if features.n_classes > 2 else np.ones((1, 1))
        return basis @ slopes.T, basis @ intercepts

    def _ready(self, task: int | None, fresh: float) -> list[Ready]:
        """The candidates beside the pool and the task alone. Any pooled models come first."""
        return []

    def _prior(self, task: int | None, pool: Components | None, fresh: float) -> TaskPrior:
        space = self.feature_space()
        return TaskPrior(space.feature_map, space.groups, pool, self._ready(task, fresh), self._alone_odds)

    def feature_space(self) -> FeatureSpace:
        """The training rows, with the features that were learned from them."""
        check_is_fitted(self, "classes_")
        if self._space is None:
            raise AttributeError(
                "This needs the training rows, which a pickle does not hold. Ask before pickling."
            )
        return self._space

    def _new_rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self, "predictive_")
        return _canonical(validate_data(self, X, reset=False, **_INPUT))

    def _checked_groups(self, X: Matrix) -> Array:
        if self.feature_groups is None:
            return guess_groups(X, np.arange(X.shape[1]))
        groups = np.asarray(self.feature_groups)
        if groups.shape != (self.n_features_in_,) or not np.isin(groups, GROUPS).all():
            raise ValueError(
                f"feature_groups must give each of the {self.n_features_in_} columns one of {GROUPS}."
            )
        return groups

    def _fit_of(self, task: int) -> tuple[TaskFit, Hypotheses | None]:
        if task not in self._fits:
            self._fits[task] = self._fit_task(task, self.feature_space().rows.of_task(task))
        return self._fits[task]

    @one_thread()
    def _fit_task(self, task: int | None, rows: TaskRows | None) -> tuple[TaskFit, Hypotheses | None]:
        """Also returns the hypotheses that were tried, without their Gaussians."""
        space, held_out, fresh = self.feature_space(), [], 1.0
        if task is None:
            design = space.feature_map.design(rows.X) if rows else space.design(slice(0))
        else:
            span = space.rows.span(task)
            design, fresh = space.design(span), space.fresh_share(task)
            held_out = [pooled[span] for pooled in space.pooled_log_likelihoods]
        tried = self._hypotheses(task, margins_of(design, rows.labels) if rows else design, fresh)
        fit = fit_task(self._prior(task, tried and tried.components, fresh), rows, design, held_out)
        return fit, tried and tried._replace(means=np.empty(0), covariances=np.empty(0))

    def _become_task(self, task: int) -> Self:
        return self._become(task, *self._fit_of(task))

    def _become(self, task: int | None, fit: TaskFit, tried: Hypotheses | None) -> Self:
        """Sets every attribute that depends on the target."""
        self._fit, self._tried = fit, tried
        self._task, self._sources = task, self._numbers[self._numbers != task]
        self.predictive_, self.converged_ = self._fit.predictive, bool(self._fit.converged and self._settled)
        self.sources_ = self.tasks_[self._numbers != task]
        blocks = [scores.block for own in self.predictive_.candidates for scores in own.features.scores]
        self.linear_ = all(
            isinstance(block, DenseBlock) or (isinstance(block, SparseBlock) and block.scale is None)
            for block in blocks
        )
        for name in set(self._from_rows) - {"new_task_prior_"}:
            self.__dict__.pop(name, None)
        self._warn_unless_converged()
        return self


def _canonical(X: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X
