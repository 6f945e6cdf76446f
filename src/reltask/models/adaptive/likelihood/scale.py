"""The scale z on which numbers are modelled, and the way back to the user's units.

    z = (g(y) - centre) / spread,    g(y) = sign(y) ((1 + |y| / unit)^power - 1) / power

This is John and Draper's (1980) form of Box and Cox's (1964) powers, with a logarithm at the power 0. The
expected value is Duan's (1983) smearing estimate, over the errors e that the table shows:

    E[y] = mean over e of  y(z's centre + z's scale * e)

The power and the errors come from a quick ridge regression with an intercept for each task. A scale is saved
with the model, so its figures are rounded: none is one person's value.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, stats

from reltask.models.adaptive.likelihood.student_sites import FREEDOM, LEAST_NOISE, PRIOR_ROWS
from reltask.support.arrays import Array, Floats, Ints, Matrix

DEVIATION = 1.5  # of z: about that of a logit, which the pool's priors expect
INTERVAL = (0.05, 0.95)
INTERVAL_IN_DEVIATIONS = 3.29  # its width, for normal errors
_POWERS = (1.0, 0.5, 0.25, 0.0)
# A lower power magnifies errors on the way back, so it must be better by this much, in all and for each row.
_CLEARLY_BETTER, _BETTER_PER_ROW = 4.0, 0.08
_MOSTLY_POSITIVE = 0.98
_FENCE = 4.0  # in spans of the middle 80% of a task's labels
_LEAST_TASK = 5  # rows, for fences of its own
_N_ERRORS = 20
_NORMAL_ROWS = 100  # the errors are drawn towards normal ones with the weight of so many rows
_NOISE_STEPS = 4
_MOST_COLUMNS, _MOST_ROWS = 40, 20_000
_LARGEST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class Scale:
    power: float
    unit: float
    centre: float
    spread: float
    least: float | None  # 0 if no label was negative
    has_zeros: (
        bool  # then `unit` is about the least label above 0, and an interval that starts below it has 0
    )
    errors: Floats  # the means of equally likely bins, in a task's scale
    interval: Floats  # their quantiles at INTERVAL

    @classmethod
    def of(cls, X: Matrix, labels: Floats, tasks: Ints) -> Self:
        sizes = np.abs(labels[labels != 0])
        least = 0.0 if labels.min() >= 0 else None
        has_zeros = least is not None and bool(np.mean(labels == 0) > INTERVAL[0] / 2)
        unit = 1.0
        if len(sizes):
            unit = float(f"{np.quantile(sizes, 0.05) if has_zeros else np.median(sizes) / 10:.0e}")
        plain = cls(1.0, unit, 0.0, 1.0, least, has_zeros, np.zeros(1), np.zeros(2))
        sample = _sample(labels, tasks)
        X, labels, tasks = X[sample], labels[sample], tasks[sample]
        powers = _POWERS if np.mean(labels >= 0) >= _MOSTLY_POSITIVE else _POWERS[:1]
        scales = [replace(plain, power=power)._standardised(labels, tasks) for power in powers]
        errors = _ridge_errors(X, np.column_stack([scale.tamed(labels, tasks) for scale in scales]), tasks)

        scores = [
            scale._log_likelihood(own, labels, tasks) for scale, own in zip(scales, errors.T, strict=True)
        ]
        best = int(np.argmax(scores + np.array(powers) * (_CLEARLY_BETTER + _BETTER_PER_ROW * len(labels))))
        return scales[best]._with_errors(errors[:, best], tasks)

    def to_model(self, labels: Floats) -> Floats:
        logs = np.log1p(np.abs(labels) / self.unit)
        sizes = np.expm1(self.power * logs) / self.power if self.power else logs
        return (np.sign(labels) * sizes - self.centre) / self.spread

    def to_user(self, z: Floats) -> Floats:
        values = z * self.spread + self.centre
        if self.power == 1:
            labels = self.unit * values
        elif self.power:
            labels = self.unit * np.copysign(
                (1 + self.power * np.abs(values)) ** (1 / self.power) - 1, values
            )
        else:
            labels = self.unit * np.copysign(np.expm1(np.minimum(np.abs(values), _LARGEST_LOG)), values)
        return labels if self.least is None else np.maximum(labels, self.least)

    def tamed(self, labels: Floats, tasks: Ints) -> Floats:
        """z, with a wild label held to a fence far outside its task's others. A small task has all tasks'."""
        z = self.to_model(labels)
        lows, highs = _middle(z, tasks)
        spans = np.maximum(highs - lows, np.median(highs - lows))
        is_small = (np.bincount(tasks)[tasks] < _LEAST_TASK) | (spans == 0)
        [low], [high] = (end[:1] for end in _middle(np.unique(z), 0))
        lows, highs = np.where(is_small, low, lows), np.where(is_small, high, highs)
        spans = np.where(is_small, high - low or np.inf, spans)
        return z.clip(lows - _FENCE * spans, highs + _FENCE * spans)

    def outcomes(self, centres: Floats, scales: Floats) -> Floats:
        """(n, 3): the expected value, and the ends of the interval."""
        expected = sum(self.to_user(centres + scales * error) for error in self.errors) / len(self.errors)
        low, high = (self.to_user(centres + scales * error) for error in self.interval)
        if self.has_zeros:
            low = np.where(low < self.unit, 0.0, low)
        return np.column_stack([expected, np.minimum(low, expected), np.maximum(high, expected)])

    def _standardised(self, labels: Floats, tasks: Ints) -> Self:
        values = self.tamed(labels, tasks)
        low, high = np.quantile(values, [0.02, 0.98])  # a small task in other units must not set the spread
        values = values.clip(low, high) if high > low else values
        spread = _rounded(values.std() / DEVIATION) or 1.0
        return replace(self, centre=spread * round(values.mean() / spread, 1), spread=spread)

    def _log_likelihood(self, errors: Floats, labels: Floats, tasks: Ints) -> float:
        """Of the labels in the user's units, for normal errors with a variance for each task."""
        squares = np.bincount(tasks, errors**2) + PRIOR_ROWS * (np.mean(errors**2) + LEAST_NOISE)
        variances = squares / (np.bincount(tasks) + PRIOR_ROWS)
        tamed = self.to_user(self.tamed(labels, tasks))
        log_slopes = (self.power - 1) * np.log1p(np.abs(tamed) / self.unit) - np.log(self.spread)
        return float((log_slopes - np.log(variances[tasks]) / 2).sum())

    def _with_errors(self, errors: Floats, tasks: Ints) -> Self:
        """They are measured as the pool will measure them: from the t's centre, in its scale."""
        normal = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
        shapes = [_shape(errors, tasks), _shape(normal, np.zeros(len(normal), dtype=np.int64))]
        shape = np.average(shapes, axis=0, weights=[len(errors), _NORMAL_ROWS]).round(2)
        return replace(self, errors=shape[:_N_ERRORS], interval=shape[_N_ERRORS:])


