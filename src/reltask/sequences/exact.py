"""Exact inference over the product of the chains' labels.

A move changes the last chain's label first and the first chain's last. Every table's labels are at hand in
one of those stages, so a token costs (product of the sizes) x (sum of the sizes), not the product squared.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reltask.sequences.batches import Batch
from reltask.sequences.potentials import (
    CURRENT,
    PREVIOUS,
    Clique,
    Potentials,
    agreement,
    bigram,
    exponentiate,
    lead_in,
    lookback,
    transition,
)
from reltask.sequences.stages import LastStage, Stage
from reltask.sequences.trellis import Nodes, Trellis
from reltask.sequences.viterbi import viterbi
from reltask.support.arrays import Floats, Ints

_FEW_LABELS = 5


class ExactPosterior:
    def __init__(self, potentials: Potentials, batch: Batch):
        self._batch, self._sizes = batch, potentials.sizes
        chains = range(len(self._sizes))
        self._log_scale = np.zeros(batch.size)

        self._agreements = Clique(
            potentials.tables, map(agreement, chains), tuple((chain, CURRENT) for chain in chains)
        )
        factors = [self._exponentiate(scores) for scores in potentials.nodes]
        rest = np.ones((1, len(batch.sentence)))
        for factor in factors[1:]:
            rest = (rest[:, None] * factor).reshape(-1, len(batch.sentence))
        link = np.broadcast_to(self._agreements.factor, self._sizes).reshape(self._sizes[0], -1).copy()
        self._nodes = Nodes(factors[0], link, rest)
        self._edges = None if potentials.edges is None else self._exponentiate(potentials.edges)

        self._cliques: list[Clique] = []
        self._stages: list[Stage] = []
        for chain in reversed(chains):
            clique = Clique(
                potentials.tables,
                [transition(chain), lookback(chain), bigram(chain), lead_in(chain - 1)],
                ((chain - 1, PREVIOUS), (chain + 1, CURRENT), *transition(chain)),
            )
            outer = math.prod(self._sizes[:chain]) // clique.factor.shape[0]
            inner = math.prod(self._sizes[chain + 1 :]) // clique.factor.shape[1]
            self._cliques.append(clique)
            if chain == chains[-1] and (self._edges is not None or self._sizes[chain] <= _FEW_LABELS):
                self._stages.append(LastStage(clique.factor, self._edges, outer))
            else:
                self._stages.append(Stage(clique.factor, outer, inner))

        lengths = np.bincount(batch.sentence)
        self._log_scale += lengths * self._agreements.shift
        self._log_scale += (lengths - 1) * sum(clique.shift for clique in self._cliques)

    @staticmethod
    def cells_per_token(sizes: Sequence[int]) -> int:
        return math.prod(sizes)

    @cached_property
    def _trellis(self) -> Trellis:
        return Trellis(self._batch, self._nodes, self._stages)

    def log_partition(self) -> Floats:
        return self._trellis.log_partition + self._log_scale

    def marginals(self) -> list[Floats]:
        found = self._nodes.zeros()
        for _ in self._trellis.backward(found):
            pass
        return self._per_chain(found)

    def expected_counts(self, weights: Floats | None = None) -> Potentials:
        marginals = self._nodes.zeros()
        totals = [np.zeros(stage.table.shape) for stage in self._stages]
        of_edges = np.zeros((0, 0, 0) if self._edges is None else self._edges.shape)
        for at, moves, before, after in self._trellis.backward(marginals, weights):
            self._stages[at].count(before, after, moves, totals[at], of_edges)
        tables = self._agreements.split(marginals.link.reshape(self._sizes))
        for clique, total in zip(self._cliques, totals, strict=True):
            tables |= clique.split(total * clique.factor)
        return Potentials(self._per_chain(marginals), tables, None if self._edges is None else of_edges)

    def best_labels(self) -> Ints:
        return np.array(np.unravel_index(viterbi(self._batch, self._nodes, self._stages), self._sizes))

    def _exponentiate(self, scores: Floats) -> Floats:
        factors, log_scale = exponentiate(scores, self._batch)
        self._log_scale += log_scale
        return factors

    def _per_chain(self, marginals: Nodes) -> list[Floats]:
        rest, axes = marginals.rest.reshape(*self._sizes[1:], -1), range(len(self._sizes) - 1)
        return [marginals.first, *(rest.sum(axis=tuple(a for a in axes if a != axis)) for axis in axes)]
