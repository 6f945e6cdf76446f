"""Whatever a job has used, a change to it is noticed. The small config has six problems."""

import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import yaml
from workflow_runs import ROOT, SMALL, Study, logged

WORLD = """
    import contextlib, os
    from concurrent import futures
    import joblib
    import numpy as np

    def world(rng, {keywords}):
        {setup}
        X = rng.standard_normal((90, 2))
        y = X[:, 0] + noise * rng.standard_normal(90) > 0
        return dict(X=X[:40], y=y[:40], tasks=np.arange(40) % 2, X_test=X[40:], y_test=y[40:])
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))


def edit_in_disguise(path, old, new):
    """The file keeps its size and its date."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size and new in path.read_text()


def use_world(study, setup, keywords="", **changes):
    write(study.folder / "my_worlds.py", WORLD.format(setup=setup, keywords=keywords))
    mine = {"kind": "my_worlds.world", "methods": ["alone"], "replicates": 3, "domains": {"d": {}}}
    study.overlay(only=["mine"], experiments={"mine": mine | changes})


def scores(study, experiment="mine"):
    return study.replicates(experiment).set_index(["method", "domain", "replicate"])["log_likelihood"]


@pytest.mark.parametrize(
    ("setup", "keywords"),
    [
        ("noise = float(np.loadtxt('data/noise.txt'))", ""),
        # libc opens these, so Python raises no event.
        ("noise = read_in_c(path)", "path='data/noise.txt'"),
        ("noise = read_in_c(folder + '/noise.txt')", "folder='data'"),
        ("noise = float(__import__('subprocess').check_output(['cat', 'data/noise.txt']))", ""),
        ("noise = float(futures.ThreadPoolExecutor().submit(np.loadtxt, 'data/noise.txt').result())", ""),
        ("noise = float(futures.ProcessPoolExecutor(1).submit(np.loadtxt, 'data/noise.txt').result())", ""),
        ("noise, _ = joblib.Parallel(2)([joblib.delayed(np.loadtxt)('data/noise.txt')] * 2)", ""),
        ("with contextlib.chdir('data'): noise = float(np.loadtxt('noise.txt'))", ""),
        ("os.path.getmtime('data/noise.txt'); noise = read_in_c('data/noise.txt')", ""),
    ],
    ids=[
        "opened",
        "named",
        "in a named folder",
        "by another program",
        "in a thread",
        "in a fork",
        "in joblib",
        "from another folder",
        "by its date",
    ],
)
def test_a_generators_data_file(fresh, setup, keywords):
    use_world(fresh, setup, keywords)
    with (fresh.folder / "my_worlds.py").open("a") as module:
        module.write(
            "def read_in_c(path):\n"
            "    import ctypes, os\n"
            "    return float(os.read(ctypes.CDLL(None).open(path.encode(), 0), 99))\n"
        )
    write(fresh.folder / "data/noise.txt", "0.1")
    fresh.run("tables")
    before = scores(fresh)
    assert "Nothing to be done" in fresh.run("tables")
    edit_in_disguise(fresh.folder / "data/noise.txt", "0.1", "3.0")
    fresh.run("tables")
    assert (scores(fresh) != before).all()
    assert fresh.published() == fresh.clean_run("tables")
    assert b'"data' in fresh.published()["mine/provenance.json"]


def test_a_new_file_in_a_folder_that_a_generator_lists(fresh):
    use_world(fresh, "noise = len(__import__('glob').glob('sites/*.csv'))")
    write(fresh.folder / "sites/a.csv", "")
    fresh.run("tables")
    before = scores(fresh)
    write(fresh.folder / "sites/b.csv", "")
    fresh.run("tables")
    assert not scores(fresh).equals(before)


def test_more_replicates_never_mix_data_that_no_recorder_sees(fresh):
    use_world(fresh, "noise = float(__import__('os').environ['NOISE'])")
    fresh.environment["NOISE"] = "0.1"
    fresh.run("tables")
    fresh.environment["NOISE"] = "3"
    use_world(fresh, "noise = float(__import__('os').environ['NOISE'])", replicates=5)
    fresh.run("tables")
    assert fresh.take_fits() == {"alone": 3 + 5}


