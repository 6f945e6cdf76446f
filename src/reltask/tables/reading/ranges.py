"""What a fit saw of each column, and whether the rows to predict are like it."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from reltask.support.arrays import Bools, Floats
from reltask.tables.reading.codes import are_codes
from reltask.tables.reading.plausibility import gaps_of
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.schema import Column, Schema

_LEAST_ROWS = 3  # fewer far values may be a rare case, and get a note
_MOSTLY_EMPTY = 0.9


def usual_ends(values: Floats) -> list[float] | None:
    """From half their range below the values to half above, but not below half of a positive lowest one.

    The ends are rounded outwards, so that a saved model gives away no row's value.
    """
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not high - low > 1e-100:
        return None
    margin = (high - low) / 2
    bottom = _rounded_down(low - margin, margin)
    if low > 1e-100:
        bottom = max(bottom, _rounded_down(low / 2, low / 2))
    return [bottom, -_rounded_down(-high - margin, margin)]


def _rounded_down(value: float, size: float) -> float:
    """To the first digit of `size`."""
    power = math.floor(math.log10(size))
    return float(f"{math.floor(value / 10.0**power)}e{power}")


def with_ranges(schema: Schema, features: pd.DataFrame, seen: Bools) -> Schema:
    """Widens each number's usual range to hold the rows that are `seen`."""
    columns = []
    for column in schema.columns:
        if column.kind == "number" and (ends := usual_ends(features[column.name].to_numpy()[seen])):
            ends += column.usual or []
            column = column.model_copy(update={"usual": [min(ends), max(ends)]})
        columns.append(column)
    return schema.model_copy(update={"columns": columns})


def check_new_rows(schema: Schema, features: pd.DataFrame, questions: Questions) -> list[str]:
    """Asks about a column that would make most predictions useless. Returns notes on single far values."""
    if not len(features):
        return []
    notes = []
    for column in schema.columns:
        if column.decisive and gaps_of(features[column.name]).mean() >= _MOSTLY_EMPTY:
            questions.about(
                column.name,
                "all but decides the label, yet it is empty in the rows to predict. If it is known only "
                "after the outcome, leave it out of the fit with --ignore.",
            )
        elif column.usual:
            notes += _check_range(column, column.usual, features[column.name].to_numpy(), questions)
    return notes


def _check_range(column: Column, usual: Collection[float], values: Floats, questions: Questions) -> list[str]:
    low, high = usual
    if not len(far := np.sort(values[(values < low) | (values > high)])):
        return []
    filled = np.count_nonzero(~np.isnan(values))
    fact = (
        f"lies far outside what the fit saw in {len(far):,} of the {filled:,} rows to predict: it has "
        f"{far[len(far) // 2]:.6g}, and the labelled rows lay well within {low:g} to {high:g}."
    )
    # A -8 that the fit never saw is a number, and so is a stray count of 99. A -999 may not be.
    codes = far[are_codes(far) & (np.abs(far) > (9 if len(far) >= _LEAST_ROWS else 99))]
    if 2 * len(codes) > len(far):
        code = f"{column.name}={codes[0]:g}"
        questions.about(column.name, f"{fact} If that means no value, say so with --missing {code!r}.")
    elif len(far) >= _LEAST_ROWS and 2 * len(far) > filled:
        questions.about(column.name, f"{fact} If it is on another scale, convert it.")
    return [f"Column {column.name!r} {fact}"]
