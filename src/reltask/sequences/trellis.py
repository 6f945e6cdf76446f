"""Forward-backward and Viterbi over a batch. `node` is (states, columns); factors are positive, not logs."""

from collections.abc import Sequence

import numpy as np

from reltask.sequences.batches import Batch
from reltask.sequences.stages import Stage
from reltask.support.arrays import Floats, Ints


class Trellis:
    """Sums over paths. Messages are rescaled at every token, so no length of sentence underflows.

    `before[s]` and `after[s]`, both (states, moves), are the forward message into stage s and the backward
    message out of it; with the stage's factor between them, they multiply to a probability.
    """

    def __init__(self, batch: Batch, node: Floats, stages: Sequence[Stage]):
        shape = (len(stages), len(node), len(batch.origins))
        self.before, self.after = np.empty(shape), np.empty(shape)
        self.marginals = np.empty(node.shape)
        scales = np.empty(node.shape[1])

        forward = np.ones((len(node), batch.size))
        for step in batch.steps:
            if step.start:
                moves = batch.moves_into(step)
                forward = forward[:, : step.stop - step.start]
                for at, stage in enumerate(stages):
                    self.before[at, :, moves] = forward
                    forward = stage.forward(forward, moves)
            forward *= node[:, step]
            forward *= 1 / forward.sum(axis=0, out=scales[step])
            self.marginals[:, step] = forward
        self.log_partition = batch.per_sentence(np.log(scales))

        backward = np.empty((len(node), 0))
        for step in reversed(batch.steps):
            continuing = backward.shape[1]
            self.marginals[:, step.start : step.start + continuing] *= backward
            if step.start:
                moves = batch.moves_into(step)
                ahead = node[:, step] * (1 / scales[step])
                ahead[:, :continuing] *= backward
                backward = ahead
                for at in reversed(range(len(stages))):
                    self.after[at, :, moves] = backward
                    backward = stages[at].backward(backward, moves)


def viterbi(batch: Batch, node: Floats, stages: Sequence[Stage]) -> Ints:
    """The state at each column on its sentence's best path."""
    best = np.ones((len(node), batch.size))
    inputs: list[list[Floats]] = []
    states = np.empty(node.shape[1], dtype=np.int64)
    for step in batch.steps:
        inputs.append([])
        if step.start:
            best = best[:, : step.stop - step.start]
            for stage in stages:
                inputs[-1].append(best.reshape(*stage.shape, -1))
                best = _maximise(inputs[-1][-1], stage.factor(batch.moves_into(step))).reshape(best.shape)
        best = best * node[:, step]
        best /= best.max(axis=0)
        states[step] = best.argmax(axis=0)  # right for the sentences that end here; the rest is overwritten

    for step, before in zip(batch.steps[:0:-1], inputs[:0:-1], strict=True):
        moves, state = batch.moves_into(step), states[step]
        for stage, best in zip(stages[::-1], before[::-1], strict=True):
            state = _trace_back(state, best, stage.factor(moves))
        states[batch.origins[moves]] = state
    return states


def _maximise(best: Floats, factor: Floats) -> Floats:
    result = np.zeros(best.shape)
    for previous in range(best.shape[2]):
        onwards = factor[:, :, previous].swapaxes(1, 2)[:, :, :, None]
        np.maximum(result, best[:, :, previous, None] * onwards, out=result)
    return result


def _trace_back(state: Ints, best: Floats, factor: Floats) -> Ints:
    outer, above, current, below, inner = np.unravel_index(state, best.shape[:-1])
    sentence = np.arange(len(state))
    factor = np.broadcast_to(factor, (*factor.shape[:-1], len(state)))
    paths = best[outer, above, :, below, inner, sentence] * factor[above, below, :, current, sentence]
    return np.ravel_multi_index((outer, above, paths.argmax(axis=1), below, inner), best.shape[:-1])
