"""The likelihood of a number, on the model's scale z.

    p(z | u) = Student's t with the centre u, and a squared scale, the *noise*, that differs between tasks

A prediction is a centre and a squared scale for each row. The regressions and trees minimise Huber's (1964)
loss, which like the t bounds the pull of a wild label, and unlike it is convex.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reltask.models.adaptive.likelihood.scale import DEVIATION, Scale, noise_by_task
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.likelihood.student_sites import log_density
from reltask.support.arrays import Array, Floats, Ints

_HUBER = 2 * DEVIATION  # the error from which the loss is linear


@dataclass(frozen=True, eq=False)
class StudentT:
    """Its methods are those of `Softmax`, where each is described."""

    scale: Scale
    n_logits = 1
    far = 2.0  # no probability caps a number, so one far row could be predicted wildly

    def log_likelihood(self, logits: Floats, labels: Floats, tasks: Ints) -> Floats:
        """Under the noise that these very errors show."""
        return log_density(labels - logits[:, 0], self.noise(logits, labels, tasks)[tasks])

    def noise(self, logits: Floats, labels: Floats, tasks: Ints) -> Floats:
        return noise_by_task(labels - logits[:, 0], tasks)

    def residuals(self, logits: Floats, labels: Floats) -> Floats:
        return (labels[:, None] - logits).clip(-_HUBER, _HUBER)

    def surplus(self, labels: Floats) -> Floats:
        return (labels - labels.mean())[:, None]

    def strata(self, labels: Floats) -> Ints:
        return np.zeros(len(labels), dtype=np.int64)

    def own_units(self, labels: Floats) -> tuple[float, float]:
        return float(labels.mean()), float(labels.std() / DEVIATION) or 1.0

    # For predictions, which are (n, 2).

    def predict(self, design: Floats, components: Any) -> Floats:
        rows = design[:, 0]
        variances = (rows @ components.covariance * rows).sum(axis=1)
        return np.column_stack([rows @ components.mean, components.shares @ components.noises + variances])

    def mix(self, shares: Floats, predictions: Floats) -> Floats:
        centres = predictions[..., 0]
        centre = shares @ centres
        return np.column_stack([centre, shares @ (predictions[..., 1] + (centres - centre) ** 2)])

    def of_labels(self, prediction: Floats, labels: Floats) -> Floats:
        return log_density(labels - prediction[:, 0], prediction[:, 1])

    def for_users(self, prediction: Floats) -> Floats:
        """(n, 3): the expected value in the user's units, and the ends of its 90% interval."""
        return self.scale.outcomes(prediction[:, 0], np.sqrt(prediction[:, 1]))

    def rule(self, logits: Floats) -> Floats:
        return logits

    def under_rule(self, rule: Floats, labels: Floats, tasks: Ints) -> Floats:
        return np.exp(self.log_likelihood(rule, labels, tasks))

    def in_sklearns_form(self, by_logit: Floats) -> Floats:
        return by_logit

    # For the regressions.

    typical_curvature = 1 / DEVIATION**2

    def loss_of(self, labels: Floats, is_training: Array) -> Callable[[Array], tuple[float, Array]]:
        observed = labels.astype(np.float32)
        weights = is_training * np.float32(self.typical_curvature)

        def loss(logits: Array) -> tuple[float, Array]:
            errors = logits - observed
            held = errors.clip(-_HUBER, _HUBER)
            gradient = held * weights
            return (gradient * (errors - held / 2)).sum(dtype=float), gradient

        return loss

    # For the trees.

    @property
    def objective(self) -> dict[str, Any]:
        return {"objective": "huber", "alpha": _HUBER}

    def outputs_of(self, logits: Floats) -> Floats:
        return logits

    @property
    def logits_per_output(self) -> Floats:
        return np.ones((1, 1))

    # For the pool.

    def observed(self, design: Floats, labels: Floats) -> Observed:
        """With all of z's variance for noise, until more is known."""
        return Observed(np.ascontiguousarray(design), np.ascontiguousarray(labels, dtype=float), DEVIATION**2)
