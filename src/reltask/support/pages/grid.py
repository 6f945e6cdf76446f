"""Tables for a page. page.js sorts, filters, pages and saves them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

PAGE_ROWS = 15
_MOST_CHOICES = 50


@dataclass(frozen=True)
class GridColumn:
    name: str
    numeric: bool
    rounded: bool  # shown as by `format_cell`, and saved in full
    choices: list[str]  # what its drop-down filter offers; empty if it has none
    labels: Mapping[str, str]  # what is shown for a cell; a search finds both, and the cell is what is saved
    names_row: bool  # stays in view on a narrow screen

    def shown(self, cell: str) -> str:
        return format_cell(float(cell)) if self.rounded and cell else self.labels.get(cell, cell)


@dataclass(frozen=True)
class Grid:
    columns: list[GridColumn]
    rows: list[tuple[str, ...]]
    page_rows: int = PAGE_ROWS

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        labels: Mapping[Any, Mapping[str, str]] | None = None,
        names: Sequence[str] = (),
    ) -> "Grid":
        """`labels` are by column. The first column and those in `names` say which row is which."""
        columns, cells = [], []
        for name, values in table.items():
            rounded = is_float_dtype(values)
            cells.append(_exact(values) if rounded else list(map(format_cell, values.astype(object))))
            numeric = is_numeric_dtype(values) and not is_bool_dtype(values)
            distinct = [] if numeric else [cell for cell in dict.fromkeys(cells[-1]) if cell]
            choices = distinct if 1 < len(distinct) <= min(_MOST_CHOICES, len(table) // 2) else []
            own_labels = (labels or {}).get(name, {})
            columns.append(GridColumn(str(name), numeric, rounded, choices, own_labels, name in names))
        return cls(columns, list(zip(*cells, strict=True)))

    def for_script(self) -> dict[str, object]:
        keys = ("name", "rounded", "labels", "names_row")
        return {
            "columns": [{key: getattr(column, key) for key in keys} for column in self.columns],
            "rows": self.rows,
        }


def format_cell(value: object) -> str:
    """Four decimals, or three digits and an exponent where those would hide the number."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value is pd.NA:
        return ""
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{value + 0.0:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e6 else f"{value:.2e}"


def _exact(values: "pd.Series[float]") -> list[str]:
    numbers = values.to_numpy(dtype=float, na_value=math.nan).tolist()
    return ["" if math.isnan(number) else repr(number) for number in numbers]
