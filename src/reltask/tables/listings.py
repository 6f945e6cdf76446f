"""The output tables that list every source, task, row and prediction."""

from typing import Any

import numpy as np
import pandas as pd

from reltask.support.arrays import Bools, Ints, rows_by_value
from reltask.tables.answers.baselines import held_out_kind
from reltask.tables.answers.held_out import OURS, TARGET_ONLY, HeldOut
from reltask.tables.answers.likeness import CANNOT_TELL
from reltask.tables.answers.similarity import Similarity
from reltask.tables.fitting import Fitted
from reltask.tables.model import Model
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.dataset import Dataset
from reltask.tables.reading.labels import UNLABELLED

TOSS_UP = 0.2  # between the two likeliest classes: 40 to 60% if there are only two


def source_table(fitted: Fitted, likeness: pd.DataFrame, estimator: Any) -> pd.DataFrame:
    """The most alike first. `likeness` is indexed by task, in the order of the estimator's sources."""
    numbers = likeness.index.to_numpy(dtype=np.int64)
    dataset, tasks, labels = fitted.dataset, fitted.tasks, fitted.labels
    sizes = np.bincount(tasks)[numbers]
    low, high = getattr(estimator, "relevance_interval_", np.full((len(numbers), 2), np.nan)).T
    table = pd.DataFrame({"source": np.array(dataset.task_names, dtype=object)[numbers], "rows": sizes})
    table = table.assign(
        positive_share=np.bincount(tasks, labels)[numbers] / sizes if len(dataset.classes) == 2 else np.nan,
        **likeness.reset_index(drop=True),
        relevance=getattr(estimator, "relevance_", np.nan),
        relevance_low=low,
        relevance_high=high,
    )
    return table.sort_values("agreement", ascending=False, kind="stable", ignore_index=True)


def task_table(
    fitted: Fitted, similarity: Similarity, likeness: pd.DataFrame, tested: HeldOut | None
) -> pd.DataFrame:
    """Each task's group, and its held-out scores if it was tested."""
    names = fitted.dataset.task_names
    table = pd.DataFrame({"task": names, "rows": np.bincount(fitted.tasks, minlength=len(names))})
    group = {name: number for number, members in enumerate(similarity.members(), 1) for name in members}
    table["group"] = table["task"].map(group).astype("Int64").where(_has_group(fitted, similarity, likeness))
    score = held_out_kind(fitted.dataset).headline_score
    scores = pd.DataFrame(np.nan, table.index, [score, f"{score}_alone", "gain"])
    if tested is not None:
        gains = tested.gain(TARGET_ONLY).mean(axis=0)
        for task, rows in rows_by_value(tested.tasks):
            ours, alone = tested.score_of(OURS, rows), tested.score_of(TARGET_ONLY, rows)
            gain = np.log((alone + 1e-300) / (ours + 1e-300)) if fitted.scale else gains[rows].mean()
            scores.loc[task] = ours, alone, gain
    return table.join(scores)


def _has_group(fitted: Fitted, similarity: Similarity, likeness: pd.DataFrame) -> Bools:
    """For each task. None has a group where the report says that it cannot tell."""
    has_group = np.full(len(fitted.dataset.task_names), similarity.has_signal)
    if fitted.options.all_tasks:
        return has_group
    unclear = likeness.index[likeness["likeness"] == CANNOT_TELL]
    has_group[unclear] = False
    # The target may seem to stand alone only because its likeness to those is unknown.
    is_target = ~np.isin(similarity.tasks, likeness.index)
    companions = similarity.tasks[~is_target & np.isin(similarity.groups, similarity.groups[is_target])]
    if len(unclear) and not has_group[companions].any():
        has_group[similarity.tasks[is_target]] = False
    return has_group


def row_table(dataset: Dataset, target: int | None, is_predicted: Bools, estimator: Any) -> pd.DataFrame:
    """Every row of the input, in order. `estimator` is the target's, or None if every task is one."""
    is_target = (dataset.tasks == target) | (estimator is None)
    is_unused = dataset.labels == UNLABELLED
    role = np.select([is_predicted, is_unused, is_target], ["predicted", "unused", "target"], "source")
    relevance = np.full(len(role), np.nan)
    if target is not None:
        relevance[~is_unused] = getattr(estimator, "row_relevance_", np.nan)
    label = dataset.outcomes
    if dataset.classes:
        label = np.array([*dataset.classes, ""], dtype=object)[label]
    return _identifiers(dataset, np.arange(len(role))).assign(label=label, role=role, relevance=relevance)


def prediction_table(dataset: Dataset, model: Model, rows: Ints) -> pd.DataFrame:
    """Of the unlabelled `rows`, each for its own task."""
    proba = model.predict(dataset.features.take(rows), Coded(dataset.tasks[rows], dataset.task_names))
    if model.scale:
        return _identifiers(dataset, rows).join(pd.DataFrame(model.predictions(proba)))
    weighed = proba
    if model.threshold is not None:  # so that the two classes are level at the threshold
        weighed = proba * [model.threshold, 1 - model.threshold]
    second, first = np.sort(weighed, axis=1)[:, -2:].T
    is_toss_up = first - second < TOSS_UP * weighed.sum(axis=1)
    return _identifiers(dataset, rows).join(pd.DataFrame(model.predictions(proba) | {"toss_up": is_toss_up}))


def _identifiers(dataset: Dataset, rows: Ints) -> pd.DataFrame:
    tasks = np.array(dataset.task_names, dtype=object)[dataset.tasks[rows]]
    table = pd.DataFrame({"row": dataset.rows[rows], "task": tasks})
    return table if dataset.item_names is None else table.assign(item=dataset.item_names.array[rows])
