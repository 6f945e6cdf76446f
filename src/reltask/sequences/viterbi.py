"""The best path through a trellis."""

from collections.abc import Sequence

import numpy as np

from reltask.sequences.batches import Batch
from reltask.sequences.stages import Stage
from reltask.sequences.trellis import Nodes
from reltask.support.arrays import Floats, Ints


def viterbi(batch: Batch, nodes: Nodes, stages: Sequence[Stage]) -> Ints:
    """The state at each column on its sentence's best path."""
    node = (nodes.first[:, None] * nodes.link[:, :, None] * nodes.rest).reshape(nodes.link.size, -1)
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