def test_a_generator_that_ignores_rng_has_all_methods_fitted_to_the_same_problems(fresh):
    use_world(fresh, "rng, noise = np.random.default_rng(), 1")
    fresh.run("tables")
    overlay = yaml.safe_load((fresh.folder / "mine.yaml").read_text())
    overlay["experiments"]["mine"]["methods"].append("twin")
    fresh.overlay(**overlay, methods={"twin": logged("twin")})
    fresh.run("tables")
    assert scores(fresh)["twin"].equals(scores(fresh)["alone"])
    assert b"gives another problem each time" in fresh.published()["mine/provenance.json"]
    assert "Let it draw from its `rng` alone" in fresh.run("results/mine/problems/d.csv.gz", fails=True)


def test_an_edit_that_leaves_the_problems_as_they_are_refits_nothing(fresh):
    use_world(fresh, "rng, noise = np.random.default_rng(0), 1")
    fresh.run("tables")
    assert b"All replicates of d are the same problem" in fresh.published()["mine/provenance.json"]
    fresh.take_fits()
    fresh.edit("my_worlds.py", "import numpy", "# A comment.\nimport numpy")
    fresh.run("tables")
    assert not fresh.take_fits()


def test_what_methods_open_and_import_refits_those_that_reach_it(fresh, tmp_path):
    """Both `first` and `second` use a helper outside the study, which reads its file only once."""
    helper = tmp_path / "elsewhere/helper.py"
    write(
        helper,
        """
        import functools
        POWER = 1.0
        @functools.cache
        def scale():
            return float(open("scale.txt").read()) ** POWER
        """,
    )
    for name in ("first", "second"):
        write(
            fresh.folder / f"{name}.py",
            f"""
            import sys
            from logged_method import MeanDifference
            class Method(MeanDifference):
                def fit(self, X, y):
                    sys.path.append({str(helper.parent)!r})
                    from helper import scale
                    self.scale = scale()
                    return super().fit(X, y)
            """,
        )
    write(fresh.folder / "scale.txt", "2.0")
    methods = {name: logged(name) | {"estimator": f"{name}.Method"} for name in ("first", "second")}
    fresh.overlay({"methods": ["first", "second", "alone"]}, methods=methods)
    fresh.run("tables")
    assert "Nothing to be done" in fresh.run("tables")
    for path, old, new, refitted in [
        (fresh.folder / "scale.txt", "2.0", "3.0", {"first": 6, "second": 6}),
        (helper, "1.0", "2.0", {"first": 6, "second": 6}),
        (fresh.folder / "second.py", "= scale()", "=-scale()", {"second": 6}),
    ]:
        before = scores(fresh, "small")["second"]
        fresh.take_fits()
        edit_in_disguise(path, old, new)
        fresh.run("tables")
        assert fresh.take_fits() == refitted and (scores(fresh, "small")["second"] != before).all()

    # A module of the same name, earlier on the path, takes the helper's place.
    write(fresh.folder / "helper.py", "def scale():\n    return 0")
    fresh.run("tables")
    np.testing.assert_allclose(scores(fresh, "small")["first"], np.log(0.5))


def test_stale_bytecode_of_a_generators_defaults_and_of_reltask(fresh):
    study = fresh.with_own_source()
    study.environment.pop("PYTHONDONTWRITEBYTECODE", None)
    use_world(study, "pass", "noise=0.1")
    for path, old, new in [
        (None, "", ""),
        ("my_worlds.py", "noise=0.1", "noise=3.0"),
        ("src/reltask/evaluation/metrics.py", ".sum() / len(labels))", ".sum() * len(labels))"),
    ]:
        before = scores(study) if path else None
        if path:
            assert list((study.folder / path).parent.glob(f"__pycache__/{(study.folder / path).stem}*.pyc"))
            edit_in_disguise(study.folder / path, old, new)
        study.run("tables")
        assert before is None or (scores(study) != before).all()


def test_a_methods_scratch_files_are_no_inputs(fresh):
    write(
        fresh.folder / "outside.py",
        """
        import subprocess
        from logged_method import MeanDifference
        class Method(MeanDifference):
            def fit(self, X, y):
                subprocess.run(f"echo {abs(X[0, 0])} > answer.txt", shell=True)
                self.scale = float(open("answer.txt").read())
                return super().fit(X, y)
        """,
    )
    fresh.overlay({"methods": ["outside"]}, methods={"outside": {"estimator": "outside.Method"}})
    fresh.run("tables")
    assert "Nothing to be done" in fresh.run("tables")


