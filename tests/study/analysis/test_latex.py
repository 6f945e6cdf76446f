import math
import os
import shutil
import subprocess

import pandas as pd
import pytest
from worlds import experiment_of

from reltask.study.analysis.latex import summary_tex
from reltask.study.analysis.tables import overall_table
from reltask.study.analysis.variants import Variants

NAMES = ["a_b & 50%", "[x]", "*", r"\input{/etc/hostname} $ # ^ ~", "étude\nß", "北京 Ǻ"]
DOMAINS = [*NAMES, *(f"d{number}" for number in range(40))]


def tex_of(means, domains):
    """Each method's ten scores in each domain alternate around its mean."""
    rows = [
        (domain, replicate, method, mean + 0.1 * (-1) ** (replicate + number) + replicate * 1e-6)
        for domain in domains
        for number, (method, mean) in enumerate(means.items())
        for replicate in range(10)
    ]
    scores = pd.DataFrame(rows, columns=["domain", "replicate", "method", "log_likelihood"])
    variants = Variants(experiment_of({name: name for name in means}, domains))
    overall = overall_table(scores, "log_likelihood", variants.against_the_reference(), variants.worlds)
    return summary_tex(scores, overall, variants, "classification")


@pytest.fixture
def table():
    return tex_of(dict(zip(NAMES, [-0.25, -0.5, -math.inf, math.nan, -1, -2], strict=True)), DOMAINS)


def test_a_clear_winner_is_bold_and_a_large_table_is_cut_into_blocks(table):
    cells = r"$\mathbf{-0.250}_{\pm 0.075}$ & $-0.500_{\pm 0.075}^{\downarrow}$ & $-\infty^{\downarrow}$ & --"
    assert rf"d0 & {cells} \\" in table and table.count(r"\toprule") == 4
    assert r"leads by & -- & $+0.250$" in table and r"$p$ & -- & $<0.001$" in table


def test_a_mean_too_close_to_tell_is_neither_bold_nor_marked():
    table = tex_of({"a": -0.25, "b": -0.24, "c": -0.9}, ["d"])
    assert r"d & $-0.250_{\pm 0.075}$ & $-0.240_{\pm 0.075}$ & $-0.900_{\pm 0.075}^{\downarrow}$" in table


def test_five_domains_get_no_p_value_since_none_could_be_significant():
    assert r"$p$ & -- & too few domains" in tex_of({"a": -0.25, "b": -0.9}, DOMAINS[-5:])
    assert r"$p$ & -- & 0.031" in tex_of({"a": -0.25, "b": -0.9}, DOMAINS[-6:])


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
