"""What a task of the pool predicts with, as plain numbers that hold no training row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.features.blocks import Block, DenseBlock
from reltask.models.adaptive.features.units import Units
from reltask.models.logits import contrasts, flattening
from reltask.support.arrays import Floats, Matrix

_CELLS_PER_CHUNK = 2**22


class Components(NamedTuple):
    """A mixture of Gaussians over the weights."""

    shares: Floats  # (M,)
    means: Floats  # (M, D)
    covariances: Floats  # (M, D, D)

    @property
    def mean(self) -> Floats:
        return self.shares @ self.means

    @property
    def covariance(self) -> Floats:
        offsets = self.means - self.mean
        return np.tensordot(self.shares, self.covariances, 1) + (self.shares * offsets.T) @ offsets


def design_of(features: Floats, scores: Sequence[Floats], n_classes: int) -> Floats:
    """(n, C, D): the free logits are this times the weights, which are laid out as in `Layout`.

    A feature has a slope for each logit, and a score (n, C, R) has one weight for all.
    """
    (n_rows, width), n_logits = features.shape, n_classes - 1
    each = np.eye(n_logits)
    slopes = (features[:, None, :, None] * each[:, None]).reshape(n_rows, n_logits, width * n_logits)
    return np.concatenate([slopes, *scores, np.broadcast_to(each, (n_rows, n_logits, n_logits))], axis=2)


@dataclass(frozen=True)
class FeatureMap:
    """What all tasks share. A block's scores are its transform @ score_weights - score_means."""

    n_classes: int
    narrow: DenseBlock | None
    blocks: tuple[Block, ...]
    score_weights: tuple[Floats, ...]  # (width, R, C) for each block
    score_means: tuple[Floats, ...]  # (R, C)

    @property
    def n_weights(self) -> int:
        width = self.narrow.width if self.narrow else 0
        return (width + 1) * (self.n_classes - 1) + sum(map(len, self.score_means))

    def slope_features(self, X: Matrix) -> Floats:
        return self.narrow.transform(X) if self.narrow else np.empty((X.shape[0], 0))

    def expand(self, X: Matrix) -> tuple[Floats, list[Matrix]]:
        """The design, and each block's transform."""
        values = [block.transform(X) for block in self.blocks]
        scores = [
            ((part @ weights.reshape(len(weights), -1)).reshape(-1, *means.shape) - means).transpose(0, 2, 1)
            for part, weights, means in zip(values, self.score_weights, self.score_means, strict=True)
        ]
        return design_of(self.slope_features(X), scores, self.n_classes), values

    def slopes(self, weights: Floats, own: Sequence[Matrix], X: Matrix) -> Floats:
        """(columns, C, J): the effect per unit of each column under weights (D, J), averaged over X."""
        n_logits, count = self.n_classes - 1, weights.shape[1]
        slopes, first = np.zeros((X.shape[1], n_logits * count)), 0
        if self.narrow:
            first = self.narrow.width * n_logits
            slopes[self.narrow.columns] = self.narrow.slopes(weights[:first].reshape(-1, n_logits * count), X)
        for number, (block, scores) in enumerate(zip(self.blocks, self.score_weights, strict=True)):
            on_block = scores.transpose(0, 2, 1) @ weights[first : (first := first + scores.shape[1])]
            if own:
                on_block += own[number].toarray()[:, :, None]
            slopes[block.columns] += block.slopes(on_block.reshape(block.width, -1), X)
        return slopes.reshape(-1, n_logits, count)


@dataclass(frozen=True)
class PoolPredictive:
    """logits = design @ w + each block's transform @ own, averaged over a mixture of Gaussians for w."""

    features: FeatureMap
    units: Units
    components: Components
    own: tuple[Matrix, ...]  # a CSC array (width, C) for each block, or none

    def log_proba(self, X: Matrix) -> Floats:
        """Log-probabilities (n, K), never clipped."""
        return np.concatenate([self.log_proba_of(*expanded) for expanded in self.chunks(X)])

    def chunks(self, X: Matrix) -> Iterator[tuple[Floats, list[Matrix]]]:
        """`FeatureMap.expand` of a few rows at a time."""
        step = max(1, _CELLS_PER_CHUNK // max(self.features.n_classes * self.features.n_weights, 1000))
        for first in range(0, X.shape[0], step):
            yield self.features.expand(self.units.convert(X[first : first + step]))

    def own_logits(self, values: Sequence[Matrix]) -> Floats | float:
        return sum((part @ weights.toarray() for part, weights in zip(values, self.own, strict=False)), 0.0)

    def log_proba_of(self, design: Floats, values: Sequence[Matrix]) -> Floats:
        basis = contrasts(self.features.n_classes)
        by_class = np.tensordot(basis, design, (1, 1))
        own = basis @ np.broadcast_to(self.own_logits(values), design.shape[:2]).T
        terms = []
        for share, mean, covariance in zip(*self.components, strict=True):
            logits = by_class @ mean + own
            products = np.einsum("kid,jid->kji", by_class @ covariance, by_class)
            variances = np.einsum("kki->ki", products)
            gaps = np.maximum(variances[:, None] + variances - 2 * products, 0.0)
            log_proba = -_log_sum_exp((logits[:, None] - logits) * flattening(gaps))
            terms.append(np.log(share) + log_proba - _log_sum_exp(log_proba))
        return np.minimum(_log_sum_exp(np.array(terms)), 0.0).T


def _log_sum_exp(terms: Floats) -> Floats:
    """Over the first axis. Written out because scipy's takes longer than a small fit."""
    top = terms.max(axis=0)
    return top + np.log(np.exp(terms - top).sum(axis=0))
