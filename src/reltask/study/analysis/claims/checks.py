"""The test for each kind of wording: better, equal, close to the limit, worsens, and so on."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from reltask.study.analysis import statistics
from reltask.study.analysis.claims.claim import INCONCLUSIVE, NOT_REPRODUCED, REPRODUCED, Finding, Subject
from reltask.study.analysis.claims.findings import Measured, positive, within
from reltask.study.analysis.claims.replicates import Replicates
from reltask.study.analysis.claims.scopes import Group, Scope, span
from reltask.study.analysis.variants import Pairs
from reltask.study.fitting.metrics import BOUND, METRICS
from reltask.support.arrays import Bools, Floats

# Two log-likelihoods are equal within the first, and far apart beyond the second.
EQUAL_WITHIN, NEAR_WITHIN = 0.03, 0.08
_SIGNIFICANT = "Wilcoxon's signed-rank test, Holm-adjusted p < 0.05"

Sample = TypeVar("Sample")


class Better(NamedTuple):
    pairs: Pairs
    scope: Scope
    margin: float = EQUAL_WITHIN

    def holds_if(self) -> str:
        return f"{' and '.join(map(' > '.join, self.pairs))}, {self.scope} ({_SIGNIFICANT})"

    def fails_if(self) -> str:
        return (
            f"a pair is significantly the other way round {self.scope.failing()}, or if it shows no "
            f"difference {self.scope} and the 95% interval of its mean lies within {self.margin} of zero"
        )

    def findings(self, table: Replicates) -> list[Finding]:
        judge = partial(positive, statistic="median", margin=self.margin)
        return _over(self.scope, table, self.pairs, table.differences, judge)

    def against_in_the_means(self, table: Replicates) -> list[str]:
        return _unless(self.scope, _gaps(table, self.pairs, self.scope) > 0)


class Equal(NamedTuple):
    pairs: Pairs
    scope: Scope

    def holds_if(self) -> str:
        pairs = " and of ".join(map(" - ".join, self.pairs))
        return f"the 95% interval of the mean of {pairs}, {self.scope}, lies within {EQUAL_WITHIN} of zero"

    def fails_if(self) -> str:
        return f"an interval lies wholly outside that {self.scope.failing()}"

    def findings(self, table: Replicates) -> list[Finding]:
        def measure(a: str, b: str, group: Group) -> Measured:
            return _measured(statistics.mean_interval, table.differences(a, b, group))

        judge = partial(within, statistic="mean", low=-EQUAL_WITHIN, high=EQUAL_WITHIN)
        return _over(self.scope, table, self.pairs, measure, judge)

    def against_in_the_means(self, table: Replicates) -> list[str]:
        return _unless(self.scope, np.abs(_gaps(table, self.pairs, self.scope)) <= EQUAL_WITHIN)


class NearBound(NamedTuple):
    """Judged by the median, since without a prior a few diverged replicates own the mean."""

    method: str
    scope: Scope

    def holds_if(self) -> str:
        return (
            f"the 95% interval of the median of bound - {self.method}, {self.scope}, lies below {NEAR_WITHIN}"
        )

    def fails_if(self) -> str:
        return f"it lies above that {self.scope.failing()}"

    def findings(self, table: Replicates) -> list[Finding]:
        def measure(a: str, b: str, group: Group) -> Measured:
            return _measured(statistics.median_interval, table.differences(a, b, group))

        judge = partial(within, statistic="median", high=NEAR_WITHIN)
        return _over(self.scope, table, [(BOUND, self.method)], measure, judge)

    def against_in_the_means(self, table: Replicates) -> list[str]:
        return _unless(self.scope, _gaps(table, [(BOUND, self.method)], self.scope) <= NEAR_WITHIN)


class NoBetterThanIn(NamedTuple):
    """The method gains nothing over itself in another experiment, whose problems are other ones."""

    method: str
    other: str
    scope: Scope

    def holds_if(self) -> str:
        gain = f"how much nearer to the bound {self.method} is on average than in {self.other}"
        return f"Welch's 95% interval of {gain}, {self.scope}, lies below {EQUAL_WITHIN}"

    def fails_if(self) -> str:
        return f"it lies above that {self.scope.failing()}"

    def findings(self, table: Replicates) -> list[Finding]:
        def measure(method: str, _: str, group: Group) -> Measured:
            here = table.differences(method, BOUND, group)
            there = table.in_experiment(self.other).differences(method, BOUND, group)
            return Measured(partial(statistics.welch_interval, here, there), min(len(here), len(there)))

        judge = partial(within, statistic=f"mean gain over {self.other}", high=EQUAL_WITHIN)
        return _over(self.scope, table, [(self.method, "")], measure, judge)

    def against_in_the_means(self, table: Replicates) -> list[str]:
        here = table.curve(self.method, self.scope.domains)
        there = table.in_experiment(self.other).curve(self.method, self.scope.domains)
        return _unless(self.scope, here <= there + EQUAL_WITHIN)


class Worsens(NamedTuple):
    method: str
    domains: Sequence[str]

    def holds_if(self) -> str:
        return f"the gap bound - {self.method} grows from {span(self.domains)} (Kendall's tau, p < 0.05)"

    def fails_if(self) -> str:
        return (
            "it shrinks, or if it shows no trend and the 95% interval of its change from the first domain to "
            f"the last lies within {EQUAL_WITHIN} of zero"
        )

    def findings(self, table: Replicates) -> list[Finding]:
        gaps = [table.differences(BOUND, self.method, [domain]) for domain in self.domains]
        tau, p_value = statistics.kendall_trend(gaps)
        change = statistics.welch_interval(gaps[-1], gaps[0])
        is_flat = change.low >= -EQUAL_WITHIN and change.high <= EQUAL_WITHIN
        verdict = INCONCLUSIVE
        if p_value < statistics.LEVEL:
            verdict = REPRODUCED if tau > 0 else NOT_REPRODUCED
        elif is_flat and not statistics.too_few(len(gaps[0]), 1):
            verdict = NOT_REPRODUCED
        name = table.name(self.method)
        ends = " and ".join(f"{statistics.median(gaps[end]):.3f} at {self.domains[end]}" for end in (0, -1))
        evidence = f"median gap of {name} {ends}, tau = {tau:.2f}, p = {p_value:.2g}"
        subject, n = Subject(BOUND, name, span(self.domains)), sum(map(len, gaps))
        return [
            Finding(verdict, evidence, tau, subject, "Kendall's tau", statistics.Estimate(tau), n, p_value)
        ]

    def against_in_the_means(self, table: Replicates) -> list[str]:
        """The curve must tend downwards, and end clearly below its start."""
        curve = table.curve(self.method, self.domains)
        tau, _ = statistics.kendall_trend(list(curve[:, None]))
        return [] if tau < 0 and curve[-1] < curve[0] - EQUAL_WITHIN else [span(self.domains)]


class VariesMore(NamedTuple):
    method: str
    others: Sequence[str]
    scope: Scope

    def holds_if(self) -> str:
        methods = f"{self.method} than for {', '.join(self.others)}"
        return f"a score lies further from its domain's median for {methods}, {self.scope} ({_SIGNIFICANT})"

    def fails_if(self) -> str:
        return f"it lies significantly nearer than for one of them {self.scope.failing()}"

    def findings(self, table: Replicates) -> list[Finding]:
        def distances(method: str, group: Group) -> Floats:
            return np.concatenate([_from_median(table.scores(method, [domain])) for domain in group])

        def sample(a: str, b: str, group: Group) -> Floats:
            return statistics.paired_differences(distances(a, group), distances(b, group))

        judge = partial(positive, statistic="median excess distance from the median", margin=0.0)
        return _over(self.scope, table, [(self.method, other) for other in self.others], sample, judge)

    def against_in_the_means(self, table: Replicates) -> list[str]:
        """In a figure of means, variance shows as a jagged curve."""
        domains = self.scope.domains
        most_jagged = max(
            [*self.others, self.method], key=lambda name: _jaggedness(table.curve(name, domains))
        )
        return [] if most_jagged == self.method else [span(domains)]


class Overfits(NamedTuple):
    method: str
    scope: Scope
    by: float

    def holds_if(self) -> str:
        drop = f"the median drop from the training to the test score of {self.method}"
        return f"the 95% interval of {drop}, {self.scope}, lies above {self.by}"

    def fails_if(self) -> str:
        return f"it lies below that {self.scope.failing()}"

    def findings(self, table: Replicates) -> list[Finding]:
        def measure(method: str, _: str, group: Group) -> Measured:
            training = table.on("training_log_likelihood").scores(method, group)
            drops = statistics.paired_differences(training, table.scores(method, group))
            return _measured(statistics.median_interval, drops)

        judge = partial(within, statistic="median drop from training to test", low=self.by)
        return _over(self.scope, table, [(self.method, "")], measure, judge)

    def against_in_the_means(self, table: Replicates) -> None:
        return None


class MeanWithin(NamedTuple):
    """For a metric that is a diagnosis of one method."""

    method: str
    metric: str
    scope: Scope
    low: float = -math.inf
    high: float = math.inf

    def holds_if(self) -> str:
        side = f"above {self.low}" if math.isfinite(self.low) else f"below {self.high}"
        return f"the 95% interval of the mean {self.metric} of {self.method}, {self.scope}, lies {side}"

    def fails_if(self) -> str:
        return "an interval lies wholly on the other side"

    def findings(self, table: Replicates) -> list[Finding]:
        def interval(values: Floats, level: float) -> statistics.Estimate:
            return statistics.mean_interval(values, level).within(
                *METRICS["classification"][self.metric].limits
            )

        def measure(method: str, _: str, group: Group) -> Measured:
            values = table.on(self.metric).scores(method, group)
            return _measured(interval, values[~np.isnan(values)])

        judge = partial(within, statistic=f"mean {self.metric}", low=self.low, high=self.high)
        return _over(self.scope, table, [(self.method, "")], measure, judge)

    def against_in_the_means(self, table: Replicates) -> None:
        return None


def _over(
    scope: Scope,
    table: Replicates,
    pairs: Pairs,
    sample: Callable[[str, str, Group], Sample],
    judge: Callable[[dict[Subject, Sample], str], Iterable[Finding]],
) -> list[Finding]:
    """Judges a sample for each pair and each group of the scope. The groups of one role are a family."""
    found: list[Finding] = []
    for role, groups in scope.groups().items():
        samples = {
            Subject(table.name(a), table.name(b), span(group)): sample(a, b, group)
            for group in groups
            for a, b in pairs
        }
        found += judge(samples, role)
    return found


def _measured(interval: Callable[[Floats, float], statistics.Estimate], values: Floats) -> Measured:
    return Measured(partial(interval, values), len(values))


def _gaps(table: Replicates, pairs: Pairs, scope: Scope) -> Floats:
    """(pairs, domains): a's mean less b's."""
    with np.errstate(invalid="ignore"):
        return np.array([table.curve(a, scope.domains) - table.curve(b, scope.domains) for a, b in pairs])


def _unless(scope: Scope, holds: Bools) -> list[str]:
    """The domains in whose column of `holds` anything is false."""
    columns = zip(scope.domains, np.atleast_2d(holds).T, strict=True)
    return [domain for domain, column in columns if not column.all()]


def _from_median(values: Floats) -> Floats:
    if len(values) < 2:
        return np.full(len(values), math.nan)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.abs(values - statistics.median(values)), nan=0.0, posinf=math.inf)


def _jaggedness(curve: Floats) -> float:
    """The sum of the bends' sizes, which is zero for a straight line."""
    return float(np.abs(np.diff(curve, 2)).sum()) if np.isfinite(curve).all() else math.inf
