"""A claim, the scores that it is judged on, and its verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from reltask.study.analysis.statistics import Estimate, paired_differences
from reltask.support.arrays import Floats

REPRODUCED, INCONCLUSIVE, NOT_REPRODUCED = VERDICTS = ("reproduced", "inconclusive", "not reproduced")
NOT_RUN = "not run"
GRADES = {NOT_REPRODUCED: -1, INCONCLUSIVE: 0, REPRODUCED: 1}
_MAX_FINDINGS_QUOTED = 4


class NotRunError(LookupError):
    """The config leaves out something that a claim needs."""


@dataclass(frozen=True)
class Replicates:
    """An experiment's replicates.csv, indexed once for all its claims."""

    rows: Mapping[Any, Any]  # by method and domain
    columns: Mapping[Any, Floats]
    metric: str = ""
    substitutes: Mapping[str, str] = field(default_factory=dict)  # to repeat a test on other methods

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        columns = {name: own.to_numpy(dtype=float) for name, own in table.select_dtypes("number").items()}
        return cls(table.groupby(["method", "domain"]).indices, columns)

    def name(self, method: str) -> str:
        return self.substitutes.get(method, method)

    def scores(self, method: str, domains: Sequence[str]) -> Floats:
        """Pooled over `domains`, in an order that pairs any two methods."""
        name, column = self.name(method), self.columns.get(self.metric)
        if column is None or all(name != known for known, _ in self.rows):
            raise NotRunError(f"The experiment has no {self.metric} of {name}.")
        by_domain = {domain: column[self.rows.get((name, domain), [])] for domain in domains}
        for domain, values in by_domain.items():
            if np.isnan(values).all():
                raise NotRunError(f"The experiment has no {self.metric} of {name} in domain {domain}.")
        return np.concatenate(list(by_domain.values()))

    def differences(self, a: str, b: str, domains: Sequence[str]) -> Floats:
        return paired_differences(self.scores(a, domains), self.scores(b, domains))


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
    estimate: Estimate
    n: int
    p_holm: float = math.nan


class Check(Protocol):
    """As a string, it describes its test."""

    def findings(self, table: Replicates) -> list[Finding]: ...


class Claim(NamedTuple):
    name: str
    statement: str
    check: Check
    metric: str = "log_likelihood"

    def judge(self, table: Replicates, substitutes: Mapping[str, str]) -> tuple[str, str, list[Finding]]:
        """The verdict, its evidence and its parts. A claim is reproduced only if each of its parts is."""
        try:
            findings = self.check.findings(replace(table, metric=self.metric, substitutes=substitutes))
        except NotRunError as error:
            return NOT_RUN, str(error), []
        weakest = min(findings, key=lambda finding: (GRADES[finding.verdict], finding.strength))
        verdicts = [finding.verdict for finding in findings]
        evidence = "; ".join(finding.evidence for finding in findings)
        if len(findings) > _MAX_FINDINGS_QUOTED:
            evidence = (
                f"Of {len(findings)} comparisons, {verdicts.count(REPRODUCED)} hold and "
                f"{verdicts.count(NOT_REPRODUCED)} fail. Weakest: {weakest.evidence}"
            )
        return weakest.verdict, f"{evidence}.", findings
