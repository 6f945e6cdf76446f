"""A move from one token to the next, made one chain at a time."""

import numpy as np

from reltask.support.arrays import Floats
from reltask.support.jit import jit


class Stage:
    """Replaces one chain's previous label by its current one, in arrays of shape (states, sentences).

    `table` is (above, below, previous, current), where above and below are the neighbouring chains' labels.
    A state is (outer, above, own, below, inner); outer and inner are the chains that the table ignores.
    """

    def __init__(self, table: Floats, outer: int = 1, inner: int = 1):
        self.table = table
        above, below, own, _ = table.shape
        self.shape = (outer, above, own, below, inner)
        self._transposed = np.ascontiguousarray(table.swapaxes(2, 3))

    def forward(self, states: Floats, moves: slice) -> Floats:
        return self._multiply(self._transposed, states)

    def backward(self, states: Floats, moves: slice) -> Floats:
        return self._multiply(self.table, states)

    def factor(self, moves: slice) -> Floats:
        """The table with a last axis for the sentences."""
        return self.table[..., None]

    def count(self, before: Floats, after: Floats, moves: slice, totals: Floats, of_edges: Floats) -> None:
        """Adds to `totals`, which times the table are its expected counts, and to the edges' counts."""
        products = self._matrices(before) @ self._matrices(after).swapaxes(3, 4)
        totals += products[0] if len(products) == 1 else products.sum(axis=0)

    def _multiply(self, table: Floats, states: Floats) -> Floats:
        result = np.empty(states.shape)
        np.matmul(table, self._matrices(states), out=self._matrices(result))
        return result

    def _matrices(self, states: Floats) -> Floats:
        return states.reshape(*self.shape[:4], -1).swapaxes(2, 3)


class LastStage(Stage):
    """The last chain's stage as compiled loops, which beat matrix products when it has few labels.

    Each move may have factors of its own: `edges` is (previous, current, moves).
    """

    def __init__(self, table: Floats, edges: Floats | None, outer: int = 1):
        super().__init__(table, outer)
        self._edges = None if edges is None else np.ascontiguousarray(edges)

    def forward(self, states: Floats, moves: slice) -> Floats:
        return _advance(self.table, self._edges, moves.start, states, False)

    def backward(self, states: Floats, moves: slice) -> Floats:
        return _advance(self.table, self._edges, moves.start, states, True)

    def factor(self, moves: slice) -> Floats:
        return self.table[..., None] * (1 if self._edges is None else self._edges[:, :, moves])

    def count(self, before: Floats, after: Floats, moves: slice, totals: Floats, of_edges: Floats) -> None:
        _count(self.table, self._edges, moves.start, before, after, totals, of_edges)


@jit()
def _advance(table: Floats, edges: Floats | None, first_move: int, states: Floats, backwards: bool) -> Floats:
    above, own, width, offset = len(table), table.shape[2], np.uint64(states.shape[1]), np.uint64(first_move)
    result = np.zeros(states.shape)
    for group in range(len(states) // own):
        neighbour = group % above
        for previous in range(own):
            for current in range(own):
                source = group * own + (current if backwards else previous)
                target = group * own + (previous if backwards else current)
                shared = table[neighbour, 0, previous, current]
                for n in range(width):
                    factor = shared if edges is None else shared * edges[previous, current, offset + n]
                    result[target, n] += factor * states[source, n]
    return result


@jit(reorder_sums=True)
def _count(
    table: Floats,
    edges: Floats | None,
    first_move: int,
    before: Floats,
    after: Floats,
    totals: Floats,
    of_edges: Floats,
) -> None:
    above, own, width, offset = len(table), table.shape[2], np.uint64(before.shape[1]), np.uint64(first_move)
    for group in range(len(before) // own):
        neighbour = group % above
        for previous in range(own):
            for current in range(own):
                left, right = group * own + previous, group * own + current
                shared, total = table[neighbour, 0, previous, current], 0.0
                for n in range(width):
                    product = before[left, n] * after[right, n]
                    if edges is not None:
                        product *= edges[previous, current, offset + n]
                        of_edges[previous, current, offset + n] += shared * product
                    total += product
                totals[neighbour, 0, previous, current] += total
