"""One linear discriminant over all chains: from a vector of parameters to potentials, and gradients back."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reltask.sequences import potentials as scopes
from reltask.sequences.batches import Batch
from reltask.sequences.features import Features
from reltask.sequences.potentials import CURRENT, Potentials, Scope
from reltask.sequences.smoothing import covariance_root, likeness
from reltask.sequences.weights import InputWeights
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError

MAX_TABLE_WEIGHTS = 4_000_000
_MIN_EDGE_COUNT = 3


@dataclass(frozen=True)
class Examples:
    """Training sentences, end to end."""

    features: Features
    lengths: Ints
    labels: Ints  # (chains, tokens)
    sizes: Sequence[int]  # how many labels each chain has


@dataclass(frozen=True)
class Factors:
    """Which factors there are, beyond each chain's own and the agreement of neighbouring chains."""

    context: bool = False  # neighbouring chains share tables over two tokens
    edges: bool = False  # the last chain's transitions depend on the input
    smoothness: float = 0.0
    density: int = 9  # see InputWeights


class Discriminant:
    """Parameters are each chain's input weights, then the edges', then the tables."""

    def __init__(self, examples: Examples, factors: Factors):
        self.sizes = list(examples.sizes)
        features, labels, last = examples.features, examples.labels, self.sizes[-1]
        starts = np.cumsum(examples.lengths) - examples.lengths
        follows = np.setdiff1d(np.arange(len(features)), starts)
        self._shapes = _table_shapes(self.sizes, factors.context)

        self._inputs = [
            InputWeights(features, own, size, factors.density)
            for own, size in zip(labels, self.sizes, strict=True)
        ]
        if factors.edges:
            moves = labels[-1, follows - 1] * last + labels[-1, follows]
            self._inputs.append(
                InputWeights(features[follows], moves, last**2, factors.density, _MIN_EDGE_COUNT)
            )
        self.most_outcomes = max(inputs.n_outcomes for inputs in self._inputs)
        self._roots = [
            covariance_root(likeness(labels, follows, chain, size), factors.smoothness)
            for chain, size in enumerate(self.sizes if factors.smoothness else [])
        ]

        evidence = [inputs.evidence for inputs in self._inputs]
        for scope, shape in self._shapes.items():
            tokens = np.arange(len(features)) if all(time == CURRENT for _, time in scope) else follows
            cells = np.ravel_multi_index([labels[chain, tokens + time] for chain, time in scope], shape)
            evidence.append(np.bincount(cells, minlength=math.prod(shape)))
        self.evidence = np.concatenate(evidence)
        self._lengths = [len(part) for part in evidence]

    def penalties(self, alphas: Sequence[float]) -> Floats:
        """Each parameter's L2 strength: its chain's for input weights, and the weakest for tables."""
        of_inputs = [*alphas, alphas[-1]][: len(self._inputs)]
        return np.repeat([*of_inputs, *[min(alphas)] * len(self._shapes)], self._lengths).astype(float)

    def tables(self, theta: Floats) -> dict[Scope, Floats]:
        parts = self._split(theta)[len(self._inputs) :]
        return {
            scope: self._smooth(scope, part.reshape(shape))
            for (scope, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def potentials(
        self, theta: Floats, tables: dict[Scope, Floats], features: Features, batch: Batch
    ) -> Potentials:
        """`features` are those of the batch's columns, and `tables` come from the same `theta`."""
        scores = [inputs.scores(part, read) for inputs, part, read in self._by_input(theta, features, batch)]
        chains, last = len(self.sizes), self.sizes[-1]
        edges = scores[chains].reshape(last, last, -1) if len(scores) > chains else None
        return Potentials(scores[:chains], tables, edges)

    def add_input_gradient(
        self, gradient: Floats, slopes: Potentials, features: Features, batch: Batch
    ) -> None:
        of_scores = list(slopes.nodes)
        if slopes.edges is not None:
            of_scores.append(slopes.edges.reshape(self.sizes[-1] ** 2, -1))
        for at, (inputs, part, read) in enumerate(self._by_input(gradient, features, batch)):
            inputs.add_gradient(part, read, of_scores[at])

    def add_table_gradient(self, gradient: Floats, slopes: Mapping[Scope, Floats]) -> None:
        for scope, part in zip(self._shapes, self._split(gradient)[len(self._inputs) :], strict=True):
            part += self._smooth(scope, slopes[scope]).ravel()

    def _by_input(self, vector: Floats, features: Features, batch: Batch) -> Iterator[tuple]:
        """Each set of input weights, its part of `vector`, and what it reads: edges only the moves."""
        read = [*[features] * len(self.sizes), features[batch.size :]]
        return zip(self._inputs, self._split(vector), read, strict=False)

    def _split(self, vector: Floats) -> list[Floats]:
        return np.split(vector, np.cumsum(self._lengths[:-1]))

    def _smooth(self, scope: Scope, table: Floats) -> Floats:
        if self._roots:
            for chain, _ in scope:  # each product moves the first axis to the end
                table = np.tensordot(table, self._roots[chain], (0, 0))
        return table


def _table_shapes(sizes: Sequence[int], context: bool) -> dict[Scope, tuple[int, ...]]:
    links = [scopes.agreement, *([scopes.lookback, scopes.bigram, scopes.lead_in] if context else [])]
    every = [scopes.transition(chain) for chain in range(len(sizes))]
    every += [link(chain) for chain in range(len(sizes) - 1) for link in links]
    shapes = {scope: tuple(sizes[chain] for chain, _ in scope) for scope in every}
    if (weights := sum(map(math.prod, shapes.values()))) > MAX_TABLE_WEIGHTS:
        raise UserError(
            f"Tasks with {' and '.join(f'{size:,}' for size in sizes)} labels need {weights:,} weights for "
            f"their combinations; the limit is {MAX_TABLE_WEIGHTS:,}. Merge rare labels."
        )
    return shapes
