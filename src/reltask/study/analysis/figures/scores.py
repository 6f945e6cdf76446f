"""An experiment's figure: curves along a continuum of domains, or else a row of points for each.

There is a column for each `panel` of the methods, and a row for each further combination of a grid.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reltask.study.analysis.figures.style import (
    MOST_PANELS,
    fitted,
    look,
    panel_columns,
    saved_figure,
    set_heading,
)
from reltask.study.config.experiment import Experiment, Method
from reltask.study.config.grids import spelled
from reltask.study.config.layout import DOMAIN, is_continuum, is_number, is_numbered, layout
from reltask.study.fitting.metrics import BOUND
from reltask.support.arrays import Bools, Floats

_LOWEST_LOG_LIKELIHOOD_SHOWN = -1.5  # by default; one diverged method would flatten all the others
_MIN_POINTS_FOR_BANDS = 4
_WIDEST_BAND = 0.3
_MOST_TICKS = 8
_HOLLOW: dict[str, Any] = {"markerfacecolor": "white", "markersize": 6}  # marks a mean off the scale


class Series(NamedTuple):
    """One method's mean and interval in each domain."""

    label: str
    style: dict[str, Any]
    mean: Floats
    low: Floats
    high: Floats

    def within(self, limits: Sequence[float]) -> Bools:
        return (self.mean >= limits[0]) & (self.mean <= limits[1])

    @property
    def unjoined(self) -> dict[str, Any]:
        return self.style | {"linestyle": ""}

    def errors(self) -> Floats:
        return np.abs(np.stack([self.low, self.high]) - self.mean)


class Continuum(NamedTuple):
    positions: Floats
    joined: Bools  # a domain that a user adds to a continuum stands beside it
    ticks: list[str] | None
    logarithmic: bool = False  # `positions` are then logarithms


def draw_scores(summary: pd.DataFrame, experiment: Experiment, score_label: str, stem: Path) -> None:
    """`summary` holds one metric's rows."""
    options = experiment["figure"]
    axes_of = layout(experiment)
    groups = axes_of.panels(axes_of.facets)
    limits = options["y_limits"] or _default_limits(summary)
    panels = []
    for facet, domains in list(groups.items())[:MOST_PANELS]:
        values = [axes_of.values[name][axes_of.x] for name in domains]
        by_title = _method_panels(summary, experiment["methods"], domains)
        panels += [(", ".join(filter(None, [own, facet])), by_title[own], values) for own in by_title]
    method_panels, panels = len(by_title), panels[:MOST_PANELS]
    columns = method_panels if method_panels > 1 else panel_columns(len(panels))
    rows = math.ceil(len(panels) / columns)

    levels = axes_of.levels(axes_of.x)
    curves = _continuum(levels, levels, axes_of.x) is not None
    most = max(len(members) for _, members, _ in panels)
    legend_height = 0.19 * math.ceil((most + 1) / 2)
    if curves:
        width, row_height = 1.0 + 4.1 * max(columns, 1.3), 3.3 if rows == 1 else 2.8
    else:
        width, row_height = 2.2 + 4.2 * columns, min(58 / rows, 1.0 + len(levels) * (0.1 + 0.07 * most))

    with saved_figure(stem, width, 0.6 + rows * row_height + legend_height) as figure:
        grid = figure.add_gridspec(rows + 1, columns, height_ratios=[*[row_height] * rows, legend_height])
        set_heading(figure, experiment["description"] or experiment["name"], method_panels * len(groups))
        for number, (title, members, values) in enumerate(panels):
            axes, first_in_row = figure.add_subplot(grid[divmod(number, columns)]), number % columns == 0
            if len(panels) > 1:
                axes.set_title(fitted(title, 45))
            if curves and (continuum := _continuum(values, levels, axes_of.x)):
                _draw_curves(axes, members, continuum, limits)
                scale = " (log scale)" if continuum.logarithmic else ""
                axes.set_xlabel(fitted((options["x_label"] or axes_of.x) + scale, 55))
                axes.set_ylabel(fitted(score_label, 55 if rows == 1 else 30) if first_in_row else "")
            else:
                _draw_rows(axes, members, list(map(spelled, values)), limits)
                axes.set_xlabel(score_label)
                axes.set_ylabel(axes_of.x if first_in_row and axes_of.x != DOMAIN else "")
            axes.tick_params(labelleft=first_in_row)
        for column in range(method_panels):
            below = figure.add_subplot(grid[rows, column] if method_panels > 1 else grid[rows, :])
            drawn = [series for _, members, _ in panels[column::method_panels] for series in members]
            _draw_legend(below, drawn, limits, "v" if curves else "<")


