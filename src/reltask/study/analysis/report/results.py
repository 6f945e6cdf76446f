"""results/report.html: the claims, then each experiment's evidence, then where it all came from."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from reltask.study.analysis.claims import paper
from reltask.study.analysis.claims.claim import BESIDE, MUST_HOLD, NOT_REPRODUCED, NOT_RUN
from reltask.study.analysis.statistics import A_IS_BETTER, B_IS_BETTER
from reltask.study.analysis.variants import Variants
from reltask.study.config.experiment import Experiment
from reltask.study.config.layout import varied
from reltask.study.fitting.metrics import BOUND, METRICS, TUNED
from reltask.support.csv_files import read_csv
from reltask.support.files import write_text
from reltask.support.pages.grid import Grid
from reltask.support.pages.rendering import embedded, picture, render

_METHOD_COLUMNS = ("method", "method_a", "method_b", "best")
_ROW_NAMES = ("replicate", "metric", "method", "method_a", "method_b", "conclusion")
# These may be empty throughout.
_CLAIM_TEXT = (
    "method_a",
    "method_b",
    "evidence_with_prior",
    "verdict_with_prior",
    "as_plotted",
    "as_plotted_with_prior",
)
_TABLES = ("ranking", "overall", "wilcoxon", "summary", "regret", "calibration", "replicates")

PageData = dict[Any, Any]  # what the templates show of one thing


def write_report(
    results: Path, experiments: Sequence[str], path: Path, figures: Sequence[str] = (), swept: bool = False
) -> None:
    shown = {name: _experiment(results / name) for name in experiments}
    page = render(
        "reltask.study.analysis.report",
        "results.html",
        figures={name: picture(results / "paper" / name) for name in figures},
        claims=_claims(results, shown),
        robustness=_robustness(results / "robustness") if swept else None,
        experiments=shown.values(),
        metrics={name: metric for own in shown.values() for name, metric in own["metrics"].items()},
        descriptions={name: own["description"] for name, own in shown.items()},
        config_text=partial(yaml.safe_dump, sort_keys=False, allow_unicode=True, default_flow_style=None),
    )
    write_text(path, page)


def _claims(results: Path, experiments: Mapping[str, PageData]) -> PageData:
    """Those `tested`, with their comparisons; and those `untested`, of a paper that has others tested."""
    comparisons = read_csv(results / "comparisons.csv", _CLAIM_TEXT)
    tested, untested = [], []
    for claim in read_csv(results / "claims.csv", _CLAIM_TEXT).to_dict("records"):
        claim["of_paper"] = claim["experiment"] in paper.CLAIMS
        if claim["verdict"] == NOT_RUN and claim["verdict_with_prior"] in ("", NOT_RUN):
            untested.append(claim)
            continue
        # The comparisons that decide a verdict are those that share it, and they come first.
        own = comparisons[comparisons["claim"] == claim["claim"]]
        verdicts = own["with_prior"].map({False: claim["verdict"], True: claim["verdict_with_prior"]})
        decides = (own["verdict"] == verdicts) & ((own["role"] == MUST_HOLD) | (verdicts == NOT_REPRODUCED))
        decides &= own["role"] != BESIDE
        order = own.assign(later=~decides, lesser=own["role"] != MUST_HOLD)
        own = order.sort_values(["later", "with_prior", "lesser"], kind="stable")
        own = own.dropna(axis="columns", how="all").drop(columns=["claim", "with_prior", "later", "lesser"])
        own.insert(3, "verdict", own.pop("verdict"))
        own.insert(4, "role", own.pop("role"))
        methods: dict[str, str] = experiments[claim["experiment"]]["labels"]
        labels = dict.fromkeys(_METHOD_COLUMNS, methods)
        claim["comparisons"] = Grid.of(own, labels, ["method_b", "domains", "verdict", "role", "statistic"])
        tested.append(claim)
    papers = {claim["of_paper"] for claim in tested}
    return {"tested": tested, "untested": [claim for claim in untested if claim["of_paper"] in papers]}


def _robustness(folder: Path) -> PageData:
    text = ("decided_by", "decided_by_with_prior", "name", "experiments")
    names = ("claims", "verdicts", "settings", "ranges")
    tables = {name: read_csv(folder / f"{name}.csv", text) for name in names}
    return {
        "shares": {row["claim"]: row for row in tables["claims"].to_dict("records") if row["settings"]},
        "settings": len(tables["settings"]),
        "figure": picture(folder / "figure"),
        "tables": {name: Grid.of(table, names=["claim"]) for name, table in tables.items()},
    }


def _experiment(folder: Path) -> PageData:
    provenance = json.loads((folder / "provenance.json").read_bytes())
    config, outputs = provenance["config"], provenance["outputs"]
    labels = {method: own["label"] for method, own in config["methods"].items()} | Variants(config).labels
    words = [key for own in varied(config["domains"]).values() for key in own if isinstance(own[key], str)]
    text = {"domain", "target", "metric", "conclusion", *_METHOD_COLUMNS, *words}
    text |= {f"{TUNED}{key}" for own in config["methods"].values() for key in own["tune"]}
    # Only what the workflow wrote is shown, and not a file of the same name that a user keeps there.
    tables = {name: read_csv(folder / f"{name}.csv", text) for name in _TABLES if f"{name}.csv" in outputs}
    tables["wilcoxon"] = _with_winners(tables["wilcoxon"], labels)
    by_column = dict.fromkeys(_METHOD_COLUMNS, labels)
    return {
        "name": folder.name,
        "description": config["description"] or folder.name,
        "provenance": provenance,
        "labels": labels | {BOUND: "bound"},
        "pictures": {Path(file).stem: picture(folder / file) for file in outputs if file.endswith(".png")},
        "tex": embedded((folder / "summary.tex").read_bytes(), "application/x-tex"),
        "tuned": _tuned(tables["replicates"], config, by_column),
        "first_row": tables["replicates"].query("method != @BOUND").iloc[0].to_dict(),
        "metrics": {name: METRICS[config["scoring"]][name] for name in tables["summary"]["metric"].unique()},
        "means": _means(tables["summary"]),
        "tables": {name: Grid.of(rows, by_column, _ROW_NAMES) for name, rows in tables.items()},
    }


def _means(summary: pd.DataFrame) -> dict[str, dict[str, dict[str, PageData]]]:
    """Its rows by metric, domain and method."""
    means: dict[str, dict[str, dict[str, PageData]]] = {}
    for row in summary.to_dict("records"):
        means.setdefault(row["metric"], {}).setdefault(row["domain"], {})[row["method"]] = row
    return means


def _tuned(
    replicates: pd.DataFrame, config: Experiment, labels: Mapping[Any, Mapping[str, str]]
) -> Grid | None:
    """How often `tune` chose each value."""
    rows = [
        (domain, method, parameter, value, count)
        for (domain, method), own in replicates.groupby(["domain", "method"], sort=False)
        if method != BOUND
        for parameter in config["methods"][str(method)]["tune"]
        for value, count in own[f"{TUNED}{parameter}"].value_counts().items()
    ]
    table = pd.DataFrame(rows, columns=["domain", "method", "parameter", "value", "replicates"])
    return Grid.of(table, labels, ["method", "parameter"]) if rows else None


def _with_winners(tests: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    """The conclusion names the better method, and stands with its p-value where no scrolling hides them."""
    conclusions = tests.pop("conclusion")
    for conclusion, winner in ((A_IS_BETTER, "method_a"), (B_IS_BETTER, "method_b")):
        conclusions = conclusions.mask(conclusions == conclusion, tests[winner].map(labels) + " is better")
    tests.insert(4, "conclusion", conclusions)
    tests.insert(5, "p_holm", tests.pop("p_holm"))
    return tests
