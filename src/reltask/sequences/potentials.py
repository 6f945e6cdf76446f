"""The discriminant F(x, y) of a batch, as a sum of tables, and what inference has to answer about it.

Chains are numbered in pipeline order. Only neighbouring chains share a table.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reltask.sequences.batches import Batch
from reltask.support.arrays import Floats, Ints

Variable = tuple[int, int]  # a chain, and PREVIOUS or CURRENT
Scope = tuple[Variable, ...]  # the labels that index a table
PREVIOUS, CURRENT = -1, 0


def transition(chain: int) -> Scope:
    return (chain, PREVIOUS), (chain, CURRENT)


def agreement(chain: int) -> Scope:
    """A tag and the chunk label of the same token."""
    return (chain, CURRENT), (chain + 1, CURRENT)


def lookback(chain: int) -> Scope:
    """A tag and the next token's chunk label."""
    return (chain, PREVIOUS), (chain + 1, CURRENT)


def bigram(chain: int) -> Scope:
    """Two tags and the chunk label of the second."""
    return *transition(chain), (chain + 1, CURRENT)


def lead_in(chain: int) -> Scope:
    """A tag and the move of the chunk label away from that token."""
    return (chain, PREVIOUS), *transition(chain + 1)


@dataclass
class Potentials:
    """Scores. The same layout holds expected counts and gradients."""

    nodes: list[Floats]  # per chain, (labels, columns)
    tables: dict[Scope, Floats]  # the same at every token
    edges: Floats | None = None  # the last chain's input-dependent transitions, (labels, labels, moves)

    @property
    def sizes(self) -> list[int]:
        return [len(node) for node in self.nodes]

    def score(self, batch: Batch, labels: Ints) -> Floats:
        """F of each sentence, for `labels` of shape (chains, columns)."""
        parts = [array[index] for array, index in self._entries(batch, labels)]
        return np.sum([batch.per_sentence(part) for part in parts], axis=0)

    def subtract(self, batch: Batch, labels: Ints, weights: Floats) -> None:
        """Takes its column's weight from each entry that `labels` select."""
        for array, index in self._entries(batch, labels):
            np.subtract.at(array, index, weights[len(weights) - len(index[0]) :])

    def _entries(self, batch: Batch, labels: Ints) -> list[tuple[Floats, tuple[Ints, ...]]]:
        columns = np.arange(labels.shape[1])
        entries: list[tuple[Floats, tuple[Ints, ...]]] = [
            (node, (own, columns)) for node, own in zip(self.nodes, labels, strict=True)
        ]
        entries += [(table, select(scope, batch, labels)) for scope, table in self.tables.items()]
        if self.edges is not None:
            moves = columns[: len(batch.origins)]
            entries.append((self.edges, (*select(transition(len(labels) - 1), batch, labels), moves)))
        return entries


def select(scope: Scope, batch: Batch, labels: Ints) -> tuple[Ints, ...]:
    """The scope's labels at every column, or at every move if it looks back."""
    if all(time == CURRENT for _, time in scope):
        return tuple(labels[chain] for chain, _ in scope)
    return tuple(
        labels[chain, batch.size :] if time == CURRENT else labels[chain][batch.origins]
        for chain, time in scope
    )


class Clique:
    """The product of those `scopes` that `tables` has, over `variables`, as `factor` times exp(`shift`).

    An axis that none of them uses has length one.
    """

    def __init__(self, tables: Mapping[Scope, Floats], scopes: Iterable[Scope], variables: Scope):
        self._axes = {scope: [variables.index(v) for v in scope] for scope in scopes if scope in tables}
        total = np.zeros([1] * len(variables))
        for scope, axes in self._axes.items():
            unused = [axis for axis in range(len(variables)) if axis not in axes]
            total = total + np.expand_dims(tables[scope].transpose(np.argsort(axes)), unused)
        self.shift = float(total.max())
        self.factor: Floats = np.ascontiguousarray(np.exp(total - self.shift))

    def split(self, counts: Floats) -> dict[Scope, Floats]:
        """Each table's counts, from the clique's."""
        found = {}
        for scope, axes in self._axes.items():
            own_first = np.moveaxis(counts, axes, range(len(axes)))
            found[scope] = own_first.sum(axis=tuple(range(len(axes), counts.ndim)))
        return found


def exponentiate(scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
    """exp(scores) with each column's largest scaled to one, and the log of that scale per sentence."""
    largest = scores.max(axis=tuple(range(scores.ndim - 1)))
    factors = scores - largest
    return np.exp(factors, out=factors), batch.per_sentence(largest)


class Posterior(Protocol):
    """The distribution over a batch's labellings that is proportional to exp F."""

    def log_partition(self) -> Floats:
        """One per sentence."""

    def marginals(self) -> list[Floats]:
        """Per chain, (labels, columns)."""

    def expected_counts(self, weights: Floats | None = None) -> Potentials:
        """The gradient of the log-partitions' sum, which `weights` can weigh by sentence."""

    def best_labels(self) -> Ints:
        """The labelling with the highest F, (chains, columns)."""
