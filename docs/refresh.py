"""Copies figures and tables into the manual: python docs/refresh.py RESULTS

A generated passage stands between `<!-- NAME -->` and `<!-- end -->`. Those on the paper come from the
published reference. The others come from RESULTS, and stay if their run is missing.
"""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd

from reltask.study.comparison import PUBLISHED

DOCS = Path(__file__).parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
FIGURES = {f"figure{number}": f"paper/figure{number}" for number in (1, 2, 3)}
FIGURES |= {name: f"{name}/figure" for name in ("robustness", "transfer", "exp4")}
SOLID, RARE = 0.8, 0.2  # shares of the sweep's settings
ROWS_PER_FEATURE = 7


def markdown(table):
    rows = [table.columns, *table.to_numpy()]
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, "|---" * table.shape[1] + "|", *body])


def published_claims():
    """The sweep's shares and the default run's verdicts, by claim."""
    shares = pd.read_csv(PUBLISHED / "robustness/claims.csv", index_col="claim")
    return shares, pd.read_csv(PUBLISHED / "claims.csv", index_col="claim")


def findings():
    shares, verdicts = published_claims()
    reproduced, counts = shares["reproduced"], verdicts["verdict"].value_counts()
    solid, rare = (reproduced >= SOLID).sum(), (reproduced <= RARE).sum()
    return (
        f"At our default sizes, {counts.get('reproduced', 0)} of its {len(verdicts)} claims are reproduced, "
        f"{counts.get('inconclusive', 0)} inconclusive and {counts.get('not reproduced', 0)} not "
        "reproduced.\n"
        f"Across {shares['settings'].max()} other settings, {solid} reproduce at four fifths or more, and "
        f"{rare} at a fifth or fewer. The rest depend on the setting."
    )


def claims():
    shares, verdicts = published_claims()
    percent = shares.select_dtypes("number").map("{:.0%}".format, na_action="ignore")
    plotted = verdicts["as_plotted"].map({True: "yes", False: "no"})
    table = {
        "Claim": verdicts["experiment"].str[3] + ". " + shares["statement"],
        "Default sizes": verdicts["verdict"],
        "As plotted": plotted,
        "Settings": percent["reproduced"],
        "Settings, as plotted": percent["as_plotted"],
        "Settings, with a prior": percent["reproduced_with_prior"],
    }
    return markdown(pd.DataFrame(table).fillna(""))


def ahead_of_the_naive_methods():
    name = "exp2_rsm_beats_naive_methods"
    verdicts = pd.read_csv(PUBLISHED / "robustness/verdicts.csv").query("claim == @name")
    settings = pd.read_csv(PUBLISHED / "robustness/settings.csv").merge(verdicts)
    is_ample = settings["target_rows"] >= ROWS_PER_FEATURE * settings["features"]
    holds = settings["verdict"] == "reproduced"
    return (
        f"In experiment 2 it stays ahead of the naive methods at {holds[is_ample].sum()} of the "
        f"{is_ample.sum()} settings whose target has {ROWS_PER_FEATURE} rows or more for each feature, "
        f"and at {holds[~is_ample].sum()} of the other {(~is_ample).sum()}.\n"
        f"At our default sizes, with 10 for each, that claim is {published_claims()[1].loc[name, 'verdict']}."
    )


def regret(results):
    scores = pd.read_csv(results / "transfer/ranking.csv").set_index("method")
    table = scores[["mean_regret", "worst_regret"]].map("{:.3f}".format).rename(index="`{}`".format)
    return markdown(table.set_axis(["Mean regret", "Worst regret"], axis=1).reset_index(names="Method"))


def sequences(results):
    summary = pd.read_csv(results / "exp4/summary.csv").query("metric == 'np_f1'")
    cells = summary["mean"].map("{:.2f}".format) + (summary["ci_high"] - summary["mean"]).map(
        " ±{:.2f}".format
    )
    table = summary.assign(cell=cells).pivot(index="method", columns="domain", values="cell")
    table = table.rename(index="`{}`".format, columns=lambda domain: f"{domain[1:]} sentences")
    return markdown(table.reset_index(names="Method"))


def with_passage(page_text, name, passage):
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    return marked.sub(lambda found: f"{found[1]}{passage}\n{found[2]}", page_text)


def published_passages():
    return {passage.__name__: passage() for passage in (findings, claims, ahead_of_the_naive_methods)}


def refresh(results):
    for name, source in FIGURES.items():
        if (results / f"{source}.png").exists():
            shutil.copy(results / f"{source}.png", DOCS / f"figures/{name}.png")
    passages = published_passages()
    for passage in (regret, sequences):
        try:
            passages[passage.__name__] = passage(results)
        except FileNotFoundError as error:
            print(f"Left {passage.__name__} as it is, since the results lack {error.filename}")
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for name, passage in passages.items():
            text = with_passage(text, name, passage)
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    refresh(Path(sys.argv[1]))
