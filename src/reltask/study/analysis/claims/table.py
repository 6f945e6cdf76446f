"""claims.csv, and comparisons.csv beside it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reltask.study.analysis.claims import paper, sequences
from reltask.study.analysis.claims.claim import NOT_RUN, Replicates
from reltask.support.csv_files import read_csv, write_csv

_CLAIM_COLUMNS = "claim statement evidence verdict experiment test evidence_with_prior verdict_with_prior"
_COLUMNS = "claim with_prior method_a method_b domains statistic estimate ci_low ci_high n p_holm verdict"


def write_claims(results_dir: Path, experiments: Sequence[str], path: Path) -> None:
    """Reads only `experiments`: a folder left by another config is not evidence."""
    rows, parts = [], []
    listed = paper.CLAIMS | ({"exp4": sequences.CLAIMS} if "exp4" in experiments else {})
    for name, claims in listed.items():
        table = None
        if name in experiments:
            table = Replicates.of(read_csv(results_dir / name / "replicates.csv", ["domain", "method"]))
        for claim in claims:
            row = {"claim": claim.name, "statement": claim.statement, "experiment": name}
            for suffix, substitutes in (paper.VARIANTS if name in paper.CLAIMS else {"": {}}).items():
                not_run = NOT_RUN, f"{name} is not in the config.", ()
                verdict, evidence, findings = claim.judge(table, substitutes) if table else not_run
                row |= {f"verdict{suffix}": verdict, f"evidence{suffix}": evidence}
                for part in findings:
                    figures = part.statistic, *part.estimate, part.n, part.p_holm
                    parts.append((claim.name, bool(suffix), *part.subject, *figures, part.verdict))
            rows.append(row | {"test": f"On {claim.metric}. {claim.check}"})
    write_csv(pd.DataFrame(rows, columns=_CLAIM_COLUMNS.split()), path)
    write_csv(pd.DataFrame(parts, columns=_COLUMNS.split()), path.with_name("comparisons.csv"))
