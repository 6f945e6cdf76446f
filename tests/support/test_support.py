import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reltask.support.csv_files import read_csv, write_csv
from reltask.support.files import atomic_path, lock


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


def run_compiled(tmp_path, code="print(double(21), len(double._cache_hits))", **environment):
    if not (kernel := tmp_path / "kernel.py").exists():
        kernel.write_text("from reltask.support.jit import jit\n@jit()\ndef double(x):\n    return 2 * x\n")
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", f"from kernel import double; {code}"]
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


def test_a_damaged_index_and_a_full_disk_do_not_make_another_signatures_code_run(tmp_path):
    """Numba saves the index first, so that it would name the data file which the integers left behind."""
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run_compiled(tmp_path, **cache)
    (index,) = tmp_path.glob("cache/**/*.nbi")
    index.write_bytes(b"damaged")
    full_disk = "from numba.core.caching import IndexDataCacheFile as File; "
    full_disk += "File._save_data = lambda *_: open('/no/such/folder', 'w'); "
    assert run_compiled(tmp_path, f"{full_disk}print(double(0.25))", **cache) == ["0.5"]
    assert run_compiled(tmp_path, "print(double(0.25), double(21))", **cache) == ["0.5", "42"]


def test_two_processes_compile_a_function_once_between_them(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run_compiled(tmp_path, "pass")
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: run_compiled(tmp_path, **cache), range(2)))
    assert sorted(runs) == [["42", "0"], ["42", "1"]]


def test_a_lock_is_shared_or_refused_and_ends_with_its_file(tmp_path):
    path = tmp_path / "lock"
    with lock(path, shared=True), lock(path, shared=True, timeout=0), pytest.raises(BlockingIOError):
        lock(path, timeout=0.05)
    lock(path, timeout=0).close()


def test_no_module_imports_what_windows_lacks(pytestconfig):
    for path in (pytestconfig.rootpath / "src").rglob("*.py"):
        assert not re.search(
            r"\b(import|from) (fcntl|resource|pwd|grp)\b", path.read_text(encoding="utf-8")
        ), path
