"""The claims that experiment 4 tests."""

from reltask.analysis.claims.checks import Claim

CLAIMS: list[Claim] = []
