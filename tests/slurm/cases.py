"""profiles/slurm on the real scheduler that `run` starts."""

import json
import shlex
import subprocess

import pytest
from workflow_runs import SMALL, Study

# By default the executor first asks after 40 seconds.
ON_SLURM = ["--profile", "profiles/slurm", "--slurm-init-seconds-before-status-checks", "2"]
ON_SLURM += ["--seconds-between-status-checks", "2"]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("local") / "study")
    study.run("tables")
    return study.published()


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "study")


def test_a_failing_method_and_a_missing_corpus_stop_no_other_experiment(study, local):
    (study.folder / "broken.py").write_text(
        "class Method:\n    fit = predict_proba = lambda self, X, y: 1 / 0\n"
    )
    experiments = {
        "failing": SMALL["experiments"]["small"] | {"methods": ["broken"]},
        "news": {"kind": "reuters", "methods": ["alone"], "domains": {"d": {}}},
    }
    study.overlay(
        methods={"broken": {"estimator": "broken.Method"}},
        experiments=experiments,
        corpora={"source": "nltk"},
    )
    study.cut_off_corpora()
    study.run(*ON_SLURM, fails=True)
    assert study.published() == local
    (log,) = study.results.glob("_store/logs/fit_methods/failing/*.log")
    assert "replicate 0, method broken: ZeroDivisionError" in log.read_text()


def test_nodes_without_git_and_a_commit_during_the_run(study, local):
    study = study.with_own_source()
    first = study.commit()
    (study.environment["NODE_PATH_IS"],) = shlex.split(study.path_without("git"))
    (study.folder / "stall-at-2").touch()
    with study.running("stalled", *ON_SLURM) as process:
        assert study.commit() != first
    assert process.returncode == 0, (study.folder / "run.log").read_text()
    published = study.published()
    assert json.loads(published["small/provenance.json"])["commit"] == first and "report.html" in published
    assert all(published[name] == local[name] for name in local.keys() - {"small/provenance.json"})


def test_a_job_reserves_what_it_uses_and_gets_its_whole_time(study):
    study.overlay({"jobs": 2})
    study.run("--until", "fit_methods", *ON_SLURM)
    command = [
        "sacct",
        "--allocations",
        "--noheader",
        "--parsable2",
        "--format=WorkDir,ReqCPUS,ReqMem,Timelimit",
    ]
    jobs = [line.split("|") for line in subprocess.check_output(command, text=True).splitlines()]
    assert [own for folder, *own in jobs if folder == str(study.folder)] == [["1", "4000M", "01:00:00"]] * 2
