"""The kinds of test that a claim can have. Each claim is a Holm family of its own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reltask.study.analysis import statistics
from reltask.study.analysis.claims.claim import (
    INCONCLUSIVE,
    NOT_REPRODUCED,
    REPRODUCED,
    Finding,
    Replicates,
    Subject,
)
from reltask.study.analysis.variants import Pairs
from reltask.study.fitting.metrics import BOUND, METRICS
from reltask.support.arrays import Floats

SCATTER, OVERFIT = "distance from the domain's median", "drop from training to test score"
_SIGNIFICANCE = "Wilcoxon signed-rank, Holm-adjusted p < 0.05."
_EQUAL_WITHIN, _NEAR_WITHIN = 0.03, 0.08  # of log-likelihood


class Where(NamedTuple):
    """Domains, tested one by one or pooled."""

    domains: Sequence[str]
    pooled: bool = False

    @property
    def span(self) -> str:
        return self.domains[0] if len(self.domains) == 1 else f"{self.domains[0]} to {self.domains[-1]}"

    def __str__(self) -> str:
        if len(self.domains) == 1:
            return f"at {self.span}"
        return f"pooled over {self.span}" if self.pooled else f"in each of {self.span}"

    def differences(self, table: Replicates, pairs: Pairs) -> dict[Subject, Floats]:
        groups = [self] if self.pooled else [Where([name]) for name in self.domains]
        return {
            Subject(table.name(a), table.name(b), group.span): table.differences(a, b, group.domains)
            for group in groups
            for a, b in pairs
        }


class Better(NamedTuple):
    """Fails if a pair is significantly the other way round, or equal within `margin`."""

    pairs: Pairs
    where: Where
    margin: float = _EQUAL_WITHIN

    def __str__(self) -> str:
        return f"{', '.join(map(' > '.join, self.pairs))}, {self.where}: {_SIGNIFICANCE}"

    def findings(self, table: Replicates) -> list[Finding]:
        return _positive(self.where.differences(table, self.pairs), "median", self.margin)


class Equal(NamedTuple):
    pairs: Pairs
    where: Where

    def __str__(self) -> str:
        pairs = f"{', '.join(map(' - '.join, self.pairs))}, {self.where}"
        return f"The 95% interval of the mean of {pairs}, lies within {_EQUAL_WITHIN} either way."

    def findings(self, table: Replicates) -> list[Finding]:
        found = []
        for subject, differences in self.where.differences(table, self.pairs).items():
            mean = statistics.mean_interval(differences)
            found.append(_inside(subject, "mean", mean, len(differences), -_EQUAL_WITHIN, _EQUAL_WITHIN))
        return found


class NearBound(NamedTuple):
    """Judged by the median, since without a prior a few diverged replicates own the mean."""

    method: str
    where: Where

    def __str__(self) -> str:
        gap = f"bound - {self.method}, {self.where}"
        return f"The 95% interval of the median of {gap}, lies below {_NEAR_WITHIN}."

    def findings(self, table: Replicates) -> list[Finding]:
        found = []
        for subject, gaps in self.where.differences(table, [(BOUND, self.method)]).items():
            median = statistics.median_interval(gaps)
            finding = _inside(subject, "median", median, len(gaps), -math.inf, _NEAR_WITHIN)
            found.append(finding._replace(evidence=f"{finding.evidence}, mean {gaps.mean():.3f}"))
        return found


class MeanWithin(NamedTuple):
    """For a claim whose metric is a diagnosis of one method. The domains are pooled."""

    method: str
    where: Where
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        side = f"above {self.low}" if math.isfinite(self.low) else f"below {self.high}"
        return f"The 95% interval of the mean for {self.method}, {self.where}, lies {side}."

    def findings(self, table: Replicates) -> list[Finding]:
        values = table.scores(self.method, self.where.domains)
        values = values[~np.isnan(values)]
        mean = statistics.mean_interval(values).within(*METRICS["classification"][table.metric].limits)
        subject = Subject(table.name(self.method), "", self.where.span)
        return [_inside(subject, "mean", mean, len(values), self.low, self.high)]


class Worsens(NamedTuple):
    method: str
    where: Where

    def __str__(self) -> str:
        return f"The gap bound - {self.method} grows from {self.where.span}: Kendall's tau, p < 0.05."

    def findings(self, table: Replicates) -> list[Finding]:
        from scipy.stats import kendalltau  # slow to import, and a user's own study tests no claim

        domains, name = self.where.domains, table.name(self.method)
        gaps = [table.differences(BOUND, self.method, [domain]) for domain in domains]
        positions = np.repeat(np.arange(len(gaps)), [len(gap) for gap in gaps])
        tau, p_value = kendalltau(positions, np.concatenate(gaps))
        verdict = (REPRODUCED if tau > 0 else NOT_REPRODUCED) if p_value < statistics.LEVEL else INCONCLUSIVE
        ends = " and ".join(f"{statistics.median(gaps[end]):.3f} at {domains[end]}" for end in (0, -1))
        evidence = f"median gap of {name} {ends}, tau = {tau:.2f}, p = {p_value:.2g}"
        subject, estimate = Subject(BOUND, name, self.where.span), statistics.Estimate(tau)
        return [Finding(verdict, evidence, tau, subject, "Kendall's tau", estimate, len(positions), p_value)]


class Exceeds(NamedTuple):
    """The `quantity`, SCATTER or OVERFIT, is larger for `method` than for each of `others`."""

    quantity: str
    method: str
    others: Sequence[str]
    where: Where

    def __str__(self) -> str:
        methods = f"{self.method} than for {', '.join(self.others)}"
        return f"The {self.quantity} is larger for {methods}, {self.where}: {_SIGNIFICANCE}"

    def findings(self, table: Replicates) -> list[Finding]:
        own, samples = self._values(table, self.method), {}
        for other in self.others:
            subject = Subject(table.name(self.method), table.name(other), self.where.span)
            samples[subject] = statistics.paired_differences(own, self._values(table, other))
        first, *rest = _positive(samples, f"median {self.quantity}", margin=0.0)
        return [first._replace(evidence=f"{self.quantity}, {first.evidence}"), *rest]

    def _values(self, table: Replicates, method: str) -> Floats:
        if self.quantity == SCATTER:
            return np.concatenate([_scatter(table.scores(method, [own])) for own in self.where.domains])
        training = replace(table, metric="training_log_likelihood")
        return training.scores(method, self.where.domains) - table.scores(method, self.where.domains)


def _scatter(values: Floats) -> Floats:
    if len(values) < 2:
        return np.full(len(values), math.nan)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.abs(values - statistics.median(values)), nan=0.0, posinf=math.inf)


def _positive(samples: Mapping[Subject, Floats], statistic: str, margin: float) -> list[Finding]:
    found = []
    for subject, test in zip(samples, statistics.paired_tests(list(samples.values())), strict=True):
        median, p_holm = statistics.median_interval(samples[subject]), test.p_holm
        evidence = f"{subject}: median {median.value:.3f}, mean {test.mean_difference:.3f}, "
        evidence += f"p = {p_holm:.2g}, n = {test.n}"
        if p_holm < statistics.LEVEL:
            verdict = REPRODUCED if test.conclusion == statistics.A_IS_BETTER else NOT_REPRODUCED
        elif test.conclusion == statistics.TOO_FEW:
            verdict, evidence = INCONCLUSIVE, f"{evidence} ({statistics.TOO_FEW})"
        else:
            verdict = NOT_REPRODUCED if -margin <= test.ci_low and test.ci_high <= margin else INCONCLUSIVE
        found.append(Finding(verdict, evidence, median.value, subject, statistic, median, test.n, p_holm))
    return found


def _inside(
    subject: Subject, statistic: str, estimate: statistics.Estimate, n: int, low: float, high: float
) -> Finding:
    evidence, details = f"{subject}: {statistic} {estimate.value:.3f}", (subject, statistic, estimate, n)
    if math.isnan(estimate.low) or statistics.too_few(n, 1):
        reason = statistics.TOO_FEW if statistics.too_few(n, 1) else "no interval"
        return Finding(INCONCLUSIVE, f"{evidence} ({reason})", -math.inf, *details)
    room = min(estimate.low - low, high - estimate.high)
    outside = estimate.high < low or estimate.low > high
    verdict = REPRODUCED if room >= 0 else NOT_REPRODUCED if outside else INCONCLUSIVE
    return Finding(verdict, f"{evidence} [{estimate.low:.3f}, {estimate.high:.3f}]", room, *details)
