"""A `FeatureMap` and its blocks as plain lists. Each field is named as in the block that it restores."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from reltask.models.adaptive.features.blocks import DenseBlock, SparseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.trees import TreeBlock
from reltask.models.adaptive.predictive import Block, FeatureMap, Scores
from reltask.support.plain_data import PlainData
from reltask.tables.saved.arrays import Misfit, Positions, array_of, positions_of

_KINDS = {DenseBlock: "dense", SparseBlock: "sparse", KernelBlock: "kernel", TreeBlock: "trees"}

Node = Annotated[int, Field(gt=-(2**31), lt=2**31)]


class SavedDense(PlainData):
    kind: Literal["dense"] = "dense"
    columns: Positions
    low: list[float]
    high: list[float]
    center: list[float]
    scale: list[PositiveFloat]
    clip: bool = True  # version 2 has no such key, and always clips

    def restore(self, width: int) -> DenseBlock:
        low, high, center, scale = array_of(
            [self.low, self.high, self.center, self.scale], 4, len(self.columns)
        )
        return DenseBlock(positions_of(self.columns, width), low, high, center, scale, self.clip)


class SavedSparse(PlainData):
    kind: Literal["sparse"] = "sparse"
    columns: Positions
    scale: list[PositiveFloat] | None
    unit_rows: bool

    def restore(self, width: int) -> SparseBlock:
        scale = None if self.scale is None else array_of(self.scale, len(self.columns))
        return SparseBlock(positions_of(self.columns, width), scale, self.unit_rows)


class SavedKernel(PlainData):
    kind: Literal["kernel"] = "kernel"
    numbers: SavedDense
    landmarks: list[list[float]]
    gamma: PositiveFloat
    center: list[float]

    def restore(self, width: int) -> KernelBlock:
        landmarks = array_of(self.landmarks, len(self.center), len(self.numbers.columns))
        return KernelBlock(self.numbers.restore(width), landmarks, self.gamma, np.array(self.center))


class SavedTrees(PlainData):
    kind: Literal["trees"] = "trees"
    columns: Positions
    width: int = Field(ge=1)
    roots: list[Node]
    outputs: Positions
    features: Positions
    thresholds: list[float]
    children: list[list[Node]]
    leaves: list[float]

    def restore(self, width: int) -> TreeBlock:
        """Compiled code walks the trees unchecked, so every step must lead on, and end in a leaf."""
        n_nodes, roots = len(self.thresholds), np.array(self.roots, dtype=np.int64)
        outputs = array_of(self.outputs, len(roots)).astype(np.int64)
        features = array_of(self.features, n_nodes).astype(np.int64)
        children = array_of(self.children, n_nodes, 2).astype(np.int64)
        steps = np.append(roots, children)
        if (
            (outputs >= self.width).any()
            or (features >= len(self.columns)).any()
            or ((steps < -len(self.leaves)) | (steps >= n_nodes)).any()
            or ((children >= 0) & (children <= np.arange(n_nodes)[:, None])).any()
        ):
            raise Misfit
        columns, thresholds, leaves = (
            positions_of(self.columns, width),
            np.array(self.thresholds),
            np.array(self.leaves),
        )
        return TreeBlock(columns, self.width, roots, outputs, features, thresholds, children, leaves)


class SavedScores(PlainData):
    block: Annotated[SavedDense | SavedSparse | SavedKernel | SavedTrees, Field(discriminator="kind")]
    weights: list[list[list[float]]]  # (scores, logits, the block's width)
    means: list[list[float]]  # (scores, logits)

    def restore(self, width: int, n_classes: int) -> Scores:
        block = self.block.restore(width)
        means = array_of(self.means, max(len(self.means), 1), n_classes - 1)
        weights = array_of(self.weights, *means.shape, block.width)
        return Scores(block, weights.transpose(2, 0, 1).copy(), means)


class SavedFeatures(PlainData):
    narrow: SavedDense | None
    scores: list[SavedScores]

    @classmethod
    def of(cls, features: FeatureMap) -> Self:
        scores = [
            {"block": _plain(block), "weights": weights.transpose(1, 2, 0).tolist(), "means": means.tolist()}
            for block, weights, means in features.scores
        ]
        return cls.model_validate({"narrow": features.narrow and _plain(features.narrow), "scores": scores})

    def restore(self, width: int, n_classes: int) -> FeatureMap:
        narrow = self.narrow.restore(width) if self.narrow else None
        return FeatureMap(n_classes, narrow, tuple(own.restore(width, n_classes) for own in self.scores))


def _plain(block: Block) -> dict[str, Any]:
    fields = {
        name: _plain(value) if isinstance(value, DenseBlock) else np.asarray(value).tolist()
        for name, value in vars(block).items()
    }
    return {"kind": _KINDS[type(block)], **fields}
