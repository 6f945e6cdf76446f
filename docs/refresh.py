"""Copies figures and tables from finished runs into the manual: python docs/refresh.py RESULTS

A generated passage stands between `<!-- NAME -->` and `<!-- end -->`. It stays if its run is missing.
"""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parent
FIGURES = {f"figure{number}": f"paper/figure{number}" for number in (1, 2, 3)}
FIGURES |= {name: f"{name}/figure" for name in ("robustness", "transfer", "exp4")}
SOLID, RARE = 0.8, 0.2  # shares of the sweep's settings


def markdown(table):
    rows = [table.columns, *table.to_numpy()]
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, "|---" * table.shape[1] + "|", *body])


def swept_claims(results):
    shares = pd.read_csv(results / "robustness/claims.csv").query("settings > 0").set_index("claim")
    verdicts = pd.read_csv(results / "claims.csv").set_index("claim").loc[shares.index]
    return shares, verdicts


def findings(results):
    shares, verdicts = swept_claims(results)
    reproduced, counts = shares["reproduced"], verdicts["verdict"].value_counts()
    solid, rare = (reproduced >= SOLID).sum(), (reproduced <= RARE).sum()
    return (
        f"Across {shares['settings'].max()} settings, {solid} of its {len(shares)} claims reproduce at four "
        f"fifths or more, and {rare} at a fifth or fewer. The rest depend on the setting.\n"
        f"At our default sizes, {counts.get('reproduced', 0)} are reproduced, "
        f"{counts.get('inconclusive', 0)} inconclusive and {counts.get('not reproduced', 0)} not reproduced."
    )


def claims(results):
    shares, verdicts = swept_claims(results)
    percent = shares.filter(regex="^reproduced(_with_prior)?$").map("{:.0%}".format)
    table = {
        "Claim": verdicts["experiment"].str[3] + ". " + verdicts["statement"],
        "Default sizes": verdicts["verdict"],
        "Settings (with a prior)": percent["reproduced"] + " (" + percent["reproduced_with_prior"] + ")",
    }
    return markdown(pd.DataFrame(table))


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


def refresh(results):
    for name, source in FIGURES.items():
        if (results / f"{source}.png").exists():
            shutil.copy(results / f"{source}.png", DOCS / f"figures/{name}.png")
    for passage in (findings, claims, regret, sequences):
        try:
            text = passage(results)
        except (FileNotFoundError, KeyError) as error:
            print(f"Left {passage.__name__} as it is, since the results lack {error}")
            continue
        marked = re.compile(rf"(<!-- {passage.__name__} -->\n).*?(<!-- end -->)", re.DOTALL)
        for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
            old = page.read_text(encoding="utf-8")
            page.write_text(
                marked.sub(lambda found, text=text: f"{found[1]}{text}\n{found[2]}", old), encoding="utf-8"
            )


if __name__ == "__main__":
    refresh(Path(sys.argv[1]))
