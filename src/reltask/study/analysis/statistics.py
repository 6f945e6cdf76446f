"""Intervals and paired tests that keep infinite scores and do not mistake rounding for a difference."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, stdtrit

from reltask.support.arrays import Floats

LEVEL = 0.05
TIE_DECIMALS = 9
# Where scipy's `wilcoxon` turns to the normal approximation. It gives the same p-values, far slower.
_MOST_EXACT, _MOST_EXACT_WITH_TIES = 50, 13


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def within(self, least: float, most: float) -> "Estimate":
        """Cuts the interval to the values that the quantity can have, which loses no coverage."""
        return Estimate(self.value, max(self.low, least), min(self.high, most))


class SignedRank(NamedTuple):
    p_value: float  # two-sided
    direction: int  # 1 if the positive differences outrank the negative ones, -1 if the reverse, else 0


def mean_interval(values: Floats) -> Estimate:
    """The mean and its 95% t interval, which is NaN for one value or an infinite mean."""
    with np.errstate(invalid="ignore"):
        mean = float(values.mean()) if len(values) else math.nan
    if len(values) < 2 or not math.isfinite(mean):
        return Estimate(mean, math.nan, math.nan)
    half_width = _t_quantile(len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(mean, mean - half_width, mean + half_width)


@cache
def _t_quantile(freedom: int) -> float:
    return float(stdtrit(freedom, 1 - LEVEL / 2))


def median(values: Floats) -> float:
    with np.errstate(invalid="ignore"):
        return float(np.median(values)) if len(values) else math.nan


def median_interval(values: Floats) -> Estimate:
    """The median and the order statistics that cover it at 95% or more; NaN below six values."""
    excluded = int((bdtr(np.arange(len(values)), len(values), 0.5) < LEVEL / 2).sum()) - 1
    if excluded < 0:
        return Estimate(median(values), math.nan, math.nan)
    ordered = np.sort(values)
    return Estimate(median(values), float(ordered[excluded]), float(ordered[-1 - excluded]))


def paired_differences(a: Floats, b: Floats) -> Floats:
    """a - b for the pairs that have both scores. Two infinite scores of one sign are a tie."""
    with np.errstate(invalid="ignore"):
        differences = np.where(a == b, 0.0, a - b)
    return differences[~np.isnan(differences)]


def signed_rank(differences: Floats) -> SignedRank:
    """Wilcoxon's test. Differences that agree to nine decimals are tied, and zeros are dropped."""
    rounded = np.round(differences, TIE_DECIMALS)
    rounded = rounded[rounded != 0]
    if not len(rounded):
        return SignedRank(1.0, 0)
    _, tie, ties = np.unique(np.abs(rounded), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(ties) - ties + 1)[tie]  # whole numbers, even where ranks are shared
    balance = int(doubled_ranks @ np.sign(rounded))
    if len(rounded) <= (_MOST_EXACT if ties.max() == 1 else _MOST_EXACT_WITH_TIES):
        lesser_sum = (int(doubled_ranks.sum()) - abs(balance)) // 2
        p_value = min(1.0, 2 * _null_distribution(tuple(sorted(doubled_ranks.tolist())))[lesser_sum])
    else:
        p_value = math.erfc(abs(balance) / math.sqrt(2 * float(np.square(doubled_ranks, dtype=float).sum())))
    return SignedRank(float(p_value), int(np.sign(balance)))


@cache
def _null_distribution(ranks: tuple[int, ...]) -> Floats:
    """For each sum, the chance that the ranks with a positive sign add up to no more."""
    chances = np.zeros(sum(ranks) + 1)
    chances[0] = 1
    for rank in ranks:
        chances[rank:] = chances[rank:] + chances[:-rank]
        chances /= 2
    return np.cumsum(chances)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def too_few(pairs: int, family: int) -> bool:
    """Whether even a clean sweep of `pairs` could not be significant in a family of this size."""
    return family * 2.0 ** (1 - pairs) >= LEVEL
