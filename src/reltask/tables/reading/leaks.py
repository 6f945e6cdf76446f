"""Columns that know too much of the label: those filled in after the outcome, and a row's place in a list."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.spelling import quoted

_PURITY, _COVERAGE = 0.98, 0.5  # of the rows on one side that have a class, and of that class's rows
_BEYOND_CHANCE = 15.0  # in log-likelihood, against each task's own share of the class
_SAMPLE, _BINS, _LEAST_ROWS = 2000, 20, 30
_DECISIVE = 0.5  # of the labels' entropy
_ORDER_P_VALUE = 1e-3


@dataclass(frozen=True)
class Labelled:
    """One entry for each label."""

    rows: Ints  # of the sheet
    labels: Ints
    tasks: Ints
    classes: tuple[str, ...]


def gaps_of(cells: pd.Series) -> Bools:
    """Of a column of features."""
    return np.isnan(cells.to_numpy()) if cells.dtype == float else (cells == "").to_numpy(dtype=bool)


def check_gaps(features: pd.DataFrame, labelled: Labelled, questions: Questions) -> None:
    """Asks where being filled, or being empty, gives a class away."""
    labels, tasks, n_classes = labelled.labels, labelled.tasks, len(labelled.classes)
    cells_of_task = tasks * n_classes + labels
    base_rates = np.bincount(cells_of_task)[cells_of_task] / np.bincount(tasks)[tasks]
    totals = np.bincount(labels, minlength=n_classes)
    for name, cells in features.items():
        if not (gaps := gaps_of(cells)).any():
            continue
        gaps = gaps[labelled.rows]
        for state, side in (("filled", ~gaps), ("empty", gaps)):
            counts = np.bincount(labels[side], minlength=n_classes)
            top = counts.argmax()
            if counts[top] < max(_PURITY * counts.sum(), _COVERAGE * totals[top]):
                continue
            surprise = -np.log(base_rates[side]).sum() + _log_likelihood(counts[top], counts.sum())
            if surprise > _BEYOND_CHANCE:
                questions.about(
                    str(name),
                    f"gives the label away: of the {counts.sum():,} labelled rows where it is {state}, "
                    f"{counts[top]:,} are {quoted(labelled.classes[top])}. If it is known only after the "
                    "outcome, leave it out with --ignore.",
                )
                break


def _log_likelihood(hits: int, count: int) -> float:
    """Of so many hits, at their own rate."""
    return sum(part * np.log(part / count) for part in (hits, count - hits) if part)


def decisive_columns(features: pd.DataFrame, labelled: Labelled) -> set[str]:
    """Those that alone explain half of the labels' entropy, with each row left out in turn."""
    if len(labelled.rows) < _LEAST_ROWS:
        return set()
    sample = np.random.default_rng(0).permutation(len(labelled.rows))[:_SAMPLE]
    rows, labels = labelled.rows[sample], labelled.labels[sample]
    shares = np.bincount(labels)[labels] / len(labels)
    decisive = set()
    for name, cells in features.items():
        bins = _bins(cells.to_numpy()[rows]) if cells.dtype == float else pd.factorize(cells.iloc[rows])[0]
        pairs = bins * len(labelled.classes) + labels
        left_out = (np.bincount(pairs)[pairs] - 1 + shares) / np.bincount(bins)[bins]
        if np.log(left_out).sum() > (1 - _DECISIVE) * np.log(shares).sum():
            decisive.add(str(name))
    return decisive


def _bins(values: Floats) -> Ints:
    """By rank. Equal values share one, and so do gaps."""
    return np.searchsorted(np.sort(values), values) * _BINS // len(values)


def check_order(name: str, values: Floats, labelled: Labelled, questions: Questions) -> None:
    """A column that counts the rows is left out. If it goes with the label, it may be a rank."""
    from scipy.stats import kruskal

    within_task = pd.Series(values[labelled.rows]).groupby(labelled.tasks).rank(pct=True)
    by_class = [own for _, own in within_task.groupby(labelled.labels)]
    if within_task.nunique() > 1 and len(by_class) > 1 and kruskal(*by_class).pvalue < _ORDER_P_VALUE:
        questions.add(
            f"Column {name!r} counts the rows, and goes with the label. If it is a row number in a sorted "
            "table, leave it out with --ignore. If it is a rank, name it with --numeric."
        )
