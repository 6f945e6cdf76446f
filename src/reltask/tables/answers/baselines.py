"""The logistic or ridge regressions that a practitioner would fit. They share no features and no code with
our models, so that a loss of ours can show.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge

from reltask.support.arrays import Floats, Ints
from reltask.tables.answers.held_out import HeldOut
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.held_out_numbers import HeldOutNumbers
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.spelling import words

STRENGTHS = (0.001, 0.01, 0.1, 1.0, 10.0)  # scikit-learn's C
_TEXT_LENGTH = 3.0  # of a text's vector, so that one C suits words and standardised numbers
_MOST_DEVIATIONS = 5.0
_LEAST_COUNT_COLUMNS = 200
_MOST_DENSE_CELLS = 200_000


class Baseline:
    """Counts words once. All that is learned, such as a mean or an IDF, comes from a fit's training rows."""

    def __init__(self, dataset: Dataset) -> None:
        self._labels, self._n_classes = dataset.outcomes, len(dataset.classes)
        features = dataset.features.frame()
        self._numbers = features.select_dtypes("number").to_numpy(dtype=float)
        self._levels = [_one_hot(cells) for _, cells in features.items() if cells.dtype == "category"]
        self._counts = [_word_counts(cells) for _, cells in features.items() if cells.dtype == "str"]
        numbers = self._numbers
        if numbers.shape[1] >= _LEAST_COUNT_COLUMNS and (numbers >= 0).all() and (numbers == 0).mean() > 0.5:
            self._counts.append(sparse.csr_array(np.log1p(numbers)))  # a column for each word
            self._numbers = numbers[:, :0]

    def predict(self, train: Ints, test: Ints) -> Floats:
        """(strengths, test rows, columns): each class's log-probability, or the one expected number."""
        return self._logistic(train, test) if self._n_classes else self._ridge(train, test)[..., None]

    def _ridge(self, train: Ints, test: Ints) -> Floats:
        """With no training row, it gives the mean of all labels."""
        if not len(train):
            return np.full((len(STRENGTHS), len(test)), np.nanmean(self._labels))
        X, X_test = self._features(train, test)
        copies = np.tile(self._labels[train, None], len(STRENGTHS))  # each gets a penalty of its own
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return Ridge(alpha=1 / np.array(STRENGTHS)).fit(X, copies).predict(X_test).T

    def _logistic(self, train: Ints, test: Ints) -> Floats:
        classes = np.arange(self._n_classes)
        if not len(train):
            return np.full((len(STRENGTHS), len(test), len(classes)), -np.log(len(classes)))
        X, X_test = self._features(train, test)
        # Half a row of each class, at the centre, gives a class with no training row some probability.
        centre = np.tile(X.mean(axis=0), (len(classes), 1))
        X = sparse.vstack([X, centre], format="csr") if sparse.issparse(X) else np.vstack([X, centre])
        y, weights = (
            np.r_[self._labels[train], classes],
            np.r_[np.ones(len(train)), np.full(len(classes), 0.5)],
        )
        model = LogisticRegression(warm_start=True, max_iter=200)
        found = []
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for strength in STRENGTHS:
                model.C = strength
                found.append(model.fit(X, y, weights).predict_proba(X_test))
        return np.log(np.maximum(found, 1e-12))

    def _features(self, train: Ints, test: Ints) -> tuple[Any, Any]:
        rows, n = np.r_[train, test], len(train)
        blocks = [levels[rows] for levels in self._levels] + [_tf_idf(own[rows], n) for own in self._counts]
        X = _standardised(self._numbers[rows], n)
        if blocks:
            X = sparse.hstack([X, *blocks], format="csr")
            X = X[:, np.union1d([0], X[:n].indices)]
            X = X.toarray() if X.shape[0] * X.shape[1] <= _MOST_DENSE_CELLS else X
        return X[:n], X[n:]


def _standardised(numbers: Floats, n: int) -> Floats:
    """With the median for a missing number and a flag for it, and a constant so that it is never empty."""
    gaps = np.isnan(numbers)
    for column in np.flatnonzero(gaps.any(axis=0)):
        known = numbers[:n, column][~gaps[:n, column]]
        numbers[gaps[:, column], column] = np.median(known) if len(known) else 0
    varies = np.ptp(numbers[:n], axis=0) > 0
    numbers -= numbers[:n].mean(axis=0)
    numbers /= np.where(varies, numbers[:n].std(axis=0), np.inf)
    np.clip(numbers, -_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=numbers)
    return np.column_stack([numbers, gaps[:, gaps[:n].any(axis=0)], np.zeros(len(numbers))])


def _one_hot(cells: pd.Series) -> Any:
    rows = np.arange(len(cells))
    return sparse.csr_array((np.ones(len(rows)), (rows, cells.cat.codes.to_numpy())))


def _terms(text: str) -> list[str]:
    single = words(text)
    return [*single, *map(" ".join, pairwise(single))] or [""]


def _word_counts(cells: pd.Series) -> Any:
    """1 + log count."""
    codes, texts = pd.factorize(cells)
    counts = sparse.csr_array(CountVectorizer(analyzer=_terms, dtype=np.float64).fit_transform(texts))
    counts.data = 1 + np.log(counts.data)
    return counts[codes]


def _tf_idf(counts: Any, n: int) -> Any:
    """Of the terms that recur in the first n rows, or in a small table, that occur there."""
    in_rows = np.bincount(counts[:n].indices, minlength=counts.shape[1])
    counts = counts[:, in_rows >= (2 if n > 200 else 1)]
    return _TEXT_LENGTH * TfidfTransformer().fit(counts[:n]).transform(counts) if counts.shape[1] else counts


def held_out_kind(dataset: Dataset) -> type[HeldOut]:
    return HeldOutClasses if dataset.numbers is None else HeldOutNumbers


def held_out_of(
    dataset: Dataset, rows: Ints, by_model: dict[str, Floats], folds: Ints | None = None
) -> HeldOut:
    kind = held_out_kind(dataset)
    return kind(dataset.outcomes[rows], dataset.items[rows], dataset.tasks[rows], by_model, folds)


def with_best_strength(dataset: Dataset, predicted: Floats, rows: Ints) -> Floats:
    """Of (strengths, ..., rows, columns). It is chosen in hindsight, so that any luck is the baseline's."""
    return predicted[totals_by_strength(dataset, predicted, rows).argmax()]


def totals_by_strength(dataset: Dataset, predicted: Floats, rows: Ints) -> Floats:
    fits = held_out_kind(dataset).fit_of(predicted, dataset.outcomes[rows])
    return fits.reshape(len(STRENGTHS), -1).sum(axis=1)
