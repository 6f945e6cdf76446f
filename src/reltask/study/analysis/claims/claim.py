"""A claim, and how the findings on its parts make its verdict."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from reltask.study.analysis.claims.replicates import IndexedTable, NotRunError, Replicates
from reltask.study.analysis.statistics import Estimate

REPRODUCED, INCONCLUSIVE, NOT_REPRODUCED = VERDICTS = ("reproduced", "inconclusive", "not reproduced")
NOT_RUN = "not run"
GRADES = {NOT_REPRODUCED: -1, INCONCLUSIVE: 0, REPRODUCED: 1}
# What a finding does for its claim.
MUST_HOLD, MUST_NOT_FAIL, BESIDE = "must hold", "must not fail", "beside"
_MAX_FINDINGS_QUOTED = 4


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
    role: str = MUST_HOLD


class Check(Protocol):
    def holds_if(self) -> str: ...

    def fails_if(self) -> str: ...

    def findings(self, table: Replicates) -> list[Finding]: ...

    def against_in_the_means(self, table: Replicates) -> list[str] | None:
        """The domains whose plotted means go against the claim. None if it is not about those means."""


class Judgement(NamedTuple):
    verdict: str
    evidence: str
    as_plotted: bool | None = None
    findings: Sequence[Finding] = ()

    def columns(self, suffix: str) -> dict[str, object]:
        return {f"{name}{suffix}": getattr(self, name) for name in ("verdict", "evidence", "as_plotted")}


class Claim(NamedTuple):
    name: str
    statement: str
    checks: Sequence[Check]
    beside: Sequence[Check] = ()  # another reading of the claim, which is shown and decides nothing
    metric: str = "log_likelihood"

    @property
    def test(self) -> str:
        holds_if = "; and ".join(check.holds_if() for check in self.checks)
        fails_if = "; or if ".join(dict.fromkeys(check.fails_if() for check in self.checks))
        return f"On {self.metric}. Holds if {holds_if}. Fails if {fails_if}."

    def judge(
        self, tables: Mapping[str, IndexedTable], experiment: str, substitutes: Mapping[str, str]
    ) -> Judgement:
        """It is not reproduced if any part fails, and reproduced if all that must hold do."""
        table = Replicates(tables, experiment, self.metric, substitutes)
        try:
            findings = [finding for check in self.checks for finding in check.findings(table)]
        except NotRunError as error:
            return Judgement(NOT_RUN, str(error))
        deciding = [part for part in findings if part.role == MUST_HOLD or part.verdict == NOT_REPRODUCED]
        deciding.sort(key=lambda part: (GRADES[part.verdict], part.strength))
        sentences = [_quoted(findings, MUST_HOLD), _quoted(findings, MUST_NOT_FAIL)]

        by_check = [check.against_in_the_means(table) for check in self.checks]
        against = [place for places in by_check for place in places or []]
        is_about_means = any(places is not None for places in by_check)
        if against:
            sentences.append(f"The plotted means go against it at {', '.join(against)}.")

        for check in self.beside:
            with suppress(NotRunError):
                required = [part for part in check.findings(table) if part.role == MUST_HOLD]
                findings += [part._replace(role=BESIDE) for part in required]
        sentences.append(_quoted(findings, BESIDE))
        evidence = " ".join(filter(None, sentences))
        return Judgement(deciding[0].verdict, evidence, not against if is_about_means else None, findings)


def _quoted(findings: Sequence[Finding], role: str) -> str:
    """A sentence on the findings that have this role."""
    parts = [finding for finding in findings if finding.role == role]
    if not parts:
        return ""
    verdicts = [part.verdict for part in parts]
    n_holding, n_failing = verdicts.count(REPRODUCED), verdicts.count(NOT_REPRODUCED)
    weakest = min(parts, key=lambda part: (GRADES[part.verdict], part.strength))
    if role == MUST_NOT_FAIL and not n_failing:
        return "It fails in no single domain."
    if role == MUST_NOT_FAIL:
        return f"It fails in {n_failing} of {len(parts)} single comparisons, most clearly {weakest.evidence}."
    if len(parts) > _MAX_FINDINGS_QUOTED:
        counts = f"Of {len(parts)} comparisons, {n_holding} hold and {n_failing} fail."
        return f"{counts} Weakest: {weakest.evidence}."
    opening = "Beside it, and deciding nothing: " if role == BESIDE else ""
    return f"{opening}{'; '.join(part.evidence for part in parts)}."
