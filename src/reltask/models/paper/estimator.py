"""One restart loop for every mixture."""

from abc import abstractmethod
from dataclasses import dataclass, field
from inspect import cleandoc
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeGuard, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import _fit_context
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from reltask.models.base import TaskClassifier, classes_of, generator, number_tasks
from reltask.models.paper.data import SignedData
from reltask.models.paper.evidence import choose_alpha
from reltask.models.paper.kernels import Parameters
from reltask.models.paper.objective import objective_of, pack
from reltask.models.paper.predictive import Predictive
from reltask.models.paper.solvers import conjugate_gradient, lbfgs
from reltask.models.paper.starts import separate_fits, starting_weights
from reltask.support.arrays import Floats, Ints
from reltask.support.portable.linear_algebra import product

_SOLVERS = {"cg": conjugate_gradient, "lbfgs": lbfgs}
_PARAMETERS = """target : hashable, default=None
    The task to predict. None means that there is only one.
alpha : float or "auto", default="auto"
    Precision of the Gaussian prior on the weights of standardised features. "auto" chooses it by the
    evidence of the training rows; 0 is the paper's plain maximum likelihood.
solver : {"lbfgs", "cg"}, default="lbfgs"
    Preconditioned L-BFGS, or the paper's conjugate gradient.
n_init : int, default=2
    Starts, of which the one with the best training objective is kept. The first builds on a separate
    regression for each task, the second on one for all rows, and any others are random.
max_iter : int, default=500
    The most iterations of each start.
tol : float, default=1e-5
    For "cg", the largest entry of the gradient at which it stops; for "lbfgs", the next step in standard
    errors.
random_state : int, RandomState or None, default=None
    Seeds the starts."""
_ATTRIBUTES = """classes_ : ndarray of shape (2,)
sources_ : ndarray of shape (n_sources,)
    The other tasks, sorted.
alpha_ : float
    The prior's precision.
objective_ : float
    The minimised objective of the start that was kept.
n_iter_ : int
converged_ : bool
    If False, `fit` gave a ConvergenceWarning."""

Estimator = TypeVar("Estimator", bound=type)


def with_shared_docs(estimator: Estimator) -> Estimator:
    """Fills {parameters} and {attributes} in the docstring, so that help() is complete."""
    if estimator.__doc__:
        estimator.__doc__ = cleandoc(estimator.__doc__).format(parameters=_PARAMETERS, attributes=_ATTRIBUTES)
    return estimator


@dataclass(kw_only=True, repr=False, eq=False)
class MixtureClassifier(TaskClassifier):
    """What the paper's four methods share."""

    target: Any = field(default=None, kw_only=False)
    alpha: float | str = "auto"
    solver: str = "lbfgs"
    n_init: int = 2
    max_iter: int = 500
    tol: float = 1e-5
    random_state: Any = None

    _reads_sources = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskClassifier._parameter_constraints,
        "alpha": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "solver": [StrOptions(set(_SOLVERS))],
        "n_init": [Interval(Integral, 1, 1000, closed="both")],
        "max_iter": [Interval(Integral, 1, 1_000_000, closed="both")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    @abstractmethod
    def _mixtures(self, n_tasks: int) -> Ints:
        """Which regressions may label each task; see `kernels.log_likelihood`."""

    @abstractmethod
    def _informed_start(self, separate: Floats) -> Floats:
        """Weights for every regression, given one fitted to each task alone."""

    @abstractmethod
    def _keep(self, data: SignedData, fitted: Parameters, membership: Floats) -> Predictive:
        """Sets the model's own attributes."""

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: ArrayLike, y: ArrayLike, tasks: ArrayLike | None = None) -> Self:
        """Fits the model.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Labels of two classes.
        tasks : array-like of shape (n_rows,), optional
            Each row's task. It may be left out only if `target` is None.
        """
        if self._is_plain(X) and type(y) is np.ndarray and y.shape == X.shape[:1] and y.dtype.kind in "bi":
            features, labels, self.n_features_in_ = X, y, X.shape[1]
        else:
            features, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        self.classes_ = classes_of(labels)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y holds {len(self.classes_)} classes, which "
                "AdaptiveTransferClassifier and HierarchicalClassifier can take."
            )
        names, numbers, target = number_tasks(tasks, self.target, len(labels))
        self.sources_ = np.delete(names, target)
        numbers = np.where(numbers == target, 0, numbers + (numbers < target))
        if not self._reads_sources:
            features, labels, numbers = (rows[numbers == 0] for rows in (features, labels, numbers))
        self.predictive_ = self._fit_tasks(SignedData.of(features, labels == self.classes_[1], numbers))
        self._warn_unless_converged()
        return self

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Log-probabilities (n_rows, 2) for rows of the target; the columns follow `classes_`."""
        if not hasattr(self, "predictive_"):  # the check alone would take a third of a small prediction
            check_is_fitted(self, "predictive_")
        if self._is_plain(X) and X.shape[1] == self.n_features_in_:
            return self.predictive_.log_proba(X)
        return self.predictive_.log_proba(validate_data(self, X, dtype=np.float64, reset=False))

    def _is_plain(self, X: Any) -> TypeGuard[Floats]:
        """Whether scikit-learn's checks, which can cost a third of a small fit, would pass X as it is."""
        is_table = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
        has_names = hasattr(self, "feature_names_in_")
        return is_table and X.flags.c_contiguous and not has_names and np.isfinite(X).all()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_tasks(self, data: SignedData) -> Predictive:
        rng = generator(self.random_state)
        # The prior is the same on any orthonormal axes, and on these a diagonal curvature copes with
        # correlated features. Directions with no variation get no weight.
        basis = data.principal_axes()
        rows = data.signed_rows(basis)
        mixtures = self._mixtures(data.n_tasks)

        from_tasks = self._informed_start(separate_fits(rows))
        first, *others = starting_weights(rows, mixtures, from_tasks, basis, self.n_init, rng)
        if isinstance(self.alpha, str):
            self.alpha_, first_start = choose_alpha(rows, mixtures, first)
            objective = objective_of(rows, mixtures, self.alpha_)
        else:
            self.alpha_ = float(self.alpha)
            objective = objective_of(rows, mixtures, self.alpha_)
            first_start = pack(objective, first)

        starts = [first_start, *(pack(objective, weights) for weights in others)]
        solve = _SOLVERS[self.solver]
        solutions = [solve(objective, start, int(self.max_iter), float(self.tol)) for start in starts]
        theta, self.objective_, self.n_iter_, self.converged_ = min(solutions, key=lambda found: found.value)
        fitted = objective.unpack(theta)
        objective(theta)  # leaves its membership at the start that was kept
        return self._keep(data, fitted._replace(weights=product(fitted.weights, basis)), objective.membership)
