"""Encoders of free text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy import sparse

from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.embeddings import Pooling, embedder, identify
from reltask.tables.reading import spelling

LEAST_ROWS = 2  # a value seen once teaches nothing, and saving it would copy that row into the model
TEXT_AXES = 50
_MOST_WORDS, _MOST_TEXTS = 5000, 50_000  # of a compact encoder
_MOST_PAIRS = 200_000
_PROBE, _PROBE_TOLERANCE = "The same model gives this sentence the same vector.", 0.95

Idf = list[Annotated[float, Field(gt=0, lt=100)]]


class WordsEncoder(PlainData):
    """Sparse TF-IDF of words, and of pairs of neighbouring words. A sign such as ! counts as a word.

    A word is kept if two rows have it. A pair needs two different texts, or pairs would spell a text out.
    """

    takes: ClassVar[str] = "text"
    kind: Literal["words"] = "words"
    column: str
    words: list[str]
    pairs: list[Annotated[int, Field(ge=0, lt=2**62)]]  # first * len(words) + second, rising
    idf: Idf

    @classmethod
    def fit(cls, cells: pd.Series) -> Self:
        codes, texts = pd.factorize(cells)
        met: dict[str, int] = {}
        text_of, numbers = _numbered(map(spelling.tokens, texts), lambda word: met.setdefault(word, len(met)))
        has_word = _counts(text_of, numbers, (len(texts), len(met))).sign()
        in_rows = np.bincount(codes) @ has_word
        words = sorted(word for word, number in met.items() if in_rows[number] >= LEAST_ROWS)
        kept, renumbered = [met[word] for word in words], np.full(len(met), -1)
        renumbered[kept] = np.arange(len(words))

        pair_text, pair_codes = _pairs(text_of, renumbered[numbers], len(words))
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

    def terms(self) -> list[str]:
        pairs = (" ".join(self.words[word] for word in divmod(pair, len(self.words))) for pair in self.pairs)
        return [*self.words, *pairs]

    def encode(self, cells: pd.Series) -> Matrix:
        codes, texts = pd.factorize(cells)
        text_of, numbers = _numbered(map(spelling.tokens, texts), _number_among(self.words))
        pair_text, pair_codes = _pairs(text_of, numbers, len(self.words))
        pair_numbers = pd.Index(self.pairs, dtype=np.int64).get_indexer(pd.Index(pair_codes))
        terms = np.append(numbers, np.where(pair_numbers < 0, -1, len(self.words) + pair_numbers))
        return _tf_idf(np.append(text_of, pair_text), terms, len(texts), self.idf)[codes]


class CompactTextEncoder(PlainData):
    """TF-IDF of the commonest words, projected on its leading singular vectors if there are many words."""

    takes: ClassVar[str] = "text"
    kind: Literal["text"] = "text"
    column: str
    words: list[str]
    idf: Idf
    axes: list[list[float]] | None  # (axes, words)
    whole_words: bool = True  # version 1 cut words at their combining marks

    @classmethod
    def fit(cls, cells: pd.Series) -> Self:
        from sklearn.utils.extmath import randomized_svd  # predicting does not need scikit-learn

        distinct = cells.unique()
        texts = [spelling.words(text) for text in distinct[:: -(-len(distinct) // _MOST_TEXTS)]]
        in_texts = Counter(word for text in texts for word in set(text))
        commonest = sorted(in_texts, key=lambda word: (-in_texts[word], word))[:_MOST_WORDS]
        words = sorted(word for word in commonest if in_texts[word] >= LEAST_ROWS)
        idf, axes = (1 + np.log([len(texts) / in_texts[word] for word in words])).tolist(), None
        if len(words) > TEXT_AXES:
            # As many axes as texts would span the training texts exactly, and so give them away.
            count = min(TEXT_AXES, len(texts) // 2)
            weights = _tf_idf(*_numbered(texts, _number_among(words)), len(texts), idf)
            axes = randomized_svd(weights, count, random_state=0)[2].round(6).tolist()
        return cls(column=str(cells.name), words=words, idf=idf, axes=axes)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if {len(self.words), len(self.idf), *map(len, self.axes or [])} != {len(set(self.words))}:
            raise ValueError("idf and each axis must have one number for each distinct word")
        return self

    @property
    def width(self) -> int:
        return len(self.words if self.axes is None else self.axes)

    def encode(self, cells: pd.Series) -> Floats:
        codes, texts = pd.factorize(cells)
        cut = (re.findall(r"\w\w+", spelling.fold(text)) for text in texts)
        words = map(spelling.words, texts) if self.whole_words else cut
        weights = _tf_idf(*_numbered(words, _number_among(self.words)), len(texts), self.idf)
        return (weights.toarray() if self.axes is None else weights @ np.transpose(self.axes))[codes]


class EmbeddingEncoder(PlainData):
    """A sentence embedding. `probe` is that of a fixed sentence, by which the same model is known again."""

    takes: ClassVar[str] = "text"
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

    def encode(self, cells: pd.Series) -> Floats:
        embed = embedder(self.model, self.revision, self.pooling)
        if embed.width != self.width or embed([_PROBE])[0] @ self.probe < _PROBE_TOLERANCE:
            raise UserError(f"The text model {self.model!r} is not the one that was fitted with. Fit again.")
        return embed(cells.tolist())


def _number_among(words: list[str]) -> Callable[[str], int]:
    known = {word: number for number, word in enumerate(words)}
    return lambda word: known.get(word, -1)


def _numbered(texts: Iterable[list[str]], number: Callable[[str], int]) -> tuple[Array, Array]:
    """For every word, text after text: the text that it is from, and its own number."""
    parts = [np.fromiter(map(number, words), dtype=np.int32) for words in texts]
    text_of = np.arange(len(parts), dtype=np.int32).repeat(list(map(len, parts)))
    return text_of, np.concatenate([np.empty(0, np.int32), *parts])


def _pairs(text_of: Ints, numbers: Ints, n_words: int) -> tuple[Ints, Ints]:
    known = (text_of[:-1] == text_of[1:]) & (numbers[:-1] >= 0) & (numbers[1:] >= 0)
    return text_of[1:][known], numbers[:-1][known].astype(np.int64) * n_words + numbers[1:][known]


def _counts(text_of: Ints, terms: Ints, shape: tuple[int, int]) -> Matrix:
    """A negative term is unknown, and does not count."""
    places = text_of[terms >= 0].astype(np.int32), terms[terms >= 0].astype(np.int32)
    return sparse.csr_array((np.ones(len(places[0])), places), shape=shape)


def _tf_idf(text_of: Ints, terms: Ints, n_texts: int, idf: list[float]) -> Matrix:
    """(1 + log count) x idf, with rows of unit length."""
    weights = _counts(text_of, terms, (n_texts, len(idf)))
    weights.data = (1 + np.log(weights.data)) * np.array(idf)[weights.indices]
    weights.data /= np.repeat(np.sqrt(weights.power(2).sum(axis=1)), np.diff(weights.indptr))
    return weights
