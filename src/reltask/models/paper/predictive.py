"""What a fitted model predicts with: a mixture of logistic regressions, as plain numbers."""

import math
from dataclasses import dataclass

import numpy as np

from reltask.models.logits import flattening
from reltask.support.arrays import Floats
from reltask.support.jit import portable
from reltask.support.portable.elementary import exp, log, log_of_each, log_sigmoid
from reltask.support.portable.lanes import maximum, minimum
from reltask.support.portable.linear_algebra import product

_CELLS_PER_CHUNK = 2**16


@dataclass(frozen=True)
class Scaling:
    """Standardises features and appends a constant, so that the last weight is the intercept."""

    center: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats) -> "Scaling":
        columns = X.T.copy()  # sums run many times faster along a row than across a few columns
        center = columns.sum(axis=1) / len(X)
        columns -= center[:, None]
        scale = np.sqrt(np.square(columns).sum(axis=1) / len(X))
        # Rounding gives a constant column a tiny spread, which must not be blown up to one.
        constant = scale <= 1e-12 * np.abs(center)
        return cls(np.where(constant, X[0], center), np.where(constant, np.inf, scale))

    def design(self, X: Floats) -> Floats:
        """(n, d) -> (d + 1, n). A feature that was constant in training has scale inf, and becomes 0."""
        return _design(np.ascontiguousarray(X, dtype=float), self.center, self.scale)

    def in_units_of_x(self, weights: Floats) -> tuple[Floats, Floats]:
        """Weights (..., d + 1) on the design -> coefficients (..., d) and intercepts (...)."""
        coefficients = weights[..., :-1] / self.scale
        return coefficients, weights[..., -1] - (coefficients * self.center).sum(axis=-1)


@dataclass(frozen=True)
class Predictive:
    """p(positive | x) = sum over m of shares[m] * sigmoid(weights[m] . z), with z = scaling.design(x).

    shares (m,) sum to one; weights are (m, d + 1). With `covariances` (m, d + 1, d + 1), each weight
    vector is Gaussian, and its sigmoid is averaged by MacKay's probit approximation.
    """

    scaling: Scaling
    shares: Floats
    weights: Floats
    covariances: Floats | None = None

    def log_proba(self, X: Floats) -> Floats:
        """Log-probabilities (n, 2) of the negative and the positive class, never clipped.

        Where the sigmoids saturate, rounding decides how rows rank. So it is the same on every machine.
        """
        step = max(1, _CELLS_PER_CHUNK // max(self.weights.shape))
        chunks = [self._log_proba(X[first : first + step]) for first in range(0, len(X), step)]
        return np.concatenate(chunks, axis=1).T

    def _log_proba(self, X: Floats) -> Floats:
        design = self.scaling.design(X)
        logits = product(np.ascontiguousarray(self.weights), design)
        if self.covariances is not None:
            for logit, covariance in zip(logits, self.covariances, strict=True):
                logit *= flattening((covariance @ design * design).sum(axis=0))
        return _log_mixture(log_of_each(self.shares), logits)


@portable(allocates=True)
def _design(X: Floats, center: Floats, scale: Floats) -> Floats:
    design = np.empty((X.shape[1] + 1, len(X)))
    design[-1].fill(1.0)
    for j in range(X.shape[1]):
        for i in range(len(X)):
            design[j, i] = (X[i, j] - center[j]) / scale[j]
    return design


@portable(allocates=True)
def _log_mixture(log_shares: Floats, logits: Floats) -> Floats:
    """(2, n): log sum_m exp(log_shares[m] + log sigmoid(-+ logits[m])). Each loop runs in vector lanes."""
    n_components, n_rows = logits.shape
    terms = np.empty((2, n_components, n_rows))
    for m in range(n_components):
        for i in range(n_rows):
            likelier = log_shares[m] + log_sigmoid(abs(logits[m, i]))
            terms[0, m, i] = likelier + minimum(0.0, -logits[m, i])
            terms[1, m, i] = likelier + minimum(0.0, logits[m, i])

    log_proba, totals = np.empty((2, n_rows)), np.zeros((2, n_rows))
    log_proba.fill(-math.inf)
    for label in range(2):
        top, total = log_proba[label], totals[label]
        for m in range(n_components):
            for i in range(n_rows):
                top[i] = maximum(top[i], terms[label, m, i])
        for m in range(n_components):
            for i in range(n_rows):
                total[i] += exp(terms[label, m, i] - top[i])
        for i in range(n_rows):
            top[i] = minimum(0.0, top[i] + log(total[i]))
    return log_proba
