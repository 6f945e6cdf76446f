"""The report's opening: every claim that was tested, with its verdicts and its own comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reltask.study.analysis.claims import paper
from reltask.study.analysis.claims.claim import NOT_RUN
from reltask.support.csv_files import read_csv
from reltask.support.pages.grid import Grid
from reltask.support.pages.rendering import Picture

_CLAIM_TEXT = ["claim", "statement", "experiment", "test", "evidence", "verdict"]
_CLAIM_TEXT += ["evidence_with_prior", "verdict_with_prior"]
_COMPARISON_TEXT = ("claim", "method_a", "method_b", "domains", "statistic", "verdict")
_ROBUSTNESS_TEXT = (*_CLAIM_TEXT, "decided_by", "decided_by_with_prior", "name", "experiments")
_ROBUSTNESS_TABLES = {
    "claims": "The share of each verdict",
    "verdicts": "Every verdict",
    "settings": "The settings",
    "ranges": "The ranges that they fill",
}


@dataclass(frozen=True)
class SweepSection:
    shares: dict[str, dict[Any, Any]]  # by claim
    settings: int
    figure: Picture
    tables: dict[str, tuple[str, Grid]]  # by file name, with a title


@dataclass(frozen=True)
class Claims:
    tested: list[dict[Any, Any]]  # rows of claims.csv, with `comparisons` and `of_paper`
    untested: list[dict[Any, Any]]  # only of a paper that has other claims tested


def read_claims(results_dir: Path, labels: Mapping[str, Mapping[str, str]]) -> Claims:
    """`labels` are the methods' by experiment."""
    claims = read_csv(results_dir / "claims.csv", _CLAIM_TEXT).to_dict("records")
    comparisons = read_csv(results_dir / "comparisons.csv", _COMPARISON_TEXT)
    names = {claim.name for claim in paper.CLAIMS}
    tested, untested = [], []
    for claim in claims:
        own = comparisons[comparisons["claim"] == claim["claim"]].drop(columns="claim")
        claim["of_paper"] = claim["claim"] in names
        if claim["verdict"] == NOT_RUN and claim["verdict_with_prior"] in ("", NOT_RUN):
            untested.append(claim)
            continue
        # The comparisons that decide a verdict are those that share it, and they come first.
        decisive = own["verdict"] == own["with_prior"].map(
            {False: claim["verdict"], True: claim["verdict_with_prior"]}
        )
        own = own.assign(later=~decisive).sort_values(["with_prior", "later"], kind="stable")
        own = own.dropna(axis="columns", how="all").drop(columns=["with_prior", "later"])
        own.insert(3, "verdict", own.pop("verdict"))
        methods = dict.fromkeys(("method_a", "method_b"), labels.get(claim["experiment"], {}))
        tested.append(
            claim | {"comparisons": Grid.of(own, methods, ["method_b", "domains", "verdict", "statistic"])}
        )
    papers = {claim["of_paper"] for claim in tested}
    return Claims(tested, [claim for claim in untested if claim["of_paper"] in papers])


def read_robustness(folder: Path) -> SweepSection:
    tables = {name: read_csv(folder / f"{name}.csv", _ROBUSTNESS_TEXT) for name in _ROBUSTNESS_TABLES}
    return SweepSection(
        {row["claim"]: row for row in tables["claims"].to_dict("records") if row["settings"]},
        len(tables["settings"]),
        Picture.of(folder / "figure"),
        {name: (title, Grid.of(tables[name], names=["claim"])) for name, title in _ROBUSTNESS_TABLES.items()},
    )
