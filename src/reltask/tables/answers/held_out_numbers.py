"""Held-out numbers. A prediction is an expected value, and ours has the ends of its interval beside it.

    gain = log(the baseline's root mean squared error / ours)

That is the gain in mean log-likelihood if both have normal errors. A logarithm of a mean is no mean of rows,
so each row gets its first-order term (the delta method): log(mean m) + (its value / m - 1).
"""

from dataclasses import dataclass

import numpy as np

from reltask.models.adaptive.likelihood.scale import INTERVAL_IN_DEVIATIONS
from reltask.support.arrays import Array, Bools, Floats, Ints
from reltask.tables.answers.held_out import GUESS, OURS, HeldOut

_TINY = 1e-300


@dataclass(frozen=True)
class HeldOutNumbers(HeldOut):
    headline_score = "rmse"

    @staticmethod
    def fit_of(predicted: Floats, labels: Array) -> Floats:
        return -((predicted[..., 0] - labels) ** 2)

    @staticmethod
    def expected_gain(ours: Floats, other: Floats) -> Floats:
        noise = (((ours[..., 2] - ours[..., 1]) / INTERVAL_IN_DEVIATIONS) ** 2).mean(axis=-1) + _TINY
        return np.log1p(((ours[..., 0] - other[..., 0]) ** 2).mean(axis=-1) / noise) / 2

    def errors(self, model: str) -> Floats:
        """(repeats, rows). The guess knows the mean of these very rows."""
        predicted = self.labels.mean(keepdims=True)[None] if model == GUESS else self.by_model[model][..., 0]
        return predicted - self.labels

    def log_rmse(self, model: str) -> Floats:
        return _log_of_mean(self.errors(model) ** 2) / 2

    def log_mae(self, model: str) -> Floats:
        return _log_of_mean(np.abs(self.errors(model)))

    def is_within_interval(self) -> Bools:
        """(repeats, rows)."""
        ours = self.by_model[OURS]
        return (ours[..., 1] <= self.labels) & (self.labels <= ours[..., 2])

    def gain(self, baseline: str) -> Floats:
        return self.log_rmse(baseline) - self.log_rmse(OURS)

    def beyond_shuffled(self) -> Floats:
        predicted = self.by_model[OURS][..., 0].mean(axis=0)
        return (self.errors(GUESS) * (predicted.mean() - predicted)) / (self.labels.var() + _TINY)

    def signal(self) -> float:
        task_means = np.bincount(self.tasks, self.labels) / np.maximum(np.bincount(self.tasks), 1)
        of_guess = np.mean((self.labels - task_means[self.tasks]) ** 2)
        return float(len(self.labels) * (np.log(of_guess + _TINY) / 2 - self.log_rmse(OURS).mean()))

    def score_of(self, model: str, rows: Ints | slice = slice(None)) -> float:
        return float(np.sqrt(np.mean(self.errors(model)[:, rows] ** 2)))


def _log_of_mean(values: Floats) -> Floats:
    """Terms (repeats, rows) whose mean is the logarithm of each repeat's mean."""
    means = values.mean(axis=1, keepdims=True) + _TINY
    return np.log(means) + (values + _TINY) / means - 1
