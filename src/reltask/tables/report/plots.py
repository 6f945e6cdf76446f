"""The numbers behind the fit report's plots, which its templates draw as SVG."""

import io
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from reltask.evaluation.metrics import cross_counts
from reltask.support.arrays import Floats, Ints
from reltask.support.pages.rendering import embedded
from reltask.tables.answers.scores import wilson_interval
from reltask.tables.answers.similarity import Similarity

_MOST_NAMED_TASKS = 30
_ROWS_PER_POINT = 15
_MOST_POINTS = 10
_COLOURS = np.array([[166, 58, 0], [247, 247, 247], [11, 98, 164]])  # for -1, 0 and 1


@dataclass(frozen=True)
class Forest:
    """Estimates with intervals, on one axis."""

    rows: list[Any]  # name, estimate, low, high, remark
    ticks: list[tuple[float, str]]  # the first and the last are the axis's ends
    reference: float
    logarithmic: bool = False

    @classmethod
    def of_agreement(cls, sources: pd.DataFrame) -> Self:
        rows = _rows(sources, "source", "agreement", sources["likeness"])
        return cls(rows, [(-1, "\u22121"), (0, "0"), (1, "1")], 0)

    @classmethod
    def of_gains(cls, comparison: pd.DataFrame) -> Self:
        rows = _rows(comparison, "model", "gain")
        reach = np.nanmax(np.abs([row[1:4] for row in rows]), initial=0.05)
        step = 10.0 ** math.floor(math.log10(reach))
        end = math.ceil(reach / step) * step
        return cls(rows, [(-end, f"\u2212{end:g}"), (0, "0"), (end, f"+{end:g}")], 0)

    @classmethod
    def of_odds_ratios(cls, effects: pd.DataFrame) -> Self:
        rows = _rows(effects, "change", "odds_ratio")
        reach = np.nanmax(np.abs(np.log([row[1:4] for row in rows])), initial=0)
        end = next((own for own in (2, 5, 10, 30, 100, 300) if math.log(own) >= reach), 1000)
        return cls(rows, [(1 / end, f"1/{end}"), (1, "1"), (end, str(end))], 1, logarithmic=True)

    def x(self, value: float) -> str:
        points = np.array([self.ticks[0][0], value, self.ticks[-1][0]])
        start, at, end = np.log(points) if self.logarithmic else points
        return f"{12 + 76 * np.clip((at - start) / (end - start), 0, 1):.1f}%"  # with room for the ticks


def _rows(table: pd.DataFrame, name: str, estimate: str, remarks: pd.Series | str = "") -> list[Any]:
    shown = table[[name, estimate, f"{estimate}_low", f"{estimate}_high"]].assign(remark=remarks)
    return list(shown.dropna(subset=estimate).itertuples(index=False))


def calibration(log_proba: Floats, labels: Ints) -> pd.DataFrame:
    """Groups of equal size by what the model `said`, and the share in which that `happened`.

    Of two classes it is the second's probability, and of more the predicted one's. Intervals are Wilson's.
    """
    classes = np.ones_like(labels) if log_proba.shape[1] == 2 else log_proba.argmax(axis=1)
    said = np.exp(log_proba[np.arange(len(labels)), classes])
    points = []
    n_points = np.clip(len(said) // _ROWS_PER_POINT, 2, _MOST_POINTS)
    for rows in np.array_split(np.argsort(said, kind="stable"), n_points):
        hits = int((labels[rows] == classes[rows]).sum())
        interval = wilson_interval(hits / len(rows), len(rows))
        points.append((said[rows].mean(), hits / len(rows), *interval, hits, len(rows)))
    return pd.DataFrame(points, columns=["said", "happened", "low", "high", "hits", "rows"])


def threshold_curves(thresholds: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Shares by threshold, up to a round one beyond which no row is flagged."""
    highest = max(thresholds["threshold"][thresholds["flagged"] > 0], default=0)
    end = next(own for own in (0.1, 0.2, 0.5, 1) if own >= highest)
    return thresholds.assign(flagged=thresholds["flagged"] / n_rows).set_index("threshold").loc[:end]


def confusion(log_proba: Floats, labels: Ints, classes: tuple[str, ...]) -> pd.DataFrame:
    """Counts, with a row for each true class and a column for each predicted one, of those that occur."""
    counts = cross_counts(labels, log_proba.argmax(axis=1), (len(classes), len(classes)))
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
