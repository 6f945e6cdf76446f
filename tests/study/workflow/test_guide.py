"""The examples of the manual work as printed."""

import re
import shutil

import pandas as pd
from workflow_runs import ROOT

from reltask.study.config.load import load_config


def block(page, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[
        number
    ]


def test_the_guide_to_own_methods(fresh):
    shutil.copy(ROOT / "config/config.yaml", fresh.folder / "config")
    (fresh.folder / "mine.yaml").write_text(block("docs/bench.md", "yaml", 2))
    (fresh.folder / "my_methods.py").write_text(block("docs/bench.md", "python", 1))
    only_the_last = ", ".join(f"d0{number}: null" for number in range(1, 10))
    fresh.run(
        "results/exp2/summary.csv", "--config", f"experiments={{exp2: {{domains: {{{only_the_last}}}}}}}"
    )
    means = fresh.replicates("exp2").groupby("method")[["accuracy", "source_auc"]].mean()
    assert means.loc["nearest", "accuracy"] > means.loc["forest", "accuracy"] > 0.5
    assert means.loc["nearest", "source_auc"] > 0.8


def test_the_example_grid(tmp_path):
    (tmp_path / "mine.yaml").write_text(block("config/README.md", "yaml", 2))
    assert (
        len(
            load_config([ROOT / "config/config.yaml", tmp_path / "mine.yaml"]).experiments["curve"]["domains"]
        )
        == 16
    )


def test_the_example_that_extends(tmp_path):
    (tmp_path / "mine.yaml").write_text(block("config/README.md", "yaml", 1))
    noisy = load_config([ROOT / "config/config.yaml", tmp_path / "mine.yaml"]).experiments["noisy"]
    assert [domain["settings"]["source_rows"] for domain in noisy["domains"].values()] == [120] * 3


def test_the_tutorial_draws_a_paired_learning_curve(fresh):
    shutil.copy(ROOT / "config/config.yaml", fresh.folder / "config")
    (fresh.folder / "my_worlds.py").write_text(block("docs/bench.md", "python"))
    (fresh.folder / "mine.yaml").write_text(block("docs/bench.md", "yaml", 1))
    fresh.run("all", *(f"results/curve/problems/target_rows={size}.csv.gz" for size in (5, 80)))
    means = fresh.replicates("curve").groupby(["method", "target_rows"])["log_likelihood"].mean()
    assert (
        means["single_task_map"].is_monotonic_increasing
        and (means["rsm_map"] > means["single_task_map"]).all()
    )
    few, many = (pd.read_csv(fresh.results / f"curve/problems/target_rows={size}.csv.gz") for size in (5, 80))
    assert len(few.merge(many)) == len(few) == len(many) - 20 * 75


def test_the_example_overlay(tmp_path):
    (tmp_path / "mine.yaml").write_text(block("config/README.md", "yaml"))
    experiments = load_config([ROOT / "config/config.yaml", tmp_path / "mine.yaml"]).experiments
    assert "exp3" not in experiments and "noisy" in experiments["exp1"]["domains"]
    assert experiments["wide"]["domains"]["f50"]["method_params"]["rsm_map"] == {"n_init": 5}


def test_the_tutorial_goes_from_a_new_world_and_a_tuned_method_to_an_overall_test(fresh):
    shutil.copy(ROOT / "config/config.yaml", fresh.folder / "config")
    (fresh.folder / "my_worlds.py").write_text(block("docs/bench.md", "python"))
    (fresh.folder / "mine.yaml").write_text(block("docs/bench.md", "yaml"))
    fresh.run()
    assert {path.name for path in fresh.results.glob("[!._]*/")} == {"heavy"}
    replicates = fresh.replicates("heavy")
    assert set(replicates.query("method == 'rsm_tuned'")["tuned_alpha"]) == {0.1, 1, 10}
    overall = pd.read_csv(fresh.results / "heavy/overall.csv").set_index("method_b").loc["single_task_map"]
    assert overall["mean_difference"] > 0 and overall["p_holm"] < 0.05 and overall["domains"] == 8
    assert (fresh.results / "heavy/figure.pdf").exists()
    assert "\\toprule" in (fresh.results / "heavy/summary.tex").read_text()
