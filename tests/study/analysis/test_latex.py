import math
import os
import shutil
import subprocess

import pandas as pd
import pytest

from reltask.study.analysis.latex import summary_tex

NAMES = ["a_b & 50%", "[x]", "*", r"\input{/etc/hostname} $ # ^ ~", "étude\nß", "北京 Ǻ"]
DOMAINS = [*NAMES, *(f"d{number}" for number in range(40))]


@pytest.fixture
def table():
    means = dict(zip(NAMES, [-0.25, -0.5, -math.inf, math.nan, -1, -2], strict=True))
    rows = [
        (domain, method, mean, mean - 0.125, mean + 0.125)
        for domain in DOMAINS
        for method, mean in means.items()
    ]
    summary = pd.DataFrame(rows, columns=["domain", "method", "mean", "ci_low", "ci_high"])
    config = {"methods": {name: {"label": name} for name in NAMES}, "domains": DOMAINS}
    return summary_tex(summary, config, "F1 (%)")


def test_the_best_is_bold_and_a_large_table_is_cut_into_blocks(table):
    assert r"d0 & $\mathbf{-0.250}_{\pm 0.125}$ & $-0.500_{\pm 0.125}$ & $-\infty$ & -- \\" in table
    assert table.count(r"\toprule") == 4


def test_it_compiles_whatever_the_names(table, tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no `pdflatex` on the PATH")
    (tmp_path / "summary.tex").write_text(table, encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{summary}\end{document}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout
