"""The numbers behind the fit report's plots, which its templates draw as SVG."""

import io
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from reltask.evaluation.metrics import cross_counts
from reltask.support.arrays import Floats
from reltask.support.pages.rendering import embedded
from reltask.tables.answers.borrowing import wilson_interval
from reltask.tables.answers.held_out import OURS, item_count
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.similarity import Similarity
from reltask.tables.report.amounts import amount, round_ticks

_MOST_NAMED_TASKS = 30
_ITEMS_PER_POINT = 15
# The odds' axis takes the finest of these that needs only so many ticks.
_LADDERS = [
    np.array([0.8, 0.9, 1, 1.1, 1.25]),
    np.array([0.35, 0.5, 0.7, 1, 1.4, 2, 3]),
    np.array([0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20]),
    np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]),
    np.array([0.001, 0.01, 0.1, 1, 10, 100, 1000]),
]
_MOST_TICKS = 6
_ROOM_FOR_INTERVALS, _LARGEST_LOG = 1.1, 6.0
_MOST_POINTS = 10
_COLOURS = np.array([[166, 58, 0], [247, 247, 247], [11, 98, 164]])  # for -1, 0 and 1


@dataclass(frozen=True)
class Forest:
    """Estimates with intervals, on one axis."""

    rows: list[Any]  # name, estimate, low, high, remark, and the other tasks' estimate, low and high
    ticks: list[tuple[float, str]]  # the first and the last are the axis's ends
    reference: float
    logarithmic: bool = False
    in_units: bool = False  # whether its figures are amounts, of any size

    @classmethod
    def of_agreement(cls, sources: pd.DataFrame) -> Self:
        rows = _rows(sources, "source", "agreement", sources["likeness"])
        return cls(rows, [(-1, "\u22121"), (0, "0"), (1, "1")], 0)

    @classmethod
    def of_gains(cls, comparison: pd.DataFrame) -> Self:
        rows = _rows(comparison, "model", "gain", comparison["verdict"])
        reach = np.nanmax(np.abs([row[1:4] for row in rows]), initial=0.05)
        step = 10.0 ** math.floor(math.log10(reach))
        end = math.ceil(reach / step) * step
        return cls(rows, [(-end, f"\u2212{end:g}"), (0, "0"), (end, f"+{end:g}")], 0)

    @classmethod
    def of_odds_ratios(cls, effects: pd.DataFrame) -> Self:
        """The estimates set the axis. A wide interval would squeeze them all to 1, so it is cut off."""
        rows = _rows(effects, "change", "odds_ratio")
        logs = _ROOM_FOR_INTERVALS * np.log(effects["odds_ratio"]).clip(-_LARGEST_LOG, _LARGEST_LOG)
        for ladder in _LADDERS:
            first = ladder.searchsorted(np.exp(min(logs.min(), -0.01)), side="right") - 1
            last = ladder.searchsorted(np.exp(max(logs.max(), 0.01)))
            if first >= 0 and last < len(ladder) and last - first < _MOST_TICKS:
                break
        return cls(rows, [(tick, f"{tick:g}") for tick in ladder[first : last + 1]], 1, logarithmic=True)

    @classmethod
    def of_differences(cls, effects: pd.DataFrame) -> Self:
        sizes = _ROOM_FOR_INTERVALS * effects["difference"]
        ticks = round_ticks(min(sizes.min(), 0), max(sizes.max(), 0))
        if len(ticks) >= _MOST_TICKS:
            ticks = np.unique([ticks[0], 0.0, ticks[-1]])
        return cls(
            _rows(effects, "change", "difference"), [(tick, amount(tick)) for tick in ticks], 0, in_units=True
        )

    def x(self, value: float) -> str:
        points = np.array([self.ticks[0][0], value, self.ticks[-1][0]])
        start, at, end = np.log(points) if self.logarithmic else points
        return f"{12 + 76 * np.clip((at - start) / (end - start), -0.06, 1.06):.1f}%"  # with room for ticks


def _rows(table: pd.DataFrame, name: str, estimate: str, remarks: pd.Series | str = "") -> list[Any]:
    ends = ("", "_low", "_high")
    shown = table[[name, *(estimate + end for end in ends)]].assign(remark=remarks)
    shown = shown.join(table.reindex(columns=[f"shared_{estimate}{end}" for end in ends]))
    return list(shown.dropna(subset=estimate).itertuples(index=False))


def calibration(held_out: HeldOutClasses) -> pd.DataFrame:
    """Groups of equal size by what the model `said`, and the share in which that `happened`.

    Of two classes it is the second's probability, and of more the likeliest one's.
    """
    log_proba, labels = held_out.mean_log_proba(OURS), held_out.labels
    classes = np.ones_like(labels) if held_out.n_classes == 2 else log_proba.argmax(axis=1)
    said = np.exp(log_proba[np.arange(len(labels)), classes])
    n_points = np.clip(held_out.n_items // _ITEMS_PER_POINT, 2, _MOST_POINTS)
    points = []
    for rows in np.array_split(np.argsort(said, kind="stable"), n_points):
        is_hit = labels[rows] == classes[rows]
        low, high = wilson_interval(is_hit.mean(), item_count(held_out.items[rows]))
        points.append((said[rows].mean(), is_hit.mean(), float(low), float(high), is_hit.sum(), len(rows)))
    return pd.DataFrame(points, columns=["said", "happened", "low", "high", "hits", "rows"])


def confusion(held_out: HeldOutClasses, classes: tuple[str, ...]) -> pd.DataFrame:
    """Counts, with a row for each true class and a column for each predicted one, of those that occur."""
    counts = cross_counts(held_out.labels, held_out.predicted(OURS)[0], (len(classes), len(classes)))
    occur = np.flatnonzero(counts.any(axis=0) | counts.any(axis=1) | (len(classes) == 2))
    names = [classes[label] for label in occur]
    return pd.DataFrame(counts[np.ix_(occur, occur)], names, names)


@dataclass(frozen=True)
class HeatMap:
    """Few tasks are drawn as named cells, and many as one picture."""

    names: list[str]
    cells: list[list[tuple[float, str]]]  # agreement and colour
    picture: str | None
    groups: list[tuple[int, int]]  # each one's first position and size
    legend: list[tuple[float, str]]

    @classmethod
    def of(cls, similarity: Similarity) -> "HeatMap":
        _, starts, sizes = np.unique(similarity.groups, return_index=True, return_counts=True)
        groups = list(zip(starts.tolist(), sizes.tolist(), strict=True)) if len(starts) > 1 else []
        legend = _coloured(np.linspace(-1, 1, 21))
        if len(similarity.names) <= _MOST_NAMED_TASKS:
            return cls(similarity.names, list(map(_coloured, similarity.agreement)), None, groups, legend)
        from matplotlib.image import imsave

        zoom = -(-800 // len(similarity.names))  # a browser would blur single pixels as it enlarges them
        pixels = _rgb(similarity.agreement.round(1)).repeat(zoom, axis=0).repeat(zoom, axis=1)
        imsave(saved := io.BytesIO(), pixels, format="png", metadata={"Software": "reltask"})
        picture = embedded(saved.getvalue(), "image/png")
        return cls(similarity.names, [], picture, groups, legend)


def _rgb(values: Floats) -> Any:
    channels = [np.interp(values, [-1, 0, 1], channel) for channel in _COLOURS.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def _coloured(values: Floats) -> list[tuple[float, str]]:
    return [(value, "#" + bytes(rgb).hex()) for value, rgb in zip(values.tolist(), _rgb(values), strict=True)]