def noise_by_task(errors: Floats, tasks: Ints) -> Floats:
    """(T + 1,): the squared scale of each task's errors under Student's t, and last the usual one.

    By expectation maximisation, with each task drawn towards the usual as in `student_sites`.
    """
    squares, sizes = errors**2, np.bincount(tasks)
    usual = float(np.abs(errors).mean() ** 2) + LEAST_NOISE
    noise = np.full(len(sizes), usual)
    for _ in range(_NOISE_STEPS):
        weighted = np.bincount(tasks, squares * (FREEDOM + 1) / (FREEDOM + squares / noise[tasks]))
        noise = np.maximum((weighted + PRIOR_ROWS * usual) / (sizes + PRIOR_ROWS), LEAST_NOISE)
        usual = usual_noise(noise, sizes)
    return np.append(noise, usual)


def usual_noise(noises: Floats, n_rows: Array) -> float:
    """Their geometric mean, in which each counts as far as its rows determine it."""
    return float(np.exp(np.average(np.log(noises), weights=n_rows / (n_rows + PRIOR_ROWS) + 1e-12)))


def _shape(errors: Floats, tasks: Ints) -> Floats:
    """The means of _N_ERRORS bins, and then the quantiles at INTERVAL."""
    standard = errors / np.sqrt(noise_by_task(errors, tasks)[tasks])
    for _ in range(_NOISE_STEPS):
        standard = standard - np.average(standard, weights=1 / (FREEDOM + standard**2))
    standard = standard / np.sqrt(noise_by_task(standard, 0 * tasks)[-1])
    quantiles = np.quantile(standard, (np.arange(50 * _N_ERRORS) + 0.5) / (50 * _N_ERRORS))
    return np.append(quantiles.reshape(_N_ERRORS, -1).mean(axis=1), np.quantile(standard, INTERVAL))


def _middle(values: Floats, tasks: Any) -> tuple[Floats, Floats]:
    """For each value, the ends of the middle 80% of its task's. They lie inside the task's extremes."""
    tasks = np.broadcast_to(tasks, len(values))
    ordered, sizes = values[np.lexsort((values, tasks))], np.bincount(tasks)
    starts = np.cumsum(sizes) - sizes
    inset = np.minimum(np.ceil((sizes - 1) / 10).astype(np.int64), (sizes - 1) // 2)
    return ordered[(starts + inset)[tasks]], ordered[(starts + sizes - 1 - inset)[tasks]]


def _sample(labels: Floats, tasks: Ints) -> Ints:
    """Evenly through each task's sorted labels, whatever the order of the rows."""
    step = -(-len(labels) // _MOST_ROWS)
    return np.lexsort((tasks, labels))[step // 2 :: step]


def _ridge_errors(X: Matrix, targets: Floats, tasks: Ints) -> Floats:
    """(n, targets): each row's, as if it had been left out. A wide X gives only its fullest columns."""
    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    columns = X[:, np.argsort(-filled, kind="stable")[: min(_MOST_COLUMNS, len(tasks) // 5)]]
    columns = columns.toarray() if sparse.issparse(columns) else columns
    columns = ((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-100)).clip(-4, 4)

    sizes = np.bincount(tasks)[tasks] + 1.0  # one more row at 0 draws a small task's intercept towards all
    both = pd.DataFrame(np.hstack([columns, targets]))
    within = (both - both.groupby(tasks).transform("sum").div(sizes, axis=0)).to_numpy()
    columns, targets = np.split(within, [columns.shape[1]], axis=1)
    solved = np.linalg.solve(columns.T @ columns + np.eye(columns.shape[1]), columns.T)
    leverages = np.einsum("ij,ji->i", columns, solved) + 1 / sizes
    return (targets - columns @ (solved @ targets)) / np.maximum(1 - leverages, 0.2)[:, None]


def _rounded(value: float) -> float:
    return float(f"{value:.1e}")
