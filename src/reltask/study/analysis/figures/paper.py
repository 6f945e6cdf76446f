"""The paper's three figures, in its own layout and on its own axes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reltask.study.analysis.figures.schematic import draw_tasks
from reltask.study.analysis.figures.style import look, place_axes, saved_figure
from reltask.study.config.experiment import Experiment
from reltask.study.fitting.metrics import BOUND
from reltask.study.jobs.files import PAPER_DOMAINS, PAPER_FIGURES, PAPER_METHODS
from reltask.support.csv_files import read_csv
from reltask.support.files import read_json

# The ticks of each panel's axes, as the paper has them.
_AXES = {
    "exp1": (np.arange(1, 11), np.linspace(-0.9, 0, 10)),
    "exp2": (np.arange(2, 11, 2), np.linspace(-1.4, 0, 8)),
    "exp2_ample": (np.arange(2, 11, 2), np.linspace(-0.45, 0, 10)),
    "exp3": (np.linspace(0.5, 0.9, 5), np.linspace(-0.6, 0, 4)),
}
_LOWEST_ON_REUTERS = -0.7
_OFF_SCALE: dict[str, Any] = {"marker": "v", "markerfacecolor": "white", "linestyle": ""}
_ENDS = {"figure1": "individual tasks,\ncommon subtask", "figure2": "task clusters,\nno common subtask"}


def draw_paper(results: Path, figures: Sequence[str], folder: Path) -> None:
    for name in figures:
        panels, has_schematic = PAPER_FIGURES[name], name in _ENDS
        experiments = [read_json(results / own / "provenance.json")["config"] for own in panels]
        left, width = 3.9 if has_schematic else 0.0, 4.4 if len(panels) == 1 else 3.0
        with saved_figure(folder / name, left + (width + 0.85) * len(panels) + 0.15, 4.4, False) as figure:
            if has_schematic:
                _draw_schematic(place_axes(figure, 0.7, 0.5, 3.0, 3.55), experiments[0], _ENDS[name])
            off_scale = False
            for number, experiment in enumerate(experiments):
                axes = place_axes(figure, left + 0.85 + (width + 0.85) * number, 0.5, width, 3.55)
                off_scale |= _draw_means(axes, experiment, results / experiment["name"] / "summary.csv")
            # Above the panels, where it can hide no point.
            handles = axes.get_legend_handles_labels()[0]
            if off_scale:
                handles.append(Line2D([], [], color="#555555", label="mean below the axis", **_OFF_SCALE))
            figure.legend(handles=handles, loc="upper right", ncols=len(handles), columnspacing=1)


def _draw_schematic(axes: Axes, experiment: Experiment, right_end: str) -> None:
    domains = [name for name in PAPER_DOMAINS if name in experiment["domains"]]
    draw_tasks(axes, experiment, domains)
    if domains == PAPER_DOMAINS:
        first, *_, last = axes.get_xticks()
        titles = ["task clusters,\ncommon subtask", "intermediate\ndomains", right_end]
        axes.set_xticks([first, (first + last) / 2, last], titles, fontsize=7)


def _draw_means(axes: Axes, experiment: Experiment, summary: Path) -> bool:
    """Returns whether any lies below the axis."""
    table = read_csv(summary, ["domain", "method", "metric"])
    means = table[table["metric"] == "log_likelihood"].pivot(index="domain", columns="method", values="mean")
    means = means.loc[[name for name in PAPER_DOMAINS if name in means.index]]
    is_reuters = experiment["kind"] == "reuters"
    x = np.array([int(name[1:]) for name in means.index])
    if is_reuters:
        x = np.array([experiment["domains"][name]["settings"]["relevance"] for name in means.index])
    x_ticks, y_ticks = _AXES[experiment["name"]]
    lowest = _LOWEST_ON_REUTERS if is_reuters else y_ticks[0]
    if BOUND in means:
        axes.plot(x, means[BOUND], "k--", linewidth=1, label="appr. bound", zorder=4)
    for number, (name, label) in enumerate(PAPER_METHODS.items()):
        if name in means:
            style = look(experiment["methods"][name]["look"])
            axes.plot(x, means[name], lw=1.3, ms=4, label=label, zorder=3 - number / 10, **style)
            below = x[means[name] < lowest]
            height = np.full(len(below), lowest * (0.98 - 0.02 * number))
            axes.plot(below, height, color=style["color"], clip_on=False, **_OFF_SCALE)
    axes.set(xticks=x_ticks, yticks=y_ticks, ylim=(lowest, 0))
    axes.set_xlabel("average probability of relevance" if is_reuters else "domain")
    axes.set_ylabel("average class log-likelihood (on test data)")
    axes.spines[:].set_visible(True)
    return bool((means.filter(list(PAPER_METHODS)).to_numpy() < lowest).any())
