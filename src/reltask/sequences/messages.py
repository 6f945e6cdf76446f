"""Approximate inference: exact within each chain, with belief propagation between neighbouring chains.

Write y, y' for a chain's previous and current label and z, z' for those of the chain below it. At each move
the two share the factor upper(y, y', z') lower(y, z, z'). Each chain runs forward-backward with that factor
averaged over what the other believes of the move, leaving out what it told the other there itself. At a
fixed point the log-partition is Bethe's approximation, and the expected counts are its gradient.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from reltask.sequences.batches import Batch
from reltask.sequences.potentials import (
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

_DAMPING = 0.3  # the share of its last value that a message keeps, against oscillation


class MessagePosterior:
    """Sweeps down and up the chains until no marginal moves by `tol`, at most `max_sweeps` times."""

    def __init__(self, potentials: Potentials, batch: Batch, max_sweeps: int, tol: float = 1e-4):
        self._batch = batch
        self._chains = [_Chain(potentials, chain, batch) for chain in range(len(potentials.nodes))]
        links = list(pairwise(self._chains))
        self._chains[0].update()
        for sweep in range(max_sweeps if links else 0):
            earlier = self.marginals()
            for upper, lower in links:
                upper.send_down(lower, _DAMPING if sweep else 0.0)
                lower.update()
            for upper, lower in reversed(links):
                upper.receive_from(lower)
                upper.update()
            if all(np.abs(new - old).max() < tol for new, old in zip(self.marginals(), earlier, strict=True)):
                break

    @staticmethod
    def cells_per_token(sizes: Sequence[int]) -> int:
        return sizes[0] + sum(lower * (upper + lower) for upper, lower in pairwise(sizes))

    def log_partition(self) -> Floats:
        # Upward messages are left unnormalised, which makes the links' own terms in Bethe's formula vanish.
        return np.sum([chain.log_partition + chain.log_scale for chain in self._chains], axis=0)

    def marginals(self) -> list[Floats]:
        return [chain.marginals for chain in self._chains]

    def expected_counts(self, weights: Floats | None = None) -> Potentials:
        weights = (np.ones(self._batch.size) if weights is None else weights)[self._batch.sentence]
        of_starts, of_moves = np.split(weights, [self._batch.size])
        counts = Potentials([marginals * weights for marginals in self.marginals()], {})
        for chain in self._chains:
            counts.tables |= chain.upper.split(chain.upper_counts(of_moves))
        for number, (upper, lower) in enumerate(pairwise(self._chains)):
            at_starts = (upper.start_without(upper.start_from_below) * of_starts) @ lower.start_for_above().T
            counts.tables[agreement(number)] += upper.start.factor * at_starts
            # (z', y, moves) @ (z', moves, z)
            at_moves = (upper.for_below() * of_moves).swapaxes(0, 1) @ lower.for_above().transpose(1, 2, 0)
            counts.tables |= upper.lower.split(upper.lower_factor * at_moves.transpose(1, 2, 0))
        if self._chains[-1].edges is not None:
            counts.edges = self._chains[-1].for_above() * self._chains[-1].above() * of_moves
        return counts

    def best_labels(self) -> Ints:
        """Each chain's best path, given the messages that it has received."""
        return np.array([viterbi(self._batch, chain.nodes(), [chain.stage()]) for chain in self._chains])


