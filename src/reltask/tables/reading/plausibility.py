"""Asks about columns that would mislead a fit: they leak the label, or tasks wrote them by other rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reltask.evaluation.metrics import cross_counts
from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.spelling import listed, quoted

_PURITY, _COVERAGE = 0.98, 0.5  # of the rows on one side that have a class, and of that class's rows
_BEYOND_CHANCE = 15.0  # in log-likelihood, against each task's own share of the class
_SAMPLE, _BINS, _LEAST_ROWS = 2000, 20, 30
_DECISIVE = 0.5  # of the labels' entropy
_ORDER_P_VALUE = 1e-3
_CHANCE = 0.01
_MANY_ZEROS, _HARDLY_ANY = 0.2, 0.01  # shares of a task's rows
_LEAST_ZEROS, _LEAST_OTHER_ROWS, _LEAST_VALUES = 3, 30, 10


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


def check_classes(column: str, labelled: Labelled, task_names: Sequence[str], questions: Questions) -> None:
    """Asks where the tasks that use one class never use some others, as with 0/1 beside 1/2.

    A small task may lack a class by chance, so the gap must be unlikely given how common those others are.
    """
    classes = np.array(labelled.classes, dtype=object)
    counts = cross_counts(labelled.tasks, labelled.labels, (len(task_names), len(classes)))
    never_together = counts.T @ counts == 0
    for label in np.flatnonzero(counts.sum(axis=0) > 1) if len(classes) > 2 else []:
        uses = counts[:, label] > 0
        own, elsewhere = counts[uses].sum(axis=0), counts[~uses].sum(axis=0)
        foreign = elsewhere[never_together[label]].sum() / max(elsewhere.sum(), 1)
        # Any set of classes might have been the missing one, hence the power of two.
        if (1 - foreign) ** own.sum() < _CHANCE / 2.0 ** len(classes) or (
            foreign == 1 and own.sum() > own.max()
        ):
            these, others = (np.array(task_names)[own].tolist() for own in (uses, ~uses & counts.any(axis=1)))
            questions.about(
                column,
                f"has {listed(classes[own > 0].tolist())} for {listed(these, most=3)}, but "
                f"{listed(classes[elsewhere > 0].tolist())} for {listed(others, most=3)}. If the tasks code "
                "the same classes differently, spell them alike.",
            )
            return


def check_zeros(features: pd.DataFrame, tasks: Ints, task_names: Sequence[str], questions: Questions) -> None:
    """Asks where some tasks write 0 in a column whose other values never come near it."""
    sizes = np.bincount(tasks)
    for name, cells in features.items():
        if cells.dtype != float or np.count_nonzero(is_zero := cells.to_numpy() == 0) < _LEAST_ZEROS:
            continue
        zeros = np.bincount(tasks[is_zero], minlength=len(sizes))
        writes_zero = zeros >= np.maximum(_LEAST_ZEROS, _MANY_ZEROS * sizes)
        other_rows = cells[~writes_zero[tasks]].count() if writes_zero.any() else 0
        if other_rows < _LEAST_OTHER_ROWS or zeros[~writes_zero].sum() > _HARDLY_ANY * other_rows:
            continue
        values = cells[~is_zero].dropna()
        is_measured = values.groupby(tasks[values.index]).nunique().max() >= _LEAST_VALUES
        if is_measured and values.quantile(0.01) > values.median() / 4 > 0:
            questions.about(
                str(name),
                f"is 0 in {zeros[writes_zero].sum():,} rows of "
                f"{listed(np.array(task_names)[writes_zero].tolist(), most=3)}, and elsewhere near "
                f"{values.median():.4g}. If 0 means not measured, say so with --missing {f'{name}=0'!r}.",
            )
