"""The likelihood of K classes, from C = K - 1 free logits u.

    p(label = k | u) = softmax(B u)_k

B is (K, C), with any two rows one apart. So no class is special, and with two classes u is the log-odds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.logits import contrasts, flattening
from reltask.support.arrays import Array, Floats, Ints

_CURVATURE = 0.3  # times the number of classes
_SMALLEST_LOG_ODDS = -40  # subnormal numbers are slow


@dataclass(frozen=True)
class Softmax:
    n_classes: int
    far = 8.0  # from where a feature counts on a log scale: nine deviations of a Gaussian

    @property
    def n_logits(self) -> int:
        return self.n_classes - 1

    @property
    def basis(self) -> Floats:
        """B."""
        return contrasts(self.n_classes)

    def log_proba(self, logits: Floats) -> Floats:
        """(n, C) -> (n, K)."""
        return log_softmax(logits @ self.basis.T, axis=-1)

    def log_likelihood(self, logits: Floats, labels: Ints, tasks: Ints) -> Floats:
        """Of each row."""
        return self.of_labels(self.log_proba(logits), labels)

    def noise(self, logits: Floats, labels: Ints, tasks: Ints) -> Floats:
        """(T + 1,): of each task, and last the usual one. Classes have none beside their probabilities."""
        return np.zeros(tasks.max() + 2)

    def residuals(self, logits: Floats, labels: Ints) -> Floats:
        """(n, C): the gradient of each row's log-likelihood along its logits, B' (label - softmax)."""
        return self.basis[labels] - np.exp(self.log_proba(logits)) @ self.basis

    def surplus(self, labels: Ints) -> Floats:
        """(n, K): how far each label departs from all rows' share of each class."""
        flags = np.eye(self.n_classes)[labels]
        return flags - flags.mean(axis=0)

    def strata(self, labels: Ints) -> Ints:
        """What folds should spread evenly."""
        return labels

    def own_units(self, labels: Ints) -> tuple[int, int]:
        """The centre and spread by which one task's labels are standardised. Classes stay as they are."""
        return 0, 1

    # For predictions, which are log-probabilities (n, K).

    def predict(self, design: Floats, components: Any) -> Floats:
        """Averaged over the weights' `components`."""
        shares, means, covariances, _ = components
        return self.mix(shares, self.mean_log_proba(design, means, covariances))

    def mix(self, shares: Floats, predictions: Floats) -> Floats:
        return np.logaddexp.reduce(np.log(shares)[:, None, None] + predictions)

    def of_labels(self, prediction: Floats, labels: Ints) -> Floats:
        """The log-likelihood of each row's label."""
        return prediction[np.arange(len(labels)), labels]

    def for_users(self, prediction: Floats) -> Floats:
        return np.minimum(prediction, 0.0)

    def rule(self, logits: Floats) -> Floats:
        """What the logits expect of a label, which here is each class's probability."""
        return np.exp(self.log_proba(logits))

    def under_rule(self, rule: Floats, labels: Ints, tasks: Ints) -> Floats:
        """The probability of each label."""
        return self.of_labels(rule, labels)

    def mean_log_proba(self, design: Floats, means: Floats, covariances: Floats | None) -> Floats:
        """(M, n, K): log E[softmax(B design w)] for each of M Gaussians over the weights w.

        The gap between each two classes is flattened by its variance (MacKay, 1992).
        """
        by_class = self.basis @ design  # (n, K, D)
        flat = by_class.reshape(-1, by_class.shape[2])
        logits = (means @ flat.T).reshape(len(means), *by_class.shape[:2])
        if covariances is not None:
            products = (flat @ covariances).reshape(len(means), *by_class.shape) @ by_class.mT
            variances = np.einsum("mikk->mik", products)
            gap_variances = np.maximum(variances[:, :, None] + variances[..., None] - 2 * products, 0.0)
            gaps = logits[:, :, None] - logits[..., None]
            logits = -np.logaddexp.reduce(gaps * flattening(gap_variances), axis=3)
        return logits - np.logaddexp.reduce(logits, axis=2, keepdims=True)

    def in_sklearns_form(self, by_logit: Floats) -> Floats:
        """(C, ...) -> (1, ...) for two classes, and else (K, ...)."""
        return by_logit if self.n_classes == 2 else self.basis @ by_logit

    # For the regressions.

    @property
    def typical_curvature(self) -> float:
        """Of a row's loss, for preconditioning."""
        return _CURVATURE / self.n_classes

    def loss_of(self, labels: Ints, is_training: Array) -> Callable[[Array], tuple[float, Array]]:
        """From logits (C, F, n) to the loss of the rows that each fold trains on (F, n), and its gradient.

        It is most of a regression's time, so it works in place and in single precision.
        """
        basis = self.basis.astype(np.float32)
        observed = np.ascontiguousarray(basis[labels].T)[:, None] * is_training
        weights = is_training.ravel()

        def loss(logits: Array) -> tuple[float, Array]:
            odds = basis @ logits.reshape(len(logits), -1)
            top = odds.max(axis=0)
            odds -= top
            np.exp(np.maximum(odds, _SMALLEST_LOG_ODDS, out=odds), out=odds)
            totals = odds.sum(axis=0)
            losses = (np.log(totals) + top) * weights - (logits * observed).sum(axis=0).ravel()
            odds *= weights / totals
            return losses.sum(dtype=float), (basis.T @ odds).reshape(logits.shape) - observed

        return loss

    # For the trees. LightGBM has one output for two classes, and else one for each.

    @property
    def objective(self) -> dict[str, Any]:
        if self.n_classes == 2:
            return {"objective": "binary", "num_class": 1}
        return {"objective": "multiclass", "num_class": self.n_classes}

    def outputs_of(self, logits: Floats) -> Floats:
        return logits if self.n_classes == 2 else logits @ self.basis.T

    @property
    def logits_per_output(self) -> Floats:
        """(outputs, C)."""
        return np.ones((1, 1)) if self.n_classes == 2 else 2 * self.basis

    # For the pool.

    def observed(self, design: Floats, labels: Ints) -> Observed:
        return Observed.of_classes(self.margins(design, labels))

    def margins(self, design: Floats, labels: Ints) -> Floats:
        """From the logits' design (n, C, D) to that of each label's lead over the other classes."""
        margins = np.empty(design.shape)
        for label in range(self.n_classes):
            rows = labels == label
            leads = self.basis[label] - np.delete(self.basis, label, axis=0)
            margins[rows] = np.einsum("ab,ibd->iad", leads, design[rows])
        return margins
