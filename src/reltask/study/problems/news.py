"""Reuters-21578, or a user's own texts, as bags of stems."""

import html
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from reltask.study.problems.corpora.catalogue import read_archive
from reltask.support.arrays import Bools
from reltask.support.errors import UserError
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.spelling import fold


@dataclass(frozen=True)
class News:
    """No two documents here have the same bag of stems, so none is a copy of another."""

    names: list[str]
    counts: csr_array  # (documents, stems)
    topics: list[str]  # the most frequent first
    has_topic: Bools  # (documents, topics)


@lru_cache(maxsize=1)
def read_news(path: Path) -> News:
    """From Reuters' archive, or far quicker from the .npz of `write_news`."""
    if path.suffix != ".npz":
        members = read_archive(path)
        topics = {name: own for name, *own in map(str.split, members["cats.txt"].decode().splitlines())}
        texts = {name: html.unescape(members[name].decode("latin-1")) for name in topics}
        return stemmed(texts, topics, set(members["stopwords"].decode("latin-1").lower().split()))
    with np.load(path) as stored:
        counts = csr_array((stored["data"], stored["indices"], stored["indptr"]), tuple(stored["shape"]))
        return News(stored["names"].tolist(), counts, stored["topics"].tolist(), stored["has_topic"])


def write_news(news: News, path: Path) -> None:
    counts = {part: getattr(news.counts, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(path, names=news.names, topics=news.topics, has_topic=news.has_topic, **counts)


def stemmed(texts: dict[str, str], topics_of: dict[str, list[str]], stopwords: Container[str]) -> News:
    """`texts` and `topics_of` are by the document's name."""
    from nltk.stem import PorterStemmer  # slow to import, and only one job needs it

    stemmer = PorterStemmer()
    words_of = {name: re.findall(r"[^\W\d_]{2,}", texts[name].lower()) for name in sorted(topics_of)}
    stem_of = {word: stemmer.stem(word) for word in set().union(*words_of.values()) if word not in stopwords}
    column_of_stem = {stem: column for column, stem in enumerate(sorted(set(stem_of.values())))}
    column_of = {word: column_of_stem[stem] for word, stem in stem_of.items()}

    first_with_bag: dict[tuple[int, ...], str] = {}
    for name, words in words_of.items():
        first_with_bag.setdefault(
            tuple(sorted([column_of[word] for word in words if word in column_of])), name
        )
    names = list(first_with_bag.values())
    columns = np.fromiter(chain.from_iterable(first_with_bag), dtype=np.int32)
    bounds = np.cumsum([0, *map(len, first_with_bag)], dtype=np.int32)
    counts = csr_array((np.ones(len(columns)), columns, bounds), (len(names), len(column_of_stem)))
    counts.sum_duplicates()

    sizes = Counter(topic for name in names for topic in topics_of[name])
    topics = sorted(sizes, key=lambda topic: (-sizes[topic], topic))
    has_topic = np.array([[topic in topics_of[name] for topic in topics] for name in names])
    return News(names, counts, topics, has_topic)


@lru_cache(maxsize=1)
def read_corpus(path: Path) -> News:
    """A table with the columns `text` and `topic`. A text on several rows has the topics of them all."""
    from reltask.tables.reading.sheets.files import read_sheet  # slow to import

    try:
        sheet = read_sheet(path, ["text", "topic"], FileOptions())
        rows = list(zip(sheet.column("text").text, sheet.column("topic").text, strict=True))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    names: dict[str, str] = {}
    topics_of: dict[str, list[str]] = {}
    for number, (text, topic) in enumerate(rows, 1):
        topics = topics_of.setdefault(names.setdefault(text, f"row {number}"), [])
        if topic and fold(topic) not in topics:
            topics.append(fold(topic))
    return stemmed({name: text for text, name in names.items()}, topics_of, ENGLISH_STOP_WORDS)
