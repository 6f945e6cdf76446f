"""Which labels are probably wrong?

    doubtful:    p(label | row, task)  <  min(0.2 / classes,  0.3 p(label | task))

The probability comes from the task's own model, without that row. Every label of a rare class has a low one,
so the second bound asks that the row itself speak against the label. If the model is calibrated and all
labels are right, that bound flags at most 0.3 of a class, and in practice a few hundredths.

A number is doubtful if its task's model gives one so far off, either way, a probability below 0.005.
"""

import numpy as np
import pandas as pd
from scipy import stats

from reltask.evaluation.metrics import cross_counts
from reltask.models.adaptive.likelihood.scale import Scale, noise_by_task
from reltask.models.adaptive.likelihood.student_sites import FREEDOM
from reltask.support.arrays import Floats, Ints, rows_by_value
from reltask.tables.fitting import Fitted

_OF_A_GUESS, _OF_THE_BASE_RATE = 0.2, 0.3
_FAR_OFF = 0.005


def doubt_table(pool: Fitted, label_probability: Floats) -> pd.DataFrame:
    """A row for each of the dataset's. `label_probability` is for the labelled ones."""
    if pool.scale:
        return _of_numbers(pool, pool.scale)
    dataset, labels, tasks = pool.dataset, pool.labels, pool.tasks
    bounds = np.minimum(_OF_A_GUESS / len(dataset.classes), _OF_THE_BASE_RATE * _base_rates(labels, tasks))
    doubted = np.flatnonzero(label_probability < bounds)

    n_rows = len(dataset.labels)
    probability, suggested = np.full(n_rows, np.nan), np.full(n_rows, "", dtype=object)
    probability[pool.rows] = label_probability
    requests = [(task, doubted[tasks[doubted] == task]) for task in np.unique(tasks[doubted]).tolist()]
    for (_, rows), proba in zip(requests, pool.rules(requests), strict=True):
        proba[np.arange(len(rows)), labels[rows]] = -1
        suggested[pool.rows[rows]] = np.array(dataset.classes, dtype=object)[proba.argmax(axis=1)]
    table = pd.DataFrame({"label_probability": probability})
    return table.assign(doubtful=suggested != "", suggested_label=suggested)


def _of_numbers(pool: Fitted, scale: Scale) -> pd.DataFrame:
    """A wild label counts for next to nothing in its task's model, so it need not be left out."""
    centres = np.empty(len(pool.rows))
    requests = rows_by_value(pool.tasks)
    for (_, rows), rule in zip(requests, pool.rules(requests), strict=True):
        centres[rows] = rule[:, 0]
    deviations = np.sqrt(noise_by_task(pool.coded_labels - centres, pool.tasks)[pool.tasks])
    tails = 2 * stats.t.sf(np.abs(scale.to_model(pool.labels) - centres) / deviations, FREEDOM)
    table = pd.DataFrame({"label_probability": tails, "doubtful": tails < _FAR_OFF}, pool.rows)
    table["suggested_label"] = np.where(table["doubtful"], scale.outcomes(centres, deviations)[:, 0], np.nan)
    table = table.reindex(range(len(pool.dataset.labels)))
    return table.assign(doubtful=table["doubtful"].eq(True))


def _base_rates(labels: Ints, tasks: Ints) -> Floats:
    """For each row, its label's share among its task's other rows, with one more row of all tasks' shares."""
    counts = cross_counts(tasks, labels)
    overall = counts.sum(axis=0) / len(labels)
    return (counts[tasks, labels] - 1 + overall[labels]) / counts.sum(axis=1)[tasks]