def test_a_log_and_a_folder_that_parameters_name_for_output_settle(fresh):
    write(
        fresh.folder / "saving.py",
        """
        import numpy as np
        from logged_method import MeanDifference
        class Method(MeanDifference):
            def __init__(self, log, folder):
                super().__init__("saving")
                self.log, self.folder = log, folder
            def fit(self, X, y):
                print(X.sum(), file=open(self.log, "a"))
                np.save(f"{self.folder}/last.npy", X)
                return super().fit(X, y)
        """,
    )
    write(fresh.folder / "fit.log", "")
    (fresh.folder / "saved").mkdir()
    saving = {"estimator": "saving.Method", "params": {"log": "fit.log", "folder": "saved"}}
    fresh.overlay({"methods": ["saving"], "jobs": 2}, methods={"saving": saving})
    for _ in range(2):
        fresh.run("tables")
    assert "Nothing to be done" in fresh.run("tables") and fresh.take_fits() == {"saving": 6}


def test_libraries_on_pythonpath_count_by_their_version(fresh, tmp_path):
    libraries = tmp_path / "modules"
    write(libraries / "clever/__init__.py", "from logged_method import MeanDifference as Method")

    def install(version):
        for old in libraries.glob("*.dist-info"):
            shutil.rmtree(old)
        write(libraries / f"clever-{version}.dist-info/METADATA", f"Name: clever\nVersion: {version}\n")
        write(libraries / f"clever-{version}.dist-info/RECORD", "clever/__init__.py,,\n")

    install("1.0")
    fresh.environment["PYTHONPATH"] = os.pathsep.join([str(libraries), sysconfig.get_path("purelib")])
    fresh.overlay(
        {"methods": ["clever"]}, methods={"clever": logged("clever") | {"estimator": "clever.Method"}}
    )
    fresh.run("tables")
    assert "Nothing to be done" in fresh.run("tables")
    install("2.0")
    fresh.run("tables")
    assert fresh.take_fits() == {"clever": 12}
    assert b'"clever": "2.0"' in fresh.published()["small/provenance.json"]


def test_the_workflow_and_fit_run_with_every_library_on_pythonpath(fresh):
    """As on a cluster with modules: this Python is outside the environment that holds the libraries."""
    fresh.environment["PYTHONPATH"] = os.pathsep.join([str(ROOT / "src"), sysconfig.get_path("purelib")])
    fresh.overlay({"methods": ["rsm"]}, methods={"rsm": {"estimator": "reltask.RelevantSubtaskClassifier"}})
    write(fresh.folder / "command.py", "import sys, reltask.cli.main; sys.exit(reltask.cli.main.main())")
    fit = ["command.py", "fit", ROOT / "examples/clinics.csv", "--task", "clinic", "--label", "readmitted"]
    fit += ["--item", "patient", "--target", "harbour", "--method", "rsm", "--folds", "0", "--out", "fitted"]
    for arguments in (fit, fresh.command("tables")[1:]):
        command = [os.path.realpath(sys.executable), *arguments]
        subprocess.run(command, cwd=fresh.folder, env=fresh.environment, check=True)
    assert f'"numba": "{version("numba")}"'.encode() in fresh.published()["small/provenance.json"]


def test_a_damaged_compile_cache_and_a_full_disk_leave_the_scores_right(fresh):
    write(
        fresh.folder / "compiled.py",
        """
        import os
        from numba.core.caching import IndexDataCacheFile
        from logged_method import MeanDifference
        from reltask.support.jit import jit
        if "DISK_IS_FULL" in os.environ:
            IndexDataCacheFile._save_data = lambda *_: open("/no/such/folder", "w")
        @jit()
        def double(x):
            return 2 * x
        class Method(MeanDifference):
            def fit(self, X, y):
                doubled = double(self.scale)
                assert doubled == 2 * self.scale, doubled
                return super().fit(X, y)
        """,
    )
    fresh.environment["NUMBA_CACHE_DIR"] = str(fresh.folder / "cache")

    def run(scale):
        fresh.overlay(
            {"methods": ["c"]}, methods={"c": logged("c", scale=scale) | {"estimator": "compiled.Method"}}
        )
        fresh.run("--until", "fit_methods")

    run(3)
    (index,) = fresh.folder.glob("cache/**/*.nbi")
    index.write_bytes(b"damaged")
    fresh.environment["DISK_IS_FULL"] = "yes"
    run(0.25)
    del fresh.environment["DISK_IS_FULL"]
    run(0.75)
    assert fresh.take_fits() == {"c": 18}


