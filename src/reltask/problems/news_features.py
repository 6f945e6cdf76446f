"""The features that a set of Reuters documents defines."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2

from reltask.support.arrays import Bools, Floats, Ints
from reltask.support.errors import UserError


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
    # `transform` would project on every axis before keeping the first few.
    return vectors @ lda.fit(vectors[fitting], classes).scalings_[:, :dimensions], dense_enough
