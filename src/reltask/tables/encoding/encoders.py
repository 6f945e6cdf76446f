"""Preprocessing: fitted on training rows, and plain data, so that model.json holds it as it is.

The adaptive and hierarchical models get full features: every level and word, in groups that they weigh. Other
methods need few dense features, and get compact ones.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from reltask.models.adaptive.features import blocks
from reltask.models.adaptive.rows import side_by_side
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.errors import UserError
from reltask.support.items import have_support, items_per_value
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.text import LEAST_SHARING, CompactTextEncoder, EmbeddingEncoder, WordsEncoder
from reltask.tables.reading import limits
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import Features, is_number
from reltask.tables.reading.sheets.cells import LARGEST
from reltask.tables.reading.values.levels import Levels

MOST_COMPACT_FEATURES = 1_600  # a paper's model holds matrices of this size squared
_MOST_COMPACT_LEVELS = 100
_FEW_LEVELS = 20  # each has slopes of its own; more are weighed as a group


def _least_items(items: Ints, compact: bool) -> int:
    """That a flag needs for slopes of its own. With fewer, a row that has it would only become uncertain."""
    n_items = np.count_nonzero(np.bincount(items))
    return LEAST_SHARING if compact else int(np.clip(n_items // 20, LEAST_SHARING, 5))


class NumberEncoder(PlainData):
    """The number, or the training mean where it is missing; then, if `flags_missing`, whether it was.

    A column in which too few items differ is `muted`, and gives 0. Its mean would show their values.
    """

    takes: ClassVar[str] = "number"
    kind: Literal["number"] = "number"
    column: str
    mean: float = Field(gt=-2 * LARGEST, lt=2 * LARGEST)
    flags_missing: bool
    muted: bool = False

    @classmethod
    def fit_all(cls, features: Features, items: Ints, flag_missing: bool, compact: bool) -> dict[str, Self]:
        """By column. They are fitted together, since a table may have tens of thousands."""
        names = [name for name, column in features.items() if is_number(column)]
        given = np.array([features[name] for name in names]).reshape(len(names), len(features)).T
        values = np.sort(given, axis=0)  # so that the order of the rows does not round the mean
        n_filled = np.count_nonzero(~np.isnan(values), axis=0)
        medians = np.nan_to_num(values[n_filled // 2, np.arange(len(names))])
        if not compact:  # one wild cell must not be what fills the gaps
            usual = blocks.UsualRange.of(np.where(np.isnan(values), medians, values))
            values = values.clip(usual.low, usual.high)
        means = np.nansum(values, axis=0) / np.maximum(n_filled, 1)

        gaps, least = np.isnan(given), _least_items(items, compact)
        flagged = flag_missing & have_support(gaps, items, least) & have_support(~gaps, items, least)
        muted = ~have_support(~gaps & (given != medians), items)
        means[muted] = 0.0
        fields = zip(names, means.tolist(), flagged.tolist(), muted.tolist(), strict=True)
        return {
            name: cls(column=name, mean=mean, flags_missing=is_flagged, muted=is_muted)
            for name, mean, is_flagged, is_muted in fields
        }

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    @staticmethod
    def encode_all(encoders: Sequence["NumberEncoder"], features: Features) -> Floats:
        values = np.array([features[encoder.column] for encoder in encoders]).T
        gaps = np.isnan(values)
        unused = gaps | [encoder.muted for encoder in encoders]
        filled = np.where(unused, [encoder.mean for encoder in encoders], values)
        flagged = [at for at, encoder in enumerate(encoders) if encoder.flags_missing]
        return np.insert(filled, np.add(flagged, 1), gaps[:, flagged], axis=1) if flagged else filled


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
    def fit(cls, column: str, cells: Coded, items: Ints, compact: bool) -> Self:
        counts = cells.counts()
        support = items_per_value(cells.codes, items, len(counts))
        kept = np.argsort(-counts, kind="stable")
        kept = kept[support[kept] >= LEAST_SHARING][: _MOST_COMPACT_LEVELS if compact else None]
        if len(kept) <= _FEW_LEVELS:
            kept = kept[support[kept] >= _least_items(items, compact)]
        return cls(
            column=column,
            levels=[cells.names[level] for level in kept],
            shares=(counts[kept] / counts[kept].sum()).tolist(),
            every_level=not compact and len(kept) > 1,
        )

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.shares) != len(self.levels):
            raise ValueError("there must be one share for each level")
        return self

    @property
    def width(self) -> int:
        return len(self.levels) if self.every_level else max(len(self.levels) - 1, 0)

    @property
    def is_sparse(self) -> bool:
        return self.every_level and len(self.levels) > _FEW_LEVELS

    def level_numbers(self, cells: Coded) -> Ints:
        """-1 for a value that is none of the levels."""
        return self._finder.find(cells.names)[cells.codes]

    def encode(self, cells: Coded) -> Matrix:
        numbers = self.level_numbers(cells)
        if not self.is_sparse:
            return self._indicators[numbers]
        starts = np.append(0, np.cumsum(numbers >= 0))
        return sparse.csr_array(
            (np.ones(starts[-1]), numbers[numbers >= 0], starts), (len(cells), self.width)
        )

    @cached_property
    def _finder(self) -> Levels:
        return Levels(self.levels)

    @cached_property
    def _indicators(self) -> Floats:
        """A row for each level, and last one for any other value."""
        return np.vstack([np.eye(len(self.levels)), self.shares])[:, 0 if self.every_level else 1 :]


Encoder = Annotated[
    NumberEncoder | CategoryEncoder | WordsEncoder | EmbeddingEncoder | CompactTextEncoder,
    Field(discriminator="kind"),
]


def fit_encoders(
    features: Features,
    items: Ints,
    compact: bool = False,
    text_model: str | None = None,
    flag_missing: bool = True,
) -> list[Encoder]:
    """One for each column. With a `text_model`, a text column has a second, for its embedding."""
    encoders: list[Encoder] = []
    numbers = NumberEncoder.fit_all(features, items, flag_missing, compact)
    for name, cells in features.items():
        if name in numbers:
            encoders.append(numbers[name])
        elif isinstance(cells, Coded):
            encoders.append(CategoryEncoder.fit(name, cells, items, compact))
        else:
            encoders.append((CompactTextEncoder if compact else WordsEncoder).fit(name, cells, items))
            encoders += [EmbeddingEncoder.fit(name, text_model)] if text_model else []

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
    groups = np.repeat([named.get(encoder.kind, blocks.NUMBERS) for encoder in encoders], widths).astype(
        "U16"
    )
    numbers = np.flatnonzero(groups == blocks.NUMBERS)
    groups[(groups == blocks.LEVELS) & ~np.repeat(list(map(_is_sparse, encoders)), widths)] = blocks.NUMBERS
    groups[numbers] = blocks.guess_groups(X, numbers)
    return groups


def encode(encoders: Sequence[Any], features: Features) -> Matrix:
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
