"""Intervals and paired tests that keep infinite scores and do not mistake rounding for a difference."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from reltask.support.arrays import Floats

LEVEL = 0.05
_TIE_DECIMALS = 9


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class SignedRank(NamedTuple):
    p_value: float  # two-sided
    direction: int  # 1 if the positive differences outrank the negative ones, -1 if the reverse, else 0


def mean_interval(values: Floats) -> Estimate:
    """The mean and its 95% t interval, which is NaN for one value or an infinite mean."""
    with np.errstate(invalid="ignore"):
        mean = float(values.mean()) if len(values) else math.nan
    if len(values) < 2 or not math.isfinite(mean):
        return Estimate(mean, math.nan, math.nan)
    half_width = stats.t.ppf(1 - LEVEL / 2, len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(mean, mean - half_width, mean + half_width)


def median(values: Floats) -> float:
    with np.errstate(invalid="ignore"):
        return float(np.median(values)) if len(values) else math.nan


def median_interval(values: Floats) -> Estimate:
    """The median and the order statistics that cover it at 95% or more; NaN below six values."""
    excluded = int(stats.binom.ppf(LEVEL / 2, len(values), 0.5)) - 1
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
    rounded = np.round(differences, _TIE_DECIMALS)
    rounded = rounded[rounded != 0]
    if not len(rounded):
        return SignedRank(1.0, 0)
    signed_ranks = np.sign(rounded) * stats.rankdata(np.abs(rounded))
    return SignedRank(float(stats.wilcoxon(signed_ranks).pvalue), int(np.sign(signed_ranks.sum())))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def too_few(pairs: int, family: int) -> bool:
    """Whether even a clean sweep of `pairs` could not be significant in a family of this size."""
    return family * 2.0 ** (1 - pairs) >= LEVEL
