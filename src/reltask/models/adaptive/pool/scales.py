"""The weights' groups, and the prior variance that each group learns by MacKay's (1992) fixed point.

    variance <- (sum of squared weights + expected variance) / (how many the data determine + 1 + tail)

The hyperprior counts as one weight of the expected size, and its tail grows with the root of the variance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reltask.models.adaptive.pool.gaussian import Gaussians, Messages, Scales, deviation_statistics
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.support.arrays import Floats, Ints


@dataclass(frozen=True)
class WeightLayout:
    """The weights are the features' slopes, then one for each learned score, and last the intercepts."""

    n_slopes: int
    n_scores: int
    n_intercepts: int
    feature_variance: float  # summed over the features that have slopes
    is_numeric: bool = False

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
        deviation = PRIORS.deviation_variance_for_numbers if self.is_numeric else PRIORS.deviation_variance
        return Scales(PRIORS.expert_variance * self.unit, deviation * self.unit)

    @cached_property
    def same_group(self) -> Floats:
        """(D, D): sums over each weight's group."""
        return (self.groups[:, None] == self.groups).astype(float)


def rescale(
    upward: Messages, expert_of: Ints, experts: Gaussians, scales: Scales, layout: WeightLayout
) -> Scales:
    """MacKay's step towards the scales of greatest evidence: squares over well-determined coefficients."""
    statistics = np.empty((2, 2, len(layout.groups)))  # squares or determined, of experts or deviations
    statistics[0, 0] = np.einsum("ki,ki->i", experts.mean, experts.mean)
    statistics[1, 0] = len(experts.mean) - np.einsum("kii->i", experts.covariance) / scales.expert
    statistics[:, 1] = deviation_statistics(upward, expert_of, experts, scales.deviation)
    squares, determined = statistics @ layout.same_group
    tail = np.sqrt(np.array(scales) / layout.unit) / PRIORS.tail
    return Scales(*((squares + layout.expected) / (determined + 1 + tail)))


def split_deviation(statistics: Floats, scales: Scales, layout: WeightLayout) -> Scales:
    """MacKay's step for each feature's deviation, which its classes share, keeping their sum."""
    if not layout.n_slopes:
        return scales
    squares, determined = statistics[:, : layout.n_slopes].reshape(2, -1, layout.n_intercepts).sum(axis=2)
    deviation = scales.deviation.copy()
    common = deviation[: layout.n_slopes].mean()
    slopes = (squares + PRIORS.pooling * common) / (determined + PRIORS.pooling)
    deviation[: layout.n_slopes] = np.repeat(slopes * common / slopes.mean(), layout.n_intercepts)
    return Scales(scales.expert, deviation)
