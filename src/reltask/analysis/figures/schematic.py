"""The schematics of the paper's Figs. 1 and 2, drawn from generated weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reltask.analysis.figures.style import COLOURS, fitted, saved_figure
from reltask.support.arrays import Floats

_MAX_TASKS = 12


def draw_schematic(weights: Mapping[str, Floats], config: Mapping[str, Any], stem: Path) -> None:
    """A row for each domain in `weights` (tasks, 2, features), and a column for each task."""
    settings = {domain: config["domains"][domain]["settings"] for domain in weights}
    columns = min(_MAX_TASKS, max(map(len, weights.values())))
    with saved_figure(stem, max(7.0, 1.3 + 0.8 * columns), 1.0 + 1.0 * len(weights)) as figure:
        grid = figure.subplots(len(weights), columns, squeeze=False)
        figure.suptitle("True weight vectors, each at its angle to the target's")
        for row, (domain, vectors) in zip(grid, weights.items(), strict=True):
            own = settings[domain]
            tasks = sorted(range(min(columns, len(vectors))), key=lambda task: task % own["clusters"])
            angles = _angles_to_target(vectors)
            for axes in row:
                axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal", xticks=[], yticks=[])
                axes.spines[:].set_visible(False)
            for axes, task in zip(row, tasks, strict=False):
                cluster = task % own["clusters"]
                _draw_task(axes, angles[task], COLOURS[cluster % len(COLOURS)])
                axes.set_title(f"cluster {cluster + 1}" if task else "target", fontsize=8, pad=2)
            varied = [key for key in own if any(other[key] != own[key] for other in settings.values())]
            lines = [fitted(domain, 16), *(f"{key} {own[key]}" for key in varied[:3])]
            row[0].set_ylabel("\n".join(lines), rotation=0, ha="right", va="center")
        balls = [
            Line2D([], [], color="black", marker="o", markerfacecolor=face) for face in ("black", "white")
        ]
        figure.legend(balls, ["first component", "second component"], loc="outside lower center", ncols=2)


def _angles_to_target(vectors: Floats) -> Floats:
    """The true angles. The side is that of the direction in which the vectors leave the target's the most."""
    unit = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    cosines = unit @ unit[0, 0]
    across = (unit - cosines[..., None] * unit[0, 0]).reshape(-1, unit.shape[-1])
    sideways = np.linalg.svd(across, full_matrices=False)[2][0]
    return np.arccos(np.clip(cosines, -1, 1)) * np.where(unit @ sideways < 0, -1, 1)


def _draw_task(axes: Axes, angles: Floats, colour: str) -> None:
    axes.set_facecolor("#f4f4f4")
    for angle, face, size in ((angles[1], "white", 8), (angles[0], colour, 4.5)):
        ends = [0, np.sin(angle)], [0, np.cos(angle)]
        axes.plot(*ends, color=colour, marker="o", markevery=[1], markerfacecolor=face, markersize=size)
