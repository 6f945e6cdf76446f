"""How good are the held-out predictions? Each score has a 95% interval, in which an item counts once."""

import numpy as np
import pandas as pd
from scipy import stats

from reltask.evaluation import metrics
from reltask.support.arrays import Floats, Ints
from reltask.tables.answers.verdicts import standard_error

SCORES = ("log_likelihood", "accuracy", "auc", "brier")
_THRESHOLDS = np.append([0.001, 0.002, 0.005], np.arange(1, 100) / 100)
_Z = stats.norm.ppf(0.975)


def held_out_scores(
    log_probas: Floats, labels: Ints, items: Ints, tasks: Ints, fold_of: Ints
) -> dict[str, float]:
    """`log_probas` are (repeats, rows, classes), and `fold_of` is (repeats, rows)."""
    n_folds, n_items = int(fold_of.max()) + 1, len(np.unique(items))
    truth = np.eye(log_probas.shape[2])[labels]

    def mean_with_interval(by_row: Floats, least: float, most: float) -> list[float]:
        reach = stats.t.ppf(0.975, n_items - 1) * standard_error(by_row, items, labels, n_folds)
        return [by_row.mean(), *(by_row.mean() + np.array([-reach, reach])).clip(least, most)]

    likelihoods = log_probas[:, np.arange(len(labels)), labels].mean(axis=0)
    squares = ((np.exp(log_probas) - truth) ** 2).sum(axis=2).mean(axis=0) / 2
    accuracy = float(np.mean(np.exp(log_probas).mean(axis=0).argmax(axis=1) == labels))
    auc = auc_within_folds(log_probas, labels, fold_of + n_folds * tasks)
    commonest = truth.mean(axis=0).max()
    found = {
        "log_likelihood": mean_with_interval(likelihoods, -np.inf, 0),
        "accuracy": [accuracy, *wilson_interval(accuracy, n_items)],
        "auc": [auc, *auc_interval(auc, n_items * (1 - commonest), n_items * commonest)],
        "brier": mean_with_interval(squares, 0, 1),
    }
    ends = ("", "_low", "_high")
    return {name + end: value for name in SCORES for end, value in zip(ends, found[name], strict=True)}


def threshold_table(log_proba: Floats, labels: Ints) -> pd.DataFrame:
    """What each threshold catches and costs. It is empty with more than two classes, or no positive row."""
    thresholds = _THRESHOLDS if log_proba.shape[1] == 2 and labels.any() else _THRESHOLDS[:0]
    is_flagged = np.exp(log_proba[:, 1]) >= thresholds[:, None]
    flagged, caught = is_flagged.sum(axis=1), is_flagged[:, labels == 1].sum(axis=1)
    table = pd.DataFrame({"threshold": thresholds, "recall": caught / labels.sum()})
    return table.assign(precision=caught / np.where(flagged > 0, flagged, np.nan), flagged=flagged)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    low, high = stats.binomtest(round(share * count), count).proportion_ci(method="wilson")
    return min(low, share), max(high, share)


def auc_interval(auc: float, positives: float, negatives: float) -> tuple[float, float]:
    """Every true value a from which `auc` lies within 1.96 standard errors (Newcombe, 2006, method 5).

        variance(a) = a (1 - a) (1 + (N - 1) ((1 - a) / (2 - a) + a / (1 + a))) / (positives negatives)

    N is the mean of the two counts. The interval stays wide when a handful of positives all rank first.
    """
    if np.isnan(auc):
        return np.nan, np.nan
    a, others = np.linspace(0, 1, 2001), (positives + negatives) / 2 - 1
    variance = a * (1 - a) * (1 + others * ((1 - a) / (2 - a) + a / (1 + a))) / (positives * negatives)
    within = np.append(a[(a - auc) ** 2 <= _Z**2 * variance], auc)
    return float(within.min()), float(within.max())


def auc_within_folds(log_probas: Floats, labels: Ints, fold_of: Ints) -> float:
    """Ranks only rows that one model scored: pooling the folds would punish a model for its intercept.

    With more than two classes, each stands against the rest.
    """
    wins = pairs = 0.0
    for log_proba, folds in zip(log_probas, fold_of, strict=False):
        odds = log_proba - log_proba[:, ::-1] if log_proba.shape[1] == 2 else log_proba
        for fold in np.unique(folds):
            own, scores = labels[folds == fold], odds[folds == fold]
            for label in np.unique(own):
                if count := np.count_nonzero(own == label) * np.count_nonzero(own != label):
                    wins, pairs = wins + count * metrics.auc(own == label, scores[:, label]), pairs + count
    return wins / pairs if pairs else np.nan
