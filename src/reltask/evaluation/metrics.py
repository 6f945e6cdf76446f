"""Scores of predictions. `log_proba` is (rows, classes), and labels are positions in its columns."""

import math

import numpy as np

from reltask.support.arrays import Array, Floats

CALIBRATION_BINS = 10


def log_likelihood(log_proba: Floats, labels: Array) -> float:
    if log_proba.shape[1] == 2:  # indexing is slow across two columns
        return float(np.where(labels, log_proba[:, 1], log_proba[:, 0]).sum() / len(labels))
    return float(log_proba[np.arange(len(labels)), labels].mean())


def accuracy(log_proba: Floats, labels: Array) -> float:
    # argmax is slow across two columns.
    predicted = log_proba[:, 1] > log_proba[:, 0] if log_proba.shape[1] == 2 else log_proba.argmax(axis=1)
    return np.count_nonzero(predicted == labels) / len(labels)


def brier(log_proba: Floats, labels: Array) -> float:
    """Half the sum of squares over the classes, which for two is the square for either."""
    if log_proba.shape[1] == 2:
        return float(((np.exp(log_proba[:, 1]) - labels) ** 2).mean())
    return float(((np.exp(log_proba) - np.eye(log_proba.shape[1])[labels]) ** 2).sum(axis=1).mean() / 2)


def auc(truth: Array, ranking: Floats) -> float:
    """The chance that a true case outranks a false one; NaN without both. Far quicker than scikit-learn's."""
    is_true = truth != 0
    true, false = ranking.compress(is_true), ranking.compress(~is_true)
    true.sort()
    false.sort()
    if not (len(true) and len(false)):
        return math.nan
    below = (false.searchsorted(true, "left") + false.searchsorted(true, "right")).sum()
    return float(below / (2 * len(true) * len(false)))


def mean_auc(log_proba: Floats, labels: Array) -> float:
    """Of each class that occurs against the rest, averaged."""
    if log_proba.shape[1] == 2:
        return auc(labels, log_proba[:, 1] - log_proba[:, 0])
    return float(np.mean([auc(labels == label, log_proba[:, label]) for label in np.unique(labels)]))


def calibration_bins(log_proba: Floats, labels: Array) -> list[list[float]]:
    """By bin of probability: the rows, the hits expected and the hits seen. Sums can be pooled.

    With two classes the probability is the second's, and with more it is the predicted class's.
    """
    predicted = 1 if log_proba.shape[1] == 2 else log_proba.argmax(axis=1)
    probability = np.exp(log_proba[:, 1] if log_proba.shape[1] == 2 else log_proba.max(axis=1))
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        np.bincount(bins, weights, CALIBRATION_BINS).tolist()
        for weights in (None, probability, labels == predicted)
    ]


def cross_counts(rows: Array, columns: Array, shape: tuple[int, int] | None = None) -> Array:
    """How often each pair of numbers occurs, such as a task and a class."""
    counts = np.zeros(shape or (rows.max() + 1, columns.max() + 1), dtype=np.int64)
    np.add.at(counts, (rows, columns), 1)
    return counts
