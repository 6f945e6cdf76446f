"""Encoders of free text."""

import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy import sparse

from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.embeddings import Pooling, embedder, identify
from reltask.tables.reading.spelling import fold, tokens
from reltask.tables.reading.spelling import words as words_of

LEAST_ROWS = 2  # a value seen once teaches nothing, and saving it would copy that row into the model
TEXT_AXES = 50
_MOST_WORDS, _MOST_TEXTS = 5000, 50_000  # of a compact encoder
_MOST_PAIRS = 200_000
_WORD_OF_VERSION_1 = re.compile(r"\w\w+")
_PROBE, _PROBE_TOLERANCE = "The same model gives this sentence the same vector.", 0.95


class WordsEncoder(PlainData):
    """Sparse TF-IDF of words, and of pairs of neighbouring words. A sign such as ! counts as a word.

    A word is kept if two rows have it. A pair needs two different texts, or pairs would spell a text out.
    """

    kind: Literal["words"] = "words"
    column: str
    words: list[str]
    pairs: list[Annotated[int, Field(ge=0, lt=2**62)]]  # first * len(words) + second, rising
    idf: list[Annotated[float, Field(gt=0, lt=100)]]

    @classmethod
    def fit(cls, cells: pd.Series) -> Self:
        codes, texts = pd.factorize(cells)
        met: dict[str, int] = {}
        numbers, text_of = _numbered(texts, lambda word: met.setdefault(word, len(met)))
        has_word = _counts(text_of, numbers, (len(texts), len(met))).sign()
        in_rows = np.bincount(codes) @ has_word
        words = sorted(word for word, number in met.items() if in_rows[number] >= LEAST_ROWS)
        kept, renumbered = [met[word] for word in words], np.full(len(met), -1)
        renumbered[kept] = np.arange(len(words))

        pair_codes, pair_text = _pairs(renumbered[numbers], text_of, len(words))
        pairs, pair_numbers = np.unique(pair_codes, return_inverse=True)
        in_texts = _counts(pair_text, pair_numbers, (len(texts), len(pairs))).sign().sum(axis=0)
        chosen = np.sort(np.argsort(-in_texts, kind="stable")[: min(_MOST_PAIRS, (in_texts > 1).sum())])
        idf = 1 + np.log(len(texts) / np.append(has_word.sum(axis=0)[kept], in_texts[chosen]))
        return cls(column=str(cells.name), words=words, pairs=pairs[chosen].tolist(), idf=idf.tolist())

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.idf) != len(set(self.words)) + len(self.pairs):
            raise ValueError("idf must have one number for each distinct word and each pair")
        if (np.diff([*self.pairs, len(self.words) ** 2]) <= 0).any():
            raise ValueError("pairs must rise, and be pairs of the words")
        return self

    @property
    def width(self) -> int:
        return len(self.idf)

    def names(self) -> list[str]:
        pairs = (" ".join(self.words[word] for word in divmod(pair, len(self.words))) for pair in self.pairs)
        return [f"{self.column} has {term}" for term in (*self.words, *pairs)]

    def encode(self, cells: pd.Series) -> Matrix:
        codes, texts = pd.factorize(cells)
        known = {word: number for number, word in enumerate(self.words)}
        numbers, text_of = _numbered(texts, lambda word: known.get(word, -1))
        pair_codes, pair_text = _pairs(numbers, text_of, len(known))
        pair_numbers = pd.Index(self.pairs, dtype=np.int64).get_indexer(pd.Index(pair_codes))
        terms = np.append(numbers, np.where(pair_numbers < 0, -1, len(known) + pair_numbers))
        rows = np.append(text_of, pair_text)[terms >= 0]
        return _tf_idf(_counts(rows, terms[terms >= 0], (len(texts), self.width)), self.idf)[codes]


