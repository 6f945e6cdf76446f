"""The features that a set of Reuters documents defines."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2

from reltask.support.arrays import Bools, Floats, Ints
from reltask.support.errors import UserError

SHRINKAGE = 0.01  # keeps words that always occur together from making the scatter singular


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
    vectors = TfidfTransformer(sublinear_tf=True).fit(informative[fitting]).transform(informative)
    return vectors @ discriminant_axes(vectors[fitting], classes, dimensions), dense_enough


def discriminant_axes(vectors: csr_array, classes: Ints, dimensions: int) -> Floats:
    """Fisher's axes, the best first. scikit-learn's need dense rows, which take most of a problem's time."""
    members = classes == np.unique(classes)[:, None]
    sums, total = members @ vectors, np.asarray(vectors.sum(axis=0)).ravel()
    squares = (vectors.T @ vectors).toarray()
    within = _shrunk(squares - sums.T / members.sum(axis=1) @ sums) / len(classes)
    overall = _shrunk(squares - np.outer(total, total) / len(classes)) / len(classes)
    best = max(len(within) - dimensions, 0), len(within) - 1
    return eigh(overall - within, within, subset_by_index=best)[1][:, ::-1]


def _shrunk(scatter: Floats) -> Floats:
    return (1 - SHRINKAGE) * scatter + SHRINKAGE * np.diag(scatter).mean() * np.eye(len(scatter))
