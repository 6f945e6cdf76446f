"""The CSV files that reltask writes: exact numbers, and text that a spreadsheet will not run."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from reltask.support.files import write_text

# Apostrophes already in front of a formula are escaped too, so that reading back is exact.
_FORMULA = re.compile(r"'*\s*(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")


def to_csv(table: pd.DataFrame) -> str:
    """Text that would start a formula gets an apostrophe in front."""
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = table[column].astype(object).map(_escape)
    safe.columns = pd.Index([_escape(name) for name in table])
    text = safe.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # the csv module leaves it unquoted, where it would start a new row
        text = safe.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_text(path, to_csv(table))


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Reads a file of `write_csv` back. In `text_columns`, `NA` and `007` keep their spelling."""
    converters = dict.fromkeys(text_columns, _unescape)
    numeric = [name for name in pd.read_csv(path, nrows=0).columns if name not in converters]
    return pd.read_csv(
        path, converters=converters, keep_default_na=False, na_values=dict.fromkeys(numeric, "")
    )


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
