"""From a sheet's text to feature columns of three kinds: numbers, categories and free text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.numbers import decimal_mark, looks_numeric, parse_numbers
from reltask.tables.sheet import Sheet, fold, quoted, tidy

Kind = Literal["number", "category", "text"]

_FEW_VALUES = 50
_DATE = (
    r"(\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}/\d{1,2}/\d{2}"
    r"|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4})([T ]\d.*)?"
)
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2})?")


def fold_value(text: str) -> str:
    """Like `fold`, for a class or a category: "Yes." is also "yes", and 1.0 is 1."""
    folded = fold(text)
    if whole := _WHOLE_NUMBER.fullmatch(folded):
        return whole[1]
    return folded[:-1] if folded.endswith(".") and folded[-3:-1].isalpha() else folded


@dataclass(frozen=True)
class Values:
    """A column's distinct values, sorted by key, so that neither spelling nor row order moves them."""

    codes: Ints  # each row's index into `keys`
    keys: list[str]
    names: list[str]  # the commonest spelling of each
    respelled: list[str]  # the other spellings

    @classmethod
    def of(cls, cells: pd.Series, key: Callable[[str], str]) -> "Values":
        codes, distinct = pd.factorize(cells)
        spellings = distinct.tolist()
        keys = [key(spelling) for spelling in spellings]
        names: dict[str, str] = {}
        respelled = []
        for index in np.argsort(-np.bincount(codes), kind="stable"):
            name = tidy(spellings[index])
            if names.setdefault(keys[index], name) != name:
                respelled.append(name)
        position = {own: index for index, own in enumerate(sorted(names))}
        renumbered = np.array([position[own] for own in keys], dtype=np.int64)
        return cls(renumbered[codes], list(position), [names[own] for own in position], respelled)

    def rows_of(self, key: str) -> Ints:
        return np.flatnonzero(self.codes == self.keys.index(key)) if key in self.keys else self.codes[:0]


def infer_kind(cells: pd.Series) -> Kind:
    filled = cells[cells != ""]
    if filled.head(_FEW_VALUES).str.fullmatch(_DATE).mean() > 0.5:
        raise UserError(
            f"Column {cells.name!r} holds dates, such as {quoted(filled.iloc[0])}. Turn them into a number, "
            "such as an age in days, or name the column with --ignore or --categorical."
        )
    if looks_numeric(filled):
        return "number"
    distinct = filled.nunique()
    if distinct > _FEW_VALUES and 2 * distinct > len(filled):
        raise UserError(
            f"Column {cells.name!r} has {distinct:,} different values in {len(filled):,} rows, such as "
            f"{quoted(filled.iloc[0])}. Name it with --text if it is free text, with --item or --ignore "
            "if it is an identifier, or with --categorical."
        )
    return "category"


def typed_columns(
    sheet: Sheet, kinds: Mapping[str, Kind], decimal: str | None, advice: str = ""
) -> pd.DataFrame:
    """Numbers as floats, categories as `category` and text as `str`. `advice` ends a stray cell's message."""
    columns = {name: sheet.column(name) for name in kinds}
    decimal = decimal or decimal_mark(sheet, [columns[name] for name in kinds if kinds[name] == "number"])
    typed: dict[str, object] = {}
    for name, cells in columns.items():
        if kinds[name] == "number":
            typed[name] = parse_numbers(sheet, cells, decimal, advice)
        elif kinds[name] == "category":
            values = Values.of(cells, fold_value)
            typed[name] = pd.Categorical.from_codes(values.codes, pd.Index(values.names))
        else:
            typed[name] = cells
    return pd.DataFrame(typed, copy=False)
