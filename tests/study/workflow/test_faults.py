"""Kills, failures and mistakes."""

import os
import signal
import subprocess

import pytest
from workflow_runs import logged, wait_until


@pytest.mark.parametrize(
    "moment",
    ["results/_store/logs/fit_methods/*/*", "stalled", "results/small/summary.csv", "results/claims.csv"],
    ids=["starting", "fitting", "analysing", "reporting"],
)
def test_a_killed_run_carries_on_to_the_same_bytes(fresh, finished, moment):
    if moment == "stalled":
        (fresh.folder / "stall-at-8").touch()
    with fresh.running(moment) as process:
        os.killpg(process.pid, signal.SIGKILL)
    assert fresh.published().items() <= finished.published().items(), "what is there is whole"
    fresh.run()
    assert fresh.published() == finished.published()
    assert not list(fresh.results.rglob("*.partial"))


def test_a_live_run_is_never_unlocked_and_shows_its_progress(fresh, finished):
    (fresh.folder / "stall-at-2").touch()
    with fresh.running("stalled") as process:
        assert "Another run is writing to results" in fresh.run(fails=True)
        assert process.poll() is None
    assert process.returncode == 0 and fresh.published() == finished.published()
    assert "of 5 steps" in (fresh.folder / "run.log").read_text()


def test_a_run_waits_for_the_job_that_outlived_a_killed_one(fresh, finished):
    (fresh.folder / "stall-at-2").touch()
    log = fresh.folder / "second.log"
    with fresh.running("stalled") as process, log.open("w") as output:
        process.kill()
        process.wait()
        second = subprocess.Popen(fresh.command(), cwd=fresh.folder, stdout=output, stderr=output)
        wait_until(lambda: "Waiting for the jobs" in log.read_text() or second.poll() is not None)
        assert second.poll() is None
    assert second.wait(timeout=600) == 0
    assert fresh.published() == finished.published()
    assert fresh.take_fits() == {"alone": 6, "pooled": 6}


def test_source_edited_during_a_run_stores_nothing_under_the_old_digest(fresh):
    fresh.overlay({"domains": {"far": None}})
    (fresh.folder / "stall-at-2").touch()
    with fresh.running("stalled") as process:
        fresh.edit("logged_method.py", "SHARPNESS = 1.0", "SHARPNESS = 2.25")
    assert process.returncode != 0
    assert "logged_method.py changed while the workflow was running" in (fresh.folder / "run.log").read_text()
    assert not list(fresh.results.glob("_store/scores/**/*.json"))


def test_a_failed_fit_is_named_and_leaves_no_outdated_table(study):
    study.overlay({"domains": {"far": {"spread": 1}}})
    study.environment["FAIL_AT"] = "4"
    output = study.run(fails=True)
    assert "experiment small, domain far, replicate 1, method pooled: ArithmeticError: told to fail" in output
    assert study.published() == {}
    (log,) = (log for log in study.results.glob("_store/logs/fit_methods/*/*") if log.name in output)
    assert all(part in log.read_text() for part in ("Traceback", "logged_method.py", "replicate 1"))
    del study.environment["FAIL_AT"]
    study.take_fits()
    study.run("tables")
    assert study.take_fits().total() == 3, "the three fits before the failure were kept"
    assert len(study.replicates()) == 2 * 3 * 3


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"replicates": 10**6}, "experiments.small.replicates: must be less than or equal to 10000"),
        ({"settings": {"source_rows": 10**9}}, "experiments.small.settings.source_rows: must be less than"),
        ({"domains": {"far": {"sprad": 1}}}, "domains.far.sprad: unknown key. Did you mean 'spread'?"),
        ({"method_params": {"alone": {"scal": 1}}}, "Did you mean 'scale'?"),
    ],
)
def test_a_bad_config_stops_before_any_job(fresh, overlay, message):
    fresh.overlay(overlay)
    output = fresh.run(fails=True)
    assert message in output and "Traceback" not in output
    assert not fresh.results.exists()


def test_without_a_corpus_the_other_experiments_finish(fresh, finished):
    fresh.cut_off_corpora()
    news = {"kind": "reuters", "methods": ["alone"], "domains": {"d": {}}}
    fresh.overlay(experiments={"news": news}, corpora={"source": "nltk"})
    output = fresh.run(fails=True)
    assert "no network" in output and "NLTK_DATA" in output and "news: null" in output
    assert fresh.published() == {k: v for k, v in finished.published().items() if k.startswith("small/")}


def test_damaged_files_in_the_store_are_made_again(study, finished):
    for receipt in study.results.glob("_store/used/**/*.json"):
        receipt.write_text("")
    for scores in [*study.results.glob("_store/fits/*/*"), min(study.results.glob("_store/scores/*/*"))]:
        scores.write_bytes(scores.read_bytes()[:100])
    study.run()
    assert study.published() == finished.published()
    assert study.take_fits() == {"alone": 3, "pooled": 3}


def test_ctrl_c_is_no_failed_fit_even_where_a_compiler_swallows_it(fresh):
    (fresh.folder / "compiling.py").write_text(
        "from logged_method import MeanDifference\n"
        "class Method(MeanDifference):\n"
        "    def fit(self, X, y):\n"
        "        try:\n"
        "            return super().fit(X, y)\n"
        "        except KeyboardInterrupt:\n"
        "            raise RuntimeError('no compiled object yet')\n"
    )
    fresh.overlay({"methods": ["slow"]}, methods={"slow": logged("slow") | {"estimator": "compiling.Method"}})
    (fresh.folder / "stall-at-1").touch()
    with fresh.running("stalled") as process:
        os.killpg(process.pid, signal.SIGINT)
        process.wait(timeout=600)
    assert process.returncode != 0 and "A fit failed" not in (fresh.folder / "run.log").read_text()
