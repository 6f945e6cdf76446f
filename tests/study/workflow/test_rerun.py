"""A co-author reruns a folder from what it records, and a default run says whether it matches."""

import shutil

import pytest
from workflow_runs import ROOT, SMALL, logged, unpack

from reltask.cli.main import main

ONE_DOMAIN = {f"d{number:02}": None for number in range(2, 11)}


def test_a_folder_is_rerun_whatever_the_config_now_says(fresh):
    methods = {"rsm": logged("rsm"), "tcm": logged("tcm") | {"tune": {"scale": [0.5, 2]}}}
    exp1 = SMALL["experiments"]["small"] | {"methods": list(methods), "domains": {"d10": {}}}
    ranges = {"sign": {"low": -1.0, "high": 1.0}, "rows": {"low": 20, "high": 40, "log": True}}
    swept = {"exp1": {"grid": {"rsm.scale": "sign", "source_rows": "rows"}}}
    robustness = {"settings": 3, "ranges": ranges, "experiments": swept}
    fresh.overlay(
        {"grid": {"target_rows": [5, 9]}}, methods=methods, experiments={"exp1": exp1}, robustness=robustness
    )
    fresh.run()
    theirs = fresh.published()
    shutil.rmtree(fresh.results / "_store")
    fresh.results.rename(fresh.folder / "theirs")

    fresh.overlay(seed=5, rerun="theirs")
    fresh.run()
    assert fresh.published() == theirs and "robustness/ranges.csv" in theirs
    assert "Set another results_dir" in fresh.run("--config", "results_dir=theirs", fails=True)
    assert "is no results folder" in fresh.run("--config", "rerun=nowhere", fails=True)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_released_folder_can_be_rerun(fresh, version):
    unpack(version, fresh)
    fresh.overlay(seed=5, rerun="results", results_dir="again")
    fresh.run("tables")
    # Before version 3, the bound did not allow for input noise.
    stored = fresh.replicates().query("method != 'bound'")["log_likelihood"].tolist()
    fresh.results = fresh.folder / "again"
    assert fresh.replicates().query("method != 'bound'")["log_likelihood"].tolist() == pytest.approx(stored)


def test_a_default_run_ends_by_saying_whether_it_matches(fresh):
    study = fresh.with_own_source()
    shutil.copy(ROOT / "config/config.yaml", study.folder / "config")
    part = {"only": ["exp2"], "experiments": {"exp2": {"methods": ["rsm"], "domains": ONE_DOMAIN}}}
    study.overlay(**part)
    assert study.run("tables").endswith("This run matches the published reference in exp2.\n")
    assert main(["compare", str(study.results)]) == 0

    study.overlay(**part, seed=1)
    assert "published reference" not in study.run("tables")

    study.overlay(**part)
    study.edit("src/reltask/study/problems/base.py", "self.seed, self.exp", "self.seed + 1, self.exp")
    assert "differs from the published reference in exp2. `reltask compare results`" in study.run("tables")
    assert main(["compare", str(study.results)]) == 1
