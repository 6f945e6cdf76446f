"""Tables for a page. Cells are formatted here, once; page.js only sorts, filters and pages them."""

import math
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

PAGE_ROWS = 15
_MOST_CHOICES = 50


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool
    choices: list[str]  # what its drop-down filter offers; empty if it has none


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[tuple[str, ...]]
    page_rows: int = PAGE_ROWS

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Grid":
        columns, cells = [], []
        for name, values in table.items():
            cells.append([format_cell(value) for value in values.astype(object)])
            numeric = is_numeric_dtype(values) and not is_bool_dtype(values)
            distinct = [] if numeric else [cell for cell in dict.fromkeys(cells[-1]) if cell]
            worth_a_filter = 1 < len(distinct) <= min(_MOST_CHOICES, len(table) // 2)
            columns.append(Column(str(name), numeric, distinct if worth_a_filter else []))
        return cls(columns, list(zip(*cells, strict=True)))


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
