"""claims.csv, and comparisons.csv beside it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reltask.study.analysis.claims import paper, sequences
from reltask.study.analysis.claims.claim import NOT_RUN, Claim, Judgement, Replicates
from reltask.support.csv_files import read_csv, write_csv

_COMPARISON_COLUMNS = (
    "claim with_prior method_a method_b domains statistic estimate ci_low ci_high n p_holm verdict"
)


def write_claims(results_dir: Path, experiments: Sequence[str], path: Path) -> None:
    """Reads only `experiments`: a folder left by another config is not evidence."""
    # The paper's claims are always listed, and the others once their experiment is in the config.
    claims = [*paper.CLAIMS, *(claim for claim in sequences.CLAIMS if claim.experiment in experiments)]
    tables = {
        name: Replicates(read_csv(results_dir / name / "replicates.csv", ["domain", "method"]))
        for name in {claim.experiment for claim in claims}.intersection(experiments)
    }
    rows, comparisons = [], []
    for claim in claims:
        table = tables.get(claim.experiment)
        plain = _judge(claim, table, {})
        with_prior = (
            _judge(claim, table, paper.WITH_PRIOR) if claim in paper.CLAIMS else Judgement("", "", [])
        )
        rows.append(
            {
                "claim": claim.name,
                "statement": claim.statement,
                "evidence": plain.evidence,
                "verdict": plain.verdict,
                "experiment": claim.experiment,
                "test": f"On {claim.metric}. {claim.check.description}",
                "evidence_with_prior": with_prior.evidence,
                "verdict_with_prior": with_prior.verdict,
            }
        )
        comparisons += [
            (
                claim.name,
                has_prior,
                *part.subject,
                part.statistic,
                *part.estimate,
                part.n,
                part.p_value,
                part.verdict,
            )
            for has_prior, judgement in ((False, plain), (True, with_prior))
            for part in judgement.findings
        ]
    write_csv(pd.DataFrame(rows), path)
    write_csv(
        pd.DataFrame(comparisons, columns=_COMPARISON_COLUMNS.split()), path.with_name("comparisons.csv")
    )


def _judge(claim: Claim, table: Replicates | None, substitutes: dict[str, str]) -> Judgement:
    if table is None:
        return Judgement(NOT_RUN, f"{claim.experiment} is not in the config.", [])
    return claim.judge(table, substitutes)
