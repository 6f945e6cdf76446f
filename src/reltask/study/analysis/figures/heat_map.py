"""Each method's gain over the reference, across two varied keys."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from reltask.study.analysis.figures.style import MOST_PANELS, fitted, panel_columns, saved_figure, set_heading
from reltask.study.config.experiment import Experiment
from reltask.study.config.grids import spelled
from reltask.study.config.layout import layout
from reltask.support.arrays import Floats

_MOST_NUMBERED = 12  # cells in a row or column


def draw_heat_map(summary: pd.DataFrame, experiment: Experiment, stem: Path) -> None:
    """`summary` holds one metric's rows. The methods share their problems, so a gain is a paired mean."""
    axes_of = layout(experiment)
    x, y = axes_of.x, axes_of.heat_map_rows(len(experiment["methods"]))
    assert y is not None
    across, down = (list(map(spelled, axes_of.levels(key))) for key in (x, y))
    means = summary.pivot(index="domain", columns="method", values="mean")
    reference = experiment["reference"]
    labels = {name: own["label"] for name, own in experiment["methods"].items()}

    panels: list[tuple[str, Floats]] = []
    for method in (name for name in labels if name != reference):
        gain = means[method] - means[reference]
        for title, domains in axes_of.panels([key for key in axes_of.facets if key != y]).items():
            cells = np.full((len(down), len(across)), np.nan)
            for domain in domains:
                own = axes_of.values[domain]
                cells[down.index(spelled(own[y])), across.index(spelled(own[x]))] = gain[domain]
            panels.append((f"{labels[method]}\n{fitted(title, 40)}".strip(), cells))
    shown = panels[:MOST_PANELS]
    sizes = np.abs([cells for _, cells in shown])
    # One diverged method would otherwise wash out all the others.
    reach = float(np.quantile(sizes[np.isfinite(sizes)], 0.95)) if np.isfinite(sizes).any() else 0.0

    columns = panel_columns(len(shown))
    rows = math.ceil(len(shown) / columns)
    width = max(6.5, 1.2 + columns * min(5.5, 1.4 + 0.6 * max(3, len(across))))
    with saved_figure(stem, width, 0.6 + rows * min(5.0, 1.2 + 0.4 * max(3, len(down)))) as figure:
        grid = figure.subplots(rows, columns, squeeze=False)
        set_heading(figure, f"Gain in {summary['metric'].iloc[0]} over {labels[reference]}", len(panels))
        for axes, (title, cells) in zip(grid.flat, shown, strict=False):
            image = _draw_cells(axes, cells, reach or 1.0)
            axes.set(title=title, xlabel=fitted(x, 40), ylabel=fitted(y, 25))
            axes.set_xticks(range(len(across)), [fitted(value, 12) for value in across])
            axes.set_yticks(range(len(down)), [fitted(value, 16) for value in down])
            if len(across) > _MOST_NUMBERED:
                axes.tick_params(axis="x", rotation=90)
        for axes in grid.flat[len(shown) :]:
            axes.axis("off")
        label = "blue: better than the reference"
        figure.colorbar(image, ax=grid, label=label, extend="both", shrink=min(1, 1.5 / rows))


def _draw_cells(axes: Axes, cells: Floats, reach: float) -> AxesImage:
    coloured = cells.clip(-reach, reach)
    image = axes.imshow(coloured, "RdBu", vmin=-reach, vmax=reach, origin="lower", aspect="auto")
    axes.spines[:].set_visible(False)
    if max(cells.shape) <= _MOST_NUMBERED:
        for (row, column), gain in np.ndenumerate(cells):
            if not math.isnan(gain):
                colour = "white" if abs(gain) > 0.6 * reach else "black"
                axes.text(column, row, f"{gain:+.3f}", color=colour, fontsize=8, ha="center", va="center")
    return image
