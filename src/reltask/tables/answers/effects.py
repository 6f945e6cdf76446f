"""What does each column do to the odds, or add to a number?

Numbers and small categories get slopes and intervals from a regression with random slopes, in which the other
features enter through their cross-fitted scores. Those others, such as words, are too many for honest
intervals. They get the predictor's own slopes, and no interval.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.utils.sparsefuncs import mean_variance_axis

from reltask.models.adaptive.features.blocks import DenseBlock
from reltask.models.adaptive.likelihood.scale import DEVIATION
from reltask.models.adaptive.rows import spread_rows
from reltask.models.logits import contrasts
from reltask.support.arrays import Array, Bools, Floats, Ints, Matrix
from reltask.tables.answers.changes import COLUMN, EMBEDDING, WORD, changes
from reltask.tables.answers.random_slopes import Slopes, Task, fit_slopes
from reltask.tables.fitting import Fitted

HELPER_COLUMNS = ["kind", "stands_out", "shared_stands_out"]  # for the report, and not for coefficients.csv
_LARGEST_LOG = 50
_MOST_WEIGHTS = 400
# A step costs tasks * weights^3 + rows * weights^2, so a large table is sampled down to this much of each.
_MOST_WORK = 5e8
_FEWEST_TASKS, _MOST_TASKS, _MOST_ROWS = 12, 1000, 100_000


def effect_table(pool: Fitted, target: int | None) -> pd.DataFrame:
    """The target's effects beside those that the other tasks share, or with no target all tasks' shared ones.

    With more than two classes there is a row for each feature and class, against the average class.
    """
    classes = pool.dataset.classes
    X = pool.encode(pool.rows[pool.estimator.all_tasks().counted_rows])
    spread = np.sqrt(mean_variance_axis(X, axis=0)[1]) if sparse.issparse(X) else X.std(axis=0)
    features = pd.DataFrame(changes(pool, X, spread))
    step, against = features.pop("step").to_numpy(), features.pop("against").to_numpy()
    shown = np.flatnonzero((spread > 1e-12 * np.abs(X.mean(axis=0))) & (against != np.arange(len(against))))

    shared, own = _estimates(pool, X, target, against)
    n_lines = own.shape[1]  # one for two classes, and else one for each
    for_each_class = np.tile(shown, n_lines)
    table = features.iloc[for_each_class].reset_index(drop=True)
    step, spread = step[for_each_class], spread[for_each_class]
    if len(classes) > 2:
        table.insert(1, "class", np.repeat(classes, len(shown)))

    slopes, shared_slopes = _Slopes.of(own[:, :, shown]), _Slopes.of(shared[:, :, shown])
    name, of_change = ("difference", _Slopes.times) if pool.scale else ("odds_ratio", _Slopes.odds_ratios)
    columns = of_change(slopes, name, step)
    if target is not None:
        columns |= of_change(shared_slopes, f"shared_{name}", step)
    columns |= slopes.times("effect", spread) | slopes.times("coefficient", 1.0)
    table = table.assign(**columns, stands_out=slopes.stand_out, shared_stands_out=shared_slopes.stand_out)

    # Columns come first, by the end of their interval that is nearest to no effect; then words.
    lacks_interval = np.isnan(slopes.reach)
    size = np.where(lacks_interval, np.abs(spread * slopes.mean), step * (np.abs(slopes.mean) - slopes.reach))
    kind = table["kind"].map({COLUMN: 0, WORD: 1, EMBEDDING: 2})
    return table.iloc[np.lexsort((-size, lacks_interval, kind))].reset_index(drop=True)


class _Slopes(NamedTuple):
    """Per unit of each feature."""

    mean: Floats
    reach: Floats  # of the 95% interval; NaN if there is none
    stand_out: Bools

    @classmethod
    def of(cls, estimates: Floats) -> "_Slopes":
        """Bonferroni's correction: among many columns of noise, some always have an interval without 0."""
        mean, errors, freedom = estimates.reshape(3, -1)
        p_values = 2 * stats.t.sf(np.abs(mean) / errors, freedom) * np.count_nonzero(~np.isnan(errors))
        return cls(mean, stats.t.ppf(0.975, freedom) * errors, p_values < 0.05)

    def times(self, name: str, factor: Floats | float) -> dict[str, Floats]:
        ends = {"": self.mean, "_low": self.mean - self.reach, "_high": self.mean + self.reach}
        return {name + end: factor * slopes for end, slopes in ends.items()}

    def odds_ratios(self, name: str, step: Floats) -> dict[str, Floats]:
        logs = self.times(name, step)
        return {column: np.exp(logs[column].clip(-_LARGEST_LOG, _LARGEST_LOG)) for column in logs}


