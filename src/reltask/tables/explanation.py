"""What a fitted model used and learned, as tables."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from reltask.models.predictive import Predictive
from reltask.reading.dataset import Dataset
from reltask.reading.labels import UNLABELLED
from reltask.support.arrays import Floats, Ints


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


def coefficient_table(predictive: Predictive, names: list[str]) -> pd.DataFrame:
    """Posterior means and 95% intervals of the log-odds, per standard deviation and per unit of a feature.

    The strongest come first. A predictive with no covariances is a point estimate, and has no intervals.
    """
    means = predictive.weights[:, :-1]
    effect = predictive.shares @ means
    low = high = np.full(len(names), np.nan)
    if predictive.covariances is not None:
        deviations = np.sqrt(np.maximum(np.einsum("mii->mi", predictive.covariances)[:, :-1], 1e-300))
        low, high = (
            mixture_quantile(predictive.shares, means, deviations, level) for level in (0.025, 0.975)
        )
    scale = predictive.scaling.scale
    table = pd.DataFrame({"feature": names, "effect": effect, "effect_low": low, "effect_high": high})
    table = table.assign(
        coefficient=effect / scale, coefficient_low=low / scale, coefficient_high=high / scale
    )
    return table[np.isfinite(scale)].sort_values(
        "effect", key=lambda e: -e.abs(), kind="stable", ignore_index=True
    )


def mixture_quantile(shares: Floats, means: Floats, deviations: Floats, level: float) -> Floats:
    """For each column, a quantile of the mixture of the Gaussians down it, by bisection."""
    low, high = (means - 9 * deviations).min(axis=0), (means + 9 * deviations).max(axis=0)
    for _ in range(60):
        middle = (low + high) / 2
        below = shares @ ndtr((middle - means) / deviations) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