class _Chain:
    """One chain, its link to the one below, and the messages it has received. The last's z has one value."""

    def __init__(self, potentials: Potentials, chain: int, batch: Batch):
        tables, (size, below, *_) = potentials.tables, [*potentials.sizes[chain:], 1]
        self._batch = batch
        scopes = [transition(chain), agreement(chain), lookback(chain), bigram(chain)]
        self.upper = Clique(tables, scopes, bigram(chain))
        self.lower = Clique(tables, [lead_in(chain)], lead_in(chain))
        self.start = Clique(tables, [agreement(chain)], agreement(chain))
        self.lower_factor = np.broadcast_to(self.lower.factor, (size, below, below))

        self._node, self.log_scale = exponentiate(potentials.nodes[chain], batch)
        moves = np.bincount(batch.sentence) - 1
        self.log_scale += self.start.shift + moves * (self.upper.shift + self.lower.shift)
        self.edges = None
        if chain == len(potentials.nodes) - 1 and potentials.edges is not None:
            self.edges, log_scale = exponentiate(potentials.edges, batch)
            self.log_scale += log_scale

        self.log_partition, self.marginals = np.zeros(batch.size), np.zeros(self._node.shape)
        self._before, self._after = np.zeros((2, size, len(batch.origins)))  # around each move
        self.from_above: Floats | None = None  # (y, y', moves)
        self.from_below = np.ones((size, below, len(batch.origins)))  # (y, z', moves)
        self.start_from_above, self.start_from_below = np.ones((2, size, batch.size))

    def update(self) -> None:
        nodes = self.nodes()
        trellis, found = Trellis(self._batch, nodes, [self.stage()]), nodes.zeros()
        for _, moves, before, after in trellis.backward(found):
            self._before[:, moves], self._after[:, moves] = before, after
        self.log_partition, self.marginals = trellis.log_partition, found.first

    def nodes(self) -> Nodes:
        node = self._node.copy()
        node[:, : self._batch.size] *= self.start_from_above * self.start_from_below
        return Nodes(node, np.ones((len(node), 1)), np.ones((1, node.shape[1])))

    def stage(self) -> Stage:
        if self._is_top:
            return _TopStage(self.upper.factor, self.from_below)
        size = len(self._node)
        return LastStage(np.ones((1, 1, size, size)), self._own_edges() * self.above())

    def send_down(self, lower: "_Chain", damping: float) -> None:
        # (z', z, y) @ (z', y, moves)
        of_moves = (self.lower_factor.T @ self.for_below().swapaxes(0, 1)).swapaxes(0, 1)
        of_starts = self.start.factor.T @ self.start_without(self.start_from_below)
        lower.from_above = _blend(of_moves / of_moves.sum(axis=(0, 1)), lower.above(), damping)
        lower.start_from_above = _blend(of_starts / of_starts.sum(axis=0), lower.start_from_above, damping)

    def receive_from(self, lower: "_Chain") -> None:
        # (z', y, z) @ (z', z, moves)
        message = self.lower_factor.transpose(2, 0, 1) @ lower.for_above().swapaxes(0, 1)
        self.from_below = np.ascontiguousarray(message.swapaxes(0, 1))
        self.start_from_below = self.start.factor @ lower.start_for_above()

    def above(self) -> Floats:
        return np.ones(1) if self.from_above is None else self.from_above

    def for_above(self) -> Floats:
        """The belief in (y, y') at each move, without the message from above."""
        return self._before[:, None] * self._own_edges() * self._after

    def for_below(self) -> Floats:
        """The belief in (y, z') at each move, without the message from below."""
        return self._before[:, None] * (self.upper.factor.swapaxes(1, 2) @ self._ahead())

    def start_for_above(self) -> Floats:
        return self.start_without(self.start_from_above)

    def start_without(self, message: Floats) -> Floats:
        return self.marginals[:, : self._batch.size] / message

    def upper_counts(self, weights: Floats) -> Floats:
        behind = (self._before * weights)[:, None] * self.from_below
        return self.upper.factor * (self._ahead() @ behind.swapaxes(1, 2))

    @property
    def _is_top(self) -> bool:
        return self.from_above is None and self.edges is None

    def _own_edges(self) -> Floats:
        averaged = self.upper.factor @ self.from_below
        return averaged if self.edges is None else averaged * self.edges

    def _ahead(self) -> Floats:
        """The backward message times every factor of (y, y') but `upper`; (y', moves) if there are none."""
        ahead = self._after * self.above()
        return ahead if self.edges is None else ahead * self.edges


class _TopStage(Stage):
    """The first chain hears only from below, so its (y, y') factors need never be formed."""

    def __init__(self, upper: Floats, from_below: Floats):
        size = len(upper)
        super().__init__(np.ones((1, 1, size, size)))
        self._upper, self._from_below = upper, from_below
        self._flat = upper.swapaxes(1, 2).reshape(-1, size)  # (y z', y')

    def forward(self, states: Floats, moves: slice) -> Floats:
        return self._flat.T @ (states[:, None] * self._from_below[:, :, moves]).reshape(len(self._flat), -1)

    def backward(self, states: Floats, moves: slice) -> Floats:
        message = self._from_below[:, :, moves]
        return np.einsum("yzs,yzs->ys", (self._flat @ states).reshape(message.shape), message)

    def factor(self, moves: slice) -> Floats:
        return (self._upper @ self._from_below[:, :, moves])[None, None]


def _blend(new: Floats, old: Floats, damping: float) -> Floats:
    return (1 - damping) * new + damping * old
