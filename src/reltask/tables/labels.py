"""The label column: which class is positive, and which rows have no label."""

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.columns import Values, fold_value
from reltask.tables.numbers import MISSING
from reltask.tables.sheet import Sheet, listed, quoted

UNLABELLED = -1
_POSITIVE = {"1", "+", "yes", "y", "true", "t", "positive", "pos", "ja", "oui", "wahr", "vrai"}
_NEGATIVE = {
    "0",
    "-1",
    "\u22121",
    "-",
    "no",
    "n",
    "false",
    "f",
    "negative",
    "neg",
    "nein",
    "non",
    "falsch",
    "faux",
}


def read_labels(sheet: Sheet, cells: pd.Series, positive: str | None) -> tuple[Ints, tuple[str, str]]:
    """Each row's label as 0, 1 or UNLABELLED, and the names of the negative and the positive class."""
    values = Values.of(cells, fold_value)
    name = dict(zip(values.keys, values.names, strict=True))
    classes = [key for key in values.keys if key not in MISSING]
    if classes == ["+"] and "-" in name:
        classes.append("-")
    if len(classes) != 2:
        raise UserError(f"The label column {cells.name!r} {_not_two_classes(sheet, values, classes)}")

    first, second = classes
    both = f"{quoted(name[first])} and {quoted(name[second])}"
    if positive is not None:
        if fold_value(positive) not in classes:
            raise UserError(f"The positive class {positive!r} does not occur: the labels are {both}.")
        swap = fold_value(positive) == first
    elif _POSITIVE.isdisjoint(classes) or _NEGATIVE.isdisjoint(classes):
        raise UserError(f"The labels are {both}. Say which is the positive class with --positive.")
    else:
        swap = first in _POSITIVE
    if swap:
        first, second = second, first

    labels = np.full(len(cells), UNLABELLED)
    labels[values.rows_of(first)], labels[values.rows_of(second)] = 0, 1
    return labels, (name[first], name[second])


def _not_two_classes(sheet: Sheet, values: Values, classes: list[str]) -> str:
    if not classes:
        return "has no labels."
    counts = dict(zip(values.keys, np.bincount(values.codes), strict=True))
    name = dict(zip(values.keys, values.names, strict=True))
    ranked = sorted(classes, key=lambda key: -counts[key])
    names = listed([name[key] for key in ranked], most=5)
    if len(classes) == 1:
        return (
            f"has only one class, {names}, and two are needed. An empty cell means that a row has no label."
        )
    return (
        f"has {len(classes):,} classes, and only two are supported: {names}. "
        f"{quoted(name[ranked[2]])} is first on {sheet.place(values.rows_of(ranked[2])[0])}."
    )
