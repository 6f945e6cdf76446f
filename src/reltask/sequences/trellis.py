"""Forward-backward over a batch. Messages are (states, sentences), and factors are positive, not logs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reltask.sequences.batches import Batch
from reltask.sequences.stages import Stage
from reltask.support.arrays import Floats
from reltask.support.jit import jit


class Nodes(NamedTuple):
    """State (i, j) has the factor first[i, column] link[i, j] rest[j, column]. Also holds marginals."""

    first: Floats
    link: Floats
    rest: Floats

    def zeros(self) -> "Nodes":
        return Nodes(*map(np.zeros_like, self))


class Crossing(NamedTuple):
    """The messages on both sides of a stage. With its factor between them, they multiply to a probability."""

    stage: int
    moves: slice
    before: Floats
    after: Floats


class Trellis:
    """Sums over paths. Messages are rescaled at every token, so no length of sentence underflows."""

    def __init__(self, batch: Batch, nodes: Nodes, stages: Sequence[Stage]):
        self._batch, self._nodes, self._stages = batch, nodes, stages
        self._scales = np.empty(len(batch.sentence))
        self._forward: list[list[Floats]] = []  # per step: into each stage, and then past the nodes
        forward = np.ones((nodes.link.size, batch.size))
        for step in batch.steps:
            messages = []
            if step.start:
                moves = batch.moves_into(step)
                forward = np.ascontiguousarray(forward[:, : step.stop - step.start])
                for stage in stages:
                    messages.append(forward)
                    forward = stage.forward(forward, moves)
            _observe(forward, *nodes, step.start, self._scales[step])
            self._forward.append([*messages, forward])
        self.log_partition = batch.per_sentence(np.log(self._scales))

    def backward(self, marginals: Nodes, weights: Floats | None = None) -> Iterator[Crossing]:
        """Adds to `marginals` as it goes. All probabilities are multiplied by their sentence's weight."""
        weights = np.ones(self._batch.size) if weights is None else weights
        backward = np.empty((self._nodes.link.size, 0))
        for step, messages in zip(self._batch.steps[::-1], self._forward[::-1], strict=True):
            backward = _retreat(
                messages[-1], backward, weights, self._nodes, step.start, self._scales[step], marginals
            )
            moves = self._batch.moves_into(step)
            for at in reversed(range(len(messages) - 1)):
                yield Crossing(at, moves, messages[at], backward)
                backward = self._stages[at].backward(backward, moves)


@jit()
def _observe(forward: Floats, first: Floats, link: Floats, rest: Floats, start: int, scales: Floats) -> None:
    """Multiplies in the nodes' factors, and moves each sentence's total to `scales`."""
    width, offset = np.uint64(len(scales)), np.uint64(start)
    scales[:] = 0.0
    for i in range(len(first)):
        for j in range(len(rest)):
            state, shared = i * len(rest) + j, link[i, j]
            for n in range(width):
                forward[state, n] *= first[i, offset + n] * shared * rest[j, offset + n]
                scales[n] += forward[state, n]
    inverse = 1 / scales
    for state in range(len(forward)):
        for n in range(width):
            forward[state, n] *= inverse[n]


@jit(reorder_sums=True)
def _retreat(
    forward: Floats,
    backward: Floats,
    weights: Floats,
    nodes: Nodes,
    start: int,
    scales: Floats,
    marginals: Nodes,
) -> Floats:
    """Adds a step's marginals, and returns the backward message with the nodes' factors multiplied in.

    `backward` covers the sentences that go on; one that ends here starts from its weight.
    """
    (first, link, rest), (of_first, of_link, of_rest) = nodes, marginals
    width, going_on, offset = np.uint64(len(scales)), np.uint64(backward.shape[1]), np.uint64(start)
    result, inverse = np.empty(forward.shape), 1 / scales
    for i in range(len(first)):
        for j in range(len(rest)):
            state, shared, total = i * len(rest) + j, link[i, j], 0.0
            for n in range(going_on):
                result[state, n] = backward[state, n]
            for n in range(going_on, width):
                result[state, n] = weights[n]
            for n in range(width):
                probability = forward[state, n] * result[state, n]
                of_first[i, offset + n] += probability
                of_rest[j, offset + n] += probability
                total += probability
            for n in range(width):
                result[state, n] *= first[i, offset + n] * shared * rest[j, offset + n] * inverse[n]
            of_link[i, j] += total
    return result
