"""Reuters-21578 as bags of stems, and the features that a set of its documents defines."""

import html
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from nltk.stem import PorterStemmer
from scipy.sparse import csr_array
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2

from reltask.problems.corpora.catalogue import read_archive
from reltask.support.arrays import Bools, Floats, Ints
from reltask.support.errors import UserError


@dataclass(frozen=True)
class News:
    """No two documents here have the same bag of stems, so none is a copy of another."""

    names: list[str]
    counts: csr_array  # (documents, stems)
    topics: list[str]  # the most frequent first
    has_topic: Bools  # (documents, topics)


def read_news(archive: Path) -> News:
    members = read_archive(archive)
    stopwords = set(members["stopwords"].decode("latin-1").lower().split())
    topics_of = {name: topics for name, *topics in map(str.split, members["cats.txt"].decode().splitlines())}
    stem = cache(PorterStemmer().stem)

    first_with_bag: dict[tuple[str, ...], str] = {}
    for name in sorted(topics_of):
        words = re.findall(r"[a-z]{2,}", html.unescape(members[name].decode("latin-1")).lower())
        first_with_bag.setdefault(tuple(sorted(stem(word) for word in words if word not in stopwords)), name)
    names = list(first_with_bag.values())
    sizes = Counter(topic for name in names for topic in topics_of[name])
    topics = sorted(sizes, key=lambda topic: (-sizes[topic], topic))
    return News(
        names,
        csr_array(DictVectorizer().fit_transform(map(Counter, first_with_bag))),
        topics,
        np.array([[topic in topics_of[name] for topic in topics] for name in names]),
    )


def features(
    counts: csr_array, fitting: Ints, classes: Ints, *, words: int, min_words: int, dimensions: int
) -> tuple[Floats, Bools]:
    """Each document's features, and whether it is dense enough to use.

    Everything is learned from the documents `fitting`, whose topics are `classes`.
    """
    association = np.nan_to_num(chi2(counts[fitting].sign(), classes)[0])
    informative = counts[:, np.argsort(-association, kind="stable")[:words]]
    dense_enough = informative.sign().sum(axis=1) >= min_words
    fitting, classes = fitting[dense_enough[fitting]], classes[dense_enough[fitting]]
    if len(np.unique(classes)) <= dimensions:
        raise UserError(
            f"{dimensions} dimensions need {dimensions + 1} topics, but the documents for fitting features "
            f"have {len(np.unique(classes))}. Lower dimensions or min_words, or raise feature_share."
        )
    vectors = TfidfTransformer(sublinear_tf=True).fit(informative[fitting]).transform(informative).toarray()
    # A little shrinkage keeps words that always occur together from making the scatter singular.
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.01, n_components=dimensions)
    return lda.fit(vectors[fitting], classes).transform(vectors), dense_enough
