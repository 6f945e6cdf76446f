"""The posterior of the share of each task, and of which rows, an expert of the target's labelled."""

import numpy as np

from reltask.models.adaptive.pool.ep import GRID, N_CELLS
from reltask.models.adaptive.pool.gaussian import NOBODY
from reltask.models.adaptive.pool.posterior import Structure
from reltask.support.arrays import Floats, Ints

_INTERVAL = (0.025, 0.975)


class Relevance:
    def __init__(self, bounds: Ints, n_chains: int) -> None:
        self._sizes = np.diff(bounds)
        self.of_rows = np.zeros(bounds[-1])
        self._partly = np.zeros((len(self._sizes), N_CELLS))
        self._wholly = np.zeros(len(self._sizes))
        self._chain_weights, self._chain_sums = np.zeros(n_chains), np.zeros((n_chains, len(self._sizes)))

    def add(self, structure: Structure, chain: int, experts: Ints, probability: Floats) -> None:
        """Counts hypotheses within one structure, given the target's `experts` (H, 2) under each."""
        before = self.of_tasks
        pairs, mixed = structure.pairs, structure.pairs[:, 1] != NOBODY
        uses = np.zeros((len(experts), pairs.max() + 2), dtype=bool)  # the last column is NOBODY's
        np.put_along_axis(uses, experts, True, axis=1)
        uses[:, NOBODY] = False
        first, second = uses[:, pairs[:, 0]], uses[:, pairs[:, 1]]
        # A task with one expert counts by its probability of each, which varies less than the one drawn.
        unshared = np.bincount(pairs[pairs != NOBODY])[pairs[:, 0]] == 1
        likely = (
            uses[:, structure.popular] @ structure.conditionals[:, :-1].T
            + first * structure.conditionals[:, -1]
        )
        first = np.where(mixed | (first & unshared), first, likely)
        whole = first * (second | ~mixed)
        self._wholly += probability @ whole
        self._partly += (probability @ (first - whole))[:, None] * structure.shares
        self._partly += (probability @ (second - whole * mixed))[:, None] * structure.shares[:, ::-1]
        self.of_rows += np.repeat(probability @ first, self._sizes) * structure.from_first
        self.of_rows += np.repeat(probability @ second, self._sizes) * (1 - structure.from_first)
        self._chain_weights[chain] += probability.sum()
        self._chain_sums[chain] += self.of_tasks - before

    @property
    def of_tasks(self) -> Floats:
        return np.clip(self._wholly + self._partly @ GRID, 0, 1)

    @property
    def intervals(self) -> Floats:
        """(T, 2): the central 95% of the posterior, out to whole cells.

        It is widened to hold the mean, give or take the deviation between chains and at least one cell.
        """
        none = 1 - self._wholly - self._partly.sum(axis=1)
        cumulative = np.column_stack([none, self._partly, self._wholly]).cumsum(axis=1)
        low, high = ((cumulative >= level).argmax(axis=1) for level in _INTERVAL)
        means = self._chain_sums / np.maximum(self._chain_weights, 1e-300)[:, None]
        reach = np.maximum(np.sqrt(self._chain_weights @ (means - self.of_tasks) ** 2), 1 / N_CELLS)
        ends = (
            np.minimum((low - 1) / N_CELLS, self.of_tasks - reach),
            np.maximum(high / N_CELLS, self.of_tasks + reach),
        )
        return np.column_stack(ends).clip(0, 1)
