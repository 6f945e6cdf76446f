"""Cohen's (1960) kappa for probabilities.

    kappa(a, b) = 1 - E|p_a(x) - p_b(x)|^2 / E|p_a(x) - p_b(x')|^2

Here x and x' are independent rows. For two tasks that are sure of every label, it is Cohen's own.
"""

import numpy as np

from reltask.models.adaptive.rows import TaskRows, spread_rows
from reltask.support.arrays import Floats, Ints

_NO_SIGNAL = 0.01  # keeps the agreement of two tasks that predict a constant at chance
_CELLS = 100_000  # tasks times the rows on which they are compared
_FEWEST_ROWS, _MOST_ROWS = 300, 3000


def compared_rows(rows: TaskRows, n_tasks: int) -> Ints:
    """A sample of all tasks' rows, as positions in the caller's X."""
    count = int(np.clip(_CELLS // n_tasks, _FEWEST_ROWS, _MOST_ROWS))
    return rows.order[spread_rows(len(rows.order), count)]


def kappa(proba: Floats) -> Floats:
    """(tasks, rows, classes) -> (tasks, tasks)."""
    rates = proba.mean(axis=1)
    centred = (proba - rates[:, None]).reshape(len(proba), -1)
    covariance = centred @ centred.T / proba.shape[1]
    squares = np.diag(covariance) + (rates**2).sum(axis=1)
    found = 2 * covariance / np.maximum(squares[:, None] + squares - 2 * rates @ rates.T, _NO_SIGNAL)
    np.fill_diagonal(found, 1.0)
    return found.clip(-1, 1)
