"""From samples to findings: by the signed-rank test, or by where an interval lies."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from reltask.study.analysis import statistics
from reltask.study.analysis.claims.claim import (
    INCONCLUSIVE,
    MUST_HOLD,
    NOT_REPRODUCED,
    REPRODUCED,
    Finding,
    Subject,
)
from reltask.study.analysis.statistics import LEVEL, TOO_FEW, Estimate
from reltask.support.arrays import Floats


def positive(samples: Mapping[Subject, Floats], role: str, statistic: str, margin: float) -> list[Finding]:
    """Whether each sample of differences lies above zero, with Holm's correction for their number.

    One that must hold also fails if its mean lies within `margin` of zero.
    """
    found = []
    for subject, test in zip(samples, statistics.paired_tests(list(samples.values())), strict=True):
        median = statistics.median_interval(samples[subject])
        averages = f"{statistic} {median.value:.3f}, mean {test.mean_difference:.3f}"
        evidence = f"{subject}: {averages}, p = {test.p_holm:.2g}, n = {test.n}"
        verdict = INCONCLUSIVE
        if test.p_holm < LEVEL:
            verdict = REPRODUCED if test.conclusion == statistics.A_IS_BETTER else NOT_REPRODUCED
        elif test.conclusion == TOO_FEW:
            evidence += f" ({TOO_FEW})"
        elif role == MUST_HOLD and -margin <= test.ci_low and test.ci_high <= margin:
            verdict = NOT_REPRODUCED
        details = subject, statistic, median, test.n, test.p_holm, role
        found.append(Finding(verdict, evidence, median.value, *details))
    return found


class Measured(NamedTuple):
    interval: Callable[[float], Estimate]  # at a level of significance
    n: int


def within(
    measured: Mapping[Subject, Measured],
    role: str,
    statistic: str,
    low: float = -math.inf,
    high: float = math.inf,
) -> list[Finding]:
    """Whether each quantity lies between `low` and `high`.

    All must hold for a claim to, which needs no correction. But any one can fail it, so that takes an
    interval with Bonferroni's correction.
    """
    found = []
    for subject, (interval, n) in measured.items():
        estimate, corrected = interval(LEVEL), interval(LEVEL / len(measured))
        evidence = f"{subject}: {statistic} {estimate.value:.3f}"
        verdict, room = INCONCLUSIVE, -math.inf
        if statistics.too_few(n, 1):
            evidence += f" ({TOO_FEW})"
        elif math.isnan(estimate.low):
            evidence += " (no interval)"
        else:
            evidence += f" [{estimate.low:.3f}, {estimate.high:.3f}]"
            room = min(estimate.low - low, high - estimate.high)
            if low <= estimate.low and estimate.high <= high:
                verdict = REPRODUCED
            elif corrected.high < low or corrected.low > high:
                verdict = NOT_REPRODUCED
        found.append(Finding(verdict, evidence, room, subject, statistic, estimate, n, role=role))
    return found
