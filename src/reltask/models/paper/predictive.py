"""What a fitted model predicts with: a mixture of logistic regressions, as plain numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logsumexp

from reltask.models.logits import flattening
from reltask.support.arrays import Floats

_CELLS_PER_CHUNK = 2**22
_SMALLEST = 1e-290


@dataclass(frozen=True)
class Scaling:
    """Standardises features and appends a constant, so that the last weight is the intercept."""

    center: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats) -> "Scaling":
        columns = X.T.copy()  # sums run many times faster along a row than across a few columns
        center, scale = columns.mean(axis=1), columns.std(axis=1)
        # Rounding gives a constant column a tiny spread, which must not be blown up to one.
        constant = scale <= 1e-12 * np.abs(center)
        return cls(np.where(constant, X[0], center), np.where(constant, np.inf, scale))

    def design(self, X: Floats) -> Floats:
        """(n, d) -> (n, d + 1). A column that was constant in training has scale inf, and becomes 0."""
        columns = np.ones((X.shape[1] + 1, len(X)))
        columns[:-1] = X.T
        columns[:-1] -= self.center[:, None]
        columns[:-1] /= self.scale[:, None]
        return columns.T

    def in_units_of_x(self, weights: Floats) -> tuple[Floats, Floats]:
        """Weights (..., d + 1) on the design -> coefficients (..., d) and intercepts (...)."""
        coefficients = weights[..., :-1] / self.scale
        return coefficients, weights[..., -1] - coefficients @ self.center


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
        """Log-probabilities (n, 2) of the negative and the positive class, never clipped."""
        step = max(1, _CELLS_PER_CHUNK // max(self.weights.shape))
        return np.concatenate([self._log_proba(X[first : first + step]) for first in range(0, len(X), step)])

    def _log_proba(self, X: Floats) -> Floats:
        design = self.scaling.design(X)
        logits = self.weights @ design.T
        if self.covariances is not None:
            for logit, covariance in zip(logits, self.covariances, strict=True):
                logit *= flattening(np.einsum("ij,ij->i", design @ covariance, design))
        # The sums below underflow only far in the tail, and are many times quicker than sums of logs.
        small = np.exp(-np.abs(logits))
        likelier = 1 / (1 + small)
        small *= likelier
        is_positive = logits > 0
        proba = np.stack(
            [self.shares @ np.where(own, likelier, small) for own in (~is_positive, is_positive)]
        )
        if proba.min() > _SMALLEST:
            return np.log(np.minimum(proba, 1.0)).T
        with np.errstate(divide="ignore"):
            terms = np.log(self.shares)[:, None] + log_expit(np.stack([-logits, logits]))
        return np.minimum(logsumexp(terms, axis=1), 0.0).T
