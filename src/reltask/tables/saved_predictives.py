"""The estimators' predictive distributions as the plain lists that model.json holds."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy import sparse

from reltask.models.adaptive.features.blocks import Block, DenseBlock, KernelBlock, SparseBlock
from reltask.models.adaptive.features.units import Units
from reltask.models.adaptive.predictive import Components, FeatureMap, PoolPredictive
from reltask.models.paper.predictive import Predictive, Scaling
from reltask.support.arrays import Floats, Ints
from reltask.tables.plain_data import PlainData

Positions = list[Annotated[int, Field(ge=0, lt=2**31)]]


class Misfit(ValueError):
    def __init__(self) -> None:
        super().__init__("its arrays do not fit each other or the encoders' features")


def _array(values: list, *shape: int) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except ValueError as error:
        raise Misfit from error
    if array.shape != shape and (array.size or np.prod(shape)):
        raise Misfit
    return array.reshape(shape)


def _positions(values: list[int], width: int) -> Ints:
    positions = np.array(values, dtype=np.int64)
    if (np.diff(positions, append=width) <= 0).any():
        raise Misfit
    return positions


def _shares(values: list[float]) -> Floats:
    if abs(sum(values) - 1) > 1e-6:
        raise ValueError("the shares of a task do not sum to one")
    return np.array(values)


def _triangles(covariances: Floats) -> list[list[float]]:
    return covariances[:, *np.tril_indices(covariances.shape[1])].tolist()


def _covariances(triangles: list[list[float]], count: int, size: int) -> Floats:
    values = _array(triangles, count, size * (size + 1) // 2)
    rows, columns = np.tril_indices(size)
    covariances = np.empty((count, size, size))
    covariances[:, rows, columns] = covariances[:, columns, rows] = values
    variances = np.linalg.eigvalsh(covariances)
    if not (variances[:, 0] >= -1e-6 * variances[:, -1] - 1e-12).all():
        raise ValueError("a covariance has a negative variance")
    return covariances


class SavedMixture(PlainData):
    """`Predictive`, of the paper's methods and of version 1. A constant feature's infinite scale is null."""

    kind: Literal["mixture"] = "mixture"
    center: list[float]
    scale: list[PositiveFloat | None]
    shares: list[NonNegativeFloat]
    weights: list[list[float]]
    covariances: list[list[float]] | None  # each one's lower triangle, row by row

    @classmethod
    def of(cls, predictive: Predictive) -> Self:
        return cls(
            center=predictive.scaling.center.tolist(),
            scale=[None if np.isinf(scale) else scale for scale in predictive.scaling.scale.tolist()],
            shares=predictive.shares.tolist(),
            weights=predictive.weights.tolist(),
            covariances=None if predictive.covariances is None else _triangles(predictive.covariances),
        )

    def restore(self, width: int) -> Predictive:
        scale, count = [np.inf if scale is None else scale for scale in self.scale], len(self.shares)
        return Predictive(
            Scaling(_array(self.center, width), _array(scale, width)),
            _shares(self.shares),
            _array(self.weights, count, width + 1),
            None if self.covariances is None else _covariances(self.covariances, count, width + 1),
        )


class SavedDense(PlainData):
    kind: Literal["dense"] = "dense"
    columns: Positions
    low: list[float]
    high: list[float]
    center: list[float]
    scale: list[PositiveFloat]

    @classmethod
    def of(cls, block: DenseBlock) -> Self:
        return cls(**{name: values.tolist() for name, values in vars(block).items()})

    def restore(self, width: int) -> DenseBlock:
        parts = (_array(part, len(self.columns)) for part in (self.low, self.high, self.center, self.scale))
        return DenseBlock(_positions(self.columns, width), *parts)


class SavedSparse(PlainData):
    kind: Literal["sparse"] = "sparse"
    columns: Positions
    scale: list[PositiveFloat] | None
    unit_rows: bool

    def restore(self, width: int) -> SparseBlock:
        scale = None if self.scale is None else _array(self.scale, len(self.columns))
        return SparseBlock(_positions(self.columns, width), scale, self.unit_rows)


class SavedKernel(PlainData):
    kind: Literal["kernel"] = "kernel"
    numbers: SavedDense
    landmarks: list[list[float]]
    gamma: PositiveFloat
    center: list[float]

    def restore(self, width: int) -> KernelBlock:
        landmarks = _array(self.landmarks, len(self.center), len(self.numbers.columns))
        return KernelBlock(self.numbers.restore(width), landmarks, self.gamma, np.array(self.center))


SavedBlock = Annotated[SavedDense | SavedSparse | SavedKernel, Field(discriminator="kind")]


def _saved(block: Block) -> SavedBlock:
    if isinstance(block, DenseBlock):
        return SavedDense.of(block)
    if isinstance(block, SparseBlock):
        scale = None if block.scale is None else block.scale.tolist()
        return SavedSparse(columns=block.columns.tolist(), scale=scale, unit_rows=block.unit_rows)
    return SavedKernel(
        numbers=SavedDense.of(block.numbers),
        landmarks=block.landmarks.tolist(),
        gamma=float(block.gamma),
        center=block.center.tolist(),
    )


class SavedScores(PlainData):
    block: SavedBlock
    weights: list[list[list[float]]]  # (scores, logits, the block's width)
    means: list[list[float]]  # (scores, logits)


class SavedFeatures(PlainData):
    """`FeatureMap`."""

    narrow: SavedDense | None
    scores: list[SavedScores]

    @classmethod
    def of(cls, features: FeatureMap) -> Self:
        parts = zip(features.blocks, features.score_weights, features.score_means, strict=True)
        return cls(
            narrow=SavedDense.of(features.narrow) if features.narrow else None,
            scores=[
                SavedScores(
                    block=_saved(block), weights=weights.transpose(1, 2, 0).tolist(), means=means.tolist()
                )
                for block, weights, means in parts
            ],
        )

    def restore(self, width: int, n_classes: int) -> FeatureMap:
        blocks, weights, means = [], [], []
        for saved in self.scores:
            blocks.append(saved.block.restore(width))
            means.append(_array(saved.means, max(len(saved.means), 1), n_classes - 1))
            weights.append(
                _array(saved.weights, *means[-1].shape, blocks[-1].width).transpose(2, 0, 1).copy()
            )
        narrow = self.narrow.restore(width) if self.narrow else None
        return FeatureMap(n_classes, narrow, tuple(blocks), tuple(weights), tuple(means))


class SavedOwn(PlainData):
    """A task's own weights on a block, without those that are zero."""

    positions: Positions
    weights: list[list[float]]  # (logits, positions)

    @classmethod
    def of(cls, own: sparse.csc_array) -> Self:
        positions = np.unique(own.indices)
        return cls(positions=positions.tolist(), weights=own[positions].toarray().T.tolist())

    def restore(self, width: int, n_logits: int) -> sparse.csc_array:
        weights = _array(self.weights, n_logits, len(self.positions))
        positions, starts = np.tile(_positions(self.positions, width), n_logits), np.arange(n_logits + 1)
        return sparse.csc_array((weights.ravel(), positions, starts * len(self.positions)), (width, n_logits))


