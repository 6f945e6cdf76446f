"""Preprocessing: fitted on training rows, and plain data, so that model.json holds it as it is.

The adaptive and hierarchical models get full features: every level and word, in groups that they weigh. Other
methods need few dense features, and get compact ones.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy import sparse

from reltask.models.adaptive.features import blocks
from reltask.models.adaptive.rows import side_by_side
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.text import LEAST_ROWS, CompactTextEncoder, EmbeddingEncoder, WordsEncoder
from reltask.tables.reading import limits
from reltask.tables.reading.levels import match_levels

MOST_COMPACT_FEATURES = 1_600  # a paper's model holds matrices of this size squared
_MOST_COMPACT_LEVELS = 100
_FEW_LEVELS = 20  # each has slopes of its own; more are weighed as a group


def _least_rows(n_rows: int, compact: bool) -> int:
    """That a flag needs for slopes of its own. With fewer, a row that has it would only become uncertain."""
    return LEAST_ROWS if compact else int(np.clip(n_rows // 20, LEAST_ROWS, 5))


class NumberEncoder(PlainData):
    """The number, or the training mean where it is missing; then, if `flags_missing`, whether it was."""

    takes: ClassVar[str] = "number"
    kind: Literal["number"] = "number"
    column: str
    mean: float
    flags_missing: bool

    @classmethod
    def fit_all(cls, numbers: pd.DataFrame, flag_missing: bool, compact: bool) -> dict[str, Self]:
        """By column. They are fitted together, since a table may have tens of thousands."""
        values = np.sort(numbers.to_numpy(), axis=0)  # so that the order of the rows does not round the mean
        gaps = np.isnan(values)
        n_filled = len(values) - gaps.sum(axis=0)
        if not compact:  # one wild cell must not be what fills the gaps
            medians = np.nan_to_num(values[n_filled // 2, np.arange(len(n_filled))])
            values = values.clip(*blocks.usual_range(np.where(gaps, medians, values))[:2])
        means = np.nansum(values, axis=0) / np.maximum(n_filled, 1)
        flags = np.minimum(n_filled, len(values) - n_filled) >= _least_rows(len(values), compact)
        return {
            name: cls(column=name, mean=mean, flags_missing=flag_missing and flag)
            for name, mean, flag in zip(numbers.columns, means.tolist(), flags.tolist(), strict=True)
        }

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    @staticmethod
    def encode_all(encoders: Sequence["NumberEncoder"], features: pd.DataFrame) -> Floats:
        values = features[[encoder.column for encoder in encoders]].to_numpy(dtype=float)
        gaps = np.isnan(values)
        flagged = np.flatnonzero([encoder.flags_missing for encoder in encoders])
        filled = np.where(gaps, [encoder.mean for encoder in encoders], values)
        return np.insert(filled, flagged + 1, gaps[:, flagged], axis=1) if len(flagged) else filled


class CategoryEncoder(PlainData):
    """An indicator for each level, or if not `every_level`, for each but the first and commonest.

    Any other value is an average row's: it has the `shares`, or zeros if the indicators are sparse.
    """

    takes: ClassVar[str] = "category"
    kind: Literal["category"] = "category"
    column: str
    levels: list[str]
    shares: list[Annotated[float, Field(ge=0, le=1)]]
    every_level: bool = False

    @classmethod
    def fit(cls, cells: pd.Series, compact: bool) -> Self:
        counts = np.bincount(cells.cat.codes)
        kept = np.argsort(-counts, kind="stable")[: _MOST_COMPACT_LEVELS if compact else None]
        kept = kept[counts[kept] >= LEAST_ROWS]
        if len(kept) <= _FEW_LEVELS:
            kept = kept[counts[kept] >= _least_rows(len(cells), compact)]
        levels, shares = cells.cat.categories[kept].tolist(), counts[kept] / counts[kept].sum()
        every_level = not compact and len(levels) > 1
        return cls(column=str(cells.name), levels=levels, shares=shares.tolist(), every_level=every_level)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.shares) != len(self.levels):
            raise ValueError("there must be one share for each level")
        return self

    @property
    def width(self) -> int:
        return len(self.levels[not self.every_level :])

    @property
    def is_sparse(self) -> bool:
        return self.every_level and len(self.levels) > _FEW_LEVELS

    def level_numbers(self, cells: pd.Series) -> Ints:
        """-1 for a value that is none of the levels."""
        return match_levels(self.levels, cells.cat.categories.tolist())[cells.cat.codes]

    def encode(self, cells: pd.Series) -> Matrix:
        numbers = self.level_numbers(cells)
        if self.is_sparse:
            return sparse.eye_array(self.width + 1, self.width, format="csr")[numbers]
        return np.vstack([np.eye(len(self.levels)), self.shares])[numbers, int(not self.every_level) :]


Encoder = Annotated[
    NumberEncoder | CategoryEncoder | WordsEncoder | EmbeddingEncoder | CompactTextEncoder,
    Field(discriminator="kind"),
]


def fit_encoders(
    features: pd.DataFrame, compact: bool = False, text_model: str | None = None, flag_missing: bool = True
) -> list[Encoder]:
    """One for each column. With a `text_model`, a text column has a second, for its embedding."""
    encoders: list[Encoder] = []
    numbers = NumberEncoder.fit_all(features.select_dtypes(float), flag_missing, compact)
    for name in features.columns:
        if name in numbers:
            encoders.append(numbers[name])
        elif (cells := features[name]).dtype == "category":
            encoders.append(CategoryEncoder.fit(cells, compact))
        else:
            encoders.append((CompactTextEncoder if compact else WordsEncoder).fit(cells))
            encoders += [EmbeddingEncoder.fit(cells, text_model)] if text_model else []

    if text_model and not any(isinstance(encoder, EmbeddingEncoder) for encoder in encoders):
        raise UserError("--text-model needs a column of text. Name one with --text.")
    if not any(encoder.width for encoder in encoders):
        raise UserError("There are no features: no category or word recurs and varies in the training rows.")
    dense_encoders = [encoder for encoder in encoders if not _is_sparse(encoder)]
    if width := sum(encoder.width for encoder in dense_encoders):
        widest = max(dense_encoders, key=lambda encoder: encoder.width)
        advice = f"Leave columns out with --ignore; {widest.column!r} gives {widest.width} features."
        if compact:
            wide = f"{advice} The methods adaptive and hierarchical take any number."
            limits.check(width, MOST_COMPACT_FEATURES, "features after encoding", wide)
        limits.check(width * len(features), limits.CELLS, "cells after encoding", advice)
    return encoders


def feature_groups(encoders: Sequence[Encoder], X: Matrix) -> Array:
    """The estimators' `feature_groups` for X, which these encoders made."""
    widths = [encoder.width for encoder in encoders]
    named = {"words": blocks.WORDS, "embedding": blocks.EMBEDDING, "category": blocks.LEVELS}
    groups = np.repeat([named.get(own.kind, blocks.NUMBERS) for own in encoders], widths).astype("U16")
    numbers = np.flatnonzero(groups == blocks.NUMBERS)
    groups[(groups == blocks.LEVELS) & ~np.repeat(list(map(_is_sparse, encoders)), widths)] = blocks.NUMBERS
    groups[numbers] = blocks.guess_groups(X, numbers)
    return groups


def encode(encoders: Sequence[Any], features: pd.DataFrame) -> Matrix:
    """A CSR array if any encoder is sparse."""
    parts: list[Matrix] = []
    for kind, run in groupby(encoders, lambda encoder: encoder.kind):
        if kind == "number":
            parts.append(NumberEncoder.encode_all(list(run), features))
        else:
            parts += [encoder.encode(features[encoder.column]) for encoder in run]
    X = side_by_side(parts)
    return X if sparse.issparse(X) else np.ascontiguousarray(X)


def _is_sparse(encoder: Encoder) -> bool:
    return isinstance(encoder, WordsEncoder) or (isinstance(encoder, CategoryEncoder) and encoder.is_sparse)
