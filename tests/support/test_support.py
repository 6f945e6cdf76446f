import fcntl
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numba.core.caching import FunctionCache

from reltask.models.logits import flattening
from reltask.support.csv_files import read_csv, write_csv
from reltask.support.files import atomic_path
from reltask.support.jit import jit
from reltask.support.sources import dependencies


@given(
    st.lists(st.text(" '=+-@\t\r\n\",aNA017.$<", min_size=1), min_size=1, max_size=5),
    st.floats(allow_nan=False),
)
@example(["NA", "007", "1.10", "", "a\r=1"], -math.inf)
def test_csv_gives_back_any_name_and_number(tmp_path_factory, names, number):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_csv(pd.DataFrame({"name": names, "number": number}), path)
    table = read_csv(path, ["name"])
    assert table["name"].tolist() == names
    assert (table["number"] == number).all()


def test_csv_cells_do_not_start_formulas(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-a", "-1"]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().split() == ["'=name", "'=1+1", "'@x", "'-a", "-1"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(RuntimeError), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_dependencies_follow_relative_lazy_and_parent_imports(tmp_path, monkeypatch):
    package = tmp_path / "their_package"
    package.mkdir()
    (package / "__init__.py").write_text("")
    (package / "model.py").write_text("import json, numpy\ndef fit():\n    from . import helper\n")
    (package / "helper.py").write_text("from reltask import SingleTaskClassifier\n")
    (package / "unused.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    found = dependencies(["their_package.model"])
    assert {"their_package", "their_package.helper", "reltask.models.paper.kernels"} <= found.sources.keys()
    assert "their_package.unused" not in found.sources
    assert "numpy" in found.packages and "json" not in found.packages


def run_compiled(tmp_path, **environment):
    (tmp_path / "kernel.py").write_text(
        "from reltask.support.jit import jit\n@jit()\ndef double(x):\n    return 2 * x\n"
    )
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    code = "from kernel import double; print(double(21), len(double._cache_hits))"
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=tmp_path, env=inherited | environment, text=True).split()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_compile_cache_is_made_again(tmp_path, suffix):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run_compiled(tmp_path, **cache)
    (file,) = tmp_path.glob(f"cache/**/*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert run_compiled(tmp_path, **cache) == ["42", "0"]
    assert run_compiled(tmp_path, **cache) == ["42", "1"]


def test_with_nowhere_to_write_nothing_is_cached(tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder below it
    home = str(tmp_path / "file/home")
    assert run_compiled(tmp_path, HOME=home, XDG_CACHE_HOME=home) == ["42", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_no_folder_imports_from_one_above_it(pytestconfig):
    floors = {"support": 0, "evaluation": 1, "models": 2, "sequences": 2, "tables": 3, "study": 4, "cli": 5}
    for folder, floor in floors.items():
        for path in (pytestconfig.rootpath / "src/reltask" / folder).rglob("*.py"):
            imported = re.findall(r"(?:from|import) reltask\.(\w+)", path.read_text(encoding="utf-8"))
            assert all(own == folder or floors[own] < floor for own in imported), path


def test_compiled_code_is_saved_and_loaded_under_a_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    were_locked = []

    def noting(self, *_):
        with Path(self.cache_path, "lock").open("a") as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        were_locked.append(True)

    for name in ("load_overload", "save_overload"):
        monkeypatch.setattr(FunctionCache, name, noting)
    assert jit()(flattening)(0.0) == 1 and len(were_locked) == 2
