"""The penalty that keeps the tasks' predictors smooth together.

Two labels of one task are alike if they keep the same company: the other tasks' labels around them, and
their own neighbours. With A that likeness, the weights along a label axis get the prior covariance
K = (I + s A) / (1 + s) in place of I. So what is learned of NN and I-NP is in part learned of NNS and I-NP.
"""

import numpy as np
from scipy.sparse import coo_array

from reltask.support.arrays import Floats, Ints

_SHARPNESS = 4  # a whole power keeps A positive semi-definite, and leaves only close labels tied


def likeness(labels: Ints, follows: Ints, chain: int, size: int) -> Floats:
    """Bhattacharyya's coefficient between the labels' distributions of company, sharpened.

    `labels` is (chains, tokens), and `follows` lists the tokens that have one before them in their sentence.
    """
    window = np.concatenate([labels[:, follows - 1], labels[:, follows]])
    overlap = np.zeros((size, size))
    for own in (chain, chain + len(labels)):
        company = np.zeros(len(follows), dtype=np.int64)
        for other in np.delete(window, own, axis=0):
            company = np.unique(company * (labels.max() + 1) + other, return_inverse=True)[1]
        counts = coo_array((np.ones(len(follows)), (window[own], company)), (size, len(follows) + 1))
        roots = counts.tocsr().sqrt()
        overlap += (roots @ roots.T).toarray()
    totals = np.sqrt(np.maximum(overlap.diagonal(), 1))
    coefficients = overlap / np.outer(totals, totals)
    np.fill_diagonal(coefficients, 1)
    return coefficients**_SHARPNESS


def covariance_root(alike: Floats, smoothness: float) -> Floats:
    """The symmetric square root of K. Weights are this times parameters that have a plain L2 penalty."""
    values, vectors = np.linalg.eigh((np.eye(len(alike)) + smoothness * alike) / (1 + smoothness))
    return (vectors * np.sqrt(values)) @ vectors.T
