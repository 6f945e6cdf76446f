"""Where a claim is tested. One rule takes that from its wording.

At          "at right", "starts", "at the extreme"   It must hold there.
Each        "for all domains"                        It must hold in each.
Throughout  "maintains", "remains", or no place      It must hold over the pooled domains, and fail in none.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from reltask.study.analysis.claims.claim import MUST_HOLD, MUST_NOT_FAIL

Group = Sequence[str]  # domains whose replicates are pooled


def span(domains: Group) -> str:
    return domains[0] if len(domains) == 1 else f"{domains[0]} to {domains[-1]}"


@dataclass(frozen=True)
class At:
    domains: Sequence[str]

    def __str__(self) -> str:
        return f"at {span(self.domains)}" if len(self.domains) == 1 else f"pooled over {span(self.domains)}"

    def groups(self) -> dict[str, list[Group]]:
        """By the role of their findings."""
        return {MUST_HOLD: [self.domains]}

    def failing(self) -> str:
        """Where a failure counts."""
        return "there"


class Each(At):
    def __str__(self) -> str:
        return f"in each of {span(self.domains)}"

    def groups(self) -> dict[str, list[Group]]:
        return {MUST_HOLD: [[domain] for domain in self.domains]}

    def failing(self) -> str:
        return "in any domain"


class Throughout(At):
    def groups(self) -> dict[str, list[Group]]:
        return {MUST_HOLD: [self.domains], MUST_NOT_FAIL: [[domain] for domain in self.domains]}

    def failing(self) -> str:
        return "pooled or in any single domain"


Scope = At
