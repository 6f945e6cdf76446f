"""Which sources label like the target? The answer is their agreement, with an interval from the labels.

Where the tasks share items, it is the kappa of their labels, from `shared_items`. Else it is

    agreement(a, b) = 2 Cov(p_a(x), p_b(x)) / E|p_a(x) - p_b(x')|^2

That estimate compares two fitted models, which a pool draws towards each other. So each model is also set
against the other task's labels y, since Cov(y, p_b) estimates Cov(p_a, p_b) on the rows of a. The interval
spans the estimate and the 95% intervals of both those checks.
"""

import numpy as np
import pandas as pd
from scipy import stats

from reltask.support.arrays import Array, Bools, Floats, Ints
from reltask.tables.answers.similarity import ALIKE_FROM, Similarity
from reltask.tables.fitting import Fitted

ALIKE, PARTLY, UNLIKE, CANNOT_TELL = "alike", "partly alike", "unlike", "cannot tell"
_UNLIKE_UP_TO, _MIDDLE = 0.25, 0.5
_WIDEST_INTERVAL = 0.6  # of a source that is partly alike
_MOST_ROWS = 1000  # of a task, on which its labels are set against a model


def likeness_table(pool: Fitted, similarity: Similarity, target: int | None) -> pd.DataFrame:
    """A row for each source, indexed by its number. With no target there is none."""
    sources = [] if target is None else [task for task in pool.estimator.tasks_.tolist() if task != target]
    table = pd.DataFrame(np.nan, sources, ["agreement", "agreement_low", "agreement_high"])
    table.insert(0, "likeness", CANNOT_TELL)
    if target is None or target not in similarity.tasks:
        return table

    is_target = similarity.tasks == target
    compared = similarity.tasks[~is_target]
    estimates = similarity.agreement[is_target][0, ~is_target]
    ends = _intervals(pool, similarity, target, compared)
    low = np.minimum(ends.min(axis=1), estimates).clip(-1, 1)
    high = np.maximum(ends.max(axis=1), estimates).clip(-1, 1)
    # Two tasks with one rule and much noise disagree on their labels too, so their models must bear it out.
    rules_differ = similarity.has_signal & (similarity.of_models[is_target][0, ~is_target] < ALIKE_FROM)
    table.loc[compared, "likeness"] = in_words(estimates, low, high, rules_differ)
    table.loc[compared, table.columns[1:]] = np.column_stack([estimates, low, high])
    return table


def in_words(agreement: Floats, low: Floats, high: Floats, rules_differ: Bools) -> np.ndarray:
    is_between = (agreement > _UNLIKE_UP_TO) & (agreement < ALIKE_FROM)
    conditions = [
        (agreement >= ALIKE_FROM) & (low >= _MIDDLE),
        (agreement <= _UNLIKE_UP_TO) & (high <= _MIDDLE) & rules_differ,
        is_between & (low > 0) & (high < 1) & (high - low <= _WIDEST_INTERVAL),
    ]
    return np.select(conditions, [ALIKE, UNLIKE, PARTLY], CANNOT_TELL)


def _intervals(pool: Fitted, similarity: Similarity, target: int, sources: Ints) -> Floats:
    """For each source, ends that its interval must span."""
    if similarity.shared_items:
        tasks = np.sort(similarity.tasks)
        return similarity.shared_items.intervals(int(tasks.searchsorted(target)), tasks.searchsorted(sources))
    if similarity.has_signal:
        return _checks(pool, target, sources)
    return np.tile([-1.0, 1.0], (len(sources), 1))


def _checks(pool: Fitted, target: int, sources: Ints) -> Floats:
    """(sources, 4): the ends of the interval on the target's rows, and of that on the source's."""
    rules, labels = pool.rules, pool.coded_labels
    interval = _interval_of_numbers if pool.scale else _interval
    order = pool.estimator.all_tasks().counted_rows
    by_task = pd.Series(order).groupby(pool.tasks[order])
    rows_of = {task: rows.to_numpy()[:: -(-len(rows) // _MOST_ROWS)] for task, rows in by_task}

    on_target = rules((task, rows_of[target]) for task in [target, *sources])
    targets_rule = next(on_target)
    ends = []
    for source, sources_rule in zip(sources, on_target, strict=True):
        rows = rows_of[source]
        first = interval(labels[rows_of[target]], targets_rule, sources_rule)
        ends.append(first + interval(labels[rows], *rules([(source, rows), (target, rows)])))
    return np.array(ends)


def _interval(labels: Array, own: Floats, other: Floats) -> tuple[float, float]:
    """From one task's labels, and the probabilities (rows, classes) that its model and another give there."""
    n_rows, n_classes = own.shape
    centred = other - other.mean(axis=0)
    variances = own.var(axis=0).sum() + other.var(axis=0).sum() + 1e-12
    if n_rows < 2:
        return -1.0, 1.0
    terms = centred[np.arange(n_rows), labels]
    estimate = 2 * terms.mean() / (variances + ((own - other).mean(axis=0) ** 2).sum())

    # Few rows may show no surprise at all, so the noise is at least what a less certain model expects.
    tempered = (n_rows * own + 2 / n_classes) / (n_rows + 2)
    expected = (tempered * centred).sum(axis=1)
    noise = max(((terms - expected) ** 2).sum(), ((tempered * centred**2).sum(axis=1) - expected**2).sum())
    reach = stats.t.ppf(0.975, n_rows - 1) * 2 * np.sqrt(noise) / n_rows / variances
    return estimate - reach, estimate + reach


def _interval_of_numbers(labels: Array, own: Floats, other: Floats) -> tuple[float, float]:
    """Likewise, from the centres (rows, 1) that the two models give."""
    n_rows = len(labels)
    if n_rows < 3:
        return -1.0, 1.0
    own, centred = own[:, 0], other[:, 0] - other.mean()
    variances = own.var() + other.var() + 1e-12
    estimate = 2 * (labels * centred).mean() / (variances + (own.mean() - other.mean()) ** 2)

    # The task's own model has seen these labels, so its errors are taken a little larger.
    squares = (labels - own) ** 2 * (n_rows + 2) / (n_rows - 2)
    noise = max(squares @ centred**2, squares.mean() * centred @ centred)
    reach = stats.t.ppf(0.975, n_rows - 2) * 2 * np.sqrt(noise) / n_rows / variances
    return estimate - reach, estimate + reach
