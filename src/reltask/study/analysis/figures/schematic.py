"""The schematics of the paper's Figs. 1 and 2, drawn from generated weights.

Columns are domains and rows are tasks. All columns are made from the same random draws, so they show one
world as it turns. Each weight vector stands at its true angle to the target's.
"""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from reltask.study.analysis.figures.style import fitted, place_axes, saved_figure
from reltask.study.config.experiment import Experiment
from reltask.study.problems.kinds import generate
from reltask.support.arrays import Floats

_MOST_TASKS, _MOST_DOMAINS = 12, 4
_COLUMN_WIDTH, _LENGTH = 2.0, 0.42  # in rows


def draw_schematic(experiment: Experiment, stem: Path) -> None:
    with saved_figure(stem, 5.6, 5.2, lay_out=False) as figure:
        figure.suptitle("True weight vectors. Closed ball: first component; open ball: second")
        draw_tasks(place_axes(figure, 0.9, 0.5, 4.4, 4.3), experiment, list(experiment["domains"]))


def draw_tasks(axes: Axes, experiment: Experiment, domains: list[str]) -> None:
    """Draws a few of `domains`, from the first to the last."""
    places = np.linspace(0, len(domains) - 1, min(len(domains), _MOST_DOMAINS)).round().astype(int)
    shown, rows = [domains[place] for place in places], 1
    for column, name in enumerate(shown):
        domain = experiment["domains"][name].copy()
        domain["world"] = experiment["domains"][shown[0]]["world"]
        ((_, problem),) = generate(experiment, domain, [0], {})
        angles = _angles_to_target(problem["weights"])[:_MOST_TASKS]
        clusters = np.arange(len(angles)) % domain["settings"]["clusters"]
        # A side stays the same from column to column. A task's two vectors take opposite ones.
        angles *= np.where(clusters % 2, 1, -1)[:, None] * [1, -1]
        angles, rows = angles[np.argsort(clusters, kind="stable")], max(rows, len(angles))
        x, y = np.full(len(angles), column * _COLUMN_WIDTH), np.arange(len(angles))
        for component, face, size in ((1, "white", 36), (0, "black", 12)):
            tip_x = x + _LENGTH * np.cos(angles[:, component])
            tip_y = y + _LENGTH * np.sin(angles[:, component])
            axes.plot([x, tip_x], [y, tip_y], color="black", linewidth=1)
            axes.scatter(tip_x, tip_y, s=size, facecolors=face, edgecolors="black", linewidths=0.8, zorder=3)
        for border in np.flatnonzero(np.diff(np.sort(clusters))) + 0.5:
            axes.plot(x[0] + np.array([-0.6, 0.6]), [border, border], color="#bbbbbb", linewidth=0.7)

    axes.axhspan(-0.5, 0.5, color="#eeeeee", linewidth=0, zorder=0)
    right = (len(shown) - 0.5) * _COLUMN_WIDTH
    axes.set(xlim=(-_COLUMN_WIDTH / 2, right), ylim=(rows - 0.4, -0.6))
    axes.set_aspect("equal")
    axes.set_xticks(np.arange(len(shown)) * _COLUMN_WIDTH, [fitted(name, 10) for name in shown])
    axes.set_yticks([0, rows / 2], ["task-of-\ninterest", "other\ntasks" if rows > 1 else ""])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _angles_to_target(vectors: Floats) -> Floats:
    unit = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.arccos(np.clip(unit @ unit[0, 0], -1, 1))
