"""results/report.html: the claims, then each experiment's evidence, then where it all came from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from reltask.analysis.pages.grid import Grid
from reltask.analysis.pages.rendering import embedded_png, render
from reltask.support.csv_files import read_csv
from reltask.support.files import write_text

_NAME_COLUMNS = ("domain", "method", "metric", "method_a", "method_b", "best", "conclusion")
_CLAIM_COLUMNS = (
    "claim",
    "statement",
    "experiment",
    "test",
    "evidence",
    "verdict",
    "evidence_with_prior",
    "verdict_with_prior",
)
_TABLES = {
    "summary": "Summary",
    "wilcoxon": "Paired Wilcoxon tests",
    "regret": "Regret against the best method",
    "calibration": "Calibration",
    "replicates": "Every replicate",
}
_OPTIONAL_TABLES = ("regret", "calibration")


@dataclass(frozen=True)
class _Means:
    """One metric's summary rows, as domains by methods. A method that a domain lacks is None."""

    metric: str
    methods: list[str]
    domains: dict[str, list[dict[Any, Any] | None]]


@dataclass(frozen=True)
class _Experiment:
    name: str
    provenance: dict[str, Any]
    figure: str
    schematic: str | None
    means: list[_Means]
    tables: dict[str, Grid]


def write_report(results_dir: Path, experiments: Sequence[str], path: Path) -> None:
    claims = read_csv(results_dir / "claims.csv", _CLAIM_COLUMNS)
    page = render(
        "results.html",
        claims=claims[claims["verdict"] != "not run"].to_dict("records"),
        not_run=claims[claims["verdict"] == "not run"].to_dict("records"),
        verdicts=claims["verdict"].value_counts().to_dict(),
        experiments=[_experiment(results_dir / name, name) for name in experiments],
        titles=_TABLES,
        config_text=partial(yaml.safe_dump, sort_keys=False, allow_unicode=True, default_flow_style=None),
    )
    write_text(path, page)


def _experiment(folder: Path, name: str) -> _Experiment:
    tables = {
        table: read_csv(folder / f"{table}.csv", _NAME_COLUMNS)
        for table in _TABLES
        if table not in _OPTIONAL_TABLES or (folder / f"{table}.csv").exists()
    }
    if "conclusion" in (tests := tables["wilcoxon"]):  # before the numbers, where no scrolling hides it
        tests.insert(list(tests).index("method_b") + 1, "conclusion", tests.pop("conclusion"))
    provenance = json.loads((folder / "provenance.json").read_text(encoding="utf-8"))
    methods = list(provenance["config"]["methods"])
    schematic = folder / "schematic.png"
    return _Experiment(
        name,
        provenance,
        embedded_png(folder / "figure.png"),
        embedded_png(schematic) if schematic.exists() else None,
        [
            _means(str(metric), rows, methods)
            for metric, rows in tables["summary"].groupby("metric", sort=False)
        ],
        {table: Grid.of(rows) for table, rows in tables.items()},
    )


def _means(metric: str, summary: pd.DataFrame, configured: list[str]) -> _Means:
    rows = {(row["domain"], row["method"]): row for row in summary.to_dict("records")}
    scored = list(summary["method"].unique())
    methods = [method for method in dict.fromkeys([*configured, *scored]) if method in scored]
    domains = {
        domain: [rows.get((domain, method)) for method in methods] for domain in summary["domain"].unique()
    }
    return _Means(metric, methods, domains)
