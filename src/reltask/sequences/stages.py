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

    def counts(self, before: Floats, after: Floats) -> tuple[Floats, Floats | None]:
        """The expected counts of the table and of the edges, from the messages on both sides of all moves."""
        products = self._matrices(before) @ self._matrices(after).swapaxes(3, 4)
        return products.sum(axis=0) * self.table, None

    def _multiply(self, table: Floats, states: Floats) -> Floats:
        result = np.empty(states.shape)
        np.matmul(table, self._matrices(states), out=self._matrices(result))
        return result

    def _matrices(self, states: Floats) -> Floats:
        return states.reshape(*self.shape[:4], -1).swapaxes(2, 3)


class EdgeStage(Stage):
    """The last chain's stage, when every move has factors of its own: `edges` is (previous, current, moves)."""

    def __init__(self, table: Floats, edges: Floats, outer: int = 1):
        super().__init__(table, outer)
        self._edges = np.ascontiguousarray(edges)

    def forward(self, states: Floats, moves: slice) -> Floats:
        return _advance(self.table, self._edges, moves.start, np.ascontiguousarray(states), False)

    def backward(self, states: Floats, moves: slice) -> Floats:
        return _advance(self.table, self._edges, moves.start, np.ascontiguousarray(states), True)

    def factor(self, moves: slice) -> Floats:
        return self.table[..., None] * self._edges[:, :, moves]

    def counts(self, before: Floats, after: Floats) -> tuple[Floats, Floats | None]:
        return _count(self.table, self._edges, np.ascontiguousarray(before), np.ascontiguousarray(after))


@jit()
def _advance(table: Floats, edges: Floats, first_move: int, states: Floats, backwards: bool) -> Floats:
    above, own, width = len(table), len(edges), states.shape[1]
    result = np.zeros(states.shape)
    for group in range(len(states) // own):
        for previous in range(own):
            for current in range(own):
                source = states[group * own + (current if backwards else previous)]
                target = result[group * own + (previous if backwards else current)]
                edge = edges[previous, current, first_move:]
                shared = table[group % above, 0, previous, current]
                for sentence in range(width):
                    target[sentence] += shared * edge[sentence] * source[sentence]
    return result


@jit(reorder_sums=True)
def _count(table: Floats, edges: Floats, before: Floats, after: Floats) -> tuple[Floats, Floats]:
    above, own = len(table), len(edges)
    of_table, of_edges = np.zeros(table.shape), np.zeros(edges.shape)
    for group in range(len(before) // own):
        for previous in range(own):
            for current in range(own):
                left, right = before[group * own + previous], after[group * own + current]
                edge, counted = edges[previous, current], of_edges[previous, current]
                shared, total = table[group % above, 0, previous, current], 0.0
                for move in range(len(edge)):
                    probability = left[move] * shared * edge[move] * right[move]
                    counted[move] += probability
                    total += probability
                of_table[group % above, 0, previous, current] += total
    return of_table, of_edges
