"""What a fitted model used and learned, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from reltask.models.paper.predictive import Predictive
from reltask.reading.dataset import Dataset
from reltask.reading.labels import UNLABELLED
from reltask.support.arrays import Ints, Matrix


def source_table(dataset: Dataset, estimator: Any) -> pd.DataFrame:
    """The most relevant first. Relevance is empty for a method that has no such notion."""
    numbers, labelled = estimator.sources_, dataset.labelled_rows()
    rows = np.bincount(dataset.tasks[labelled])[numbers]
    positives = np.bincount(dataset.tasks[labelled], dataset.labels[labelled])[numbers]
    low, high = getattr(estimator, "relevance_interval_", np.full((len(numbers), 2), np.nan)).T
    table = pd.DataFrame(
        {
            "source": [dataset.task_names[number] for number in numbers],
            "rows": rows,
            "positive_share": positives / rows,
            "relevance": getattr(estimator, "relevance_", np.nan),
            "relevance_low": low,
            "relevance_high": high,
        }
    )
    return table.sort_values("relevance", ascending=False, kind="stable", ignore_index=True)


def row_table(dataset: Dataset, target: int, estimator: Any) -> pd.DataFrame:
    """Every row of the input, in order."""
    relevance = np.full(len(dataset.labels), np.nan)
    relevance[dataset.labelled_rows()] = getattr(estimator, "row_relevance_", np.nan)
    role = 2 * (dataset.labels == UNLABELLED) + (dataset.tasks == target)
    return row_identifiers(dataset, np.arange(len(role))).assign(
        label=np.array([*dataset.classes, ""], dtype=object)[dataset.labels],
        role=np.array(["source", "target", "unused", "predicted"], dtype=object)[role],
        relevance=relevance,
    )


def row_identifiers(dataset: Dataset, rows: Ints) -> pd.DataFrame:
    table = pd.DataFrame(
        {"row": dataset.rows[rows], "task": np.array(dataset.task_names, dtype=object)[dataset.tasks[rows]]}
    )
    return table if dataset.item_names is None else table.assign(item=dataset.item_names.array[rows])


def coefficient_table(estimator: Any, X: Matrix, names: list[str]) -> pd.DataFrame:
    """Posterior means and 95% intervals of the log-odds, per standard deviation and per unit of a feature.

    The strongest come first. The paper's models are point estimates, and have no intervals.
    """
    spread = np.sqrt(np.maximum((X**2).mean(axis=0) - X.mean(axis=0) ** 2, 0))
    if isinstance(predictive := estimator.predictive_, Predictive):
        coefficient, reach = predictive.shares @ predictive.weights[:, :-1] / predictive.scaling.scale, np.nan
    else:
        coefficient, reach = estimator.coef_[0], 1.96 * estimator.coef_deviation()[0]
    per_unit = {"": coefficient, "_low": coefficient - reach, "_high": coefficient + reach}
    table = pd.DataFrame(
        {"feature": names} | {f"effect{end}": spread * value for end, value in per_unit.items()}
    )
    table = table.assign(**{f"coefficient{end}": value for end, value in per_unit.items()})
    return table[coefficient != 0].sort_values(
        "effect", key=lambda e: -e.abs(), kind="stable", ignore_index=True
    )
