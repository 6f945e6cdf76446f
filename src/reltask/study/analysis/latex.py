"""summary.tex: the headline score as a booktabs table."""

import math
import unicodedata

import pandas as pd

from reltask.study.analysis import tables
from reltask.study.analysis.statistics import A_IS_BETTER, B_IS_BETTER, TOO_FEW
from reltask.study.analysis.variants import Variants
from reltask.study.fitting.metrics import BOUND, METRICS, Metric, headline

_METHODS_ACROSS = 4  # as many as fit an article's text width
_ROWS_DOWN = 40  # likewise, its height
_ARROWS = {A_IS_BETTER: r"^{\downarrow}", B_IS_BETTER: r"^{\uparrow}"}  # a is the reference
_ESCAPES = {
    **{mark: rf"\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after a line break these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# Letters beyond ASCII that pdflatex sets with no package: those with these accents, and a few others.
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327")
_LETTERS = set("ßæÆœŒøØłŁ")


def summary_tex(replicates: pd.DataFrame, overall: pd.DataFrame, variants: Variants, scoring: str) -> str:
    """`replicates` are by variant. A table too large for a page is cut into blocks."""
    name, reference = headline(scoring), variants.references[0]
    metric = {name: METRICS[scoring][name]}
    labels = variants.labels | ({BOUND: "bound"} if (replicates["method"] == BOUND).any() else {})
    rows = {
        str(domain): _cells(own, metric, list(variants.labels), reference)
        for domain, own in replicates.groupby("domain", sort=False)
    }
    tests = overall[overall["method_a"] == reference].set_index("method_b")
    leads = {own: f"${_number(lead, '+')}$" for own, lead in tests["mean_difference"].items()}
    p_values = {own: f"{p:.3f}".replace("0.000", "$<0.001$") for own, p in tests["p_holm"].items()}
    p_values |= dict.fromkeys(tests.index[tests["conclusion"] == TOO_FEW], "too few domains")

    blocks, methods, domains = [], list(labels), list(rows)
    for top in range(0, len(domains), _ROWS_DOWN):
        for left in range(0, len(methods), _METHODS_ACROSS):
            across = methods[left : left + _METHODS_ACROSS]
            lines = [rf"\begin{{tabular}}{{l{'r' * len(across)}}}", r"\toprule"]
            lines += [_line("domain", {own: _text(labels[own]) for own in across}, across), r"\midrule"]
            lines += [_line(_text(domain), rows[domain], across) for domain in domains[top:][:_ROWS_DOWN]]
            if leads and top + _ROWS_DOWN >= len(domains):
                lines += [r"\midrule", _line(f"{_text(labels[reference])} leads by", leads, across)]
                lines += [_line("$p$", p_values, across)]
            blocks.append("\n".join([*lines, r"\bottomrule", r"\end{tabular}"]))
    head = (
        f"% Mean of: {metric[name].label}. After each, half its 95% interval.\n"
        f"% An arrow marks a method that is significantly above or below {_text(labels[reference])}.\n"
        "% Bold marks one that is significantly above all others: Wilcoxon's test, Holm-adjusted p < 0.05.\n"
        "% The last two rows are of overall.csv: the reference less each method, over all domains.\n"
        "% Needs \\usepackage{booktabs}.\n"
    )
    return head + "\n\n\\medskip\n".join(blocks) + "\n"


def _cells(
    domain: pd.DataFrame, metric: dict[str, Metric], methods: list[str], reference: str
) -> dict[str, str]:
    def conclusions(first: str) -> dict[str, str]:
        tests = tables.wilcoxon_table(domain, metric, [(first, other) for other in methods if other != first])
        return dict(zip(tests["method_b"], tests["conclusion"], strict=True))

    summary = tables.summary_table(domain, metric).dropna(subset="mean").set_index("method").to_dict("index")
    best = max(summary.keys() & methods, key=lambda own: (summary[own]["mean"], own), default=reference)
    is_clear = set(conclusions(str(best)).values()) == {A_IS_BETTER}
    arrows, cells = conclusions(reference), {}
    for method, row in summary.items():
        cell = rf"\mathbf{{{_number(row['mean'])}}}" if method == best and is_clear else _number(row["mean"])
        half_width = max(row["ci_high"] - row["mean"], row["mean"] - row["ci_low"])
        cell += "" if math.isnan(half_width) else rf"_{{\pm {half_width:.3f}}}"
        cells[str(method)] = f"${cell}{_ARROWS.get(arrows.get(str(method), ''), '')}$"
    return cells


def _line(title: str, cells: dict, methods: list[str]) -> str:
    return " & ".join([title, *(cells.get(method, "--") for method in methods)]) + r" \\"


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign}.3f}".replace("inf", r"\infty")


def _text(name: str) -> str:
    """Any other character would stop pdflatex, so its code point stands for it."""
    return "".join(
        _ESCAPES.get(mark, mark) if _is_known(mark) else f"{{[}}U+{ord(mark):04X}{{]}}"
        for mark in " ".join(name.split())
    )


def _is_known(mark: str) -> bool:
    letter, *accents = list(unicodedata.normalize("NFD", mark))
    return mark in _LETTERS or (" " <= letter <= "~" and mark < "\u0180" and set(accents) <= _ACCENTS)
