"""Preprocessing: fitted on training rows, and plain data, so that model.json holds it as it is."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from reltask.reading.levels import match_levels
from reltask.reading.spelling import fold, words
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables import limits

MOST_LEVELS = 100
MOST_WORDS = 5000
TEXT_AXES = 50
_MOST_TEXTS = 50_000
_LEAST_ROWS = 2  # a value seen once teaches nothing, and saving it would copy that row into the model
_WORD_OF_VERSION_1 = re.compile(r"\w\w+")


class PlainData(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class NumberEncoder(PlainData):
    """The number, or the training mean where it is missing; then, if `flags_missing`, whether it was."""

    kind: Literal["number"] = "number"
    column: str
    mean: float
    flags_missing: bool

    @classmethod
    def fit(cls, cells: pd.Series, flag_missing: bool) -> Self:
        present = int(cells.count())
        flags_missing = flag_missing and min(present, len(cells) - present) >= _LEAST_ROWS
        mean = float(cells.mean()) if present else 0.0
        return cls(column=str(cells.name), mean=mean, flags_missing=flags_missing)

    def names(self) -> list[str]:
        return [self.column, f"{self.column} is missing"][: 1 + self.flags_missing]

    def encode(self, cells: pd.Series) -> Floats:
        return np.column_stack([cells.fillna(self.mean), cells.isna()][: 1 + self.flags_missing])


class CategoryEncoder(PlainData):
    """An indicator for each level but the first, the commonest. Any other value is an average row's."""

    kind: Literal["category"] = "category"
    column: str
    levels: list[str]
    shares: list[Annotated[float, Field(ge=0, le=1)]]

    @classmethod
    def fit(cls, cells: pd.Series) -> Self:
        counts = np.bincount(cells.cat.codes)
        kept = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        kept = kept[counts[kept] >= _LEAST_ROWS]
        levels, shares = cells.cat.categories[kept].tolist(), counts[kept] / counts[kept].sum()
        return cls(column=str(cells.name), levels=levels, shares=shares.tolist())

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.shares) != len(self.levels):
            raise ValueError("there must be one share for each level")
        return self

    def names(self) -> list[str]:
        shown = [level or "(empty)" for level in self.levels]
        return [f"{self.column} = {level}, not {shown[0]}" for level in shown[1:]]

    def level_numbers(self, cells: pd.Series) -> Ints:
        """-1 for a value that is none of the levels."""
        return match_levels(self.levels, cells.cat.categories.tolist())[cells.cat.codes]

    def encode(self, cells: pd.Series) -> Floats:
        return np.vstack([np.eye(len(self.levels)), self.shares])[self.level_numbers(cells), 1:]


class TextEncoder(PlainData):
    """TF-IDF of the commonest words, projected on its leading singular vectors if there are many words."""

    kind: Literal["text"] = "text"
    column: str
    words: list[str]
    idf: list[Annotated[float, Field(gt=0, lt=100)]]
    axes: list[list[float]] | None  # (axes, words)
    whole_words: bool = True  # version 1 cut words at their combining marks

    @classmethod
    def fit(cls, cells: pd.Series) -> Self:
        from sklearn.utils.extmath import randomized_svd

        texts = cells.drop_duplicates()
        texts = texts.iloc[:: -(-len(texts) // _MOST_TEXTS)]
        in_texts = pd.Series(
            [word for text in texts for word in set(_words(text))], dtype="str"
        ).value_counts()
        in_texts = in_texts[in_texts >= _LEAST_ROWS].sort_index()
        in_texts = in_texts.sort_values(ascending=False, kind="stable").head(MOST_WORDS).sort_index()
        words, idf = in_texts.index.tolist(), (1 + np.log(len(texts) / in_texts.to_numpy())).tolist()
        axes = None
        if len(words) > TEXT_AXES:
            # As many axes as texts would span the training texts exactly, and so give them away.
            count = min(TEXT_AXES, len(texts) // 2)
            axes = randomized_svd(_tf_idf(texts, words, idf), count, random_state=0)[2].round(6).tolist()
        return cls(column=str(cells.name), words=words, idf=idf, axes=axes)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if {len(self.words), len(self.idf), *map(len, self.axes or [])} != {len(set(self.words))}:
            raise ValueError("idf and each axis must have one number for each distinct word")
        return self

    def names(self) -> list[str]:
        if self.axes is None:
            return [f"{self.column} has {word}" for word in self.words]
        return [
            f"{self.column}, axis {number}: {self._poles(axis)}" for number, axis in enumerate(self.axes, 1)
        ]

    def _poles(self, axis: list[float]) -> str:
        strongest = np.argsort(-np.abs(axis), kind="stable")[:5]
        return " ".join(f"{'+' if axis[word] > 0 else '-'}{self.words[word]}" for word in strongest)

    def encode(self, cells: pd.Series) -> Floats:
        if not self.words:
            return np.empty((len(cells), 0))
        codes, texts = pd.factorize(cells)
        weights = _tf_idf(texts, self.words, self.idf, self.whole_words)
        return (weights.toarray() if self.axes is None else weights @ np.transpose(self.axes))[codes]


Encoder = Annotated[NumberEncoder | CategoryEncoder | TextEncoder, Field(discriminator="kind")]


def fit_encoders(features: pd.DataFrame, rows: Ints, flag_missing: bool = True) -> list[Encoder]:
    encoders: list[Encoder] = []
    for name in features:
        cells = features[name].iloc[rows]
        if cells.dtype == "category":
            encoders.append(CategoryEncoder.fit(cells))
        elif cells.dtype == "str":
            encoders.append(TextEncoder.fit(cells))
        else:
            encoders.append(NumberEncoder.fit(cells, flag_missing))

    width = len(feature_names(encoders))
    if not width:
        raise UserError(
            "No category or word occurs in two training rows and varies, so there are no features."
        )
    widest = max(encoders, key=lambda encoder: len(encoder.names()))
    advice = f"Leave columns out with --ignore; {widest.column!r} gives {len(widest.names())} features."
    limits.check(width, limits.FEATURES, "features after encoding", advice)
    limits.check(width * len(rows), limits.CELLS, "cells after encoding", advice)
    return encoders


def feature_names(encoders: Sequence[Encoder]) -> list[str]:
    return [name for encoder in encoders for name in encoder.names()]


def encode(encoders: Sequence[Encoder], features: pd.DataFrame, rows: Ints) -> Floats:
    X = np.empty((len(rows), len(feature_names(encoders))))
    first = 0
    for encoder in encoders:
        block = encoder.encode(features[encoder.column].iloc[rows])
        X[:, first : first + block.shape[1]] = block
        first += block.shape[1]
    return X


def _words(text: str) -> list[str]:
    return words(text)


def _cut_words(text: str) -> list[str]:
    return _WORD_OF_VERSION_1.findall(fold(text))


def _tf_idf(texts: pd.Series | pd.Index, words: list[str], idf: list[float], whole: bool = True) -> Any:
    """A sparse matrix of (1 + log count) x idf, each row of unit length."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    weights = CountVectorizer(
        analyzer=_words if whole else _cut_words, vocabulary=words, dtype=np.float64
    ).transform(texts)
    weights.data = (1 + np.log(weights.data)) * np.array(idf)[weights.indices]
    return normalize(weights)
