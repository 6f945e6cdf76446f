"""Checks that a default run is whole, converged and has the plain shapes. Takes the results folder.

`reltask compare` holds its numbers to the published reference. These checks keep a wrong one from it.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from scipy.stats import wilcoxon

results = Path(sys.argv[1])
tables = {
    name: pd.read_csv(results / name / "replicates.csv").set_index(["domain", "replicate", "method"])
    for name in ("exp1", "exp2", "exp1_ample", "exp2_ample", "exp3")
}
scores = {name: table["log_likelihood"].unstack() for name, table in tables.items()}
right1, right2, ample = scores["exp1"].loc["d10"], scores["exp2"].loc["d08":], scores["exp2_ample"]
with_prior = (
    scores["exp3"].loc["d01":"d07", ["rsm_map", "tcm_map", "single_task_map", "all_together_map"]].mean()
)
packages = json.loads((results / "exp3/provenance.json").read_text())["packages"]
figures = [results / "paper" / f"figure{number}.{kind}" for number in (1, 2, 3) for kind in ("png", "pdf")]


def p_better(table: pd.DataFrame, a: str, b: str) -> float:
    """Two-sided, or 1 if `a` is not ahead."""
    return wilcoxon(table[a], table[b]).pvalue if (table[a] - table[b]).median() > 0 else 1.0


def worst_fall(name: str) -> float:
    """How far the worst fit of `rsm_map` lies below the median. A wrong concept costs 0.4 or more."""
    return scores[name]["rsm_map"].median() - scores[name]["rsm_map"].min()


# What is measured, and the value that it must stay below.
checks = {
    "missing scores": (sum(table.isna().sum().sum() for table in scores.values()), 1),
    "missing problems": (1700 - sum(map(len, scores.values())), 1),
    "missing figures": (sum(not path.is_file() for path in figures), 1),
    "exp3's provenance lacks NLTK": ("nltk" not in packages, 1),
    "claims not run": ((pd.read_csv(results / "claims.csv")["verdict"] == "not run").sum(), 1),
    "largest share of a method's fits that did not converge": (
        max(1 - table.groupby("method")["converged"].mean().min() for table in tables.values()),
        0.05,
    ),
    "exp1 d10: p of rsm > tcm": (p_better(right1, "rsm", "tcm"), 0.01),
    "exp1 d10: median of bound - rsm": ((right1["bound"] - right1["rsm"]).median(), 0.08),
    "exp2 d08 to d10: p of tcm > rsm": (p_better(right2, "tcm", "rsm"), 0.01),
    "exp2_ample d06 to d10: mean of rsm - tcm": ((ample["rsm"] - ample["tcm"]).loc["d06":].mean(), 0),
    "exp2_ample: worst mean of bound - rsm_map": (
        (ample["bound"] - ample["rsm_map"]).groupby("domain").mean().max(),
        0.05,
    ),
    "exp2_ample: p of rsm_map > single_task_map": (p_better(ample, "rsm_map", "single_task_map"), 0.01),
    "exp3, 0.5 to 0.8: best other prior - rsm_map": (with_prior.iloc[1:].max() - with_prior["rsm_map"], 0),
    "exp1 and exp3: worst fall of rsm_map": (max(worst_fall("exp1"), worst_fall("exp3")), 0.2),
}
for name, (value, limit) in checks.items():
    print(f"{'ok  ' if value < limit else 'FAIL'} {name}: {value:.3g} (must be below {limit})")
sys.exit(not all(value < limit for value, limit in checks.values()))
