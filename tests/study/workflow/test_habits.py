"""Snakemake's flags do what its users expect."""

import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import pandas as pd
import pytest
import yaml
from workflow_runs import SMALL, Study

ALL_FITS = {"alone": 6, "pooled": 6}


def files(study):
    paths = (path for path in study.folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in paths}


def test_a_dry_run_shows_an_edit_and_writes_nothing(study):
    study.overlay({"domains": {"far": None}})
    before = files(study)
    assert "Making the tables and figures of small" in study.run("-n")
    assert files(study) == before


@pytest.mark.parametrize("flags", [["--forceall"], ["--forcerun", "fit_methods"]], ids=lambda flags: flags[0])
def test_forcing_refits(study, finished, flags):
    output = study.run(*flags)
    assert study.take_fits() == ALL_FITS and study.published() == finished.published()
    assert len(output.splitlines()) < 50
    assert output.splitlines()[-2].startswith("small: ") and output.endswith("Report: results/report.html\n")


def test_the_only_lint_is_the_one_that_the_manual_explains(fresh):
    (fresh.folder / "mine.yaml").write_text(
        "robustness: {ranges: {r: {low: 2, high: 9}}, experiments: {small: {grid: {features: r}}}}"
    )
    lints = {
        line.strip() for line in fresh.run("--lint", fails=True).splitlines() if line.startswith("    * ")
    }
    assert lints == {"* Specify a conda environment or container for each rule.:"}


def test_as_a_module_with_a_prefix(fresh, finished, tmp_path):
    parent = tmp_path / "parent"
    parent.mkdir()
    (fresh.folder / "logged_method.py").rename(parent / "logged_method.py")
    (fresh.folder / "config/config.yaml").write_text(yaml.safe_dump(SMALL | {"seed": 99}))
    manual = (Path(__file__).parents[3] / "docs/pipeline.md").read_text()
    example = manual.partition("```python\nmodule ")[2].partition("```")[0]
    (parent / "Snakefile").write_text("module " + example.replace("../reltask", str(fresh.folder)))
    study = Study(parent)
    study.results = parent / "paper/results"
    study.run("paper_all")
    assert study.published() == finished.published()
    study.take_fits()
    study.run("paper_tables", "--forcerun", "paper_fit_methods")
    assert study.take_fits() == ALL_FITS


def test_python_may_lie_in_a_folder_with_a_space(study, tmp_path):
    (tmp_path / "my env").symlink_to(sys.prefix)
    python = tmp_path / "my env" / Path(sys.executable).relative_to(sys.prefix)
    subprocess.run([python, *study.command("--forcerun", "judge_claims")[1:]], cwd=study.folder, check=True)
    assert (study.results / "claims.csv").exists()


def test_timings_leave_out_the_time_spent_compiling(fresh):
    (fresh.folder / "compiled_method.py").write_text(
        "import time, numba\n"
        "from numba.core.compiler_lock import global_compiler_lock\n"
        "from logged_method import MeanDifference\n"
        "clock = [0.0]\n"
        "time.perf_counter = numba.core.event.timer = lambda: clock[0]\n"
        "class Compiling(MeanDifference):\n"
        "    def fit(self, X, y):\n"
        "        with global_compiler_lock:\n"
        "            clock[0] += 0 if clock[0] else 80\n"
        "        clock[0] += 1\n"
        "        return super().fit(X, y)\n"
    )
    fresh.overlay({"methods": ["slow"]}, methods={"slow": {"estimator": "compiled_method.Compiling"}})
    fresh.run("tables")
    assert pd.read_csv(fresh.results / "small/timings.csv")["seconds"].tolist() == [1] * 6


def add_rule(study, text):
    snakefile = study.folder / "Snakefile"
    snakefile.write_text(f"{snakefile.read_text()}\n\n{textwrap.dedent(text)}")


def test_a_users_rule_runs_again_when_its_command_or_params_change(fresh):
    add_rule(
        fresh,
        """
        rule mine:
            output: "mine.txt"
            params: word="one"
            shell: "echo first {params.word} > {output}"
    """,
    )
    for old, new, expected in [
        ("one", "one", "first one"),
        ('"one"', '"two"', "first two"),
        ("first {", "next {", "next two"),
    ]:
        fresh.edit("Snakefile", old, new)
        fresh.run("mine")
        assert (fresh.folder / "mine.txt").read_text().strip() == expected


def test_a_rule_can_make_an_experiments_table_and_the_archive_holds_its_sources(fresh):
    rows = [f"{'ab'[row % 2]},{row % 3 // 2},{row * 7 % 5}" for row in range(60)]
    (fresh.folder / "raw.csv").write_text("\n".join(["task,label,dose", *rows]))
    add_rule(
        fresh,
        """
        rule clean:
            input: "raw.csv"
            output: "clean.csv"
            shell: "head -n 50 {input} > {output}"
    """,
    )
    settings = {"path": "clean.csv", "target": "a", "target_rows": 10}
    table = {"kind": "table", "methods": ["alone"], "replicates": 2, "domains": {"d": settings}}
    fresh.overlay(only=["mine"], experiments={"mine": table})
    fresh.run("tables")
    before = fresh.replicates("mine")
    assert "Nothing to be done" in fresh.run("tables")
    fresh.edit("Snakefile", "head -n 50", "head -n 60")
    fresh.run("tables")
    assert not fresh.replicates("mine").equals(before)

    fresh.run("--archive", "study.tar")
    with tarfile.open(fresh.folder / "study.tar") as archive:
        assert {"raw.csv", "mine.yaml", "config/config.yaml", "logged_method.py"} < set(archive.getnames())


def test_deleting_all_output_refits(study, finished):
    study.run("--delete-all-output")
    assert study.published() == {}
    study.run()
    assert study.take_fits() == ALL_FITS and study.published() == finished.published()


def test_a_folder_named_like_a_number_keeps_its_name_and_the_dag_names_domains(study):
    study.results.rename(study.folder / "1.10")
    assert "Nothing to be done" in study.run("--config", "results_dir=1.10")
    assert "domains: 1-far_to_near" in study.run("--dag")
