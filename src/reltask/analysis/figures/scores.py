"""An experiment's figure: curves along a continuum of domains, or else a row of points for each domain."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reltask.analysis.figures.style import COLOURS, MARKERS, fitted, saved_figure
from reltask.experiments.scoring.metrics import BOUND
from reltask.support.arrays import Bools, Floats

_LOWEST_LOG_LIKELIHOOD_SHOWN = -1.5  # by default; one diverged method would flatten all the others
_MIN_POINTS_FOR_BANDS = 4
_WIDEST_BAND = 0.3


@dataclass(frozen=True)
class Series:
    """One method's mean and interval in each domain."""

    label: str
    style: dict[str, Any]
    mean: Floats
    low: Floats
    high: Floats

    def within(self, limits: Sequence[float]) -> Bools:
        return (self.mean >= limits[0]) & (self.mean <= limits[1])

    def errors(self) -> Floats:
        return np.abs(np.stack([self.low, self.high]) - self.mean)


@dataclass(frozen=True)
class Continuum:
    positions: Floats
    joined: Bools  # a domain that a user adds to a continuum stands beside it
    ticks: list[str] | None


def draw_scores(summary: pd.DataFrame, config: Mapping[str, Any], score_label: str, stem: Path) -> None:
    """`summary` holds one metric's rows, and `config` is the resolved experiment."""
    domains, options = list(config["domains"]), config["figure"]
    panels = _panels(summary, config["methods"], domains)
    limits = options["y_limits"] or _default_limits(summary)
    continuum = _continuum(config["domains"], options["x"])
    most = max(map(len, panels.values()))
    legend_height = 0.19 * math.ceil((most + 1) / 2)
    if continuum:
        size = 1.0 + 4.1 * max(len(panels), 1.3), 3.9 + legend_height
    else:
        size = 2.2 + 4.2 * len(panels), min(60.0, 1.6 + legend_height + len(domains) * (0.1 + 0.07 * most))

    with saved_figure(stem, *size) as figure:
        grid = figure.subplots(2, len(panels), squeeze=False, height_ratios=[size[1], legend_height])
        figure.suptitle(fitted(config["description"] or config["name"], int(11 * size[0])))
        for axes, below, (title, members) in zip(*grid, panels.items(), strict=True):
            if len(panels) > 1:
                axes.set_title(fitted(title, 45))
            if continuum:
                _draw_curves(axes, members, continuum, limits)
                axes.set_xlabel(fitted(options["x_label"] or options["x"] or "domain", 55))
                grid[0, 0].set_ylabel(score_label)
            else:
                _draw_rows(axes, members, domains, limits)
                axes.set_xlabel(score_label)
            axes.tick_params(labelleft=axes is grid[0, 0])
            _draw_legend(below, members, limits, "v" if continuum else "<")


def _panels(summary: pd.DataFrame, methods: Mapping[str, Any], domains: list[str]) -> dict[str, list[Series]]:
    def series(method: str, label: str, style: dict[str, Any]) -> Series:
        rows = summary[summary["method"] == method].set_index("domain").reindex(domains)
        return Series(
            label, style, *(rows[column].to_numpy(float) for column in ("mean", "ci_low", "ci_high"))
        )

    # A method and its variant with a prior look alike, unless they share a panel.
    looks: dict[str, int] = {}
    panels: dict[str, list[Series]] = {}
    for name, method in methods.items():
        plain = name.removesuffix("_map")
        family = plain if plain in methods and methods[plain]["panel"] != method["panel"] else name
        look = looks.setdefault(family, len(looks))
        style = {
            "color": COLOURS[look % len(COLOURS)],
            "marker": MARKERS[look % len(MARKERS)],
            "markersize": 4,
        }
        panels.setdefault(method["panel"], []).append(series(name, method["label"], style))
    if (summary["method"] == BOUND).any():
        bound = series(BOUND, "approximate bound", {"color": "black", "marker": "|", "markersize": 4})
        panels = {title: [bound, *members] for title, members in panels.items()}
    return panels


def _default_limits(summary: pd.DataFrame) -> tuple[float, float]:
    values = summary[["mean", "ci_low", "ci_high"]].to_numpy(float)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (-1.0, 0.0)
    if (summary["metric"] == "log_likelihood").all():
        high = min(high, 0.0)
        low = max(low, min(_LOWEST_LOG_LIKELIHOOD_SHOWN, 2 * high))
    margin = 0.05 * (high - low) or 0.1
    return low - margin, high + margin


