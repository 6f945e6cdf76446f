"""What a fit saw of each column, for new rows to be set against."""

import math

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.support.items import LEAST_ITEMS
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.features import Features, is_number, value_numbers
from reltask.tables.reading.schema import Schema

_ITEMS_PER_OUTSIDER = 20
_SAMPLE, _BINS, _LEAST_ROWS = 2000, 20, 30
_DECISIVE = 0.5  # of the labels' entropy


def with_ranges(schema: Schema, features: Features, labelled: Labelled) -> Schema:
    """Widens each number's usual range to hold the labelled rows."""
    n_items = int(np.count_nonzero(np.bincount(labelled.items)))
    n_outsiders = min(LEAST_ITEMS - 1, n_items // _ITEMS_PER_OUTSIDER)
    columns = []
    for column in schema.columns:
        if column.kind == "number":
            values = features[column.name][labelled.rows]
            low = -_highest(-values, labelled.items, n_outsiders)
            high = _highest(values, labelled.items, n_outsiders)
            if ends := _usual_ends(low, high) + (column.usual or []):
                column = column.model_copy(update={"usual": [min(ends), max(ends)]})
        columns.append(column)
    return schema.model_copy(update={"columns": columns})


def _highest(values: Floats, items: Ints, n_outsiders: int) -> float:
    """Apart from so many items, since the very highest value would say something of one person."""
    values = np.where(np.isnan(values), -np.inf, values)
    for _ in range(n_outsiders):
        values[items == items[values.argmax()]] = -np.inf
    return float(values.max())


def _usual_ends(low: float, high: float) -> list[float]:
    """From half their range below the values to half above, but not below half of a positive lowest one.

    The ends are rounded outwards to one digit, so that they give away no value.
    """
    if not high - low > 1e-100:
        return []
    margin = (high - low) / 2
    bottom = _rounded_down(low - margin, margin)
    if low > 1e-100:
        bottom = max(bottom, _rounded_down(low / 2, low / 2))
    return [bottom, -_rounded_down(-high - margin, margin)]


def _rounded_down(value: float, size: float) -> float:
    """To the first digit of `size`."""
    power = math.floor(math.log10(size))
    return float(f"{math.floor(value / 10.0**power)}e{power}")


def with_decisive_columns(schema: Schema, features: Features, labelled: Labelled) -> Schema:
    """Marks those that alone explain half of the labels' entropy, with each row left out in turn."""
    if len(labelled.rows) < _LEAST_ROWS:
        return schema
    sample = labelled.sample(_SAMPLE)
    shares = np.bincount(sample.labels)[sample.labels] / len(sample.labels)
    decisive = set()
    for name, column in features.take(sample.rows).items():
        bins = _bins(column) if is_number(column) else value_numbers(column)
        pairs = bins * len(sample.classes) + sample.labels
        left_out = (np.bincount(pairs)[pairs] - 1 + shares) / np.bincount(bins)[bins]
        if np.log(left_out).sum() > (1 - _DECISIVE) * np.log(shares).sum():
            decisive.add(name)
    columns = [column.model_copy(update={"decisive": column.name in decisive}) for column in schema.columns]
    return schema.model_copy(update={"columns": columns})


def _bins(values: Floats) -> Ints:
    """By rank. Equal values share one, and so do gaps."""
    return np.searchsorted(np.sort(values), values) * _BINS // len(values)
