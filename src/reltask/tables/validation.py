"""Did transfer help? Cross-validation on the target's rows, against target-only and pooled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

import reltask
from reltask.reading.dataset import Dataset
from reltask.support.arrays import Floats, Ints
from reltask.tables.fitting import fit_rows

TARGET_ONLY, POOLED = "target only", "pooled"
HELPED, HURT, NO_DIFFERENCE, TOO_FEW = "helped", "hurt", "no real difference", "too few rows to tell"
MARGIN = 0.03  # of mean log-likelihood: what the paper's claims also count as equal
LEAST_ITEMS = 10
LEAST_PER_CLASS = 3


@dataclass(frozen=True)
class Gain:
    """The method's mean held-out log-likelihood minus a baseline's, with a 95% interval."""

    baseline: str
    mean: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class Validation:
    folds: int
    scores: pd.DataFrame  # a row for the method and each baseline
    gains: list[Gain]  # over target-only, then over pooled


def splits(dataset: Dataset, target: int, folds: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Training rows, of all tasks, and held-out rows of the target, with no item on both sides.

    Folds are not stratified, since that would tell each model the held-out rows' share of positives.
    """
    labelled, own = dataset.labelled_rows(), dataset.labelled_rows(target)
    items = np.random.default_rng(seed).permutation(pd.unique(dataset.items[own]))
    for held_out in np.array_split(items, folds):
        is_held_out = np.isin(dataset.items, held_out)
        yield labelled[~is_held_out[labelled]], own[is_held_out[own]]


def usable_folds(dataset: Dataset, target: int, folds: int) -> int:
    """No more than the target has items, and none if it has only one."""
    folds = min(folds, len(np.unique(dataset.items[dataset.labelled_rows(target)])))
    return folds if folds > 1 else 0


def cross_validate(
    dataset: Dataset,
    target: int,
    method: str,
    folds: int,
    seed: int,
    verbose: bool,
    advance: Callable[[], object],
) -> Validation:
    held_out, by_fold = [], []
    for train, test in splits(dataset, target, folds, seed):
        held_out.append(test)
        by_fold.append(_log_probabilities(dataset, train, test, target, method, seed, verbose))
        advance()

    rows = np.concatenate(held_out)
    labels, fold = dataset.labels[rows], np.repeat(np.arange(folds), list(map(len, held_out)))
    names, log_probas = (method, TARGET_ONLY, POOLED), np.concatenate(by_fold, axis=1)
    scores = [
        {"model": name, **_scores(own, labels, fold)} for name, own in zip(names, log_probas, strict=True)
    ]
    ours, *others = log_probas[:, np.arange(len(rows)), labels]
    gains = [
        gain(name, ours - theirs, dataset.items[rows], labels, folds)
        for name, theirs in zip(names[1:], others, strict=True)
    ]
    return Validation(folds, pd.DataFrame(scores), gains)


def _log_probabilities(
    dataset: Dataset, train: Ints, test: Ints, target: int, method: str, seed: int, verbose: bool
) -> Floats:
    """(3, test rows, 2), from the method, target-only and pooled."""
    y, tasks = dataset.labels[train], dataset.tasks[train]
    fitted = fit_rows(method, dataset.features, train, y, tasks, target, seed=seed, verbose=verbose)
    X, X_test = fitted.encode(dataset.features, train), fitted.encode(dataset.features, test)
    baselines = (
        reltask.HierarchicalClassifier().fit(X[rows], y[rows]) for rows in (tasks == target, slice(None))
    )
    return np.array([model.predict_log_proba(X_test) for model in (fitted.estimator, *baselines)])


def gain(baseline: str, differences: Floats, items: Ints, labels: Ints, folds: int) -> Gain:
    """A t interval for the mean of paired differences, in which the rows of an item count as one draw.

    The folds share training rows, so the plain interval is too narrow. Nadeau and Bengio's correction
    widens it, and benchmarks/interval_coverage.py measures the result.
    """
    mean = float(differences.mean())
    _, item = np.unique(items, return_inverse=True)
    totals = np.bincount(item, differences - mean)
    n = len(totals)
    # A rare class carries most of the loss, and an interval from rows that lack it would be far too narrow.
    if n < LEAST_ITEMS or min(len(np.unique(item[labels == label])) for label in (0, 1)) < LEAST_PER_CLASS:
        return Gain(baseline, mean, np.nan, np.nan, TOO_FEW)
    error = np.sqrt(n / (n - 1) * (totals**2).sum()) / len(differences)
    error *= np.sqrt(1 + folds / (folds - 1))
    reach = float(stats.t.ppf(0.975, n - 1) * error)
    low, high = mean - reach, mean + reach
    if low > 0 or high < 0:
        verdict = HELPED if mean > 0 else HURT
    else:
        verdict = NO_DIFFERENCE if low >= -MARGIN and high <= MARGIN else TOO_FEW
    return Gain(baseline, mean, low, high, verdict)


def _scores(log_proba: Floats, labels: Ints, fold: Ints) -> dict[str, float]:
    return {
        "log_likelihood": float(log_proba[np.arange(len(labels)), labels].mean()),
        "accuracy": float((log_proba.argmax(axis=1) == labels).mean()),
        "auc": auc_within_folds(log_proba[:, 1] - log_proba[:, 0], labels, fold),
        "brier": float(((np.exp(log_proba[:, 1]) - labels) ** 2).mean()),
    }


def auc_within_folds(logits: Floats, labels: Ints, fold: Ints) -> float:
    """Ranks only rows that one model scored: pooling the folds would punish a model for its intercept."""
    wins = pairs = 0.0
    for number in np.unique(fold):
        positive = labels[fold == number] == 1
        count = positive.sum()
        wins += stats.rankdata(logits[fold == number])[positive].sum() - count * (count + 1) / 2
        pairs += count * (len(positive) - count)
    return float(wins / pairs) if pairs else np.nan
