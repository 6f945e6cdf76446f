"""summary.tex: the headline score as a booktabs table."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Any

import pandas as pd

from reltask.experiments.scoring.metrics import BOUND

_METHODS_ACROSS = 4  # as many as fit an article's text width
_ROWS_DOWN = 40  # likewise, its height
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


def summary_tex(means: pd.DataFrame, config: Mapping[str, Any], score_label: str) -> str:
    """`means` holds one metric's rows of the summary. A table too large for a page is cut into blocks."""
    rows = {(row["domain"], row["method"]): row for row in means.to_dict("records")}
    labels = {name: method["label"] for name, method in config["methods"].items()}
    best = means[means["method"] != BOUND].groupby("domain")["mean"].max()
    if (means["method"] == BOUND).any():
        labels[BOUND] = "bound"
    methods, domains = list(labels), list(config["domains"])

    blocks = []
    for top in range(0, len(domains), _ROWS_DOWN):
        for left in range(0, len(methods), _METHODS_ACROSS):
            across = methods[left : left + _METHODS_ACROSS]
            lines = [rf"\begin{{tabular}}{{l{'r' * len(across)}}}", r"\toprule"]
            lines += [_line(["domain", *(_text(labels[method]) for method in across)]), r"\midrule"]
            for domain in domains[top : top + _ROWS_DOWN]:
                cells = (_cell(rows[domain, method], best[domain]) for method in across)
                lines.append(_line([_text(domain), *cells]))
            blocks.append("\n".join([*lines, r"\bottomrule", r"\end{tabular}"]))
    head = (
        f"% Mean of: {score_label}. After each, half its 95% interval; the best method is bold.\n"
        "% Needs \\usepackage{booktabs}.\n"
    )
    return head + "\n\n\\medskip\n".join(blocks) + "\n"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(row: Mapping[Any, Any], best: float) -> str:
    if math.isnan(row["mean"]):
        return "--"
    mean = f"{row['mean']:.3f}".replace("inf", r"\infty")
    if row["mean"] == best and row["method"] != BOUND:
        mean = rf"\mathbf{{{mean}}}"
    half_width = max(row["ci_high"] - row["mean"], row["mean"] - row["ci_low"])
    return f"${mean}$" if math.isnan(half_width) else rf"${mean}_{{\pm {half_width:.3f}}}$"


def _text(name: str) -> str:
    """Any other character would stop pdflatex, so its code point stands for it."""
    return "".join(
        _ESCAPES.get(mark, mark) if _is_known(mark) else f"{{[}}U+{ord(mark):04X}{{]}}"
        for mark in " ".join(name.split())
    )


def _is_known(mark: str) -> bool:
    letter, *accents = list(unicodedata.normalize("NFD", mark))
    return mark in _LETTERS or (" " <= letter <= "~" and mark < "\u0180" and set(accents) <= _ACCENTS)
