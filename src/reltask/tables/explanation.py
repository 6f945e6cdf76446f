"""What a fitted model makes of each source, task and row, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.answers.baselines import TARGET_ONLY
from reltask.tables.answers.similarity import Similarity
from reltask.tables.answers.validation import Validation
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.labels import UNLABELLED

ALIKE, PARTLY, UNLIKE, CANNOT_TELL = "alike", "partly alike", "unlike", "cannot tell"
SOURCE_COLUMNS = [
    *("source", "rows", "positive_share", "relevance", "relevance_low", "relevance_high"),
    *("likeness", "matching_share", "agreement"),
]
WIDEST_INTERVAL = 0.6  # of a relevance that says anything, unless it is near 0 or 1
TOSS_UP = 0.2  # between the two likeliest classes: 40 to 60% if there are only two


def source_table(
    dataset: Dataset, estimator: Any, predicted: Ints, agreement: dict[str, float], can_tell: bool
) -> pd.DataFrame:
    """The most relevant first. `predicted` is the target's model's class for each labelled row."""
    numbers, labelled = estimator.sources_.astype(np.int64), dataset.labelled_rows()
    tasks, labels = dataset.tasks[labelled], dataset.labels[labelled]
    names = [dataset.task_names[number] for number in numbers]
    rows = np.bincount(tasks)[numbers]
    relevance = getattr(estimator, "relevance_", np.full(len(numbers), np.nan))
    low, high = getattr(estimator, "relevance_interval_", np.full((len(numbers), 2), np.nan)).T
    is_open = (high - low > WIDEST_INTERVAL) & (np.abs(relevance - 0.5) < 0.4)
    likeness = np.select(
        [
            np.isnan(relevance),
            is_open | (not can_tell),
            relevance >= 0.75,
            relevance > 0.25,
        ],
        ["", CANNOT_TELL, ALIKE, PARTLY],
        UNLIKE,
    )
    positive_share = np.bincount(tasks, labels)[numbers] / rows if len(dataset.classes) == 2 else np.nan
    matching_share = np.bincount(tasks, labels == predicted)[numbers] / rows
    agreements = [agreement.get(name, np.nan) for name in names]
    columns = (names, rows, positive_share, relevance, low, high, likeness, matching_share, agreements)
    table = pd.DataFrame(dict(zip(SOURCE_COLUMNS, columns, strict=True)))
    return table.sort_values(
        ["relevance", "matching_share"], ascending=False, kind="stable", ignore_index=True
    )


def row_table(
    dataset: Dataset,
    is_target: Bools,
    predicted: Ints,
    relevance: Floats | float,
    label_probability: Floats | float,
) -> pd.DataFrame:
    """Every row of the input, in order. The last two arguments are for the labelled ones."""
    rows, labelled = np.arange(len(dataset.labels)), dataset.labelled_rows()
    role = np.where(dataset.labels == UNLABELLED, 2, is_target)
    role[predicted] = 3
    numbers = np.full((2, len(rows)), np.nan)
    numbers[0, labelled], numbers[1, labelled] = relevance, label_probability
    return row_identifiers(dataset, rows).assign(
        label=np.array([*dataset.classes, ""], dtype=object)[dataset.labels],
        role=np.array(["source", "target", "unused", "predicted"], dtype=object)[role],
        relevance=numbers[0],
        label_probability=numbers[1],
    )


def row_identifiers(dataset: Dataset, rows: Ints) -> pd.DataFrame:
    table = pd.DataFrame(
        {"row": dataset.rows[rows], "task": np.array(dataset.task_names, dtype=object)[dataset.tasks[rows]]}
    )
    return table if dataset.item_names is None else table.assign(item=dataset.item_names.array[rows])


def are_toss_ups(proba: Floats) -> Bools:
    ordered = np.sort(proba, axis=1)
    return ordered[:, -1] - ordered[:, -2] < TOSS_UP


def task_table(
    dataset: Dataset, similarity: Similarity | None, validation: Validation | None, method: str
) -> pd.DataFrame:
    """Each task's group, and its held-out scores if it was tested."""
    sizes = np.bincount(dataset.tasks[dataset.labelled_rows()], minlength=len(dataset.task_names))
    members = [] if similarity is None else similarity.members()
    group = {name: number for number, names in enumerate(members, 1) for name in names}
    table = pd.DataFrame({"task": dataset.task_names, "rows": sizes})
    table["group"] = table["task"].map(group).astype("Int64")
    if validation is None:
        return table.assign(accuracy=np.nan, accuracy_alone=np.nan, gain=np.nan)
    by_row = {
        "accuracy": validation.is_right(method),
        "accuracy_alone": validation.is_right(TARGET_ONLY),
        "gain": validation.log_likelihood[method] - validation.log_likelihood[TARGET_ONLY],
    }
    return table.join(pd.DataFrame(by_row).groupby(dataset.tasks[validation.rows]).mean())
