"""For each feature, a change that people would speak of: ten years more, or one category for another."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reltask.support.arrays import Floats, Ints, Matrix
from reltask.support.items import have_support
from reltask.tables.encoding.encoders import CategoryEncoder, NumberEncoder
from reltask.tables.encoding.text import WordsEncoder
from reltask.tables.fitting import Fitted
from reltask.tables.reading.schema import Column

COLUMN, WORD, EMBEDDING = "column", "word", "embedding"
_TIME_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_SAMPLE = 100_000


class Change(NamedTuple):
    feature: str
    kind: str
    change: str  # in words
    step: float  # the same change, in the feature's units
    against: int = -1  # the feature whose coefficient is subtracted; itself for a reference level


def changes(fitted: Fitted, X: Matrix, spread: Floats) -> Iterator[Change]:
    """One for each column of X, whose standard deviations are `spread`."""
    dataset = fitted.dataset
    columns = {name: column for column in dataset.schema.columns for name in column.feature_names()}
    usual = np.asarray(X.sum(axis=0)) / np.maximum((X != 0).sum(axis=0), 1)  # a word's weight where it occurs
    sample = fitted.rows[:_SAMPLE]
    first = 0
    for encoder in fitted.encoders:
        name, own = encoder.column, slice(first, first + encoder.width)
        if isinstance(encoder, NumberEncoder):
            values = dataset.features[name][sample]
            change = _number_change(name, columns[name], values, dataset.items[sample], spread[first])
            yield Change(name, COLUMN, *change)
            if encoder.flags_missing:
                yield Change(f"{name} is missing", COLUMN, f"{name} missing", 1)
        elif isinstance(encoder, CategoryEncoder):
            levels = [level or "(empty)" for level in encoder.levels]
            for level in levels[: encoder.width]:
                words = f"{name} “{level}” rather than “{levels[0]}”"
                yield Change(f"{name} = {level}, not {levels[0]}", COLUMN, words, 1, first)
        elif isinstance(encoder, WordsEncoder):
            for term, step in zip(encoder.terms(), usual[own], strict=True):
                yield Change(f"{name} has {term}", WORD, f"“{term}” in {name}", step)
        else:
            for number, step in enumerate(spread[own], 1):
                yield Change(f"{name}, embedding {number}", EMBEDDING, "one standard deviation more", step)
        first = own.stop


def _number_change(
    name: str, column: Column, values: Floats, items: Ints, spread: float
) -> tuple[str, float]:
    """A round step near the usual distance between two rows."""
    if column.kind == "boolean":
        no, yes = column.words or ("0", "1")
        return f"{name} “{yes}” rather than “{no}”", 1
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or not spread > 0:
        return name, 1
    low, high = known[0], known[-1]
    at_ends = values[:, None] == [low, high]
    if at_ends.sum() == len(known) and have_support(at_ends, items).all():
        return f"{name} {high:g} rather than {low:g}", high - low
    # From quantiles, since a wild cell must not set it.
    lower, upper = known[int(0.16 * len(known))], known[int(0.84 * len(known))]
    spread = (upper - lower) / 2 or spread
    factor, unit = {"%": (0.01, " points"), None: (1, "")}.get(column.unit, (1, f" {column.unit}"))
    if column.kind in ("duration", "date"):
        seconds = 86400 if column.kind == "date" else 1
        size, word = next((own for own in _TIME_UNITS if own[0] <= spread * seconds), _TIME_UNITS[-1])
        factor, unit = size / seconds, f" {word}{'s' * (_round(spread * seconds / size) != 1)}"
    step = _round(spread / factor)
    if factor == 1 and (known == known.round()).all():
        step = max(step, 1)
    return f"{name} higher by {step:,.10g}{unit}", step * factor


def _round(size: float) -> float:
    """The nearest of 1, 2, 5, 10, 20 and so on."""
    power = math.floor(math.log10(size))
    choices = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(choices, key=lambda own: abs(math.log(own / size)))
