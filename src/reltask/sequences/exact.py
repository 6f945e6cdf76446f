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
from reltask.sequences.stages import EdgeStage, Stage
from reltask.sequences.trellis import Trellis, viterbi
from reltask.support.arrays import Floats, Ints


class ExactPosterior:
    def __init__(self, potentials: Potentials, batch: Batch):
        self._batch, self._sizes = batch, potentials.sizes
        chains = range(len(self._sizes))
        self._log_scale = np.zeros(batch.size)

        self._agreements = Clique(
            potentials.tables, map(agreement, chains), tuple((chain, CURRENT) for chain in chains)
        )
        node = self._agreements.factor[..., None]
        for chain in reversed(chains):
            factors, log_scale = exponentiate(potentials.nodes[chain], batch)
            node = node * np.expand_dims(factors, [other for other in chains if other != chain])
            self._log_scale += log_scale
        self._node = node.reshape(math.prod(self._sizes), -1)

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
            if chain == chains[-1] and potentials.edges is not None:
                edges, log_scale = exponentiate(potentials.edges, batch)
                self._stages.append(EdgeStage(clique.factor, edges, outer))
                self._log_scale += log_scale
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
        return Trellis(self._batch, self._node, self._stages)

    def log_partition(self) -> Floats:
        return self._trellis.log_partition + self._log_scale

    def marginals(self) -> list[Floats]:
        return self._per_chain(self._trellis.marginals)

    def expected_counts(self, weights: Floats | None = None) -> Potentials:
        joint, after = self._trellis.marginals, self._trellis.after
        if weights is not None:
            joint, after = joint * weights, after * weights[self._batch.size :]
        counts = Potentials(self._per_chain(joint), {})
        if len(self._sizes) > 1:
            counts.tables |= self._agreements.split(joint.sum(axis=1).reshape(self._sizes))
        for at, (clique, stage) in enumerate(zip(self._cliques, self._stages, strict=True)):
            of_table, of_edges = stage.counts(self._trellis.before[at], after[at])
            counts.tables |= clique.split(of_table)
            if of_edges is not None:
                counts.edges = of_edges
        return counts

    def best_labels(self) -> Ints:
        return np.array(np.unravel_index(viterbi(self._batch, self._node, self._stages), self._sizes))

    def _per_chain(self, joint: Floats) -> list[Floats]:
        chains = range(len(self._sizes))
        joint = joint.reshape(*self._sizes, -1)
        return [joint.sum(axis=tuple(other for other in chains if other != chain)) for chain in chains]
