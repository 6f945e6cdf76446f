"""Tasks that wrote the same thing in different ways, such as 0/1 at one site and 1/2 at another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reltask.evaluation.metrics import cross_counts
from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import Features, is_number
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.spelling import abbreviates, listed

_CHANCE = 0.01
_MOST_VALUES = 12  # of a category whose spellings are compared
_MANY_ZEROS, _HARDLY_ANY = 0.2, 0.01  # shares of a task's rows
_LEAST_ZEROS, _LEAST_OTHER_ROWS, _LEAST_VALUES = 3, 30, 10


def check_classes(column: str, labels: Coded, tasks: Coded, questions: Questions) -> None:
    """Of the labelled rows."""
    counts = cross_counts(tasks.codes, labels.codes, (len(tasks.names), len(labels.names)))
    if (camp := _camp_apart(counts)) is not None:
        advice = "If the tasks code the same classes differently, spell them alike."
        questions.about(column, f"{_two_camps(counts, camp, labels.names, tasks.names)}. {advice}")


def check_features(features: Features, tasks: Coded, questions: Questions) -> None:
    for name, column in features.items():
        doubt = ""
        if is_number(column):
            doubt = _zeros_for_gaps(name, column, tasks) or _shifted_codes(column, tasks)
        elif isinstance(column, Coded):
            doubt = _other_words(column, tasks)
        if doubt:
            questions.about(name, doubt)


def _camp_apart(counts: Ints) -> Bools | None:
    """The tasks that use one value, if they never use some others. `counts` is (tasks, values).

    A small task may lack a value by chance, so the gap must be unlikely given how common those others are.
    """
    n_values = counts.shape[1]
    if n_values <= 2:
        return None
    never_together = counts.T @ counts == 0
    for value in np.flatnonzero(counts.sum(axis=0) > 1):
        camp = counts[:, value] > 0
        inside, outside = counts[camp].sum(axis=0), counts[~camp].sum(axis=0)
        foreign = outside[never_together[value]].sum() / max(outside.sum(), 1)
        # Any set of values might have been the missing one, hence the power of two.
        is_unlikely = (1 - foreign) ** inside.sum() < _CHANCE / 2.0**n_values
        if is_unlikely or (foreign == 1 and inside.sum() > inside.max()):
            return camp
    return None


def _two_camps(counts: Ints, camp: Bools, values: Sequence[str], tasks: Sequence[str]) -> str:
    parts = []
    for side in (camp, ~camp & counts.any(axis=1)):
        used = _chosen(values, counts[side].any(axis=0))
        parts.append(f"{listed(used)} for {listed(_chosen(tasks, side), most=3)}")
    return f"has {parts[0]}, but {parts[1]}"


def _chosen(names: Sequence[str], is_chosen: Any) -> list[str]:
    return [names[at] for at in np.flatnonzero(is_chosen).tolist()]


def _shifted_codes(values: Floats, tasks: Coded) -> str:
    """Some tasks have 0 and 1, and the others 1 and 2."""
    if np.fmin.reduce(values) != 0 or np.fmax.reduce(values) != 2:
        return ""
    filled = ~np.isnan(values)
    if (values[filled] % 1).any():
        return ""
    counts = cross_counts(tasks.codes[filled], values[filled].astype(np.int64), (len(tasks.names), 3))
    camp = counts[:, 0] > 0
    has_both = (counts[:, 1] > 0) & (counts[:, [0, 2]] > 0).T
    if counts[camp, 2].any() or not has_both.any(axis=1).all() or _camp_apart(counts) is None:
        return ""
    return f"{_two_camps(counts, camp, '012', tasks.names)}. If they mean the same, code them alike."


def _other_words(column: Coded, tasks: Coded) -> str:
    """Most tasks share a few values, and the rest have others. Not so with wards: each task has its own."""
    if not 4 <= sum(map(bool, column.names)) <= 2 * _MOST_VALUES:
        return ""
    counts = cross_counts(tasks.codes, column.codes, (len(tasks.names), len(column.names)))
    counts[:, [not name for name in column.names]] = 0
    camp = counts[:, np.count_nonzero(counts, axis=0).argmax()] > 0
    shared = counts[camp].any(axis=0)
    camp = counts[:, shared].sum(axis=1) > 0
    rest = ~camp & (np.count_nonzero(counts, axis=1) > 1)
    if not rest.any() or counts[np.ix_(camp, counts[rest].any(axis=0))].any():
        return ""
    theirs, others = _chosen(column.names, shared), _chosen(column.names, counts[rest].any(axis=0))
    is_outnumbered = (
        camp.sum() > rest.sum() and len(others) <= len(theirs) and _camp_apart(counts) is not None
    )
    if not is_outnumbered and not all(abbreviates(value, theirs) for value in others):
        return ""
    return f"{_two_camps(counts, camp, column.names, tasks.names)}. If they mean the same, spell them alike."


def _zeros_for_gaps(name: str, values: Floats, tasks: Coded) -> str:
    """Some tasks write 0 in a column whose other values never come near it."""
    if np.count_nonzero(is_zero := values == 0) < _LEAST_ZEROS:
        return ""
    zeros = np.bincount(tasks.codes[is_zero], minlength=len(tasks.names))
    writes_zero = zeros >= np.maximum(_LEAST_ZEROS, _MANY_ZEROS * tasks.counts())
    filled = ~np.isnan(values)
    other_rows = np.count_nonzero(filled & ~writes_zero[tasks.codes]) if writes_zero.any() else 0
    if other_rows < _LEAST_OTHER_ROWS or zeros[~writes_zero].sum() > _HARDLY_ANY * other_rows:
        return ""
    measured = pd.Series(values[filled & ~is_zero])
    varies = measured.groupby(tasks.codes[filled & ~is_zero]).nunique().max() >= _LEAST_VALUES
    if not (varies and measured.quantile(0.01) > measured.median() / 4 > 0):
        return ""
    typical = float(f"{measured.median():.2g}")
    return (
        f"is 0 in {zeros[writes_zero].sum():,} rows of {listed(_chosen(tasks.names, writes_zero), most=3)}, "
        f"and elsewhere near {typical:g}. If 0 means not measured, say so with "
        f"--missing {f'{name}=0'!r}."
    )
