"""Encoders of free text."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field, model_validator
from scipy import sparse

from reltask.models.adaptive.rows import items_in_columns
from reltask.support.arrays import Array, Bools, Floats, Ints, Matrix
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.embeddings import Pooling, embedder, identify
from reltask.tables.reading import spelling
from reltask.tables.reading.coded import Coded

LEAST_SHARING = 2  # items with a word or level. Saving one item's own would copy it into the model
TEXT_AXES = 50
_MOST_WORDS, _MOST_TEXTS = 5000, 50_000  # of a compact encoder
_MOST_PAIRS = 200_000
_PROBE, _PROBE_TOLERANCE = "The same model gives this sentence the same vector.", 0.95

Idf = list[Annotated[float, Field(gt=0, lt=100)]]


class WordsEncoder(PlainData):
    """Sparse TF-IDF of words, and of pairs of neighbouring words. A sign such as ! counts as a word.

    A word is kept if two items have it. A pair also needs two different texts, or pairs would spell one out.
    """

    takes: ClassVar[str] = "text"
    kind: Literal["words"] = "words"
    column: str
    words: list[str]
    pairs: list[Annotated[int, Field(ge=0, lt=2**62)]]  # first * len(words) + second, rising
    idf: Idf

    @classmethod
    def fit(cls, column: str, cells: pa.Array, items: Ints) -> Self:
        texts = Coded.of(cells)
        n_texts = len(texts.names)
        words, text_of, numbers = _shared_words(texts, items, spelling.tokens)
        texts_with_word = _counts(text_of, numbers, (n_texts, len(words))).sign().sum(axis=0)

        pair_text, pair_codes = _pairs(text_of, numbers, len(words))
        pairs, pair_numbers = np.unique(pair_codes, return_inverse=True)
        pair_counts = _counts(pair_text, pair_numbers, (n_texts, len(pairs)))
        texts_with_pair = pair_counts.sign().sum(axis=0)
        shared = np.flatnonzero((texts_with_pair > 1) & _are_shared(pair_counts, texts, items))
        chosen = np.sort(shared[np.argsort(-texts_with_pair[shared], kind="stable")[:_MOST_PAIRS]])

        idf = 1 + np.log(n_texts / np.append(texts_with_word, texts_with_pair[chosen]))
        return cls(column=column, words=words, pairs=pairs[chosen].tolist(), idf=idf.tolist())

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

    def encode(self, cells: pa.Array) -> Matrix:
        texts = Coded.of(cells)
        word_number, pairs, idf = self._tables
        text_of, numbers = _numbered(map(spelling.tokens, texts.names), word_number)
        pair_text, pair_codes = _pairs(text_of, numbers, len(self.words))
        pair_numbers = pairs.get_indexer(pd.Index(pair_codes))
        terms = np.append(numbers, np.where(pair_numbers < 0, -1, len(self.words) + pair_numbers))
        return _by_row(_tf_idf(np.append(text_of, pair_text), terms, len(texts.names), idf), texts)

    @cached_property
    def _tables(self) -> tuple[Callable[[str], int], pd.Index, Floats]:
        return _number_among(self.words), pd.Index(self.pairs, dtype=np.int64), np.array(self.idf)


class CompactTextEncoder(PlainData):
    """TF-IDF of the commonest words, projected on its leading singular vectors if there are many words."""

    takes: ClassVar[str] = "text"
    kind: Literal["text"] = "text"
    column: str
    words: list[str]
    idf: Idf
    axes: list[list[Annotated[float, Field(gt=-2, lt=2)]]] | None  # (axes, words)

    @classmethod
    def fit(cls, column: str, cells: pa.Array, items: Ints) -> Self:
        from sklearn.utils.extmath import randomized_svd  # predicting does not need scikit-learn

        sample = np.arange(0, len(cells), -(-len(cells) // _MOST_TEXTS))
        texts = Coded.of(cells.take(sample))
        n_texts = len(texts.names)
        words, text_of, numbers = _shared_words(texts, items[sample], spelling.words)
        in_texts = _counts(text_of, numbers, (n_texts, len(words))).sign().sum(axis=0)
        commonest = np.argsort(-in_texts, kind="stable")[:_MOST_WORDS]
        kept = np.sort(commonest[in_texts[commonest] > 1])
        words = [words[number] for number in kept]
        idf = 1 + np.log(n_texts / in_texts[kept])

        axes = None
        if len(words) > TEXT_AXES:
            # As many axes as texts would span the training texts exactly, and so give them away.
            count = min(TEXT_AXES, n_texts // 2)
            weights = _tf_idf(
                *_numbered(map(spelling.words, texts.names), _number_among(words)), n_texts, idf
            )
            axes = randomized_svd(weights, count, random_state=0)[2].round(6).tolist()
        return cls(column=column, words=words, idf=idf.tolist(), axes=axes)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if {len(self.words), len(self.idf), *map(len, self.axes or [])} != {len(set(self.words))}:
            raise ValueError("idf and each axis must have one number for each distinct word")
        return self

    @property
    def width(self) -> int:
        return len(self.words if self.axes is None else self.axes)

    def split(self, text: str) -> list[str]:
        return spelling.words(text)

    def encode(self, cells: pa.Array) -> Floats:
        texts = Coded.of(cells)
        word_number, idf, axes = self._tables
        weights = _tf_idf(*_numbered(map(self.split, texts.names), word_number), len(texts.names), idf)
        return _by_row(weights.toarray() if self.axes is None else weights @ axes, texts)

    @cached_property
    def _tables(self) -> tuple[Callable[[str], int], Floats, Floats]:
        return _number_among(self.words), np.array(self.idf), np.transpose(self.axes or [])


class EmbeddingEncoder(PlainData):
    """A sentence embedding. `probe` is that of a fixed sentence, by which the same model is known again."""

    takes: ClassVar[str] = "text"
    kind: Literal["embedding"] = "embedding"
    column: str
    model: str
    probe: list[float] = Field(min_length=1)
    revision: str | None = None  # of a hub model
    pooling: Pooling = "mean"
    prompt: str = ""  # that the model wants in front of every text

    @classmethod
    def fit(cls, column: str, name: str) -> Self:
        model = identify(name)
        probe = embedder(*model)([_PROBE])[0].tolist()
        return cls(
            column=column,
            model=model.name,
            probe=probe,
            revision=model.revision,
            pooling=model.pooling,
            prompt=model.prompt,
        )

    @property
    def width(self) -> int:
        return len(self.probe)

    def encode(self, cells: pa.Array) -> Floats:
        embed = embedder(self.model, self.revision, self.pooling, self.prompt)
        if embed.width != self.width or embed([_PROBE])[0] @ self.probe < _PROBE_TOLERANCE:
            raise UserError(f"The text model {self.model!r} is not the one that was fitted with. Fit again.")
        return embed(cells.to_pylist())


def _shared_words(
    texts: Coded, items: Ints, split: Callable[[str], list[str]]
) -> tuple[list[str], Array, Array]:
    """The words of several items, sorted. Also what `_numbered` gives, with -1 for any other word."""
    met: dict[str, int] = {}
    text_of, numbers = _numbered(map(split, texts.names), lambda word: met.setdefault(word, len(met)))
    is_shared = _are_shared(_counts(text_of, numbers, (len(texts.names), len(met))), texts, items)
    words = sorted(word for word, number in met.items() if is_shared[number])
    renumbered = np.full(len(met), -1)
    renumbered[[met[word] for word in words]] = np.arange(len(words))
    return words, text_of, renumbered[numbers]


def _are_shared(counts: Matrix, texts: Coded, items: Ints) -> Bools:
    """For each term of `counts` (texts, terms), whether several items have it."""
    item_of, text_of = np.divmod(np.unique(items * len(texts.names) + texts.codes), len(texts.names))
    return items_in_columns(counts[text_of], item_of) >= LEAST_SHARING


def _by_row(by_text: Matrix, texts: Coded) -> Matrix:
    """Texts that are all different are in the order of the rows already."""
    return by_text if len(texts.names) == len(texts) else by_text[texts.codes]


class _Numbers(dict[str, int]):
    def __missing__(self, word: str) -> int:
        return -1


def _number_among(words: list[str]) -> Callable[[str], int]:
    return _Numbers((word, number) for number, word in enumerate(words)).__getitem__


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


def _tf_idf(text_of: Ints, terms: Ints, n_texts: int, idf: Floats) -> Matrix:
    """(1 + log count) x idf, with rows of unit length."""
    weights = _counts(text_of, terms, (n_texts, len(idf)))
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
    rows = np.repeat(np.arange(n_texts), np.diff(weights.indptr))
    weights.data /= np.sqrt(np.bincount(rows, weights.data**2))[rows]
    return weights
