"""The kinds of test that a claim can have. Each claim is a Holm family of its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reltask.study.analysis import statistics
from reltask.study.analysis.claims.claim import (
    INCONCLUSIVE,
    NOT_REPRODUCED,
    REPRODUCED,
    Finding,
    Scores,
    Subject,
)
from reltask.study.fitting.metrics import BOUND, METRICS
from reltask.support.arrays import Floats

_LEAST_FOR_A_SPREAD = 2  # replicates in a domain


@dataclass(frozen=True)
class Where:
    """Domains, tested one by one or pooled."""

    domains: Sequence[str]
    pooled: bool = False

    def groups(self) -> list[tuple[str, Sequence[str]]]:
        return [(self._span, self.domains)] if self.pooled else [(name, [name]) for name in self.domains]

    def __str__(self) -> str:
        if len(self.domains) == 1:
            return f"at {self._span}"
        return f"pooled over {self._span}" if self.pooled else f"in each of {self._span}"

    @property
    def _span(self) -> str:
        return self.domains[0] if len(self.domains) == 1 else f"{self.domains[0]} to {self.domains[-1]}"


@dataclass(frozen=True)
class Better:
    """Fails if a pair is significantly the other way round, or equal within `margin`."""

    pairs: Sequence[tuple[str, str]]
    where: Where
    margin: float = 0.03

    @property
    def description(self) -> str:
        pairs = ", ".join(f"{a} > {b}" for a, b in self.pairs)
        return f"{pairs}, {self.where}: Wilcoxon signed-rank, Holm-adjusted p < 0.05."

    def findings(self, scores: Scores) -> list[Finding]:
        return _positive(_paired(scores, self.pairs, self.where), self.margin)


@dataclass(frozen=True)
class Equal:
    pairs: Sequence[tuple[str, str]]
    where: Where
    margin: float = 0.03

    @property
    def description(self) -> str:
        pairs = ", ".join(f"{a} - {b}" for a, b in self.pairs)
        return f"The 95% interval of the mean of {pairs}, {self.where}, lies within {self.margin} either way."

    def findings(self, scores: Scores) -> list[Finding]:
        return [
            _inside(
                subject,
                "mean",
                statistics.mean_interval(differences),
                len(differences),
                -self.margin,
                self.margin,
            )
            for subject, differences in _paired(scores, self.pairs, self.where).items()
        ]


@dataclass(frozen=True)
class NearBound:
    """Judged by the median, since without a prior a few diverged replicates own the mean."""

    method: str
    where: Where
    margin: float = 0.08

    @property
    def description(self) -> str:
        gap = f"bound - {self.method}, {self.where}"
        return f"The 95% interval of the median of {gap}, lies below {self.margin}."

    def findings(self, scores: Scores) -> list[Finding]:
        found = []
        for subject, gaps in _paired(scores, [(BOUND, self.method)], self.where).items():
            finding = _inside(
                subject, "median", statistics.median_interval(gaps), len(gaps), -math.inf, self.margin
            )
            found.append(finding._replace(evidence=f"{finding.evidence}, mean {gaps.mean():.3f}"))
        return found


@dataclass(frozen=True)
class MeanWithin:
    """For a claim whose metric is a diagnosis of one method."""

    method: str
    where: Where
    low: float = -math.inf
    high: float = math.inf

    @property
    def description(self) -> str:
        side = f"above {self.low}" if math.isfinite(self.low) else f"below {self.high}"
        return f"The 95% interval of the mean for {self.method}, {self.where}, lies {side}."

    def findings(self, scores: Scores) -> list[Finding]:
        found = []
        for span, domains in self.where.groups():
            values = scores.of(self.method, domains)
            values = values[~np.isnan(values)]
            mean = statistics.mean_interval(values).within(*METRICS["classification"][scores.metric].limits)
            subject = Subject(scores.name(self.method), "", span)
            found.append(_inside(subject, "mean", mean, len(values), self.low, self.high))
        return found


@dataclass(frozen=True)
class Worsens:
    method: str
    domains: Sequence[str]

    @property
    def description(self) -> str:
        span = f"{self.domains[0]} to {self.domains[-1]}"
        return f"The gap bound - {self.method} grows from {span}: Kendall's tau, p < 0.05."

    def findings(self, scores: Scores) -> list[Finding]:
        from scipy.stats import kendalltau  # slow to import, and a user's own study tests no claim

        gaps = [scores.differences(BOUND, self.method, [domain]) for domain in self.domains]
        positions = np.repeat(np.arange(len(gaps)), [len(gap) for gap in gaps])
        tau, p_value = kendalltau(positions, np.concatenate(gaps))
        verdict = (REPRODUCED if tau > 0 else NOT_REPRODUCED) if p_value < statistics.LEVEL else INCONCLUSIVE
        evidence = (
            f"median gap of {scores.name(self.method)} {statistics.median(gaps[0]):.3f} at {self.domains[0]} "
            f"and {statistics.median(gaps[-1]):.3f} at {self.domains[-1]}, tau = {tau:.2f}, p = {p_value:.2g}"
        )
        subject = Subject(BOUND, scores.name(self.method), f"{self.domains[0]} to {self.domains[-1]}")
        estimate = statistics.Estimate(tau, math.nan, math.nan)
        return [Finding(verdict, evidence, tau, subject, "Kendall's tau", estimate, len(positions), p_value)]


@dataclass(frozen=True)
class Exceeds:
    """Some quantity per replicate is larger for `method` than for each of `others`, pooled over domains."""

    quantity: "Quantity"
    method: str
    others: Sequence[str]
    domains: Sequence[str]

    @property
    def description(self) -> str:
        return (
            f"The {self.quantity.name} is larger for {self.method} than for {', '.join(self.others)}, "
            f"{Where(self.domains, pooled=True)}: Wilcoxon signed-rank, Holm-adjusted p < 0.05."
        )

    def findings(self, scores: Scores) -> list[Finding]:
        def values(method: str) -> Floats:
            return np.concatenate([self.quantity.of(scores, method, domain) for domain in self.domains])

        ((span, _),) = Where(self.domains, pooled=True).groups()
        samples = {
            Subject(scores.name(self.method), scores.name(other), span): (
                statistics.paired_differences(values(self.method), values(other))
            )
            for other in self.others
        }
        first, *rest = (
            finding._replace(statistic=f"median {self.quantity.name}")
            for finding in _positive(samples, margin=0.0)
        )
        return [first._replace(evidence=f"{self.quantity.name}, {first.evidence}"), *rest]


class Quantity(NamedTuple):
    name: str
    of: Callable[[Scores, str, str], Floats]


def _scatter(scores: Scores, method: str, domain: str) -> Floats:
    values = scores.of(method, [domain])
    if len(values) < _LEAST_FOR_A_SPREAD:
        return np.full(len(values), math.nan)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.abs(values - statistics.median(values)), nan=0.0, posinf=math.inf)


def _overfit(scores: Scores, method: str, domain: str) -> Floats:
    return replace(scores, metric="training_log_likelihood").of(method, [domain]) - scores.of(
        method, [domain]
    )


SCATTER = Quantity("distance from the domain's median", _scatter)
OVERFIT = Quantity("drop from training to test score", _overfit)


def _paired(scores: Scores, pairs: Sequence[tuple[str, str]], where: Where) -> dict[Subject, Floats]:
    return {
        Subject(scores.name(a), scores.name(b), span): scores.differences(a, b, domains)
        for span, domains in where.groups()
        for a, b in pairs
    }


def _positive(samples: Mapping[Subject, Floats], margin: float) -> list[Finding]:
    tests = [statistics.signed_rank(differences) for differences in samples.values()]
    adjusted = statistics.holm(np.array([test.p_value for test in tests]))
    found = []
    for (subject, differences), test, p_holm in zip(samples.items(), tests, adjusted, strict=True):
        mean, median = statistics.mean_interval(differences), statistics.median(differences)
        evidence = (
            f"{subject}: median {median:.3f}, mean {mean.value:.3f}, p = {p_holm:.2g}, n = {len(differences)}"
        )
        if p_holm < statistics.LEVEL:
            verdict = REPRODUCED if test.direction > 0 else NOT_REPRODUCED
        elif statistics.too_few(len(differences), len(samples)):
            verdict, evidence = INCONCLUSIVE, f"{evidence} (too few to tell)"
        else:
            verdict = NOT_REPRODUCED if -margin <= mean.low and mean.high <= margin else INCONCLUSIVE
        estimate = statistics.median_interval(differences)
        found.append(
            Finding(verdict, evidence, median, subject, "median", estimate, len(differences), p_holm)
        )
    return found


def _inside(
    subject: Subject, statistic: str, estimate: statistics.Estimate, n: int, low: float, high: float
) -> Finding:
    evidence, details = f"{subject}: {statistic} {estimate.value:.3f}", (subject, statistic, estimate, n)
    if math.isnan(estimate.low) or statistics.too_few(n, 1):
        reason = "too few to tell" if statistics.too_few(n, 1) else "no interval"
        return Finding(INCONCLUSIVE, f"{evidence} ({reason})", -math.inf, *details)
    room = min(estimate.low - low, high - estimate.high)
    outside = estimate.high < low or estimate.low > high
    verdict = REPRODUCED if room >= 0 else NOT_REPRODUCED if outside else INCONCLUSIVE
    return Finding(verdict, f"{evidence} [{estimate.low:.3f}, {estimate.high:.3f}]", room, *details)
