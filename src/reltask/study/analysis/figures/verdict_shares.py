"""The share of settings at which each claim gets each verdict."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from reltask.study.analysis.figures.style import COLOURS, label_rows_on_the_right, saved_figure
from reltask.study.analysis.statistics import LEVEL

_COLOURS = {"reproduced": COLOURS[0], "inconclusive": "#d9d9d9", "not_reproduced": COLOURS[1]}
_PANELS = {"": "Maximum likelihood, as in the paper", "_with_prior": "With a prior"}


def draw_verdict_shares(claims: pd.DataFrame, stem: Path) -> None:
    """`claims` is robustness/claims.csv."""
    rows = np.arange(len(claims))
    with saved_figure(stem, 12.5, 1.5 + 0.36 * len(claims)) as figure:
        figure.suptitle(f"The paper's claims at {claims['settings'].max()} settings")
        grid = figure.subplots(1, len(_PANELS))
        for axes, (suffix, title) in zip(grid, _PANELS.items(), strict=True):
            start = np.zeros(len(claims))
            for verdict, colour in _COLOURS.items():
                share = 100 * claims[f"{verdict}{suffix}"].fillna(0).to_numpy(float)
                bars = axes.barh(rows, share, left=start, color=colour, height=0.72)
                ink = "black" if verdict == "inconclusive" else "white"
                numbers = [f"{part:.0f}" if part >= 8 else "" for part in share]
                axes.bar_label(bars, numbers, label_type="center", color=ink, fontsize=8)
                start += share
            axes.set(title=title, xlabel="share of the settings (%)", yticks=[])
            axes.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
            label_rows_on_the_right(axes, [_decider(claim, suffix) for claim in claims.to_dict("records")])
        statements = claims["experiment"] + ": " + claims["statement"]
        grid[0].set_yticks(rows, [textwrap.fill(text, 62) for text in statements], fontsize=8)
        handles = [Patch(color=colour, label=name.replace("_", " ")) for name, colour in _COLOURS.items()]
        handles.append(
            Patch(color="none", label="beside a bar: what helps the claim most, where that is clear")
        )
        figure.legend(handles=handles, loc="outside lower center", ncols=4)


def _decider(claim: dict, suffix: str) -> str:
    if not claim[f"p_holm{suffix}"] < LEVEL:
        return ""
    return f"{'high' if claim[f'correlation{suffix}'] > 0 else 'low'} {claim[f'decided_by{suffix}']}"
