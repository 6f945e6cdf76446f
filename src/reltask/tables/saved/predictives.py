"""What a task predicts with, and what a new task starts from, as plain lists."""

from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from reltask.models.adaptive.candidates import Ready, TaskPrior
from reltask.models.adaptive.predictive import Average, Candidate, Components, FeatureMap
from reltask.models.paper.predictive import Predictive, Scaling
from reltask.support.arrays import Array
from reltask.support.plain_data import PlainData
from reltask.tables.saved.arrays import array_of, covariances_of, shares_of, triangles_of
from reltask.tables.saved.features import SavedFeatures


class SavedComponents(PlainData):
    shares: list[NonNegativeFloat]
    weights: list[list[float]]
    covariances: list[list[float]] | None

    @classmethod
    def of_components(cls, components: Components, **fields: object) -> Self:
        shares, weights, covariances = components
        return cls(
            shares=shares.tolist(), weights=weights.tolist(), covariances=triangles_of(covariances), **fields
        )

    def components(self, size: int) -> Components:
        count = len(self.shares)
        return Components(
            shares_of(self.shares),
            array_of(self.weights, count, size),
            covariances_of(self.covariances, count, size),
        )


class SavedMixture(SavedComponents):
    """Of the paper's methods, and of version 1. A constant feature's infinite scale is null."""

    kind: Literal["mixture"] = "mixture"
    center: list[float]
    scale: list[PositiveFloat | None]

    @classmethod
    def of(cls, predictive: Predictive) -> Self:
        return cls.of_components(
            Components(predictive.shares, predictive.weights, predictive.covariances),
            center=predictive.scaling.center.tolist(),
            scale=[None if np.isinf(scale) else scale for scale in predictive.scaling.scale.tolist()],
        )

    def restore(self, width: int) -> Predictive:
        scale = [np.inf if scale is None else scale for scale in self.scale]
        scaling = Scaling(array_of(self.center, width), array_of(scale, width))
        return Predictive(scaling, *self.components(width + 1))


class SavedCandidate(SavedComponents):
    share: PositiveFloat
    features: SavedFeatures | None  # None for those that all tasks share


class SavedAverage(PlainData):
    kind: Literal["average"] = "average"
    candidates: list[SavedCandidate]

    @classmethod
    def of(cls, average: Average, shared: FeatureMap) -> Self:
        candidates = []
        for share, candidate in zip(average.shares.tolist(), average.candidates, strict=True):
            own = None if candidate.features is shared else SavedFeatures.of(candidate.features)
            candidates.append(SavedCandidate.of_components(candidate.components, share=share, features=own))
        return cls(candidates=candidates)

    def restore(self, width: int, shared: FeatureMap) -> Average:
        candidates = []
        for saved in self.candidates:
            features = saved.features.restore(width, shared.n_classes) if saved.features else shared
            candidates.append(Candidate(features, saved.components(features.n_weights)))
        return Average(shares_of([saved.share for saved in self.candidates]), tuple(candidates))


class SavedReady(SavedComponents):
    odds: PositiveFloat


class SavedPrior(PlainData):
    pool: SavedComponents | None
    ready: list[SavedReady]
    alone_odds: PositiveFloat

    @classmethod
    def of(cls, prior: TaskPrior) -> Self:
        return cls(
            pool=SavedComponents.of_components(prior.pool) if prior.pool else None,
            ready=[SavedReady.of_components(own.components, odds=float(own.odds)) for own in prior.ready],
            alone_odds=prior.alone_odds,
        )

    def restore(self, shared: FeatureMap, groups: Array) -> TaskPrior:
        pool = self.pool.components(shared.n_weights) if self.pool else None
        if (pool.covariances is None) if pool else not self.ready:
            raise ValueError("the prior has neither a pool with covariances nor a ready model")
        ready = [Ready(own.odds, own.components(shared.n_weights)) for own in self.ready]
        return TaskPrior(shared, groups, pool, ready, self.alone_odds)
