"""Intervals and paired tests that keep infinite scores and do not mistake rounding for a difference."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtrit

from reltask.support.arrays import Floats

LEVEL = 0.05
TIE_DECIMALS = 9
A_IS_BETTER, B_IS_BETTER, TOO_FEW = "a is better", "b is better", "too few to tell"
# Where scipy's `wilcoxon` turns to the normal approximation. It gives the same p-values, but takes up to
# half a second for a small sample with ties.
_MOST_EXACT, _MOST_EXACT_WITH_TIES = 50, 13


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan

    def within(self, least: float, most: float) -> "Estimate":
        """Cuts the interval to the values that the quantity can have, which loses no coverage."""
        return Estimate(self.value, max(self.low, least), min(self.high, most))


class PairedTest(NamedTuple):
    median_difference: float
    p_value: float
    p_holm: float
    n: int
    mean_difference: float
    ci_low: float
    ci_high: float
    conclusion: str


def mean_interval(values: Floats, level: float = LEVEL) -> Estimate:
    """The mean and its t interval, which is NaN for one value or an infinite mean."""
    with np.errstate(invalid="ignore"):
        mean = float(values.mean()) if len(values) else math.nan
    if len(values) < 2 or not math.isfinite(mean):
        return Estimate(mean)
    half_width = stdtrit(len(values) - 1, 1 - level / 2) * values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(mean, mean - half_width, mean + half_width)


def welch_interval(a: Floats, b: Floats, level: float = LEVEL) -> Estimate:
    """mean(a) - mean(b) for independent samples, with Welch and Satterthwaite's degrees of freedom."""
    difference = mean_interval(a).value - mean_interval(b).value
    if min(len(a), len(b)) < 2 or not math.isfinite(difference):
        return Estimate(difference)
    of_a, of_b = a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)
    if of_a + of_b == 0:
        return Estimate(difference, difference, difference)
    freedom = (of_a + of_b) ** 2 / (of_a**2 / (len(a) - 1) + of_b**2 / (len(b) - 1))
    half_width = stdtrit(freedom, 1 - level / 2) * math.sqrt(of_a + of_b)
    return Estimate(difference, difference - half_width, difference + half_width)


def kendall_trend(samples: Sequence[Floats]) -> tuple[float, float]:
    """Kendall's tau-b between the values and the position of their sample, and its two-sided p-value.

    With S the concordant less the discordant pairs, the test takes S as normal, with the variance for ties in
    both rankings (Kendall, Rank Correlation Methods, 1970). scipy's is the same, but slow to import.
    """
    values = np.concatenate(samples)
    balance, earlier = 0, np.empty(0)
    for sample in samples:
        below, up_to = earlier.searchsorted(sample, "left"), earlier.searchsorted(sample, "right")
        balance += int((below - (len(earlier) - up_to)).sum())
        earlier = np.sort(np.concatenate([earlier, sample]))

    def sums(sizes: ArrayLike) -> tuple[float, float, float]:
        """Of t (t - 1) over groups of t tied values, and of that times t - 2 and times 2 t + 5."""
        t = np.asarray(sizes, dtype=float)
        pairs = t * (t - 1)
        return pairs.sum(), (pairs * (t - 2)).sum(), (pairs * (2 * t + 5)).sum()

    of_all = sums([len(values)])
    of_positions = sums([len(sample) for sample in samples])
    of_values = sums(np.unique(values, return_counts=True)[1])
    untied = (of_all[0] - of_positions[0]) * (of_all[0] - of_values[0]) / 4
    if not untied or len(values) < 3:
        return math.nan, math.nan
    variance = (of_all[2] - of_positions[2] - of_values[2]) / 18
    variance += of_positions[0] * of_values[0] / (2 * of_all[0]) + of_positions[1] * of_values[1] / (
        9 * of_all[1]
    )
    return balance / math.sqrt(untied), math.erfc(abs(balance) / math.sqrt(2 * variance))


def median(values: Floats) -> float:
    with np.errstate(invalid="ignore"):
        return float(np.median(values)) if len(values) else math.nan


def median_interval(values: Floats, level: float = LEVEL) -> Estimate:
    """The median and the order statistics that cover it at 1 - `level` or more; NaN for too few values."""
    excluded = int((bdtr(np.arange(len(values)), len(values), 0.5) < level / 2).sum()) - 1
    if excluded < 0:
        return Estimate(median(values))
    ordered = np.sort(values)
    return Estimate(median(values), float(ordered[excluded]), float(ordered[-1 - excluded]))


def paired_differences(a: Floats, b: Floats) -> Floats:
    """a - b for the pairs that have both scores. Two infinite scores of one sign are a tie."""
    with np.errstate(invalid="ignore"):
        differences = np.where(a == b, 0.0, a - b)
    return differences[~np.isnan(differences)]


def paired_tests(family: Sequence[Floats], higher_is_better: bool = True) -> list[PairedTest]:
    """Wilcoxon's test on each sample of differences a - b, with Holm's correction for the family."""
    ranked = [signed_rank(differences) for differences in family]
    adjusted = holm(np.array([p_value for p_value, _ in ranked]))
    tests = []
    for differences, (p_value, direction), p_holm in zip(family, ranked, adjusted, strict=True):
        n, mean = len(differences), mean_interval(differences)
        conclusion = TOO_FEW if too_few(n, len(family)) else "no difference found"
        if p_holm < LEVEL:
            conclusion = A_IS_BETTER if (direction > 0) == higher_is_better else B_IS_BETTER
        tests.append(PairedTest(median(differences), p_value, p_holm, n, *mean, conclusion))
    return tests


def signed_rank(differences: Floats) -> tuple[float, int]:
    """The two-sided p-value, and the sign that outranks the other. Rounding is a tie; zeros are dropped."""
    rounded = np.round(differences, TIE_DECIMALS)
    rounded = rounded[rounded != 0]
    if not len(rounded):
        return 1.0, 0
    _, tie, ties = np.unique(np.abs(rounded), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(ties) - ties + 1)[tie]  # whole numbers, even where ranks are shared
    balance = int(doubled_ranks @ np.sign(rounded))
    if len(rounded) <= (_MOST_EXACT if ties.max() == 1 else _MOST_EXACT_WITH_TIES):
        lesser_sum = (int(doubled_ranks.sum()) - abs(balance)) // 2
        p_value = min(1.0, 2 * _null_distribution(tuple(sorted(doubled_ranks.tolist())))[lesser_sum])
    else:
        p_value = math.erfc(abs(balance) / math.sqrt(2 * float(np.square(doubled_ranks, dtype=float).sum())))
    return float(p_value), int(np.sign(balance))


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