def _estimates(pool: Fitted, X: Matrix, target: int | None, against: Ints) -> Floats:
    """The shared estimates, and then the target's.

    Each is (3, 1 or classes, features): slopes per unit, and where known their errors and degrees of freedom.
    """
    estimator = pool.estimator
    coefficients = np.atleast_2d((estimator if target in estimator.tasks_ else estimator.adapt()).coef_)
    found = np.full((2, 3, *coefficients.shape), np.nan)
    found[1, 0] = coefficients - np.where(against < 0, 0, coefficients[:, against])

    numbers = estimator.all_tasks().numbers_block
    labels, unit = _labels_and_unit(pool)
    if numbers is None or not (fits := _random_slopes(pool, X, labels, numbers, target)):
        return found
    n_classes, columns = pool.dataset.n_logits + 1, numbers.columns
    # A row of `combinations` turns the weights into one slope per unit, less that of its reference level.
    per_unit = unit * np.eye(numbers.width, len(fits[0].mean) // (n_classes - 1)) / numbers.scale[:, None]
    is_level = np.isin(against[columns], columns)
    per_unit[is_level] -= per_unit[np.searchsorted(columns, against[columns][is_level])]
    for fit, (slopes, errors, freedom) in zip(fits, found, strict=True):
        for label, contrast in enumerate(contrasts(n_classes) if n_classes > 2 else np.ones((1, 1))):
            combinations = np.kron(per_unit, contrast)
            slopes[label, columns] = combinations @ fit.mean
            errors[label, columns] = np.sqrt((combinations @ fit.covariance * combinations).sum(axis=1))
        freedom[:, columns] = fit.degrees_of_freedom.reshape(-1, n_classes - 1).min(axis=1)[: numbers.width]
    return found


def _labels_and_unit(pool: Fitted) -> tuple[Array, float]:
    """Numbers are in the user's own scale, so that a slope is what a column adds, and of a logit's size."""
    if pool.scale is None:
        return pool.labels, 1.0
    numbers = pool.scale.to_user(pool.coded_labels)
    unit = float(numbers.std()) / DEVIATION or 1.0
    return (numbers - numbers.mean()) / unit, unit


def _random_slopes(
    pool: Fitted, X: Matrix, labels: Array, numbers: DenseBlock, target: int | None
) -> tuple[Slopes, Slopes] | None:
    """None if there would be too many weights. X holds the fit's counted rows."""
    fit, n_logits = pool.estimator.all_tasks(), pool.dataset.n_logits
    counted = fit.counted_rows
    n_scores = fit.scores_beside(numbers.columns, counted[:1]).shape[1]
    n_weights = (numbers.width + n_scores + 1) * n_logits
    if n_weights > _MOST_WEIGHTS:
        return None

    def task_of(places: Ints, most: int) -> Task:
        places = places[spread_rows(len(places), most)]
        scores = fit.scores_beside(numbers.columns, counted[places])
        columns = np.column_stack([numbers.transform(X[places]), scores, np.ones(len(places))])
        return Task(columns, labels[counted[places]], DEVIATION**2 if pool.scale else 0.0)

    tasks = pool.tasks[counted]
    by_task = np.split(np.arange(len(tasks)), np.flatnonzero(np.diff(tasks)) + 1)
    most_tasks = int(np.clip(_MOST_WORK / n_weights**3, _FEWEST_TASKS, _MOST_TASKS))
    others = sorted((places for places in by_task if tasks[places[0]] != target), key=len, reverse=True)[
        :most_tasks
    ]
    most_rows = int(min(2 * _MOST_WORK / n_weights**2, _MOST_ROWS)) // len(others) + 1
    targets = None if target is None else task_of(np.flatnonzero(tasks == target), most_rows * len(others))
    return fit_slopes(
        [task_of(places, most_rows) for places in others], targets, n_logits + 1, fit.design_effect
    )