def _continuum(domains: Mapping[str, Any], setting: str | None) -> Continuum | None:
    if setting:
        values = np.array([domain["settings"][setting] for domain in domains.values()], dtype=float)
        distinct = len(np.unique(values)) == len(values)
        return Continuum(values, np.full(len(values), True), None) if distinct else None
    numbered = np.array([re.fullmatch(r"d\d+", name) is not None for name in domains])
    if numbered.sum() < _MIN_POINTS_FOR_BANDS or len(domains) > 25:
        return None
    positions = np.argsort(np.argsort(~numbered, kind="stable")).astype(float)
    ticks = [
        str(int(name[1:])) if plain else fitted(name, 14)
        for name, plain in zip(domains, numbered, strict=True)
    ]
    return Continuum(positions, numbered, ticks)


def _draw_curves(axes: Axes, members: list[Series], continuum: Continuum, limits: Sequence[float]) -> None:
    x = continuum.positions
    curve = np.flatnonzero(continuum.joined)[np.argsort(x[continuum.joined])]
    banded = continuum.joined & (len(curve) >= _MIN_POINTS_FOR_BANDS)
    step = (np.diff(np.sort(x)).min() if len(x) > 1 else 1.0) * (0.5 if banded.any() else 0.15)
    stacked = np.zeros(len(x))
    for index, series in enumerate(members):
        shown, colour = series.within(limits), series.style["color"]
        at = np.where(banded, x, x + step * (index - (len(members) - 1) / 2) / len(members))
        layer = 3 - index / len(members)
        axes.plot(at[curve], series.mean[curve], linewidth=1.3, zorder=layer, **series.style)
        # A band as wide as the scale would bury the other methods, so such a series has bars.
        narrow = np.median(series.high - series.low) < _WIDEST_BAND * (limits[1] - limits[0])
        if narrow and banded.any():
            axes.fill_between(x[curve], series.low[curve], series.high[curve], color=colour, alpha=0.15, lw=0)
        bars = shown & ~(banded & narrow)
        axes.errorbar(at[bars], series.mean[bars], series.errors()[:, bars], ls="", lw=0.6, **series.style)
        for beyond, edge, inwards, marker in _off_scale(series, limits, "v^"):
            height = edge + inwards * (0.02 + 0.035 * stacked[beyond]) * (limits[1] - limits[0])
            axes.plot(
                at[beyond], height, marker, color=colour, markerfacecolor="white", markersize=6, zorder=4
            )
            stacked += beyond
    axes.set_ylim(*limits)
    axes.grid(axis="y")
    if continuum.ticks:
        axes.set_xticks(x, continuum.ticks)
        for tick, joined in zip(axes.get_xticklabels(), continuum.joined, strict=True):
            tick.set_rotation(0 if joined else 90)
    elif len(x) < _MIN_POINTS_FOR_BANDS:
        axes.set_xticks(x)


def _draw_rows(axes: Axes, members: list[Series], domains: list[str], limits: Sequence[float]) -> None:
    rows = np.arange(len(domains))
    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    for index, series in enumerate(members):
        at, shown = rows + 0.85 * (index - (len(members) - 1) / 2) / len(members), series.within(limits)
        axes.errorbar(
            series.mean[shown], at[shown], xerr=series.errors()[:, shown], ls="", lw=0.9, **series.style
        )
        for beyond, edge, inwards, marker in _off_scale(series, limits, "<>"):
            place = np.full(beyond.sum(), edge + inwards * 0.015 * (limits[1] - limits[0]))
            axes.plot(
                place, at[beyond], marker, color=series.style["color"], markerfacecolor="white", markersize=6
            )
    axes.set(xlim=limits, ylim=(len(domains) - 0.5, -0.5))
    axes.set_yticks(rows, [fitted(domain, 30) for domain in domains])
    axes.grid(axis="x")


def _off_scale(series: Series, limits: Sequence[float], markers: str) -> list[tuple[Bools, float, int, str]]:
    return [
        (series.mean < limits[0], limits[0], 1, markers[0]),
        (series.mean > limits[1], limits[1], -1, markers[1]),
    ]


def _draw_legend(axes: Axes, members: list[Series], limits: Sequence[float], off_scale_marker: str) -> None:
    handles = [Line2D([], [], linewidth=1.3, **series.style) for series in members]
    labels = [fitted(series.label, 28) for series in members]
    if any(beyond.any() for series in members for beyond, *_ in _off_scale(series, limits, "  ")):
        handles.append(
            Line2D([], [], ls="", marker=off_scale_marker, color="#555555", markerfacecolor="white")
        )
        labels.append("mean off the scale")
    axes.axis("off")
    axes.legend(handles, labels, loc="upper center", ncols=2, borderaxespad=0)
