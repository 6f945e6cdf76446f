import shutil
import subprocess

from workflow_runs import logged

from reltask.support.csv_files import read_csv

NAMES = ["$a_b^$", "../../up", "007", "<b>x</b>", "=1+1", "NA", "{x}; touch hacked"]


def test_names_stay_text(fresh):
    domains = {"near": None, "far": None} | {name: {} for name in NAMES[:3]}
    methods = {name: logged("any", scale=scale) for scale, name in enumerate(NAMES)}
    fresh.overlay({"domains": domains, "methods": NAMES, "description": NAMES[0]}, methods=methods)
    fresh.run()
    table = read_csv(fresh.results / "small/replicates.csv", ["domain", "method"])
    assert set(table["domain"]) == set(NAMES[:3]) and set(table["method"]) == {*NAMES, "bound"}
    assert b",'=1+1," in fresh.published()["small/replicates.csv"]
    assert b"<b>x</b>" not in fresh.published()["report.html"]
    assert sorted(path.name for path in fresh.results.iterdir() if path.is_dir()) == ["_store", "small"]
    assert not (fresh.folder / "hacked").exists()
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", fresh.results / "small/figure.pdf", "-"], text=True)
        assert all(name in text for name in NAMES)


def test_snakemakes_own_report_has_captions(study):
    study.run("--report", "own.html")
    page = (study.folder / "own.html").read_text()
    assert "Paired Wilcoxon signed-rank" in page and "Each empirical claim" in page
