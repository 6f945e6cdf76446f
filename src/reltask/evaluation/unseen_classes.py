"""What a model says of a class that its training rows lacked."""

import numpy as np

from reltask.support.arrays import Floats, Ints


def with_unseen_classes(log_proba: Floats, known: Ints, counts: Ints) -> Floats:
    """Widens log-probabilities of the `known` classes to all. `counts` are the training rows of each class.

    An unseen class gets its base rate by Laplace's rule of succession: 1 / (rows + classes).
    """
    if len(known) == len(counts):
        return log_proba
    base_rates = (counts + 1) / (counts.sum() + len(counts))
    widened = np.tile(np.log(base_rates), (len(log_proba), 1))
    widened[:, known] = log_proba + np.log(base_rates[known].sum())
    return widened
