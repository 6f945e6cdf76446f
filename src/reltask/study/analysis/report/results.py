"""results/report.html: the claims, then each experiment's evidence, then where it all came from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from reltask.study.analysis.report.claims import read_claims, read_robustness
from reltask.study.analysis.variants import Variants
from reltask.study.config.layout import varied
from reltask.study.fitting.metrics import BOUND, METRICS, TUNED
from reltask.support.csv_files import read_csv
from reltask.support.files import write_text
from reltask.support.pages.grid import Grid
from reltask.support.pages.rendering import Picture, render

_METHOD_COLUMNS = ("method", "method_a", "method_b", "best")
_ROW_NAMES = ("replicate", "metric", "method", "method_a", "method_b", "conclusion")
_TABLES = {
    "ranking": "Ranking over the domains",
    "overall": "Tests over all domains",
    "wilcoxon": "Tests in each domain",
    "summary": "Summary",
    "regret": "Regret against the best method",
    "calibration": "Calibration",
    "replicates": "Every replicate",
}


@dataclass(frozen=True)
class _Means:
    """One metric's summary rows, as domains by methods. A method that a domain lacks is None."""

    metric: str
    higher_is_better: bool
    methods: list[str]
    domains: dict[str, list[dict[Any, Any] | None]]


@dataclass(frozen=True)
class _Experiment:
    name: str
    provenance: dict[str, Any]
    labels: dict[str, str]  # by method
    pictures: dict[str, Picture]  # by file name
    means: list[_Means]
    tables: dict[str, Grid]


def write_report(
    results_dir: Path,
    experiments: Sequence[str],
    path: Path,
    figures: Sequence[str] = (),
    with_robustness: bool = False,
) -> None:
    shown = [_experiment(results_dir / name, name) for name in experiments]
    claims = read_claims(results_dir, {own.name: own.labels for own in shown})
    page = render(
        "reltask.study.analysis.report",
        "results.html",
        figures={name: Picture.of(results_dir / "paper" / name) for name in figures},
        claims=claims,
        reproduces=any(claim["of_paper"] for claim in claims.tested),
        robustness=read_robustness(results_dir / "robustness") if with_robustness else None,
        experiments=shown,
        descriptions={own.name: own.provenance["config"]["description"] or own.name for own in shown},
        titles=_TABLES,
        config_text=partial(yaml.safe_dump, sort_keys=False, allow_unicode=True, default_flow_style=None),
    )
    write_text(path, page)


def _experiment(folder: Path, name: str) -> _Experiment:
    provenance = json.loads((folder / "provenance.json").read_bytes())
    config = provenance["config"]
    labels = {method: own["label"] for method, own in config["methods"].items()} | Variants(config).labels
    words = [key for own in varied(config["domains"]).values() for key in own if isinstance(own[key], str)]
    text_columns = {"domain", "metric", "conclusion", *_METHOD_COLUMNS, *words}
    text_columns |= {f"{TUNED}{key}" for own in config["methods"].values() for key in own["tune"]}
    # Only what the workflow wrote is shown, and not a file of the same name that a user keeps there.
    tables = {
        table: read_csv(folder / f"{table}.csv", text_columns)
        for table in _TABLES
        if f"{table}.csv" in provenance["outputs"]
    }
    tables["wilcoxon"] = _with_winners(tables["wilcoxon"], labels)
    by_column = dict.fromkeys(_METHOD_COLUMNS, labels)
    return _Experiment(
        name,
        provenance,
        labels | {BOUND: "bound"},
        {
            Path(file).stem: Picture.of(folder / file)
            for file in provenance["outputs"]
            if file.endswith(".png")
        },
        [
            _means(str(metric), METRICS[config["scoring"]][str(metric)].higher_is_better, rows, list(labels))
            for metric, rows in tables["summary"].groupby("metric", sort=False)
        ],
        {table: Grid.of(rows, by_column, _ROW_NAMES) for table, rows in tables.items()},
    )


def _with_winners(tests: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    """The conclusion names the better method, and stands with its p-value where no scrolling hides them."""
    winners = {"a is better": "method_a", "b is better": "method_b"}
    conclusions = [
        f"{labels[row[winners[row['conclusion']]]]} is better"
        if row["conclusion"] in winners
        else row["conclusion"]
        for row in tests.to_dict("records")
    ]
    tests = tests.drop(columns="conclusion")
    tests.insert(list(tests).index("method_b") + 1, "conclusion", conclusions)
    tests.insert(list(tests).index("conclusion") + 1, "p_holm", tests.pop("p_holm"))
    return tests


def _means(metric: str, higher_is_better: bool, summary: pd.DataFrame, configured: list[str]) -> _Means:
    rows = {(row["domain"], row["method"]): row for row in summary.to_dict("records")}
    scored = list(summary["method"].unique())
    methods = [method for method in dict.fromkeys([*configured, *scored]) if method in scored]
    domains = {
        domain: [rows.get((domain, method)) for method in methods] for domain in summary["domain"].unique()
    }
    return _Means(metric, higher_is_better, methods, domains)
