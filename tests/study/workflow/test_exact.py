"""The results are those of a clean run, whatever came before and however the jobs ran."""

import json
import platform
import shutil
from importlib.metadata import version

import pytest
import yaml
from workflow_runs import COMMIT, ROOT, SMALL, logged

from reltask.study.config.load import load_config
from reltask.study.fitting.batches import score_batches
from reltask.study.jobs.commit import commit
from reltask.study.problems.corpora.catalogue import CORPORA
from reltask.study.usage.recorder import Recorder


def reversed_keys(tree):
    return {key: reversed_keys(tree[key]) for key in reversed(tree)} if isinstance(tree, dict) else tree


def test_cores_job_order_key_order_and_folder_do_not_matter(finished, fresh):
    (fresh.folder / "config/config.yaml").write_text(yaml.safe_dump(reversed_keys(SMALL), sort_keys=False))
    last_fit = max(finished.results.glob("_store/fits/**/*.json")).relative_to(finished.folder)
    fresh.run(str(last_fit))
    fresh.overlay({"jobs": 2})
    fresh.run("--cores", "3")
    assert len(list(fresh.results.glob("_store/fits/small/*.json"))) == 2
    assert fresh.published() == finished.published()
    assert {"report.html", "claims.csv", "small/figure.pdf", "small/wilcoxon.csv"} < fresh.published().keys()


def test_our_compiled_estimators_give_the_same_bytes_cold_and_warm(fresh):
    paper = {"alpha": 0, "solver": "cg", "max_iter": 25}
    methods = {
        "rsm": {"estimator": "reltask.RelevantSubtaskClassifier", "params": paper},
        "tcm_map": {"estimator": "reltask.TaskClusteringClassifier"},
        "adaptive": {"estimator": "reltask.AdaptiveTransferClassifier"},
    }
    fresh.overlay({"methods": list(methods), "settings": {"source_rows": 600}}, methods=methods)
    fresh.environment["NUMBA_CACHE_DIR"] = str(fresh.folder / "compiled")
    fresh.run("tables")
    cold = fresh.published()
    shutil.rmtree(fresh.results)
    fresh.run("tables", "--cores", "2")
    assert fresh.published() == cold


@pytest.mark.parametrize("forgetful", [False, True], ids=["with .snakemake", "without .snakemake"])
def test_editing_the_config_and_back(study, finished, forgetful):
    def run():
        if forgetful:
            shutil.rmtree(study.folder / ".snakemake")
        study.run()

    edits = {"domains": {"near": {"spread": 0.9}, "far": None, "new": {}}, "figure": {"schematic": True}}
    study.overlay(edits, methods={"alone": logged("alone", scale=2)})
    run()
    assert set(study.replicates()["domain"]) == {"near", "new"}
    assert forgetful or study.published() == study.clean_run()
    study.take_fits()

    study.overlay()
    run()
    assert study.published() == finished.published()
    assert not study.take_fits()


def test_editing_a_users_method_and_our_source(fresh):
    study = fresh.with_own_source()
    study.overlay({"domains": {"far": None}})
    study.run()
    study.edit("src/reltask/support/pages/templates/base.html", "</body>", "edited</body>")
    study.run()
    assert b"edited</body>" in study.published()["report.html"]
    seen = [study.replicates()]
    study.take_fits()

    study.edit("src/reltask/study/analysis/figures/style.py", '"font.size": 9', '"font.size": 11')
    figure = study.published()["small/figure.png"]
    study.run("tables")
    assert study.published()["small/figure.png"] != figure
    assert not study.take_fits(), "a change to plotting code refits nothing"

    for edit in [
        ("logged_method.py", "SHARPNESS = 1.0", "SHARPNESS = 2.25"),
        (
            "src/reltask/study/problems/base.py",
            "self.seed, self.experiment",
            "self.seed + 1, self.experiment",
        ),
    ]:
        study.edit(*edit)
        shutil.rmtree(study.folder / ".snakemake")
        study.run("tables")
        assert not study.replicates().equals(seen[-1])
        seen.append(study.replicates())
    assert study.published() == study.clean_run("tables")
    assert len(list(study.results.glob("_store/fits/**/*.json"))) == 1


def test_editing_an_input_file(fresh):
    def write_table(shift):
        rows = [f"{'ab'[row % 2]},{row % 3 // 2},{(row * 7 + shift) % 5}" for row in range(60)]
        (fresh.folder / "my table.csv").write_text("\n".join(["site,sick,dose", *rows]))

    settings = {"path": "my table.csv", "task": "site", "label": "sick", "target": "a", "target_rows": 10}
    table = {"kind": "table", "methods": ["alone"], "replicates": 2, "domains": {"d": settings}}
    fresh.overlay(experiments={"small": None, "mine": table})
    write_table(0)
    fresh.run("tables")
    before = fresh.replicates("mine")
    assert set(before["target"]) == {"a"}
    write_table(1)
    fresh.run("tables")
    assert not fresh.replicates("mine").equals(before)
    assert fresh.published() == fresh.clean_run("tables")


def test_provenance_is_saved_beside_the_tables(finished):
    provenance = json.loads(finished.published()["small/provenance.json"])
    settings = provenance["config"]["domains"]["far"]["settings"]
    assert (provenance["config"]["seed"], settings["spread"], settings["weight_norm"]) == (1, 0.9, 8)
    assert provenance["packages"]["numpy"] == version("numpy")
    assert {"logged_method", "reltask.study.problems.synthetic"} < provenance["sources"].keys()
    assert (provenance["reltask"], provenance["snakemake"]) == (version("reltask"), version("snakemake"))
    assert provenance["system"] == platform.platform() and platform.machine() in provenance["processor"]
    assert "blas" in provenance["blas"].lower() or platform.system() != "Linux"
    assert provenance["commit"] == commit()
    assert not (ROOT / ".git").exists() or len(provenance["commit"]) == 40


def test_provenance_names_the_corpus(tmp_path):
    experiment = load_config([ROOT / "config/config.yaml"]).experiments["exp3"]
    fits = score_batches(experiment, [], {"reuters": tmp_path}, tmp_path, Recorder(tmp_path, tmp_path))
    assert fits["corpora"] == {"reuters": CORPORA["reuters"].digest}


def test_a_cluster_run_gives_the_same_bytes_without_git_and_across_a_commit(finished, fresh):
    study = fresh.with_own_source()
    first = study.commit()
    submit = study.folder / "submit.sh"
    submit.write_text(
        f"#!/bin/sh\n{COMMIT} >&2\n"
        f'env -u RELTASK_COMMIT PATH={study.path_without("git")} sh "$1" > /dev/null 2>&1 &\necho $!\n'
    )
    submit.chmod(0o755)
    # The SLURM profile, under an executor that needs no cluster.
    executor = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", "./submit.sh"]
    study.run(
        "tables",
        "--profile",
        "profiles/slurm",
        *executor,
        "--seconds-between-status-checks",
        "1",
        "--cores",
        "8",
    )
    published = study.published()
    assert json.loads(published.pop("small/provenance.json"))["commit"] == first != study.commit()
    assert "small/summary.csv" in published and published.items() <= finished.published().items()
