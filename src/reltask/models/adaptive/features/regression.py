"""A penalised regression on many features, fitted to every fold at once.

Row i of task t has the free logits

    u_i = offset_i + b + b_t + sum over r of loadings[t, r] W_r' x_i,

and each fold minimises, over the rows outside it,

    - sum_i log p(label_i | u_i)  +  sum |W|^2 / (2 variance)  +  b^2 / 8  +  sum_t b_t^2 / 2.

Arrays of logits are (C, F, n): free logits, folds and rows. Single precision halves the time, and is ample
for scores that the pool goes on to calibrate.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Array, Floats, Matrix
from reltask.support.lbfgs import minimise

N_FOLDS = 5
_INTERCEPT_VARIANCE, _BASE_RATE_VARIANCE = 4.0, 1.0  # of b, and of each b_t
# Held-out labels judge every fit, so one that stops at this limit is only a little more regularised.
_MAX_ITER = 40
_TOLERANCE = 1e-4  # of the mean loss of a row


class FoldFits(NamedTuple):
    weights: Array  # (m, R, C, F): fold f's were fitted without its rows
    intercepts: Array  # (C, F, T + 1): each task's b + b_t, and last b
    logits: Array  # (C, F, n), offsets included
    held_out: Floats  # (n, C): each row's logits from the fold that did not see it
    log_likelihood: Floats  # (n,): of each row's label under those

    @property
    def score(self) -> float:
        return float(self.log_likelihood.sum())


class Regression:
    """Offsets bring their own intercepts, so with them none are fitted."""

    def __init__(
        self, features: Matrix, rows: TaskRows, offsets: Array | None = None, loadings: Floats | None = None
    ) -> None:
        self._features = features.astype(np.float32, copy=False)
        self._rows = rows
        self.folds = rows.folds(N_FOLDS)
        self._offsets = np.float32(0) if offsets is None else offsets.astype(np.float32)
        self._loadings = None if loadings is None else loadings[rows.tasks].T.astype(np.float32)
        n_scores = 1 if loadings is None else loadings.shape[1]
        self._shape = (features.shape[1], n_scores, rows.likelihood.n_logits, N_FOLDS)
        self._is_training = (self.folds != np.arange(N_FOLDS)[:, None]).astype(np.float32)
        self._loss_of_rows = rows.likelihood.loss_of(rows.labels, self._is_training)

        # The parameters are the weights, and then by logit and fold, each b_t and b.
        copies = math.prod(self._shape[2:])
        variances = np.append(np.full(len(rows.sizes), _BASE_RATE_VARIANCE), _INTERCEPT_VARIANCE)
        self._intercept_variances = np.tile(variances * (1 if offsets is None else 1e-6), copies)
        squares = (
            column_squares(self._features).repeat(n_scores * copies),
            np.tile(np.append(rows.sizes, rows.sizes.sum()), copies),
        )
        self._curvature = (rows.likelihood.typical_curvature * np.concatenate(squares)).astype(np.float32)

    def path(self, variances: Sequence[float], factors: Array | None = None) -> Iterator[FoldFits]:
        """Fits under each prior variance of a weight, starting from the fit before.

        `factors` (m, F) multiply the variance of each feature in each fold.
        """
        relative = np.broadcast_to(1.0 if factors is None else factors[:, None, None], self._shape).ravel()
        parameters = np.zeros_like(self._curvature)
        tolerance = _TOLERANCE * float(self._is_training.sum())
        for variance in variances:
            penalty = 1 / np.concatenate([variance * relative, self._intercept_variances], dtype=np.float32)
            loss = partial(self._loss, penalty=penalty)
            parameters = minimise(loss, parameters, penalty + self._curvature, _MAX_ITER, tolerance).theta
            weights, intercepts = self._unpack(parameters)
            logits = self._logits(weights, intercepts)
            held_out = logits[:, self.folds, np.arange(len(self.folds))].T.astype(float)
            log_likelihood = self._rows.log_likelihood(held_out)
            yield FoldFits(weights, intercepts, logits, held_out, log_likelihood)

    def _unpack(self, parameters: Array) -> tuple[Array, Array]:
        weights, intercepts = np.split(parameters, [math.prod(self._shape)])
        intercepts = intercepts.reshape(*self._shape[2:], -1).copy()
        intercepts[..., :-1] += intercepts[..., -1:]
        return weights.reshape(self._shape), intercepts

    def _logits(self, weights: Array, intercepts: Array) -> Array:
        flat = weights.reshape(len(weights), -1)
        scores = (self._features @ flat).T if sparse.issparse(self._features) else flat.T @ self._features.T
        scores = np.ascontiguousarray(scores).reshape(*self._shape[1:], -1)
        logits = scores[0] if self._loadings is None else np.einsum("rcfn,rn->cfn", scores, self._loadings)
        logits += intercepts[..., :-1].repeat(self._rows.sizes, axis=2)
        logits += self._offsets
        return logits

    def _loss(self, parameters: Array, penalty: Array) -> tuple[float, Array]:
        """With r the gradient along the logits, that along the weights is X' r + penalty * W."""
        logits = self._logits(*self._unpack(parameters))
        loss, residuals = self._loss_of_rows(logits)
        gradient = penalty * parameters
        loss += float(gradient @ parameters) / 2
        loaded = residuals if self._loadings is None else residuals * self._loadings[:, None, None]
        by_weight = self._features.T @ loaded.reshape(-1, logits.shape[2]).T
        by_task = np.add.reduceat(residuals, self._rows.bounds[:-1], axis=2)
        by_intercept = np.concatenate([by_task, by_task.sum(axis=2, keepdims=True)], axis=2)
        gradient[: by_weight.size] += by_weight.ravel()
        gradient[by_weight.size :] += by_intercept.ravel()
        return loss, gradient


def column_squares(features: Matrix) -> Floats:
    if sparse.issparse(features):
        return np.bincount(features.indices, features.data**2, features.shape[1]).astype(float)
    return np.einsum("ij,ij->j", features, features).astype(float)
