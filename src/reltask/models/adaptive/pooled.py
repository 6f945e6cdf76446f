"""Estimators in three steps: features, one pool for all tasks, and a task's place in it."""

import copy
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import _fit_context
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from reltask.models.adaptive.data import TaskData, spread_rows
from reltask.models.adaptive.features.blocks import KernelBlock, SparseBlock
from reltask.models.adaptive.features.folds import N_FOLDS, UNSEEN
from reltask.models.adaptive.features.groups import GROUPS
from reltask.models.adaptive.features.own import fit_own
from reltask.models.adaptive.features.regression import Rows
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.features.units import Units
from reltask.models.adaptive.pool.placement import place
from reltask.models.adaptive.pool.weighing import Hypotheses
from reltask.models.adaptive.predictive import PoolPredictive
from reltask.models.adaptive.priority import greedy_gains, lessons
from reltask.models.base import TaskClassifier, classes_of, number_tasks, position_of
from reltask.models.logits import contrasts, margins_of
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.threads import one_thread

_TYPICAL_ROWS = 500
_AGREEMENT_CELLS = 100_000  # tasks times the rows on which they are compared
_NO_SIGNAL = 0.01  # keeps the agreement of two tasks that predict a constant at chance
_INPUT = {"dtype": np.float64, "accept_sparse": "csr"}


@dataclass(frozen=True)
class TaskFit:
    predictive: PoolPredictive
    label_probability: Floats
    converged: bool
    # For each hypothesis: its posterior probability, its experts, and the structure that they belong to.
    probability: Floats
    experts: Ints
    structures: Ints


