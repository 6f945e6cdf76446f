"""Labellers that are one discriminant: over a single chain, or over all tasks' chains at once."""

from numbers import Integral, Real
from typing import Any, ClassVar

from sklearn.utils._param_validation import Interval, StrOptions

from reltask.sequences.base import STRENGTH, Labeller
from reltask.sequences.discriminant import Examples, Factors
from reltask.sequences.training import ChainModel, Inference


class LinearChainCRF(Labeller):
    """A linear-chain CRF for the last task, which ignores the others."""

    def __init__(
        self,
        *,
        alpha: float = 0.002,
        loss: str = "log",
        margin: float = 6.0,
        edge_factors: bool = True,
        decoding: str = "marginal",
        max_iter: int = 500,
        tol: float = 4e-5,
    ):
        self.alpha = alpha
        self.loss = loss
        self.margin = margin
        self.edge_factors = edge_factors
        self.decoding = decoding
        self.max_iter = max_iter
        self.tol = tol

    def _choose_tasks(self, n_tasks: int) -> list[int]:
        return [n_tasks - 1]

    def _fit(self, examples: Examples) -> list[ChainModel]:
        return [self._train(examples, Factors(edges=self.edge_factors), [self.alpha])]


class JointLabeller(Labeller):
    """Altun's joint model: one discriminant over all chains, trained with a cost and a smoothness penalty.

    `alpha` penalises the last task's input weights and `helper_alpha` the other tasks'. The former is the
    stronger, which makes the last task lean on the others' labels rather than learn the words by heart.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Labeller._parameter_constraints,
        "helper_alpha": STRENGTH,
        "context_factors": ["boolean"],
        "smoothness": [Interval(Real, 0, 1000, closed="both")],
        "inference": [StrOptions({"auto", "exact", "messages"})],
        "max_sweeps": [Interval(Integral, 1, 1000, closed="both")],
    }

    def __init__(
        self,
        *,
        alpha: float = 5.0,
        helper_alpha: float = 0.15,
        loss: str = "hamming",
        margin: float = 6.0,
        context_factors: bool = True,
        edge_factors: bool = True,
        smoothness: float = 10.0,
        inference: str = "auto",
        max_sweeps: int = 10,
        decoding: str = "marginal",
        max_iter: int = 500,
        tol: float = 1e-4,
    ):
        self.alpha = alpha
        self.helper_alpha = helper_alpha
        self.loss = loss
        self.margin = margin
        self.context_factors = context_factors
        self.edge_factors = edge_factors
        self.smoothness = smoothness
        self.inference = inference
        self.max_sweeps = max_sweeps
        self.decoding = decoding
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, examples: Examples) -> list[ChainModel]:
        structure = Factors(self.context_factors, self.edge_factors, self.smoothness)
        alphas = [*[self.helper_alpha] * (len(examples.sizes) - 1), self.alpha]
        return [self._train(examples, structure, alphas, Inference(self.inference, self.max_sweeps))]


class FactorialCRF(JointLabeller):
    """The factorial CRF of Sutton, McCallum and Rohanimanesh (2007): chains that meet only at the same
    token, trained by likelihood. It is the joint model with that model's additions switched off.
    """

    loss, margin, context_factors, edge_factors, smoothness = "log", 0.0, False, False, 0.0

    def __init__(
        self,
        *,
        alpha: float = 0.3,
        helper_alpha: float = 0.01,
        inference: str = "auto",
        max_sweeps: int = 10,
        decoding: str = "marginal",
        max_iter: int = 500,
        tol: float = 4e-5,
    ):
        self.alpha = alpha
        self.helper_alpha = helper_alpha
        self.inference = inference
        self.max_sweeps = max_sweeps
        self.decoding = decoding
        self.max_iter = max_iter
        self.tol = tol
