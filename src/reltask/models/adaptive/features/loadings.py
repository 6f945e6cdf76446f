"""The ways in which groups of tasks depart from a regression on all of them.

    g_s = sum over task s's rows of residual_i x_i,    loadings = the leading eigenvectors of [g_s . g_t]

Task s pulls that regression along g_s. Tasks that depart alike have a positive product, in which an item's
product with itself is left out. An eigenvector counts if its eigenvalue stands well above those that the
residuals give with random signs, as in parallel analysis (Horn, 1965).
"""

import numpy as np
from scipy import sparse

from reltask.models.adaptive.features.regression import column_squares
from reltask.models.adaptive.rows import dense
from reltask.support.arrays import Floats, Ints, Matrix

_MOST_LOADINGS = 3
_MOST_TASKS = 200  # the largest, among which they are sought
_NULL_DRAWS = 3
_ABOVE_NULL = 2.0
_SMALL_TASK = 10  # rows, at which a task's loading is halved


def task_loadings(features: Matrix, residuals: Floats, bounds: Ints, items: Ints) -> Floats:
    """(T, R), often with R = 0."""
    sizes = np.diff(bounds)
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TASKS])
    if len(chosen) < 2:
        return np.empty((len(sizes), 0))
    squares = column_squares(features)
    damping = 1 / (squares + np.average(squares, weights=squares + 1e-30) / 4 + 1e-30)  # of the widest axes
    lengths = (features.power(2) if sparse.issparse(features) else features**2) @ damping.astype(np.float32)

    def by_task(values: Floats, columns: Ints) -> Matrix:
        """A row for each chosen task, which holds its rows' `values` in their `columns`."""
        every_task = sparse.csr_array((values.astype(np.float32), columns, bounds), (len(sizes), len(items)))
        return every_task[chosen]

    def products(signs: Floats) -> Floats:
        total = np.zeros((len(chosen), len(chosen)))
        for residual in residuals.T:
            gradients = by_task(residual * signs, np.arange(len(items))) @ features
            total += dense((gradients * damping) @ gradients.T)
        return total

    of_items = [by_task(residual * np.sqrt(lengths), items) for residual in residuals.T]
    same_item = sum(dense(part @ part.T) for part in of_items)
    noise = np.sqrt(np.outer(np.diag(same_item), np.diag(same_item))) + 1e-30
    values, vectors = np.linalg.eigh((products(np.ones(len(items))) - same_item) / noise)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_NULL_DRAWS, len(items)))
    by_chance = np.array([(products(draw[items]) - same_item) / noise for draw in signs])
    null = np.abs(np.linalg.eigvalsh(by_chance)).max(axis=1).mean()
    vectors = vectors[:, values > _ABOVE_NULL * null][:, ::-1][:, :_MOST_LOADINGS]
    loadings = np.zeros((len(sizes), vectors.shape[1]))
    loadings[chosen] = vectors * (np.sqrt(sizes) / (sizes + _SMALL_TASK))[chosen, None]
    return loadings / np.sqrt(sizes @ loadings**2 / sizes.sum())
