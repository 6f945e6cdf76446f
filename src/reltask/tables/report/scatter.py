"""Predicted against true numbers, in the coordinates of the macro `scatter_plot`.

The page is passed on, so no dot shows one person's value. Each stands in a cell of a coarse grid, and the
most extreme items stand at the edge.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reltask.support.items import LEAST_ITEMS
from reltask.tables.answers.held_out import OURS
from reltask.tables.answers.held_out_numbers import HeldOutNumbers
from reltask.tables.report.amounts import amount, round_ticks

_SIDE, _CELLS = 240, 24
_OUTSIDE = 0.01  # of the items, at each end
_SMALLEST_DOT, _LARGEST_DOT = 1.5, 5.0


@dataclass(frozen=True)
class Scatter:
    dots: list[tuple[float, float, float, int]]  # x, y, radius and rows
    ticks: list[tuple[float, str]]

    @classmethod
    def of(cls, held_out: HeldOutNumbers) -> Self | None:
        """None if the items are too few to hide among."""
        if not held_out.is_enough:
            return None
        pairs = np.column_stack([held_out.by_model[OURS][..., 0].mean(axis=0), held_out.labels])
        by_item = np.sort(pd.DataFrame(pairs).groupby(held_out.items).mean(), axis=0)
        outside = max(LEAST_ITEMS - 1, int(_OUTSIDE * len(by_item)))
        ticks = round_ticks(by_item[outside].min(), by_item[-1 - outside].max())

        shares = (pairs - ticks[0]) / (ticks[-1] - ticks[0])
        cells, counts = np.unique(np.floor(shares * _CELLS).clip(0, _CELLS - 1), axis=0, return_counts=True)
        places = (cells + 0.5) * _SIDE / _CELLS
        radii = np.maximum(_LARGEST_DOT * np.sqrt(counts / max(counts.max(), 2)), _SMALLEST_DOT).round(1)
        dots = list(zip(places[:, 0], _SIDE - places[:, 1], radii, counts, strict=True))
        return cls(
            dots, list(zip(np.linspace(0, _SIDE, len(ticks)).round(1), map(amount, ticks), strict=True))
        )
