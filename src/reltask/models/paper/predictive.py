"""What a fitted model predicts with: a mixture of logistic regressions, as plain numbers."""

from dataclasses import dataclass

import numpy as np

from reltask.support.arrays import Floats

_CELLS_PER_CHUNK = 2**22


@dataclass(frozen=True)
class Scaling:
    """Standardises features and appends a constant, so that the last weight is the intercept."""

    center: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats) -> "Scaling":
        center, scale = X.mean(axis=0), X.std(axis=0)
        # Rounding gives a constant column a tiny spread, which must not be blown up to one.
        constant = scale <= 1e-12 * np.abs(center)
        return cls(np.where(constant, X[0], center), np.where(constant, np.inf, scale))

    def design(self, X: Floats) -> Floats:
        """(n, d) -> (n, d + 1). A column that was constant in training has scale inf, and becomes 0."""
        design = np.ones((len(X), X.shape[1] + 1))
        np.subtract(X, self.center, out=design[:, :-1])
        design[:, :-1] /= self.scale
        return design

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
                logit /= np.sqrt(1 + np.pi / 8 * np.einsum("ij,ij->i", design @ covariance, design))
        # log_expit and logsumexp, written out because scipy's took longer than a small fit.
        with np.errstate(divide="ignore"):
            common = np.log(self.shares)[:, None] - np.log1p(np.exp(-np.abs(logits)))
        terms = common + np.minimum([-logits, logits], 0.0)
        top = terms.max(axis=1)
        return np.minimum(top + np.log(np.exp(terms - top[:, None]).sum(axis=1)), 0.0).T
