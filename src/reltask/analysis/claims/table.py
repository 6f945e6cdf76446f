"""claims.csv."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reltask.analysis.claims import paper, sequences
from reltask.analysis.claims.checks import NOT_RUN, Claim
from reltask.support.csv_files import read_csv, write_csv


def write_claims(results_dir: Path, experiments: Sequence[str], path: Path) -> None:
    """Reads only `experiments`: a folder left by another config is not evidence."""
    # The paper's claims are always listed, and the others once their experiment is in the config.
    claims = [*paper.CLAIMS, *(claim for claim in sequences.CLAIMS if claim.experiment in experiments)]
    tables = {
        name: read_csv(results_dir / name / "replicates.csv", ["domain", "method"])
        for name in {claim.experiment for claim in claims}.intersection(experiments)
    }
    write_csv(pd.DataFrame([_row(claim, tables.get(claim.experiment)) for claim in claims]), path)


def _row(claim: Claim, table: pd.DataFrame | None) -> dict[str, str]:
    def judge(substitutes: dict[str, str]) -> tuple[str, str]:
        if table is None:
            return NOT_RUN, f"{claim.experiment} is not in the config."
        return claim.judge(table, substitutes)

    verdict, evidence = judge({})
    verdict_with_prior, evidence_with_prior = judge(paper.WITH_PRIOR) if claim in paper.CLAIMS else ("", "")
    return {
        "claim": claim.name,
        "statement": claim.statement,
        "evidence": evidence,
        "verdict": verdict,
        "experiment": claim.experiment,
        "test": f"On {claim.metric}. {claim.check.description}",
        "evidence_with_prior": evidence_with_prior,
        "verdict_with_prior": verdict_with_prior,
    }