class SavedPlacement(PlainData):
    """`PoolPredictive`, without the features that all tasks share."""

    kind: Literal["placement"] = "placement"
    converted: Positions  # the features that this task has in other units
    factor: list[float]
    offset: list[float]
    shares: list[PositiveFloat]
    weights: list[list[float]]
    covariances: list[list[float]]
    own: list[SavedOwn]

    @classmethod
    def of(cls, predictive: PoolPredictive) -> Self:
        units, components = predictive.units, predictive.components
        return cls(
            converted=units.columns.tolist(),
            factor=units.factor.tolist(),
            offset=units.offset.tolist(),
            shares=components.shares.tolist(),
            weights=components.means.tolist(),
            covariances=_triangles(components.covariances),
            own=list(map(SavedOwn.of, predictive.own)),
        )

    def restore(self, width: int, features: FeatureMap | None) -> PoolPredictive:
        if features is None or len(self.own) not in (0, len(features.blocks)):
            raise Misfit
        count, size, n_converted = len(self.shares), features.n_weights, len(self.converted)
        return PoolPredictive(
            features,
            Units(
                _positions(self.converted, width),
                _array(self.factor, n_converted),
                _array(self.offset, n_converted),
            ),
            Components(
                _shares(self.shares),
                _array(self.weights, count, size),
                _covariances(self.covariances, count, size),
            ),
            tuple(
                own.restore(block.width, features.n_classes - 1)
                for own, block in zip(self.own, features.blocks, strict=False)
            ),
        )


SavedTask = Annotated[SavedMixture | SavedPlacement, Field(discriminator="kind")]
