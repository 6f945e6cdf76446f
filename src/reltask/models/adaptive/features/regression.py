"""A penalised softmax regression on many features, fitted to every fold at once.

Logits are laid out (C, F, n): free logits, folds and rows. Single precision halves the time, and is ample for
scores that the pool goes on to calibrate.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reltask.models.adaptive.features.folds import N_FOLDS
from reltask.models.logits import contrasts
from reltask.support.arrays import Array, Floats, Ints, Matrix

_INTERCEPT_VARIANCE, _BASE_RATE_VARIANCE = 4.0, 1.0  # of all tasks, and of each
_CURVATURE = 0.3  # over the number of classes: that of a typical row, for preconditioning
_MAX_ITER = 40
_MEMORY = 5
_TOLERANCE = 1e-4  # of the mean loss of a row, per iteration


class FoldFits(NamedTuple):
    weights: Array  # (m, R, C, F): fold f's were fitted without its rows
    intercepts: Array  # (C, F, T)
    logits: Array  # (C, F, n), offsets included
    held_out: Floats  # (n,): the log-probability of each row's label, without its fold


@dataclass(frozen=True)
class Rows:
    labels: Ints
    n_classes: int
    folds: Ints
    bounds: Ints

    def log_proba(self, logits: Array) -> Array:
        """(C, ...) -> (K, ...)."""
        by_class = np.tensordot(contrasts(self.n_classes).astype(logits.dtype), logits, 1)
        by_class -= by_class.max(axis=0)
        return by_class - np.log(np.exp(by_class).sum(axis=0))

    def held_out_log_proba(self, logits: Array) -> Floats:
        """(K, n), each row by the fold that did not see it."""
        return self.log_proba(logits[:, self.folds, np.arange(len(self.folds))].astype(float))

    def held_out(self, logits: Array) -> Floats:
        return self.held_out_log_proba(logits)[self.labels, np.arange(len(self.labels))]


class Regression:
    """logit = offset + the task's intercept + sum over r of loadings[task, r] * weights[r] . features.

    Offsets bring their own intercepts, so with them none are fitted.
    """

    def __init__(
        self, features: Matrix, rows: Rows, offsets: Array | None = None, loadings: Floats | None = None
    ) -> None:
        self._features = features.astype(np.float32, copy=False)
        self._rows, self._sizes = rows, np.diff(rows.bounds)
        self._offsets = np.float32(0) if offsets is None else offsets.astype(np.float32)
        self._loadings = None if loadings is None else loadings.T.repeat(self._sizes, 1).astype(np.float32)
        self._shape = (
            features.shape[1],
            1 if loadings is None else loadings.shape[1],
            rows.n_classes - 1,
            N_FOLDS,
        )
        self._trains = (rows.folds != np.arange(N_FOLDS)[:, None]).astype(np.float32)
        self._basis = contrasts(rows.n_classes).astype(np.float32)
        self._observed = np.ascontiguousarray(self._basis[rows.labels].T)[:, None] * self._trains

        # The parameters are the weights, and by logit and fold, each task's intercept and a common one.
        variances = np.append(np.full(len(self._sizes), _BASE_RATE_VARIANCE), _INTERCEPT_VARIANCE)
        self._intercept_variances = np.tile(
            variances * (1 if offsets is None else 1e-6), math.prod(self._shape[2:])
        )
        squares = (
            column_squares(self._features).repeat(math.prod(self._shape[1:])),
            np.tile(np.append(self._sizes, self._sizes.sum()), math.prod(self._shape[2:])),
        )
        self._curvature = (_CURVATURE / rows.n_classes * np.concatenate(squares)).astype(np.float32)

    def path(self, variances: Sequence[float], emphasis: Array | None = None) -> Iterator[FoldFits]:
        """Fits under each prior variance of a weight, starting from the fit before.

        `emphasis` (m, F) multiplies the variance of each feature in each fold.
        """
        relative = np.broadcast_to(1.0 if emphasis is None else emphasis[:, None, None], self._shape).ravel()
        parameters, tolerance = np.zeros_like(self._curvature), _TOLERANCE * float(self._trains.sum())
        for variance in variances:
            penalty = 1 / np.concatenate([variance * relative, self._intercept_variances], dtype=np.float32)
            loss = partial(self._loss, penalty=penalty)
            parameters = _lbfgs(loss, parameters, 1 / (penalty + self._curvature), tolerance)
            weights, intercepts = self._unpack(parameters)
            logits = self._logits(weights, intercepts)
            yield FoldFits(weights, intercepts, logits, self._rows.held_out(logits))

    def _unpack(self, parameters: Array) -> tuple[Array, Array]:
        weights, intercepts = parameters[: (count := math.prod(self._shape))], parameters[count:]
        intercepts = intercepts.reshape(*self._shape[2:], -1)
        return weights.reshape(self._shape), intercepts[..., :-1] + intercepts[..., -1:]

    def _logits(self, weights: Array, intercepts: Array) -> Array:
        flat = weights.reshape(len(weights), -1)
        scores = (self._features @ flat).T if sparse.issparse(self._features) else flat.T @ self._features.T
        scores = np.ascontiguousarray(scores).reshape(*self._shape[1:], -1)
        logits = scores[0] if self._loadings is None else np.einsum("rcfn,rn->cfn", scores, self._loadings)
        logits += intercepts.repeat(self._sizes, axis=2)
        logits += self._offsets
        return logits

    def _loss(self, parameters: Array, penalty: Array) -> tuple[float, Array]:
        logits = self._logits(*self._unpack(parameters))
        odds = self._basis @ logits.reshape(len(logits), -1)
        top = odds.max(axis=0)
        odds -= top
        np.exp(np.maximum(odds, -40, out=odds), out=odds)  # subnormal numbers are slow
        totals, trains = odds.sum(axis=0), self._trains.ravel()
        losses = (np.log(totals) + top) * trains - (logits * self._observed).sum(axis=0).ravel()
        odds *= trains / totals
        residuals = (self._basis.T @ odds).reshape(logits.shape) - self._observed

        by_task = np.add.reduceat(residuals, self._rows.bounds[:-1], axis=2)
        loaded = residuals if self._loadings is None else residuals * self._loadings[:, None, None]
        gradient = penalty * parameters
        loss = losses.sum(dtype=float) + float(gradient @ parameters) / 2
        by_weight = self._features.T @ loaded.reshape(-1, logits.shape[2]).T
        gradient[: by_weight.size] += by_weight.ravel()
        gradient[by_weight.size :] += np.concatenate(
            [by_task, by_task.sum(axis=2, keepdims=True)], axis=2
        ).ravel()
        return loss, gradient


def column_squares(features: Matrix) -> Floats:
    if sparse.issparse(features):
        return np.bincount(features.indices, features.data**2, features.shape[1]).astype(float)
    return np.einsum("ij,ij->j", features, features).astype(float)


def _lbfgs(
    objective: Callable[[Array], tuple[float, Array]], point: Array, scale: Array, tol: float
) -> Array:
    """Minimises until two steps in a row gain under `tol`. `scale` guesses the inverse curvature."""
    value, gradient = objective(point)
    history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    last_gain = np.inf
    for _ in range(_MAX_ITER):
        direction, factors = -gradient, []
        for step, change, curvature in reversed(history):
            factors.append(float(step @ direction) / curvature)
            direction -= factors[-1] * change
        direction *= scale
        if history:
            _, change, curvature = history[-1]
            direction *= curvature / float(change @ (scale * change))
        for (step, change, curvature), factor in zip(history, reversed(factors), strict=True):
            direction += (factor - float(change @ direction) / curvature) * step
        for _ in range(12):
            slope = float(gradient @ direction)
            new_value, new_gradient = objective(point + direction)
            if new_value <= value + 1e-4 * slope:
                break
            direction *= min(max(-slope / (2 * (new_value - value - slope)), 0.05), 0.5) if slope < 0 else 0.0
        else:
            break
        change, gain = new_gradient - gradient, value - new_value
        if (curvature := float(direction @ change)) > 1e-12:
            history.append((direction, change, curvature))
        point, value, gradient = point + direction, new_value, new_gradient
        if max(gain, last_gain) < tol:
            break
        last_gain = gain
    return point
