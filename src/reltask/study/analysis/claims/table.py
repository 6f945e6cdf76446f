"""claims.csv, and comparisons.csv beside it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reltask.study.analysis.claims import paper, sequences
from reltask.study.analysis.claims.claim import Finding
from reltask.study.analysis.claims.replicates import IndexedTable
from reltask.support.csv_files import read_csv, write_csv

_CLAIM_COLUMNS = (
    "claim statement evidence verdict experiment test evidence_with_prior verdict_with_prior "
    "as_plotted as_plotted_with_prior"
)
_COMPARISON_COLUMNS = (
    "claim with_prior method_a method_b domains statistic estimate ci_low ci_high n p_holm verdict role"
)


def write_claims(results_dir: Path, experiments: Sequence[str], path: Path) -> None:
    """Reads only `experiments`: a folder left by another config is not evidence."""
    listed = paper.claims_for(experiments) | ({"exp4": sequences.CLAIMS} if "exp4" in experiments else {})
    tables = {
        name: IndexedTable.of(read_csv(results_dir / name / "replicates.csv", ["domain", "method"]))
        for name in listed
        if name in experiments
    }
    rows, comparisons = [], []
    for name, claims in listed.items():
        variants = paper.VARIANTS if name in paper.CLAIMS else {"": {}}
        for claim in claims:
            row: dict[str, object] = {"claim": claim.name, "statement": claim.statement}
            for suffix, substitutes in variants.items():
                judgement = claim.judge(tables, name, substitutes)
                row |= judgement.columns(suffix)
                comparisons += [(claim.name, bool(suffix), *_cells(part)) for part in judgement.findings]
            rows.append(row | {"experiment": name, "test": claim.test})
    write_csv(pd.DataFrame(rows, columns=_CLAIM_COLUMNS.split()), path)
    write_csv(
        pd.DataFrame(comparisons, columns=_COMPARISON_COLUMNS.split()), path.with_name("comparisons.csv")
    )


def _cells(part: Finding) -> tuple[object, ...]:
    return *part.subject, part.statistic, *part.estimate, part.n, part.p_holm, part.verdict, part.role
