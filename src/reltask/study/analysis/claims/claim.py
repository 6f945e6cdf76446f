"""A claim, the scores that it is judged on, and its verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from reltask.study.analysis import statistics
from reltask.support.arrays import Floats

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
INCONCLUSIVE = "inconclusive"
NOT_RUN = "not run"
VERDICTS = (REPRODUCED, INCONCLUSIVE, NOT_REPRODUCED)

_MAX_FINDINGS_QUOTED = 4


class NotRunError(LookupError):
    """The config leaves out something that a claim needs."""


class Replicates:
    """An experiment's replicates.csv, indexed once for all its claims."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._rows = table.groupby(["method", "domain"]).indices
        self._methods = set(table["method"])
        self._columns = {
            name: values.to_numpy(dtype=float) for name, values in table.select_dtypes("number").items()
        }

    def of(self, method: str, domain: str, metric: str) -> Floats:
        if method not in self._methods or metric not in self._columns:
            raise NotRunError(f"The experiment has no {metric} of {method}.")
        values = self._columns[metric][self._rows.get((method, domain), [])]
        if np.isnan(values).all():
            raise NotRunError(f"The experiment has no {metric} of {method} in domain {domain}.")
        return values


@dataclass(frozen=True)
class Scores:
    """One metric. `substitutes` swaps methods, to repeat a test on their variants."""

    replicates: Replicates
    metric: str
    substitutes: Mapping[str, str]

    def name(self, method: str) -> str:
        return self.substitutes.get(method, method)

    def of(self, method: str, domains: Sequence[str]) -> Floats:
        """Pooled over `domains`, in an order that pairs any two methods."""
        return np.concatenate(
            [self.replicates.of(self.name(method), domain, self.metric) for domain in domains]
        )

    def differences(self, a: str, b: str, domains: Sequence[str]) -> Floats:
        return statistics.paired_differences(self.of(a, domains), self.of(b, domains))


class Subject(NamedTuple):
    """What one finding is about: a's score, less b's if there is a b."""

    method_a: str
    method_b: str
    domains: str

    def __str__(self) -> str:
        return f"{' - '.join(filter(None, [self.method_a, self.method_b]))} at {self.domains}"


class Finding(NamedTuple):
    verdict: str
    evidence: str
    strength: float  # orders findings of one verdict; the lowest is the least favourable to the claim
    subject: Subject
    statistic: str
    estimate: statistics.Estimate
    n: int
    p_value: float = math.nan  # Holm-adjusted within the claim


class Judgement(NamedTuple):
    verdict: str
    evidence: str
    findings: list[Finding]


class Check(Protocol):
    @property
    def description(self) -> str: ...

    def findings(self, scores: Scores) -> list[Finding]: ...


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    experiment: str
    check: Check
    metric: str = "log_likelihood"

    def judge(self, replicates: Replicates, substitutes: Mapping[str, str]) -> Judgement:
        """A claim is reproduced only if each of its parts is."""
        try:
            findings = self.check.findings(Scores(replicates, self.metric, substitutes))
        except NotRunError as error:
            return Judgement(NOT_RUN, str(error), [])
        order = [NOT_REPRODUCED, INCONCLUSIVE, REPRODUCED]
        weakest = min(findings, key=lambda finding: (order.index(finding.verdict), finding.strength))
        verdicts = [finding.verdict for finding in findings]
        evidence = "; ".join(finding.evidence for finding in findings)
        if len(findings) > _MAX_FINDINGS_QUOTED:
            evidence = (
                f"Of {len(findings)} comparisons, {verdicts.count(REPRODUCED)} hold and "
                f"{verdicts.count(NOT_REPRODUCED)} fail. Weakest: {weakest.evidence}"
            )
        return Judgement(weakest.verdict, f"{evidence}.", findings)
