"""The weights' groups, and the prior variance that each group learns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reltask.models.pool.gaussian import Gaussians, Messages, Scales, deviation_statistics
from reltask.models.pool.priors import PRIORS
from reltask.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Layout:
    """The weights are the features' slopes, then one for each learned score, and last the intercepts."""

    n_slopes: int
    n_scores: int
    n_intercepts: int
    feature_variance: float  # summed over the features that have slopes

    @cached_property
    def groups(self) -> Ints:
        """(D,). The slopes share a scale, as do the intercepts, and each score has its own."""
        sizes = [self.n_slopes, *[1] * self.n_scores, self.n_intercepts]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def intercepts(self) -> slice:
        return slice(self.n_slopes + self.n_scores, None)

    @cached_property
    def unit(self) -> Floats:
        """(D,): the variances at which each group gives a logit a variance of about one."""
        by_group = [1 / max(self.feature_variance, 1.0), *[PRIORS.score_variance] * self.n_scores, 1.0]
        return np.array(by_group)[self.groups]

    @cached_property
    def expected(self) -> Scales:
        return Scales(PRIORS.expert_variance * self.unit, PRIORS.deviation_variance * self.unit)

    def group_sums(self, values: Floats) -> Floats:
        return np.bincount(self.groups, values).astype(float)[self.groups]


def rescale(upward: Messages, expert_of: Ints, experts: Gaussians, scales: Scales, layout: Layout) -> Scales:
    """MacKay's step towards the scales of greatest evidence: squares over well-determined coefficients."""

    def step(squares: Floats, determined: Floats, expected: Floats, present: Floats) -> Floats:
        tail = np.sqrt(present / layout.unit) / PRIORS.tail
        return (layout.group_sums(squares) + expected) / (layout.group_sums(determined) + 1 + tail)

    determined = (1 - np.einsum("kii->ki", experts.covariance) / scales.expert).sum(axis=0)
    squares, determined_deviations = deviation_statistics(upward, expert_of, experts, scales.deviation)
    return Scales(
        step((experts.mean**2).sum(axis=0), determined, layout.expected.expert, scales.expert),
        step(squares, determined_deviations, layout.expected.deviation, scales.deviation),
    )
