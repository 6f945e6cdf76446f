"""A domain's problems as files."""

import numpy as np
import pandas as pd
from workflow_runs import logged

from reltask import replay

FILE = "results/small/problems/far.csv.gz"


def test_an_exported_problem_is_that_of_replay(study, monkeypatch):
    assert not (study.results / "small/problems").exists(), "it is made only when asked for"
    study.run(FILE)
    assert not study.take_fits()
    table = pd.read_csv(study.folder / FILE)
    assert list(table) == ["replicate", "split", "task", "label", "relevant", "x1", "x2", "x3", "x4", "x5"]
    weights = pd.read_csv(study.results / "small/problems/far.weights.csv")
    monkeypatch.chdir(study.folder)
    monkeypatch.syspath_prepend(study.folder)
    for replicate in range(3):
        problem = replay("small", "far", replicate, "alone").problem
        train, test = (
            table[(table["replicate"] == replicate) & (table["split"] == split)]
            for split in ("train", "test")
        )
        for exported, name in [
            (train.filter(regex="^x"), "X"),
            (train["label"], "y"),
            (train["task"], "tasks"),
            (train["relevant"], "relevant"),
            (test.filter(regex="^x"), "X_test"),
            (test["label"], "y_test"),
            (
                weights[weights["replicate"] == replicate].filter(regex="^w").to_numpy().reshape(3, 2, 5),
                "weights",
            ),
        ]:
            np.testing.assert_array_equal(exported, problem[name])


def test_it_outlasts_a_new_method_and_not_a_new_seed(study):
    study.run(FILE)
    assert "Nothing to be done" in study.run(FILE)
    study.overlay({"methods": ["alone", "added"]}, methods={"added": logged("added")})
    study.run("tables")
    assert (study.folder / FILE).exists()
    study.overlay(seed=2)
    study.run("tables")
    assert not list(study.results.glob("small/problems/[!.]*"))


def test_a_domains_name_stays_text_and_an_unknown_one_is_named(fresh):
    fresh.overlay({"domains": {"../up": {}}, "grid": {"target_rows": [5]}})
    fresh.run("results/small/problems/%2E.%2Fup, target_rows=5.csv.gz")
    assert len(list(fresh.results.glob("small/problems/*up*"))) == 2
    assert "Did you mean 'far, target_rows=5'" in fresh.run(FILE, fails=True)