def test_a_figure_of_the_paper_goes_with_its_data(fresh):
    paper = SMALL["experiments"]["small"] | {"methods": ["rsm"], "domains": {"d01": {}}}
    config = {
        "methods": {"rsm": logged("rsm")},
        "experiments": {"small": None, "exp2": paper, "exp2_ample": paper},
    }
    fresh.overlay(**config)
    fresh.run()
    assert "paper/figure2.png" in fresh.published()
    fresh.overlay(**config, seed=2, only=["exp2"])
    assert "Not of this run, and left as they were in results: exp2_ample." in fresh.run()
    assert not list(fresh.results.glob("paper/figure*"))


def test_a_renamed_experiment_moves_aside_and_another_overlays_stays(study):
    small = SMALL["experiments"]["small"]
    study.overlay(experiments={"old": small})
    study.run("tables", "results/old/problems/far.csv.gz")
    before = study.replicates("old")
    write(study.results / "old/notes.txt", "mine")
    study.overlay(experiments={"new": small})
    assert "no longer has old" in study.run("tables")
    assert pd.read_csv(study.results / "_retired/old/replicates.csv").equals(before)
    assert (study.results / "_retired/old/problems/far.csv.gz").exists()
    assert [path.name for path in study.results.glob("old/[!.]*")] == ["notes.txt"]

    (study.folder / "mine.yaml").unlink()
    assert "left as they were in results: new." in study.run()
    assert len(study.replicates("new")) == 18


@pytest.mark.parametrize("flags", [[], ["--no-hooks"]], ids=["the parent's onstart", "no hooks"])
def test_as_a_module_a_users_file_is_safe_whatever_the_hooks(fresh, tmp_path, flags):
    parent = Study(tmp_path / "parent")
    write(
        parent.folder / "Snakefile",
        f"""
        module paper:
            snakefile: "{fresh.folder}/Snakefile"

        use rule * from paper as paper_*

        onstart:
            print("the parent starts")
        """,
    )
    shutil.copy(fresh.folder / "logged_method.py", parent.folder)
    write(parent.results / "small/summary.csv", "mine")
    output = parent.run("paper_all", *flags, fails=True)
    assert "results/small/summary.csv exists" in output and ("the parent starts" in output) != bool(flags)
    assert (parent.results / "small/summary.csv").read_text() == "mine"


def test_tune_and_the_order_of_classes_do_not_go_by_position(fresh):
    write(
        fresh.folder / "backwards.py",
        """
        from logged_method import MeanDifference
        class Method(MeanDifference):
            classes_ = [1, 0]
            def predict_proba(self, X):
                return super().predict_proba(X)[:, ::-1]
        """,
    )
    methods = {
        "backwards": {"estimator": "backwards.Method"},
        "rising": logged("rising") | {"tune": {"scale": [0.1, 1, 10]}},
        "falling": logged("falling") | {"tune": {"scale": [10, 0.1, 1]}},
    }
    domains = {"near": {"target_rows": 1}, "far": {"target_rows": 20}}
    fresh.overlay({"methods": ["alone", *methods], "domains": domains}, methods=methods)
    fresh.run()
    assert scores(fresh, "small")["backwards"].equals(scores(fresh, "small")["alone"])
    tuned = fresh.replicates().dropna(subset="tuned_scale")
    assert set(tuned.query("domain == 'near'")["tuned_scale"]) == {1}
    assert (tuned["undecided"] == (tuned["domain"] == "near")).all()
    assert b"could not choose in 3 of 6 problems" in fresh.published()["report.html"]
    assert b"What <code>tune</code> chose" in fresh.published()["report.html"]