def _method_panels(
    summary: pd.DataFrame, methods: Mapping[str, Method], domains: list[str]
) -> dict[str, list[Series]]:
    """A method with no panel of its own joins every panel, so that it stands beside all its rivals."""

    def series(method: str, label: str, style: dict[str, Any]) -> Series:
        rows = summary[summary["method"] == method].set_index("domain").reindex(domains)
        return Series(label, style, *rows[["mean", "ci_low", "ci_high"]].to_numpy(float).T)

    titles = list(dict.fromkeys(method["panel"] for method in methods.values() if method["panel"]))
    panels: dict[str, list[Series]] = {title: [] for title in titles} if len(titles) > 1 else {"": []}
    for name, method in methods.items():
        style = look(method["look"]) | {"markersize": 4}
        # A variant with a prior has its plain method's colour, so in one panel it is dashed and hollow.
        plain = methods.get(name.removesuffix("_map"), method)
        if plain is not method and len({plain["panel"], method["panel"]} & panels.keys()) < 2:
            style |= {"markerfacecolor": "white", "linestyle": "--"}
        for title in [method["panel"]] if method["panel"] in panels else panels:
            panels[title].append(series(name, method["label"], style))
    if (summary["method"] == BOUND).any():
        bound = series(BOUND, "bound", {"color": "black", "marker": "|", "markersize": 4})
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


def _continuum(values: Sequence[Any], levels: Sequence[Any], key: str) -> Continuum | None:
    """Where one panel's `values` of the x axis go. `levels` are those of all panels."""
    if all(map(is_number, levels)):
        everywhere = np.full(len(values), True)
        if not _suits_log_scale(np.array(levels, dtype=float)):
            return Continuum(np.array(values, dtype=float), everywhere, None)
        # Zero, as for no prior at all, stands one step to the left of the rest.
        logs = np.log([level for level in levels if level > 0])
        places = [math.log(value) if value else logs[0] - np.diff(logs).mean() for value in values]
        return Continuum(np.array(places), everywhere, [f"{value:g}" for value in values], logarithmic=True)
    if key != DOMAIN or not is_continuum(levels):
        return None
    numbered = np.array(list(map(is_numbered, values)))
    positions = np.argsort(np.argsort(~numbered, kind="stable")).astype(float)
    ticks = [str(int(name[1:])) if is_numbered(name) else fitted(name, 14) for name in values]
    return Continuum(positions, numbered, ticks)


def _suits_log_scale(levels: Floats) -> bool:
    """Whether the rising `levels` are clearly more evenly spaced on one."""
    positive = levels[levels > 0]
    if levels[0] < 0 or len(positive) < 3 or positive[-1] < 4 * positive[0]:
        return False
    gaps, log_gaps = np.diff(levels), np.diff(np.log(positive))
    return bool(log_gaps.std() / log_gaps.mean() < gaps.std() / gaps.mean())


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
        axes.errorbar(at[bars], series.mean[bars], series.errors()[:, bars], lw=0.6, **series.unjoined)
        for beyond, edge, inwards, marker in _off_scale(series, limits, "v^"):
            height = edge + inwards * (0.02 + 0.035 * stacked[beyond]) * (limits[1] - limits[0])
            axes.plot(at[beyond], height, marker, color=colour, zorder=4, **_HOLLOW)
            stacked += beyond
    axes.set_ylim(*limits)
    axes.grid(axis="y")
    if continuum.ticks:
        axes.set_xticks(x, continuum.ticks)
        for tick, joined in zip(axes.get_xticklabels(), continuum.joined, strict=True):
            tick.set_rotation(0 if joined else 90)
    elif len(x) <= _MOST_TICKS and np.all(np.diff(np.sort(x)) >= np.ptp(x) / 12):
        axes.set_xticks(x)


def _draw_rows(axes: Axes, members: list[Series], domains: list[str], limits: Sequence[float]) -> None:
    rows = np.arange(len(domains))
    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    for index, series in enumerate(members):
        at, shown = rows + 0.85 * (index - (len(members) - 1) / 2) / len(members), series.within(limits)
        axes.errorbar(
            series.mean[shown], at[shown], xerr=series.errors()[:, shown], lw=0.9, **series.unjoined
        )
        for beyond, edge, inwards, marker in _off_scale(series, limits, "<>"):
            place = np.full(beyond.sum(), edge + inwards * 0.015 * (limits[1] - limits[0]))
            axes.plot(place, at[beyond], marker, color=series.style["color"], **_HOLLOW)
    axes.set(xlim=limits, ylim=(len(domains) - 0.5, -0.5))
    axes.set_yticks(rows, [fitted(domain, 30) for domain in domains])
    axes.grid(axis="x")


def _off_scale(series: Series, limits: Sequence[float], markers: str) -> list[tuple[Bools, float, int, str]]:
    return [
        (series.mean < limits[0], limits[0], 1, markers[0]),
        (series.mean > limits[1], limits[1], -1, markers[1]),
    ]


def _draw_legend(axes: Axes, members: list[Series], limits: Sequence[float], off_scale_marker: str) -> None:
    distinct = {(series.label, *series.style.values()): series for series in members}.values()
    handles = [Line2D([], [], linewidth=1.3, **series.style) for series in distinct]
    labels = [fitted(series.label, 28) for series in distinct]
    if any(beyond.any() for series in members for beyond, *_ in _off_scale(series, limits, "  ")):
        handles.append(Line2D([], [], ls="", marker=off_scale_marker, color="#555555", **_HOLLOW))
        labels.append("mean off the scale")
    axes.axis("off")
    axes.legend(handles, labels, loc="upper center", ncols=2, borderaxespad=0)
