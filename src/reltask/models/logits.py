"""How K classes get their K - 1 free logits, and what uncertainty does to a logit."""

from functools import cache
from typing import Any

import numpy as np

from reltask.support.arrays import Floats


@cache
def contrasts(n_classes: int) -> Floats:
    """(K, K - 1): turns the K - 1 free logits into the classes'. Any two rows lie one apart.

    So no class is special, and with two classes the free logit is the log-odds of the second.
    """
    from scipy.linalg import helmert  # slow to import, and reading a config does not need it

    return -helmert(n_classes).T / np.sqrt(2)


def flattening(variance: Any) -> Any:
    """MacKay (1992): for a Gaussian u, the mean of sigmoid(u) is about sigmoid(flattening * its mean)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)
