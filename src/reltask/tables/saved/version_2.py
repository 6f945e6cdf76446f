"""A task as version 2 of model.json holds it. It is restored as an average of one candidate."""

from dataclasses import replace
from typing import Literal, TypeVar

import numpy as np
from pydantic import PositiveFloat

from reltask.models.adaptive.features.blocks import DenseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.predictive import Average, Block, Candidate, Components, FeatureMap, Scores
from reltask.support.arrays import Floats
from reltask.support.plain_data import PlainData
from reltask.tables.saved.arrays import Misfit, Positions, array_of, positions_of
from reltask.tables.saved.predictives import SavedComponents

AnyBlock = TypeVar("AnyBlock", bound=Block | None)


class SavedOwn(PlainData):
    """A task's own weights on a block, without those that are zero."""

    positions: Positions
    weights: list[list[float]]  # (logits, positions)

    def restore(self, block: Block, n_logits: int) -> Scores:
        weights = np.zeros((block.width, 1, n_logits))
        given = array_of(self.weights, n_logits, len(self.positions))
        weights[positions_of(self.positions, block.width), 0] = given.T
        return Scores(block, weights, np.zeros((1, n_logits)))


class SavedPlacement(SavedComponents):
    """The features `converted` are first taken to factor * x + offset."""

    kind: Literal["placement"] = "placement"
    converted: Positions
    factor: list[PositiveFloat]
    offset: list[float]
    own: list[SavedOwn]

    def restore(self, width: int, shared: FeatureMap) -> Average:
        if len(self.own) not in (0, len(shared.scores)) or self.covariances is None:
            raise Misfit
        factor, offset, converted = np.ones(width), np.zeros(width), positions_of(self.converted, width)
        factor[converted], offset[converted] = array_of([self.factor, self.offset], 2, len(converted))
        n_logits = shared.n_classes - 1
        scores = [own._replace(block=_converted(own.block, factor, offset)) for own in shared.scores]
        scores += [own.restore(scores[at].block, n_logits) for at, own in enumerate(self.own)]
        features = FeatureMap(shared.n_classes, _converted(shared.narrow, factor, offset), tuple(scores))

        # The task's own weights become scores with the weight 1 and no variance, just before the intercepts.
        shares, means, covariances = self.components(shared.n_weights)
        assert covariances is not None
        places = [shared.n_weights - n_logits] * len(self.own)
        covariances = np.insert(np.insert(covariances, places, 0, axis=1), places, 0, axis=2)
        components = Components(shares, np.insert(means, places, 1, axis=1), covariances)
        return Average(np.ones(1), (Candidate(features, components),))


def _converted(block: AnyBlock, factor: Floats, offset: Floats) -> AnyBlock:
    """The block that gives for x what this one gives for factor * x + offset. Only numbers were converted."""
    if isinstance(block, KernelBlock):
        return replace(block, numbers=_converted(block.numbers, factor, offset))
    if not isinstance(block, DenseBlock):
        return block
    factor, offset = factor[block.columns], offset[block.columns]
    low, high, center = (np.array([block.low, block.high, block.center]) - offset) / factor
    return replace(block, low=low, high=high, center=center, scale=block.scale / factor)