def _numbered(texts: pd.Index, number: Callable[[str], int]) -> tuple[Array, Array]:
    """The number of every word, text after text, and the text that it is from."""
    parts = [np.fromiter(map(number, tokens(text)), dtype=np.int32) for text in texts.tolist()]
    lengths = np.array(list(map(len, parts)), dtype=np.int64)
    return np.concatenate([np.empty(0, np.int32), *parts]), np.arange(len(parts), dtype=np.int32).repeat(
        lengths
    )


def _pairs(numbers: Ints, text_of: Ints, n_words: int) -> tuple[Ints, Ints]:
    known = (text_of[:-1] == text_of[1:]) & (numbers[:-1] >= 0) & (numbers[1:] >= 0)
    return numbers[:-1][known].astype(np.int64) * n_words + numbers[1:][known], text_of[1:][known]


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Matrix:
    return sparse.csr_array(
        (np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape
    )


class EmbeddingEncoder(PlainData):
    """A sentence embedding. `probe` is that of a fixed sentence, by which the same model is known again."""

    kind: Literal["embedding"] = "embedding"
    column: str
    model: str
    probe: list[float] = Field(min_length=1)
    revision: str | None = None  # of a hub model
    pooling: Pooling = "mean"

    @classmethod
    def fit(cls, cells: pd.Series, model: str) -> Self:
        model, revision, pooling = identify(model)
        probe = embedder(model, revision, pooling)([_PROBE])[0].tolist()
        return cls(column=str(cells.name), model=model, probe=probe, revision=revision, pooling=pooling)

    @property
    def width(self) -> int:
        return len(self.probe)

    def names(self) -> list[str]:
        return [f"{self.column}, embedding {number}" for number in range(1, self.width + 1)]

    def encode(self, cells: pd.Series) -> Floats:
        embed = embedder(self.model, self.revision, self.pooling)
        if embed.width != self.width or embed([_PROBE])[0] @ self.probe < _PROBE_TOLERANCE:
            raise UserError(f"The text model {self.model!r} is not the one that was fitted with. Fit again.")
        return embed(cells.tolist())


class CompactTextEncoder(PlainData):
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
            [word for text in texts for word in set(words_of(text))], dtype="str"
        ).value_counts()
        in_texts = in_texts[in_texts >= LEAST_ROWS].sort_index()
        in_texts = in_texts.sort_values(ascending=False, kind="stable").head(_MOST_WORDS).sort_index()
        words, idf = in_texts.index.tolist(), (1 + np.log(len(texts) / in_texts.to_numpy())).tolist()
        axes = None
        if len(words) > TEXT_AXES:
            # As many axes as texts would span the training texts exactly, and so give them away.
            count = min(TEXT_AXES, len(texts) // 2)
            axes = (
                randomized_svd(_tf_idf(_word_counts(texts, words), idf), count, random_state=0)[2]
                .round(6)
                .tolist()
            )
        return cls(column=str(cells.name), words=words, idf=idf, axes=axes)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if {len(self.words), len(self.idf), *map(len, self.axes or [])} != {len(set(self.words))}:
            raise ValueError("idf and each axis must have one number for each distinct word")
        return self

    @property
    def width(self) -> int:
        return len(self.words if self.axes is None else self.axes)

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
        weights = _tf_idf(_word_counts(texts, self.words, self.whole_words), self.idf)
        return (weights.toarray() if self.axes is None else weights @ np.transpose(self.axes))[codes]


def _cut_words(text: str) -> list[str]:
    return _WORD_OF_VERSION_1.findall(fold(text))


def _word_counts(texts: pd.Series | pd.Index, words: list[str], whole: bool = True) -> Matrix:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=words_of if whole else _cut_words, vocabulary=words, dtype=np.float64)
    return sparse.csr_array(counter.transform(texts))


def _tf_idf(counts: Matrix, idf: list[float]) -> Matrix:
    """(1 + log count) x idf, with rows of unit length. Predicting need not import scikit-learn for this."""
    counts.data = (1 + np.log(counts.data)) * np.array(idf)[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
    return counts
