"""Cost-sensitive training of a discriminant, and labelling with the result."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reltask.sequences.batches import Batch, batches
from reltask.sequences.discriminant import Discriminant, Examples
from reltask.sequences.exact import ExactPosterior
from reltask.sequences.features import Features
from reltask.sequences.messages import MessagePosterior
from reltask.sequences.potentials import Posterior, Potentials, Scope
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.support.lbfgs import minimise

MAX_EXACT_STATES = 100_000
_AUTO_EXACT_STATES = 15_000  # about where messages become the quicker
_CELLS_PER_BATCH = 1 << 20
_FEWEST_TOKENS_PER_BATCH = 256


@dataclass(frozen=True)
class Inference:
    method: str = "exact"  # or "messages", or "auto" for exact wherever that is the quicker
    max_sweeps: int = 10

    def batches(self, discriminant: Discriminant, lengths: Ints) -> Iterator[Batch]:
        sizes = discriminant.sizes
        kind = ExactPosterior if self._is_exact(sizes) else MessagePosterior
        cells = max(kind.cells_per_token(sizes), discriminant.most_outcomes)
        return batches(lengths, max(_FEWEST_TOKENS_PER_BATCH, _CELLS_PER_BATCH // cells))

    def posterior(self, potentials: Potentials, batch: Batch) -> Posterior:
        if self._is_exact(potentials.sizes):
            return ExactPosterior(potentials, batch)
        return MessagePosterior(potentials, batch, self.max_sweeps)

    def _is_exact(self, sizes: Sequence[int]) -> bool:
        states = math.prod(sizes)
        if self.method == "exact" and states > MAX_EXACT_STATES:
            raise UserError(
                f"The tasks' labels have {states:,} combinations, and exact inference takes at most "
                f"{MAX_EXACT_STATES:,}. Use inference='messages'."
            )
        if self.method == "auto":
            return len(sizes) <= 2 or states <= _AUTO_EXACT_STATES
        return self.method == "exact"


EXACT = Inference()


class SoftmaxMargin:
    """The softmax-margin loss with an L2 penalty:

        sum over sentences of log sum_y exp(F(x, y) + cost(y) - F(x, truth))  +  sum of alpha theta^2

    The cost is nothing (`loss="log"`, the CRF's likelihood), `margin` for each wrong label ("hamming"),
    or `margin` for any labelling but the true one ("zero_one").
    """

    def __init__(
        self,
        discriminant: Discriminant,
        examples: Examples,
        alphas: Sequence[float],
        loss: str,
        margin: float,
        inference: Inference,
    ):
        self.discriminant, self.inference = discriminant, inference
        self._loss, self._margin = loss, margin
        self.n_tokens = len(examples.features)
        self.penalties = discriminant.penalties(alphas)
        _keep_freed_memory()
        features = _commonest_first(examples.features)
        self._batches = [
            (batch, features[batch.tokens], examples.labels.take(batch.tokens, axis=1))
            for batch in inference.batches(discriminant, examples.lengths)
        ]
        # Between the counts themselves and no scaling, their root took the fewest iterations.
        self.curvature = 2 * self.penalties + 0.1 * np.sqrt(discriminant.evidence)

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        gradient = self.penalties * theta
        value = float(gradient @ theta)
        gradient *= 2
        tables = self.discriminant.tables(theta)
        of_tables: dict[Scope, Any] = defaultdict(float)
        for batch, features, labels in self._batches:
            potentials = self.discriminant.potentials(theta, tables, features, batch)
            losses, slopes = self._losses(potentials, batch, labels)
            value += losses.sum()
            self.discriminant.add_input_gradient(gradient, slopes, features, batch)
            for scope, slope in slopes.tables.items():
                of_tables[scope] += slope
        self.discriminant.add_table_gradient(gradient, of_tables)
        # A trial step so long that every path underflows has to be refused.
        return (value if math.isfinite(value + gradient.sum()) else math.inf), gradient

    def _losses(self, potentials: Potentials, batch: Batch, labels: Ints) -> tuple[Floats, Potentials]:
        if self._loss == "hamming":
            # Lowering the true label by the margin is raising all others, as far as differences go.
            for node, own in zip(potentials.nodes, labels, strict=True):
                node[own, np.arange(len(own))] -= self._margin
        posterior = self.inference.posterior(potentials, batch)
        losses = posterior.log_partition() - potentials.score(batch, labels)
        weights = np.ones(batch.size)
        if self._loss == "zero_one":
            # With p the truth's probability, the sum is (p + exp(margin) (1 - p)) / p.
            share = math.exp(-self._margin) + math.expm1(-self._margin) * np.expm1(-losses.clip(min=0))
            losses, weights = losses + self._margin + np.log(share), 1 / share
        slopes = posterior.expected_counts(weights)
        slopes.subtract(batch, labels, weights[batch.sentence])
        return losses, slopes


@dataclass(frozen=True)
class ChainModel:
    discriminant: Discriminant
    theta: Floats
    inference: Inference
    iterations: int
    converged: bool

    def posteriors(self, features: Features, lengths: Ints) -> Iterator[tuple[Batch, Posterior]]:
        tables = self.discriminant.tables(self.theta)
        for batch in self.inference.batches(self.discriminant, lengths):
            potentials = self.discriminant.potentials(self.theta, tables, features[batch.tokens], batch)
            yield batch, self.inference.posterior(potentials, batch)

    def marginals(self, features: Features, lengths: Ints) -> list[Floats]:
        """Per chain, (tokens, labels)."""
        found = [np.empty((len(features), size)) for size in self.discriminant.sizes]
        for batch, posterior in self.posteriors(features, lengths):
            for whole, part in zip(found, posterior.marginals(), strict=True):
                whole[batch.tokens] = part.T
        return found

    def label(self, features: Features, lengths: Ints, decoding: str) -> Ints:
        """(chains, tokens): the best labelling ("viterbi") or each token's likeliest labels ("marginal")."""
        labels = np.empty((len(self.discriminant.sizes), len(features)), dtype=np.int64)
        for batch, posterior in self.posteriors(features, lengths):
            if decoding == "viterbi":
                labels[:, batch.tokens] = posterior.best_labels()
            else:
                labels[:, batch.tokens] = [part.argmax(axis=0) for part in posterior.marginals()]
        return labels


def train(objective: SoftmaxMargin, max_iter: int, tol: float) -> ChainModel:
    """Stops when the next step promises less than `tol` for each token."""
    start = np.zeros(len(objective.curvature))
    least_gain = tol * objective.n_tokens
    theta, n_iter, converged = minimise(objective, start, objective.curvature, max_iter, least_gain)
    return ChainModel(objective.discriminant, theta, objective.inference, n_iter, converged)


def _commonest_first(features: Features) -> Features:
    """In this order the branches that depend on a feature's number of weights are mostly predicted."""
    occurrences = np.bincount(features.ravel() + 1)[features + 1]
    return np.take_along_axis(features, np.argsort(-occurrences, axis=1, kind="stable"), axis=1)


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops handing smaller ones back to the system.

    Otherwise a third of the time goes on faulting the same pages in again for every batch.
    """
    np.empty(30 << 20, dtype=np.uint8)
