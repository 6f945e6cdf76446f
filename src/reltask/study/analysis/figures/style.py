"""One look for every figure, whatever the user's matplotlib settings."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MOST_PANELS = 36

# Okabe and Ito's colours for colour-blind readers, then some of Tol's. Markers tell them apart in grey.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#332288", "#56B4E9"),
    *("#882255", "#999933", "#666666", "#44AA99", "#AA4499", "#8C510A"),
)
_MARKERS = ("o", "s", "D", "P", "X", "p", "*", "h")

_SETTINGS = {
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name such as $a_b$ stays as it is
}


def look(number: int) -> dict[str, Any]:
    """A method's colour and marker, which it keeps in every figure."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


@contextmanager
def saved_figure(stem: Path, width: float, height: float, lay_out: bool = True) -> Iterator[Figure]:
    """A figure that is written to stem.png and stem.pdf, with no date in either. Sizes are in inches."""
    with matplotlib.style.context(["default", _SETTINGS]):
        figure = Figure(figsize=(width, height), layout="constrained" if lay_out else None)
        yield figure
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            figure.savefig(stem.with_suffix(f".{suffix}"), dpi=170, metadata=metadata)
            figure.set_layout_engine("none")  # laying it out is half the cost, and once is enough


def place_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """In inches. A figure whose margins are known takes half as long without being laid out."""
    return figure.add_axes(
        tuple(np.divide([left, bottom, width, height], np.tile(figure.get_size_inches(), 2)))
    )


def panel_columns(panels: int) -> int:
    return 2 if panels == 4 else min(panels, 3)


def set_heading(figure: Figure, title: str, panels: int) -> None:
    title = title if panels <= MOST_PANELS else f"The first {MOST_PANELS} of {panels} panels. {title}"
    figure.suptitle(fitted(title, int(11 * figure.get_figwidth())))


def label_rows_on_the_right(axes: Axes, labels: list[str]) -> None:
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(labels)), labels, fontsize=8)
    beside.tick_params(length=0)
    beside.spines[:].set_visible(False)


def fitted(text: str, width: int) -> str:
    """A user's name on at most two lines."""
    return textwrap.fill(text, width, max_lines=2, placeholder="…")
