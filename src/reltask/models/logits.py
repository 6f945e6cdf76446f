"""How K classes get their K - 1 free logits, and what uncertainty does to a logit."""

from functools import cache
from typing import Any

import numpy as np

from reltask.support.arrays import Floats, Ints


@cache
def contrasts(n_classes: int) -> Floats:
    """(K, K - 1): turns the K - 1 free logits into the classes'. Any two rows lie one apart.

    So no class is special, and with two classes the free logit is the log-odds of the second.
    """
    from scipy.linalg import helmert  # slow to import, and reading a config does not need it

    return -helmert(n_classes).T / np.sqrt(2)


def margins_of(design: Floats, labels: Ints) -> Floats:
    """From the free logits' design (n, K - 1, D) to that of each label's lead over the other classes."""
    n_classes = design.shape[1] + 1
    basis = contrasts(n_classes)
    margins = np.empty(design.shape)
    for label in range(n_classes):
        rows = labels == label
        margins[rows] = np.einsum("ab,ibd->iad", basis[label] - np.delete(basis, label, axis=0), design[rows])
    return margins


def flattening(variance: Any) -> Any:
    """MacKay (1992): for a Gaussian u, the mean of sigmoid(u) is about sigmoid(flattening * its mean)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)
