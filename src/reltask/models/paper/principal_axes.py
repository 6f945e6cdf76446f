"""The directions in which standardised rows vary."""

import numpy as np

from reltask.support.arrays import Floats


def principal_axes(features: Floats) -> tuple[Floats, Floats]:
    """Orthonormal axes by column, without those of no variation, and the sum of squares along each."""
    if features.shape[1] > len(features):
        axes, deviations, _ = np.linalg.svd(features.T, full_matrices=False)
        squares = deviations**2
    else:
        squares, axes = np.linalg.eigh(features.T @ features)
    varying = squares > 1e-12 * squares.max()
    return axes[:, varying], squares[varying]


def with_constant(axes: Floats) -> Floats:
    """Axes (d, k) of the features -> a basis (d + 1, k + 1) of the design, with the constant last."""
    basis = np.zeros((len(axes) + 1, axes.shape[1] + 1))
    basis[:-1, :-1], basis[-1, -1] = axes, 1.0
    return basis
