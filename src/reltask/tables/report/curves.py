"""Curves with bands, in the coordinates of the macro `curve_plot`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from reltask.tables.report.amounts import round_ticks

_WIDTH, _HEIGHT = 320, 200
_ROUND_THRESHOLDS = np.array([0.0001, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8, 0.9, 0.95, 0.99])
_ALL_CAUGHT, _NONE_CAUGHT = 0.98, 0.03
_LEAST_TICK_GAP = 36

Scale = Callable[[Any], Any]  # from values to coordinates


class Curve(NamedTuple):
    name: str
    line: str  # SVG's points
    band: str
    dots: list[tuple[float, float]]


@dataclass(frozen=True)
class Curves:
    curves: list[Curve]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marked: float  # where the upright line stands

    @classmethod
    def of_outlook(cls, outlook: pd.DataFrame, n_labels: int) -> Self | None:
        """On a log scale of labels, which starts a little below 0."""
        if len(outlook) < 2:
            return None
        logs = np.log(outlook["labels"].to_numpy(dtype=float) + 5)
        places = _scale(logs[0], logs[-1], 0, _WIDTH)(logs)
        ticks = round_ticks(min(outlook["gain_low"].min(), 0), max(outlook["gain_high"].max(), 0))
        y = _scale(ticks[0], ticks[-1], _HEIGHT, 0)
        curve = _curve(outlook, "gain", places, y, dotted=np.full(len(outlook), True))
        x_ticks = [(place, f"{labels:,}") for place, labels in zip(places, outlook["labels"], strict=True)]
        y_ticks = [(y(tick), f"{tick:+g}" if tick else "0") for tick in ticks]
        return cls([curve], x_ticks, y_ticks, places[outlook["labels"] == n_labels].item())

    @classmethod
    def of_thresholds(cls, table: pd.DataFrame, cut: float) -> Self:
        """On a scale of log-odds, where recall changes. So the curves of a rare class fill it too."""
        changing = table.loc[table["recall"].between(_NONE_CAUGHT, _ALL_CAUGHT), "threshold"]
        least, most = np.min([*changing, cut]), np.max([*changing, cut])
        first = max(_ROUND_THRESHOLDS.searchsorted(least) - 1, 0)
        ticks = _ROUND_THRESHOLDS[first : max(_ROUND_THRESHOLDS.searchsorted(most), first + 1) + 1]
        shown = table[table["threshold"].between(ticks[0], ticks[-1])]
        x, y = _scale(logit(ticks[0]), logit(ticks[-1]), 0, _WIDTH), _scale(0, 1, _HEIGHT, 0)

        places, is_cut = x(logit(shown["threshold"].to_numpy())), (shown["threshold"] == cut).to_numpy()
        curves = [_curve(shown, name, places, y, is_cut) for name in ("recall", "precision")]
        x_ticks: list[tuple[float, str]] = []
        for tick in ticks:
            if not x_ticks or x(logit(tick)) - x_ticks[-1][0] >= _LEAST_TICK_GAP:
                x_ticks.append((x(logit(tick)), f"{tick:g}"))
        y_ticks = [(y(share), f"{share:.0%}") for share in np.linspace(0, 1, 6)]
        return cls(curves, x_ticks, y_ticks, x(logit(cut)))


def _curve(table: pd.DataFrame, name: str, places: Any, y: Scale, dotted: Any) -> Curve:
    known = table[name].notna().to_numpy()
    line, low, high = (
        np.column_stack([places, y(table[name + end].to_numpy())])[known] for end in ("", "_low", "_high")
    )
    return Curve(name, _points(line), _points(np.vstack([low, high[::-1]])), line[dotted[known]].tolist())


def _points(pairs: Any) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in pairs)


def _scale(least: float, most: float, start: float, end: float) -> Scale:
    return lambda values: np.round(np.interp(values, [least, most], [start, end]), 1)
