"""What a task predicts with, as plain numbers that hold no training row.

p(label | x) = sum over candidates m of share_m E[p(label | logits = design_m(x) w)],    w ~ m's Gaussians
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.features.blocks import DenseBlock, SparseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.trees import TreeBlock
from reltask.models.adaptive.likelihood import Likelihood
from reltask.support.arrays import Array, Floats, Ints, Matrix

_CELLS_PER_CHUNK, _CELLS_IN_CACHE = 2**22, 2**19

Block = DenseBlock | SparseBlock | KernelBlock | TreeBlock


class Components(NamedTuple):
    """A mixture of Gaussians over the weights. Without covariances, it is a mixture of points."""

    shares: Floats  # (M,)
    means: Floats  # (M, D)
    covariances: Floats | None = None  # (M, D, D)
    noises: Floats | None = None  # (M,): the squared scale of a number's errors under each

    @classmethod
    def point(cls, weights: Floats, noise: float) -> "Components":
        return cls(np.ones(1), weights[None], None, np.array([noise]))

    @property
    def mean(self) -> Floats:
        return self.shares @ self.means

    @property
    def covariance(self) -> Floats:
        offsets = self.means - self.mean
        within = 0.0 if self.covariances is None else np.tensordot(self.shares, self.covariances, 1)
        return within + (self.shares * offsets.T) @ offsets


class Scores(NamedTuple):
    """R scores of C logits each: the block's transform @ weights - means."""

    block: Block
    weights: Floats  # (width, R, C)
    means: Floats  # (R, C)

    def of(self, X: Matrix) -> Floats:
        """(n, C, R)."""
        flat = self.block.transform(X) @ self.weights.reshape(len(self.weights), -1)
        return (flat.reshape(X.shape[0], *self.means.shape) - self.means).transpose(0, 2, 1)


def design_of(features: Floats, scores: Sequence[Floats], n_logits: int) -> Floats:
    """(n, C, D): the free logits are this times the weights, which are laid out as in `WeightLayout`.

    A feature has a slope for each logit, and a score (n, C, R) has one weight for all.
    """
    n_rows, width = features.shape
    each = np.eye(n_logits)
    slopes = (features[:, None, :, None] * each[:, None]).reshape(n_rows, n_logits, width * n_logits)
    return np.concatenate([slopes, *scores, np.broadcast_to(each, (n_rows, n_logits, n_logits))], axis=2)


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """From rows to their design."""

    likelihood: Likelihood
    narrow: DenseBlock | None
    scores: tuple[Scores, ...]

    @property
    def n_weights(self) -> int:
        width = self.narrow.width if self.narrow else 0
        return (width + 1) * self.likelihood.n_logits + sum(len(scores.means) for scores in self.scores)

    def slope_features(self, X: Matrix) -> Floats:
        return self.narrow.transform(X) if self.narrow else np.empty((X.shape[0], 0))

    def design(self, X: Matrix) -> Floats:
        return design_of(
            self.slope_features(X), [scores.of(X) for scores in self.scores], self.likelihood.n_logits
        )

    def chunks(self, X: Matrix) -> Iterator[Matrix]:
        """So few rows at a time that their design stays small."""
        step = max(1, _CELLS_PER_CHUNK // max((self.likelihood.n_logits + 1) * self.n_weights, 1000))
        return iter([X]) if X.shape[0] <= step else (X[at : at + step] for at in range(0, X.shape[0], step))

    def line(self, weights: Floats, X: Matrix) -> tuple[Floats, Floats]:
        """Slopes (columns, C) per unit and intercepts (C,) under `weights`, averaged over X."""
        n_logits = self.likelihood.n_logits
        slopes, first = np.zeros((X.shape[1], n_logits)), 0
        if self.narrow:
            first = self.narrow.width * n_logits
            slopes[self.narrow.columns] = self.narrow.slopes(weights[:first].reshape(-1, n_logits), X)
        for block, on_block, means in self.scores:
            on_scores = weights[first : first + len(means)]
            slopes[block.columns] += block.slopes(np.einsum("wrc,r->wc", on_block, on_scores), X)
            first += len(means)
        logits = np.concatenate([self.design(chunk) @ weights for chunk in self.chunks(X)])
        return slopes, np.median(logits - X @ slopes, axis=0)


@dataclass(frozen=True)
class Candidate:
    features: FeatureMap
    components: Components
    task_code: int | None = None  # if these are one task's view of the trees that see the task

    def predict(self, design: Floats) -> Floats:
        """In the likelihood's own form."""
        cells_per_row = len(self.components.shares) * (design.shape[1] + 1) * design.shape[2]
        step = max(1, _CELLS_IN_CACHE // cells_per_row)
        parts = [
            self.features.likelihood.predict(design[first : first + step], self.components)
            for first in range(0, max(len(design), 1), step)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def log_likelihood(self, design: Floats, labels: Array) -> Floats:
        return self.features.likelihood.of_labels(self.predict(design), labels)


@dataclass(frozen=True)
class Average:
    """Candidates, each with its share of the prediction."""

    shares: Floats
    candidates: tuple[Candidate, ...]

    @property
    def linear_share(self) -> float:
        """That of the candidates with no kernel, trees or logarithm."""
        is_curved = [
            not all(scores.block.is_linear for scores in one.features.scores) for one in self.candidates
        ]
        return 1 - float(self.shares @ is_curved)

    @property
    def likelihood(self) -> Likelihood:
        return self.candidates[0].features.likelihood

    def predict(self, X: Matrix) -> Floats:
        """Log-probabilities (n, K), never clipped. For a number, its expectation and interval (n, 3)."""
        found = []
        for chunk in self.candidates[0].features.chunks(X):
            terms = [candidate.predict(design) for candidate, design in self._with_designs(chunk, {})]
            found.append(self.likelihood.for_users(self.likelihood.mix(self.shares, np.array(terms))))
        return np.concatenate(found)

    def without_task_trees(self) -> "Average":
        """The rest, unless nothing else has a share."""
        kept = [at for at, candidate in enumerate(self.candidates) if candidate.task_code is None]
        if len(kept) in (0, len(self.candidates)):
            return self
        return self.take(kept)

    def take(self, kept: Sequence[int] | Ints) -> "Average":
        """Some of the candidates, with shares that sum to one again."""
        shares = self.shares[kept]
        return Average(shares / shares.sum(), tuple(self.candidates[at] for at in kept))

    def rule(self, X: Matrix, designs: dict[FeatureMap, Floats]) -> Floats:
        """Each class's probability, or a number's centre, at the mean weights. `designs` holds any known."""
        logits = [design @ candidate.components.mean for candidate, design in self._with_designs(X, designs)]
        return np.tensordot(self.shares, self.likelihood.rule(np.array(logits)), 1)

    def _with_designs(
        self, X: Matrix, designs: dict[FeatureMap, Floats]
    ) -> Iterator[tuple[Candidate, Floats]]:
        for candidate in self.candidates:
            if candidate.features not in designs:
                designs[candidate.features] = candidate.features.design(X)
            yield candidate, designs[candidate.features]
