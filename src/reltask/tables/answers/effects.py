"""What each feature does to the odds, in the units that people use."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from reltask.support.arrays import Floats, Matrix
from reltask.tables.encoding.encoders import CategoryEncoder, Encoder, NumberEncoder
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.schema import Column

_LARGEST_LOG = 50
_TIME_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


class _Feature(NamedTuple):
    name: str
    kind: str  # "column", "word" or "embedding"
    change: str  # in words
    step: float  # the same change, in the feature's units
    against: int = -1  # the feature whose coefficient is subtracted; itself for a reference level
    has_interval: bool = True


def effect_table(dataset: Dataset, encoders: list[Encoder], estimator: Any, X: Matrix) -> pd.DataFrame:
    """Columns come first, by the size of their odds ratio; then words, by how much they matter overall.

    With more than two classes there is a row for each feature and class, against the average class.
    """
    spread = np.sqrt(mean_variance_axis(X, axis=0)[1]) if sparse.issparse(X) else X.std(axis=0)
    features = pd.DataFrame(_features(dataset, encoders, X, spread))
    against, step = features["against"].to_numpy(), features["step"].to_numpy()
    coefficients, reach = _coefficients(estimator, against)
    reach = np.where(features["has_interval"], reach, np.nan)
    varies = spread > 1e-12 * np.abs(X.mean(axis=0))
    tables = []
    for own, own_reach, label in zip(coefficients, reach, estimator.classes_, strict=False):
        table = features[["name", "kind", "change"]].rename(columns={"name": "feature"})
        if len(dataset.classes) > 2:
            table.insert(
                1, "class", dataset.classes[label if len(coefficients) > 1 else estimator.classes_[1]]
            )
        ends = {"": own, "_low": own - own_reach, "_high": own + own_reach}
        ratios = {
            end: np.exp((step * value).clip(-_LARGEST_LOG, _LARGEST_LOG)) for end, value in ends.items()
        }
        table = table.assign(
            **{f"odds_ratio{end}": value for end, value in ratios.items()},
            **{f"effect{end}": spread * value for end, value in ends.items()},
            **{f"coefficient{end}": value for end, value in ends.items()},
        )
        tables.append(table[varies & (against != np.arange(len(against)))])
    table = pd.concat(tables, ignore_index=True)
    size = np.where(table["kind"] == "column", np.log(table["odds_ratio"]), table["effect"])
    group = table["kind"].map({"column": 0, "word": 1, "embedding": 2})
    return table.iloc[np.lexsort((-np.abs(size), group))].reset_index(drop=True)


def _coefficients(estimator: Any, against: Any) -> tuple[Floats, Floats]:
    """(1 or classes, features), and half the width of their 95% intervals."""
    if hasattr(estimator, "linear_"):
        coefficients = estimator.coef_
        coefficients = coefficients - np.where(against < 0, 0, coefficients[:, against])
        return coefficients, np.full(coefficients.shape, np.nan)
    mixture = estimator.predictive_
    coefficients = mixture.scaling.in_units_of_x(mixture.shares @ mixture.weights)[0][None]
    return coefficients, np.full(coefficients.shape, np.nan)


def _features(dataset: Dataset, encoders: list[Encoder], X: Matrix, spread: Floats) -> Iterator[_Feature]:
    columns = {name: column for column in dataset.schema.columns for name in column.feature_names()}
    usual = np.asarray(X.sum(axis=0)) / np.maximum((X != 0).sum(axis=0), 1)  # a word's weight where it occurs
    first = 0
    for encoder in encoders:
        names, name = encoder.names(), encoder.column
        if isinstance(encoder, NumberEncoder):
            yield _Feature(
                name, "column", *_number_change(name, columns[name], dataset.features[name], spread[first])
            )
            yield from (_Feature(flag, "column", f"{name} missing", 1) for flag in names[1:])
        elif isinstance(encoder, CategoryEncoder):
            levels = [level or "(empty)" for level in encoder.levels]
            for level in levels[not encoder.every_level :]:
                yield _Feature(
                    f"{name} = {level}, not {levels[0]}",
                    "column",
                    f"{name} “{level}” rather than “{levels[0]}”",
                    1,
                    first if encoder.every_level else -1,
                    has_interval=not encoder.is_sparse,
                )
        else:
            for at, own in enumerate(names, first):
                if own.startswith(prefix := f"{name} has "):
                    yield _Feature(
                        own, "word", f"“{own.removeprefix(prefix)}” in {name}", usual[at], -1, False
                    )
                else:
                    yield _Feature(own, "embedding", "one standard deviation more", spread[at], -1, False)
        first += len(names)


def _number_change(name: str, column: Column, values: pd.Series, spread: float) -> tuple[str, float]:
    """A round step near the usual distance between two rows."""
    if column.kind == "boolean":
        no, yes = column.words or ("0", "1")
        return f"{name} “{yes}” rather than “{no}”", 1
    known = values.dropna().to_numpy()[:100_000]
    if not len(known) or not spread > 0:
        return name, 1
    low, high = known.min(), known.max()
    if ((known == low) | (known == high)).all():
        return f"{name} {high:g} rather than {low:g}", high - low
    spread = np.subtract(*np.quantile(known, [0.84, 0.16])) / 2 or spread  # a wild cell must not set it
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
    return min(
        (float(f"{digit}e{power}") for digit in (1, 2, 5, 10)), key=lambda own: abs(math.log(own / size))
    )
