"""From held-out log-likelihoods to an interval and a verdict."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import xlogy

from reltask.evaluation.metrics import cross_counts
from reltask.support.arrays import Floats, Ints

HELPED, HURT, NO_DIFFERENCE = "helped", "hurt", "no real difference"
TOO_FEW, NOT_TESTED = "too few rows to tell", "not tested"
MARGIN = 0.03  # of mean log-likelihood: what the paper's claims also count as equal
LEAST_ITEMS = 10
LEAST_PER_CLASS = 3


@dataclass(frozen=True)
class Gain:
    """The method's mean held-out log-likelihood minus a baseline's, with a 90% interval.

    A verdict names one direction, so each end of the interval is a one-sided 95% bound.
    """

    baseline: str
    mean: float
    low: float
    high: float
    verdict: str

    @classmethod
    def of(cls, baseline: str, mean: float, error: float, draws: int, has_signal: bool) -> "Gain":
        """With no signal, the better of two guesses has not helped."""
        reach = float(stats.t.ppf(0.95, draws - 1) * error)
        low, high = mean - reach, mean + reach
        if low > 0:
            verdict = HELPED if has_signal else NO_DIFFERENCE
        elif high < 0:
            verdict = HURT
        else:
            verdict = NO_DIFFERENCE if low >= -MARGIN and high <= MARGIN else TOO_FEW
        return cls(baseline, mean, low, high, verdict)


def gain(
    baseline: str, differences: Floats, items: Ints, labels: Ints, folds: int, has_signal: bool = True
) -> Gain:
    """A t interval for the mean of paired differences."""
    mean, error = float(differences.mean()), standard_error(differences, items, labels, folds)
    if np.isnan(error):
        return Gain(baseline, mean, np.nan, np.nan, TOO_FEW)
    return Gain.of(baseline, mean, error, len(np.unique(items)), has_signal)


def standard_error(by_row: Floats, items: Ints, labels: Ints, folds: int) -> float:
    """Of the mean of held-out values, where the rows of an item count as one draw. NaN with too few.

    The folds share training rows, so the plain error is too small. Nadeau and Bengio (2003) correct it.
    """
    _, item = np.unique(items, return_inverse=True)
    totals = np.bincount(item, by_row - by_row.mean())
    n = len(totals)
    # A rare class carries most of the loss, and an interval from rows that lack it would be far too narrow.
    common = sum(len(np.unique(item[labels == label])) >= LEAST_PER_CLASS for label in np.unique(labels))
    if n < LEAST_ITEMS or common < 2:
        return np.nan
    plain = np.sqrt(n / (n - 1) * (totals**2).sum()) / len(by_row)
    return float(plain * np.sqrt(1 + folds / (folds - 1)))


def signal(log_likelihoods: Floats, labels: Ints, tasks: Ints) -> float:
    """How much better, in total, the rows were predicted than by their own task's share of each class."""
    counts = cross_counts(tasks, labels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return float(log_likelihoods.sum() - xlogy(counts, shares).sum())
