"""Grids, the robustness study, and replaying one of their rows."""

import warnings

import pandas as pd
import pytest
from workflow_runs import SMALL, logged

from reltask import replay
from reltask.support.errors import UserError


def test_a_grid_shares_its_problems_and_a_new_value_fits_only_what_is_new(fresh, monkeypatch):
    def run(rows, scales):
        fresh.overlay({"domains": None, "grid": {"target_rows": rows, "alone.scale": scales}})
        fresh.run("tables")
        return fresh.take_fits()

    assert run([5], [1, 2]) == {"alone": 6, "pooled": 3}
    assert run([5, 20], [1, 2, 3]) == {"alone": 3 + 9, "pooled": 3}
    table = fresh.replicates().set_index(["method", "target_rows", "replicate", "alone.scale"]).sort_index()
    assert (table.loc["alone", "auc"].unstack().nunique(axis=1) == 1).all(), "a scale changes no ranking"
    assert (table.loc["alone", "log_likelihood"].unstack().nunique(axis=1) == 3).all()
    assert {"target_rows", "alone.scale"} < set(pd.read_csv(fresh.results / "small/summary.csv"))
    assert {"small/heatmap.png", "small/ranking.csv", "small/summary.tex"} < fresh.published().keys()

    variants = [f"alone, scale={scale}" for scale in (1, 2, 3)]
    ranking, overall, tests = (
        pd.read_csv(fresh.results / f"small/{name}.csv") for name in ("ranking", "overall", "wilcoxon")
    )
    assert set(ranking["method"]) == {*variants, "pooled"} and set(ranking["domains"]) == {2}
    assert len(overall) == 3 + 3 and set(overall["domains"]) == {1}, "one learning curve counts once"
    assert len(tests.query("metric == 'brier' and method_b in @variants")) == 2 * 3
    assert b"chosen on the test rows" in fresh.published()["small/provenance.json"]

    monkeypatch.chdir(fresh.folder)
    monkeypatch.syspath_prepend(fresh.folder)
    row = table.loc["alone", 20, 1, 3]
    with warnings.catch_warnings(action="error"):
        problem, estimator, scores = replay("small", row["domain"], 1, "alone")
    assert scores["log_likelihood"] == pytest.approx(row["log_likelihood"], abs=1e-12)
    assert (estimator.scale, (problem["tasks"] == 0).sum()) == (3, 20)
    monkeypatch.setattr("logged_method.SHARPNESS", 2)
    with pytest.warns(UserWarning, match="has changed since the run"):
        replay("small", row["domain"], 1, "alone")
    with pytest.raises(UserError, match="Did you mean 'alone'"):
        replay("small", row["domain"], 1, "alon")


def test_robustness_judges_a_claim_at_every_setting(fresh):
    # With a scale of 0, "tcm" answers one half; "rsm" does better only while its own scale is positive.
    methods = {"rsm": logged("rsm"), "tcm": logged("tcm", scale=0)}
    exp1 = SMALL["experiments"]["small"] | {"methods": list(methods), "replicates": 8, "domains": {"d10": {}}}
    exp1["settings"] = exp1["settings"] | {"target_rows": 60}
    ranges = {"sign": {"low": -1.0, "high": 1.0}, "rows": {"low": 20, "high": 40}}
    swept = {"grid": {"rsm.scale": "sign", "source_rows": "rows"}}
    study = {"settings": 8, "ranges": ranges, "experiments": {"exp1": swept}}
    fresh.overlay(methods=methods, experiments={"small": None, "exp1": exp1}, robustness=study)
    assert "Across settings: 0 of 1 claims" in fresh.run()
    claims = pd.read_csv(fresh.results / "robustness/claims.csv", index_col="claim")
    found = claims.loc["exp1_rsm_beats_tcm", ["settings", "reproduced", "not_reproduced", "decided_by"]]
    assert found.tolist() == [8, 0.5, 0.5, "sign"] and claims["settings"].sum() == 8
    assert b"<code>sign</code> decides it most" in fresh.published()["report.html"]
    assert {name for name in fresh.published() if name.startswith("paper/")} == {
        "paper/figure1.png",
        "paper/figure1.pdf",
    }
