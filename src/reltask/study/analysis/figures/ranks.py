"""Each method's mean rank over the domains, and whether it differs from the reference (Demsar, 2006)."""

from pathlib import Path

import pandas as pd

from reltask.study.analysis.figures.style import (
    fitted,
    label_rows_on_the_right,
    look,
    place_axes,
    saved_figure,
)
from reltask.study.analysis.statistics import LEVEL, TOO_FEW
from reltask.study.analysis.variants import Variants
from reltask.study.config.experiment import Experiment

_MOST_ROWS = 60


def draw_ranks(
    ranking: pd.DataFrame, overall: pd.DataFrame, variants: Variants, experiment: Experiment, stem: Path
) -> None:
    reference, shown = variants.references[0], ranking.head(_MOST_ROWS)
    tests = overall[overall["method_a"] == reference].set_index("method_b").to_dict("index")
    verdicts = {reference: "the reference"}
    for method, test in tests.items():
        verdict = "differs" if test["p_holm"] < LEVEL else "no difference found"
        verdict = "too few domains to tell" if test["conclusion"] == TOO_FEW else verdict
        verdicts[str(method)] = f"{verdict} (p = {test['p_holm']:.2g})"

    height = 0.32 * max(len(shown), 1)
    with saved_figure(stem, 8.4, height + 1.0, lay_out=False) as figure:
        axes = place_axes(figure, 2.4, 0.5, 3.8, height)
        for row, (method, rank) in enumerate(zip(shown["method"], shown["mean_rank"], strict=True)):
            style = look(experiment["methods"][variants.methods[method]]["look"])
            face = style["color"] if verdicts.get(method, "").startswith("differs") else "white"
            axes.plot([1, rank], [row, row], color="#dddddd")
            axes.plot(rank, row, markersize=7, markerfacecolor=face, **style)
        figure.suptitle(
            "Mean rank over the domains. A filled mark differs significantly from the reference",
            y=1 - 0.12 / (height + 1),
            fontsize=10,
        )
        axes.set(
            xlabel="mean rank (1 is the best)", xlim=(0.8, len(ranking) + 0.2), ylim=(len(shown) - 0.5, -0.5)
        )
        axes.locator_params(axis="x", integer=True)
        axes.set_yticks(range(len(shown)), [fitted(variants.labels[name], 34) for name in shown["method"]])
        label_rows_on_the_right(axes, [verdicts.get(name, "") for name in shown["method"]])
