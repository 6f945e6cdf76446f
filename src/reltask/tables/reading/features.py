"""A table's feature columns, once they are read."""

from collections.abc import Container, ItemsView
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.reading.coded import Coded


@dataclass(frozen=True)
class Features:
    """A column is one of three things:

    - numbers: a NumPy array of floats, NaN where missing;
    - a category: a `Coded`, "" where missing;
    - free text: an Arrow array, "" where missing.

    It is no DataFrame, since building and indexing one takes longer than predicting a row.
    """

    columns: dict[str, Any]
    n_rows: int

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def items(self) -> ItemsView[str, Any]:
        return self.columns.items()

    @property
    def width(self) -> int:
        return len(self.columns)

    def take(self, rows: Ints) -> "Features":
        return Features({name: column.take(rows) for name, column in self.items()}, len(rows))

    def with_columns(self, changed: dict[str, Any]) -> "Features":
        return Features(self.columns | changed, self.n_rows)

    def without(self, names: Container[str]) -> "Features":
        return Features({name: column for name, column in self.items() if name not in names}, self.n_rows)

    def frame(self) -> pd.DataFrame:
        """With the types float, `category` and `str`."""
        return pd.DataFrame({name: _for_pandas(column) for name, column in self.items()}, copy=False)


def is_number(column: Any) -> bool:
    return isinstance(column, np.ndarray)


def is_text(column: Any) -> bool:
    return not isinstance(column, np.ndarray | Coded)


def gaps_of(column: Any) -> Bools:
    if is_number(column):
        return np.isnan(column)
    if is_text(column):
        return np.asarray(pc.binary_length(column)) == 0
    return column.where(lambda name: not name)


def value_numbers(column: Any) -> Ints:
    """Rows with the same value share a number from 0 on, and so do the gaps."""
    if is_text(column):
        return Coded.of(column).codes
    return pd.factorize(column if is_number(column) else column.codes, use_na_sentinel=False)[0]


def are_whole(values: Floats) -> bool:
    """The first few settle it for most columns."""
    return all(((part == np.round(part)) | np.isnan(part)).all() for part in (values[:99], values))


def _for_pandas(column: Any) -> Any:
    if isinstance(column, Coded):
        return pd.Categorical.from_codes(column.codes, pd.Index(column.names))
    return column if is_number(column) else pd.Series(column, dtype="str")
