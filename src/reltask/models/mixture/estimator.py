"""One restart loop for every mixture."""

from abc import abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from reltask.models.base import TaskClassifier, TaskData
from reltask.models.mixture.evidence import choose_alpha
from reltask.models.mixture.objective import Objective, Parameters, Rows, single_slots
from reltask.models.mixture.solvers import SOLVERS, lbfgs
from reltask.models.predictive import Predictive
from reltask.models.principal_axes import principal_axes, with_constant
from reltask.support.arrays import Floats, Ints

_INFORMED_JITTER = 0.3  # two regressions that start equal would stay equal


class MixtureClassifier(TaskClassifier):
    """Parameters shared by the paper's four methods.

    target: the task to predict.
    alpha: precision of the Gaussian prior on the weights of standardised features. "auto" chooses it by
        the evidence of the training rows; 0 is the paper's plain maximum likelihood.
    solver: "lbfgs", or "cg" for the paper's conjugate gradient.
    n_init: starts, of which the one with the best training objective is kept. The first builds on a
        separate regression for each task, and the others are random.
    max_iter, tol: the stopping rule of each start.

    Fitted: `alpha_`, `objective_` (minimised), `n_iter_`, `converged_`, `sources_`, `classes_`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskClassifier._parameter_constraints,
        "alpha": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "solver": [StrOptions(set(SOLVERS))],
        "n_init": [Interval(Integral, 1, 1000, closed="both")],
        "max_iter": [Interval(Integral, 1, 1_000_000, closed="both")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        target: Any = None,
        *,
        alpha: float | str = "auto",
        solver: str = "lbfgs",
        n_init: int = 2,
        max_iter: int = 500,
        tol: float = 1e-5,
        random_state: Any = None,
    ) -> None:
        self.target = target
        self.alpha = alpha
        self.solver = solver
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @abstractmethod
    def _slots(self, n_tasks: int) -> Ints:
        """Which regressions may label each task; see `kernels.log_likelihood`."""

    @abstractmethod
    def _informed_start(self, separate: Floats) -> Floats:
        """Weights for every regression, given one fitted to each task alone."""

    @abstractmethod
    def _keep(self, data: TaskData, fitted: Parameters, membership: Floats) -> Predictive:
        """Sets the model's own attributes."""

    def _fit_tasks(self, data: TaskData) -> Predictive:
        rng = check_random_state(self.random_state)
        # The prior is the same on any orthonormal axes, and on these a diagonal curvature copes with
        # correlated features. Directions with no variation get no weight.
        basis = with_constant(principal_axes(data.design[:, :-1])[0])
        signed = basis.T @ data.design.T
        signed *= data.signs
        rows, slots = Rows(signed, data.bounds), self._slots(data.n_tasks)

        informed = self._informed_start(_separate_fits(rows))
        # Drawn before the rotation, so that a start does not hang on how the axes happen to be signed.
        noise = rng.standard_normal((self.n_init, len(informed), len(basis))) @ basis / np.sqrt(len(basis))
        informed = informed + _INFORMED_JITTER * noise[0]
        if isinstance(self.alpha, str):
            self.alpha_, first = choose_alpha(rows, slots, informed)
            objective = Objective(rows, slots, self.alpha_)
        else:
            self.alpha_ = float(self.alpha)
            objective = Objective(rows, slots, self.alpha_)
            first = objective.pack(informed)

        starts = [first, *map(objective.pack, noise[1:])]
        solutions = (SOLVERS[self.solver](objective, start, self.max_iter, self.tol) for start in starts)
        theta, self.objective_, self.n_iter_, self.converged_ = min(solutions, key=lambda found: found.value)
        fitted = objective.unpack(theta)
        return self._keep(
            data, fitted._replace(weights=fitted.weights @ basis.T), objective.membership(theta)
        )


def _separate_fits(rows: Rows) -> Floats:
    """A rough regression for each task, with a prior since a small task is often separable."""
    objective = Objective(rows, single_slots(np.arange(len(rows.bounds) - 1)[:, None]), alpha=1.0)
    start = objective.pack(np.zeros(objective.weights_shape))
    return objective.unpack(lbfgs(objective, start, max_iter=8, tol=0.3).theta).weights
