"""Weighs a task's candidate models by its held-out labels."""

import numpy as np
from scipy.special import logsumexp, softmax

from reltask.support.arrays import Floats


def weigh(blends: Floats, odds: Floats, held_out: Floats) -> tuple[Floats, Floats]:
    by_row = np.log(blends @ np.exp(held_out) + 1e-300)
    log_weights = np.log(odds) + by_row.sum(axis=1)
    return softmax(log_weights) @ blends, left_out_in_turn(log_weights, by_row)


def left_out_in_turn(log_weights: Floats, held_out: Floats) -> Floats:
    """Each label's log-likelihood under an average of models, whose weights were found without that label.

    `held_out` is (models, labels), and `log_weights` include its sums.
    """
    return logsumexp(log_weights) - logsumexp(log_weights[:, None] - held_out, axis=0)
