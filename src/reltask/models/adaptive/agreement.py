"""Cohen's (1960) kappa for probabilities.

    kappa(a, b) = 1 - E|p_a(x) - p_b(x)|^2 / E|p_a(x) - p_b(x')|^2

Here x and x' are independent rows. For two tasks that are sure of every label, it is Cohen's own. With an
expected number in place of the probabilities, it is Lin's (1989) concordance.
"""

import numpy as np

from reltask.support.arrays import Floats

_NO_SIGNAL = 0.01  # keeps the agreement of two tasks that predict a constant at chance


def kappa(proba: Floats) -> Floats:
    """(tasks, rows, classes) -> (tasks, tasks)."""
    rates = proba.mean(axis=1)
    centred = (proba - rates[:, None]).reshape(len(proba), -1)
    covariance = centred @ centred.T / proba.shape[1]
    squares = np.diag(covariance) + (rates**2).sum(axis=1)
    found = 2 * covariance / np.maximum(squares[:, None] + squares - 2 * rates @ rates.T, _NO_SIGNAL)
    np.fill_diagonal(found, 1.0)
    return found.clip(-1, 1)
