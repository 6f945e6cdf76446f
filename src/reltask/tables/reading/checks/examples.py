"""Tables in which a row is not one example: it is a part of one, or stands for many."""

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.tables.reading import rules
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.features import Features, are_whole, gaps_of, is_number, value_numbers
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.spelling import fold, listed

_HARDLY_EVER, _OFTEN = 0.05, 0.3  # filled
_LEAST_ROWS = 10
_MOST_COUNTED_COLUMNS, _MOST_COUNTED_ROWS = 30, 200_000
_SURPRISE, _SURPRISE_IF_NAMED = 12.0, 3.0  # in log-likelihood


def check_examples(label: str, features: Features, labelled: Labelled, questions: Questions) -> None:
    _check_split_rows(label, features, labelled, questions)
    if features.width <= _MOST_COUNTED_COLUMNS and len(labelled.rows) <= _MOST_COUNTED_ROWS:
        _check_counts(features.take(labelled.rows), labelled, questions)


def _check_split_rows(label: str, features: Features, labelled: Labelled, questions: Questions) -> None:
    """An export with a row for each event has the measurements on one row, and the outcome on another."""
    is_labelled = np.bincount(labelled.rows, minlength=len(features)) > 0
    if np.count_nonzero(~is_labelled) < _LEAST_ROWS:
        return
    elsewhere = []
    for name, column in features.items():
        filled = ~gaps_of(column)
        if filled[is_labelled].mean() <= _HARDLY_EVER and filled[~is_labelled].mean() >= _OFTEN:
            elsewhere.append(name)
    if 2 * len(elsewhere) >= features.width:
        questions.about(
            label,
            f"is filled on other rows than the features {listed(elsewhere, most=5)}, so there is nothing to "
            "learn from. Join each item's rows, so that its outcome stands on the same row as its "
            "measurements.",
        )


def _check_counts(features: Features, labelled: Labelled, questions: Questions) -> None:
    """In a table of counts, a pattern of features recurs with each label, and never twice with one."""
    discrete = {
        name: column for name, column in features.items() if not is_number(column) or are_whole(column)
    }
    n_classes = len(labelled.classes)
    chance_of_differing = 1 - labelled.base_rates
    for name, counts in discrete.items():
        if not is_number(counts) or not np.fmin.reduce(counts) >= 0 or np.fmax.reduce(counts) < 2:
            continue
        patterns = _patterns(
            [labelled.tasks, *(value_numbers(discrete[other]) for other in discrete if other != name)]
        )
        if np.bincount(patterns * n_classes + labelled.labels).max() > 1:
            continue
        recurs = np.bincount(patterns)[patterns] > 1
        surprise = -np.log(chance_of_differing[recurs]).sum() / 2
        needed = _SURPRISE_IF_NAMED if rules.COUNTS.fullmatch(fold(name)) else _SURPRISE
        if surprise > needed and recurs.mean() > 1 / 3:
            questions.about(
                name,
                "seems to count how many examples each row stands for. A table needs one row for each "
                "example, so repeat each row that many times, and drop the column.",
            )


def _patterns(columns: list[Ints]) -> Ints:
    """Rows that are equal in all these columns share a number."""
    patterns = np.zeros(len(columns[0]), dtype=np.int64)
    for values in columns:
        patterns = pd.factorize(patterns * (values.max() + 1) + values)[0]
    return patterns
