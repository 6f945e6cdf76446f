import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from reltask.cli.main import main
from reltask.support.csv_files import read_csv

EXAMPLE = Path(__file__).parents[2] / "examples/clinics.csv"
COLUMNS = ["--task", "clinic", "--label", "readmitted", "--item", "patient"]
QUICK = ["--method", "rsm", "--folds", "0"]


def fit(table, out, *options, target="harbour"):
    return main(["fit", str(table), *COLUMNS, "--target", target, "--out", str(out), *options])


def predict(fitted, table, out, *options):
    return main(["predict", str(fitted / "model.json"), str(table), "--out", str(out), *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    out = tmp_path_factory.mktemp("fit") / "my results"
    assert fit(EXAMPLE, out) == 0
    return out


def test_the_examples_are_what_their_generator_writes():
    generator = runpy.run_path(str(EXAMPLE.with_name("make_clinics.py")))
    for function, path in (("make_table", EXAMPLE), ("make_new_clinic", EXAMPLE.with_name("new_clinic.csv"))):
        assert generator[function]().to_csv(index=False, lineterminator="\n") == path.read_text()


def test_the_numeric_example_is_what_its_generator_writes():
    table = runpy.run_path(str(EXAMPLE.with_name("make_stays.py")))["make_table"]()
    assert table.to_csv(index=False, lineterminator="\n") == EXAMPLE.with_name("stays.csv").read_text()


def test_fit_finds_the_examples_truth(fitted):
    sources = pd.read_csv(fitted / "sources.csv")
    assert set(sources["source"][:3]) == {"abbey", "bridge", "castle"}
    assert set(sources["source"][-3:]) == {"ferry", "grove", "heath"}
    rows = pd.read_csv(fitted / "rows.csv")
    assert rows["item"].tolist() == pd.read_csv(EXAMPLE)["patient"].tolist()
    assert rows["role"].value_counts().to_dict() == {"source": 1200, "target": 60, "predicted": 10}
    comparison = pd.read_csv(fitted / "comparison.csv").set_index("model")
    assert (comparison["gain"][["target only", "pooled"]] > 0.1).all()
    scores = comparison["log_likelihood"]
    assert comparison["gain"]["pooled"] == pytest.approx(scores["adaptive"] - scores["pooled"])


def test_predict_keeps_the_order_and_agrees_with_fit(fitted, tmp_path, capsys):
    assert predict(fitted, EXAMPLE, tmp_path / "all.csv") == 0
    assert "Other tasks have 1,200" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "all.csv")
    assert list(table) == ["row", "clinic", "patient", "probability", "prediction"]
    assert table["patient"].tolist() == pd.read_csv(EXAMPLE)["patient"].tolist()
    assert ((table["probability"] > 0.5) == (table["prediction"] == "yes")).all()
    own = pd.read_csv(fitted / "predictions.csv")
    assert table["probability"][own["row"] - 1].tolist() == pytest.approx(
        own["probability"].tolist(), rel=1e-12
    )


def test_a_spreadsheets_copy_gives_the_same_bytes(fitted, tmp_path):
    text = "Clinics, 2024\n\n" + EXAMPLE.read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "saved.csv").write_text(text, encoding="utf-16", newline="\r\n")
    assert fit(tmp_path / "saved.csv", tmp_path / "out") == 0
    for path in fitted.glob("*.csv"):
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes()


def test_formulas_stay_text(tmp_path):
    text = EXAMPLE.read_text().replace("abbey", "=1+1").replace(",age", ",@age").replace("P0061", "=A1")
    (table := tmp_path / "table.csv").write_text(text)
    assert fit(table, tmp_path / "out", *QUICK) == 0
    assert predict(tmp_path / "out", table, tmp_path / "out/new.csv", "--keep", "@age") == 0
    for path in (tmp_path / "out").glob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False).stack()
        assert not cells.str.startswith(("=", "@")).any()
    assert "=1+1" in read_csv(tmp_path / "out/sources.csv", ["source"])["source"].tolist()


@pytest.mark.parametrize(
    ("change", "target", "message"),
    [
        (lambda table: table, "harbor", "Did you mean 'harbour'?"),
        (lambda table: table[:70], "harbour", "nothing to transfer from"),
        (lambda table: table[60:], "harbour", "No row of the target 'harbour' has a label"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(tmp_path, capsys, change, target, message):
    change(pd.read_csv(EXAMPLE)).to_csv(tmp_path / "table.csv", index=False)
    assert fit(tmp_path / "table.csv", tmp_path / "out", *QUICK, target=target) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_fit_replaces_its_own_files_only(fitted, tmp_path, capsys):
    out = shutil.copytree(fitted, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    assert fit(EXAMPLE, out, *QUICK) == 0
    assert '"method": "rsm"' in (out / "model.json").read_text()
    assert (out / "notes.txt").read_text() == "mine"

    with (out / "sources.csv").open("a") as edited:
        edited.write("my remark\n")
    before = contents(out)
    assert fit(EXAMPLE, out, *QUICK) == 1
    assert "sources.csv exists" in capsys.readouterr().err
    assert contents(out) == before


def test_inputs_and_strangers_are_never_overwritten(fitted, tmp_path):
    table = shutil.copy(EXAMPLE, tmp_path / "rows.csv")
    (tmp_path / "link.csv").symlink_to(table)
    (tmp_path / "mine.csv").write_text("row,probability,prediction\n")
    before = contents(tmp_path)
    assert fit(table, tmp_path, *QUICK) == fit(table, table, *QUICK) == 1
    for out in (table, tmp_path / "link.csv", tmp_path / "mine.csv", fitted / "model.json", tmp_path):
        assert predict(fitted, table, out) == 1
    assert contents(tmp_path) == before


def test_predict_replaces_its_own_output_unless_that_is_the_input(fitted, tmp_path, capsys):
    out, keep = tmp_path / "new.csv", ["--keep", *pd.read_csv(EXAMPLE).columns[2:]]
    assert predict(fitted, EXAMPLE, out) == predict(fitted, EXAMPLE, out, *keep) == 0
    assert predict(fitted, out, out) == 1
    assert "is an input" in capsys.readouterr().err


def test_a_failed_write_leaves_the_earlier_files_whole(fitted, tmp_path, monkeypatch, capsys):
    def full_disk(path, content, write=Path.write_bytes):
        if "rows.csv" in path.name:
            raise OSError("No space left on device")
        write(path, content)

    out = shutil.copytree(fitted, tmp_path / "out")
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert fit(EXAMPLE, out, *QUICK) == 1
    assert "No space left" in capsys.readouterr().err
    assert contents(out) == contents(fitted)


def test_progress_shows_for_a_large_table_unless_quiet(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("reltask.tables.progress._SLOW_CELLS", 100)
    fit(EXAMPLE, tmp_path, *QUICK)
    assert "Fitting\nReading the fit\n" in (logged := capsys.readouterr().err)
    assert logged.replace("\n", "").isprintable()
    fit(EXAMPLE, tmp_path, *QUICK, "--quiet")
    assert not capsys.readouterr().err


@pytest.mark.parametrize("command", ["", "fit", "predict", "adapt", "init"])
def test_help_imports_no_library(command):
    code = (
        "import atexit, sys; from reltask.cli.main import main;"
        "atexit.register(lambda: print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))); main()"
    )
    shown = subprocess.check_output([sys.executable, "-c", code, *command.split(), "--help"], text=True)
    assert shown.startswith(f"usage: reltask {command}") and shown.endswith("set()\n")
