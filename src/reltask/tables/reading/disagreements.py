"""Where the tasks of one table were written down by different rules."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reltask.evaluation.metrics import cross_counts
from reltask.support.arrays import Ints
from reltask.tables.reading.leaks import Labelled
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.spelling import listed

_CHANCE = 0.01
_MANY_ZEROS, _HARDLY_ANY = 0.2, 0.01  # shares of a task's rows
_LEAST_ZEROS, _LEAST_OTHER_ROWS, _LEAST_VALUES = 3, 30, 10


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
