"""Labellers that are one discriminant: over a single chain, or over all tasks' chains at once."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

from sklearn.utils._param_validation import Interval, StrOptions

from reltask.sequences.base import Labeller
from reltask.sequences.discriminant import Examples, Factors
from reltask.sequences.training import ChainModel, Inference


@dataclass(kw_only=True, repr=False, eq=False)
class LinearChainCRF(Labeller):
    """A linear-chain CRF for the last task, which ignores the others."""

    alpha: float = 0.002
    loss: str = "log"
    margin: float = 6.0
    edge_factors: bool = True

    def _choose_tasks(self, n_tasks: int) -> list[int]:
        return [n_tasks - 1]

    def _fit(self, examples: Examples) -> list[ChainModel]:
        return [self._train(examples, Factors(edges=self.edge_factors), [self.alpha])]


@dataclass(kw_only=True, repr=False, eq=False)
class FactorialCRF(Labeller):
    """The factorial CRF of Sutton, McCallum and Rohanimanesh (2007): chains that meet only at the same token.

    `alpha` penalises the last task's input weights and `helper_alpha` the other tasks'. The former is the
    stronger, which makes the last task lean on the others' labels rather than learn the words by heart.
    """

    alpha: float = 0.3
    helper_alpha: float = 0.01
    inference: str = "auto"
    max_sweeps: int = 10

    context_factors, edge_factors, smoothness = False, False, 0.0
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Labeller._parameter_constraints,
        "context_factors": ["boolean"],
        "smoothness": [Interval(Real, 0, 1000, closed="both")],
        "inference": [StrOptions({"auto", "exact", "messages"})],
        "max_sweeps": [Interval(Integral, 1, 1000, closed="both")],
    }

    def _fit(self, examples: Examples) -> list[ChainModel]:
        factors = Factors(self.context_factors, self.edge_factors, self.smoothness)
        alphas = [*[self.helper_alpha] * (len(examples.sizes) - 1), self.alpha]
        return [self._train(examples, factors, alphas, Inference(self.inference, self.max_sweeps))]


@dataclass(kw_only=True, repr=False, eq=False)
class JointLabeller(FactorialCRF):
    """Altun's joint model: the factorial CRF with tables across two tokens, a cost, and smoothness."""

    alpha: float = 5.0
    helper_alpha: float = 0.15
    loss: str = "hamming"
    margin: float = 6.0
    context_factors: bool = True
    edge_factors: bool = True
    smoothness: float = 10.0
    tol: float = 1e-4