class PoolClassifier(TaskClassifier):
    """A subclass fits the pool, and says what a task may be given the others."""

    feature_groups: Any
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskClassifier._parameter_constraints,
        "feature_groups": ["array-like", None],
    }

    @abstractmethod
    def _has_room(self, data: TaskData, n_weights: int) -> bool:
        """Whether the pool can afford so many weights."""

    @abstractmethod
    def _fit_pool(self, space: FeatureSpace) -> FeatureSpace:
        """Returns the space that the pool was fitted in."""

    @abstractmethod
    def _hypotheses(self, task: int | None, margins: Floats) -> tuple[Hypotheses, Ints]:
        """About one of the tasks or a new one, and the structure that each belongs to."""

    @abstractmethod
    def _describe(self) -> None:
        """Sets the subclass's own attributes for a new target."""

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
            The thing that each row describes, where several tasks label the same things. Scores are
            cross-fitted by item. By default, equal rows of different tasks are one item.
        """
        features, labels = validate_data(self, X, y, copy=True, **_INPUT)
        self.classes_ = classes_of(labels)
        self.tasks_, positions, target = number_tasks(tasks, self.target, len(labels))
        self._numbers = np.argsort(np.argsort(np.unique(positions, return_index=True)[1]))
        codes = np.searchsorted(self.classes_, labels)
        data = TaskData.of(_canonical(features), codes, len(self.classes_), self._numbers[positions])
        if items is not None and np.shape(items) != labels.shape:
            raise ValueError(f"items must name one item for each of the {len(labels)} rows.")
        with one_thread():
            space = FeatureSpace.of(
                data,
                self._checked_groups(),
                None if items is None else np.asarray(items)[data.order],
                lambda width: not width or self._has_room(data, (width + 1) * (data.n_classes - 1)),
            )
            self._space = self._fit_pool(space)
        typical = spread_rows(len(labels), _TYPICAL_ROWS)
        self._typical, self._probes = self._space.data.X[typical], self._space.margins(typical)
        self._fits: dict[int, TaskFit] = {}
        return self._become(int(self._numbers[target]))

    def for_task(self, name: Any) -> Self:
        """A fitted classifier for another of `tasks_`, with no new search. It equals a fit for that task."""
        check_is_fitted(self, "predictive_")
        other = copy.copy(self)
        other.target = name
        return other._become(int(self._numbers[position_of(name, self.tasks_)]))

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
        features, labels = self._typical[:0], self.classes_[:0]
        if np.size(y if y is not None else []):
            features, labels = validate_data(self, X, y, reset=False, **_INPUT)
        if len(unknown := np.unique(labels[~np.isin(labels, self.classes_)])):
            raise ValueError(
                f"y holds {unknown.tolist()[0]!r}, a class that no task had. Fit again with these rows."
            )
        units = self._space.usual_units.units_of(_canonical(features))
        features = units.convert(_canonical(features))
        seen = self._space.folds.seen_in(features) if len(labels) else np.empty(0, dtype=np.int64)
        other = copy.copy(self)
        other.target = None
        return other._become(
            None, self._place(None, features, np.searchsorted(self.classes_, labels), seen, units)
        )

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Log-probabilities (n_rows, n_classes) for rows of the target; the columns follow `classes_`."""
        features = self._new_rows(X)
        with one_thread():
            return self.predictive_.log_proba(features)

    def priority(self, X: ArrayLike) -> Floats:
        """How much the target's label for each row would teach: label the highest first.

        It is the expected fall in the mean log loss over X, given the labels of the rows ranked above.
        """
        features = self._new_rows(X)
        with one_thread():
            return greedy_gains(lessons(self.predictive_, features))

    def label_probability(self) -> Floats:
        """For each training row, the probability of its label under its own task's model, without that row.

        A low value marks a label worth checking.
        """
        check_is_fitted(self, "predictive_")
        fits = map(self._fit_of, range(len(self.tasks_)))
        return self._space.data.in_callers_order(np.concatenate([fit.label_probability for fit in fits]))

    def agreement(self) -> Floats:
        """(n_tasks, n_tasks) in the order of `tasks_`: 1 if two tasks would label alike, and 0 at chance.

        It is Cohen's kappa for probabilities: one less the mean squared gap between two tasks' predictions
        for the same row, over that for two different rows. It is negative for tasks that oppose each other.
        """
        check_is_fitted(self, "predictive_")
        with one_thread():
            X, count = self._space.data.X, int(np.clip(_AGREEMENT_CELLS // len(self.tasks_), 300, 3000))
            expanded = self._space.feature_map.expand(X[spread_rows(X.shape[0], count)])
            proba = np.exp([self._fit_of(task).predictive.log_proba_of(*expanded) for task in self._numbers])
            rates = proba.mean(axis=1)
            centred = (proba - rates[:, None]).reshape(len(proba), -1)
            covariance = centred @ centred.T / proba.shape[1]
            squares = np.diag(covariance) + (rates**2).sum(axis=1)
            agreement = (
                2 * covariance / np.maximum(squares[:, None] + squares - 2 * rates @ rates.T, _NO_SIGNAL)
            )
        np.fill_diagonal(agreement, 1.0)
        return agreement.clip(-1, 1)

    # Attributes as large as the data are worked out on demand, so that classifiers for many tasks stay small.

    @property
    def coef_(self) -> Floats:
        """The posterior mean of the target's slopes, in the units of X; average effects unless `linear_`."""
        return self._target_effects()[0][0]

    @property
    def intercept_(self) -> Floats:
        """The intercepts that go with `coef_`."""
        return self._target_effects()[1][0]

    def coef_deviation(self, reference: ArrayLike | None = None) -> Floats:
        """The posterior standard deviation of `coef_`, given the learned scores and the target's own weights.

        Parameters
        ----------
        reference : array-like of shape (n_features,), optional
            For each column, another whose coefficient is subtracted first, or -1 for none.
        """
        check_is_fitted(self, "predictive_")
        squares, axes = np.linalg.eigh(self.predictive_.components.covariance)
        others = np.full(self.n_features_in_, -1) if reference is None else np.asarray(reference)
        variances = []
        for part in np.array_split(axes * np.sqrt(squares.clip(0)), 1 + len(axes) // 8, axis=1):
            slopes, _ = self._effects(part, (), self.predictive_.units)
            variances.append(((slopes - slopes[..., others] * (others >= 0)) ** 2).sum(axis=0))
        return np.sqrt(np.sum(variances, axis=0))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self, "predictive_")
        return _canonical(validate_data(self, X, reset=False, **_INPUT))

    def _checked_groups(self) -> Array | None:
        if self.feature_groups is None:
            return None
        groups = np.asarray(self.feature_groups)
        if groups.shape != (self.n_features_in_,) or not np.isin(groups, GROUPS).all():
            raise ValueError(
                f"feature_groups must give each of the {self.n_features_in_} columns one of {GROUPS}."
            )
        return groups

    def _fit_of(self, task: int) -> TaskFit:
        if task not in self._fits:
            space, rows = self._space, self._space.data.rows(task)
            self._fits[task] = self._place(
                task,
                space.data.X[rows],
                space.data.labels[rows],
                space.folds.of_rows[rows],
                space.units[task],
            )
        return self._fits[task]

    @one_thread()
    def _place(self, task: int | None, X: Matrix, labels: Ints, folds: Ints, units: Units) -> TaskFit:
        """X is in the usual units. `folds` say which fit of the scores has not seen each row."""
        space, n_rows = self._space, len(labels)
        features = [scorer.coordinates.features(X) for scorer in space.scorers] if n_rows else []
        scores = [scorer.by_fold(part) for scorer, part in zip(space.scorers, features, strict=False)]
        design = space.design(X, scores, folds) if n_rows else self._probes[:0]
        margins = margins_of(design, labels)
        hypotheses, structures = self._hypotheses(task, margins)
        components, probability, label_probability, converged = place(
            margins, hypotheses, space.layout, self._probes
        )

        own: tuple[Matrix, ...] = ()
        if features and n_rows >= N_FOLDS:
            dealt = np.lexsort((np.random.default_rng(0).permutation(n_rows), labels)).argsort() % N_FOLDS
            rows = Rows(
                labels, space.data.n_classes, np.where(folds == UNSEEN, dealt, folds), np.array([0, n_rows])
            )
            fit = fit_own(features, rows, design @ components.mean, label_probability)
            own = tuple(
                sparse.csc_array(s.coordinates.on_block(w))
                for s, w in zip(space.scorers, fit.weights, strict=True)
            )
            components.means[:] *= fit.pool_share
            components.covariances[:] *= fit.pool_share**2
            components.means[:, space.layout.intercepts] += fit.intercept
            label_probability = fit.label_probability
        predictive = PoolPredictive(space.feature_map, units, components, own)
        return TaskFit(predictive, label_probability, converged, probability, hypotheses.experts, structures)

    def _become(self, task: int | None, fit: TaskFit | None = None) -> Self:
        """Sets every attribute that depends on the target."""
        fit = fit if task is None else self._fit_of(task)
        assert fit is not None
        self.predictive_, self.converged_ = fit.predictive, bool(fit.converged)
        self.sources_ = self.tasks_[self._numbers != task]
        self.linear_ = not any(
            isinstance(block, KernelBlock) or (isinstance(block, SparseBlock) and block.scale is not None)
            for block in fit.predictive.features.blocks
        )
        self._task, self._fit, self._sources = task, fit, self._numbers[self._numbers != task]
        self._describe()
        self._warn_unless_converged()
        return self

    def _target_effects(self) -> tuple[Floats, Floats]:
        predictive = self.predictive_
        return self._effects(predictive.components.mean[:, None], predictive.own, predictive.units)

    @one_thread()
    def _effects(self, weights: Floats, own: tuple[Matrix, ...], units: Units) -> tuple[Floats, Floats]:
        """Slopes (J, 1 or K, n_features) and intercepts (J, 1 or K) under weights (D, J), in `units`."""
        features, typical = self._space.feature_map, self._typical
        slopes = features.slopes(weights, own, typical)
        design, values = features.expand(typical)
        logits = design.mean(axis=0) @ weights
        for part, own_weights in zip(values, own, strict=False):
            logits += (part @ own_weights.toarray()).mean(axis=0)[:, None]
        center = np.asarray(typical.mean(axis=0))
        if features.narrow:  # a clipped cell must not move the intercept
            narrow = features.narrow
            center[narrow.columns] = narrow.center + narrow.scale * narrow.transform(typical).mean(axis=0)
        intercepts = (
            logits - np.tensordot(center, slopes, 1) + np.tensordot(units.offset, slopes[units.columns], 1)
        )
        slopes[units.columns] *= units.factor[:, None, None]
        basis = contrasts(features.n_classes) if features.n_classes > 2 else np.ones((1, 1))
        return basis @ slopes.T, intercepts.T @ basis.T


def _canonical(X: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X
