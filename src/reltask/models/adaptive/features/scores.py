"""Cross-fitted scores: a few logits that stand in the pool for a wide or curved block of features.

The first is one regression for all tasks. It would blur tasks that oppose each other, so further scores
follow the directions in which groups of tasks depart from it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reltask.models.adaptive.data import dense, spread_rows
from reltask.models.adaptive.features.blocks import (
    Block,
    DenseBlock,
    KernelBlock,
    SparseBlock,
    gaussian_kernel,
)
from reltask.models.adaptive.features.folds import N_FOLDS, UNSEEN
from reltask.models.adaptive.features.regression import FoldFits, Regression, Rows, column_squares
from reltask.models.logits import contrasts
from reltask.support.arrays import Array, Floats, Ints, Matrix

VARIANCES = [0.25 * 4.0**power for power in range(8)]  # of a typical row's logit
_LINEAR_SHARE = 0.2  # of a kernel block's prior variance
_MOST_AXES = 800  # a wider dense block is not rotated,
_CORRELATED = 5.0  # nor one whose widest axis has under so many times the mean variance
_LEAST_EMPHASIS = 0.3  # of the mean
_SMOOTHING_ROWS = 4
_MOST_CONTRASTS = 3
_MOST_TASKS = 200  # the largest, among which contrasts are sought
_NULL_DRAWS = 3
_ABOVE_NULL = 2.0
_SMALL_TASK = 10  # rows, at which a task's loading is halved
_SIGNIFICANT = 2.0  # standard errors
_SAMPLE = 5000
_CHUNK = 20_000


@dataclass(frozen=True)
class Coordinates:
    """Where a block is fitted: its rows have a mean square of one, on principal axes if they correlate."""

    block: Block
    basis: Floats | float

    @classmethod
    def of(cls, block: Block, X: Matrix) -> Self:
        values = block.transform(X[spread_rows(X.shape[0], _SAMPLE)])
        if isinstance(block, SparseBlock) or block.width > _MOST_AXES:
            return cls(block, float(np.sqrt(values.shape[0] / max(column_squares(values).sum(), 1e-12))))
        covariance, basis = values.T @ values / len(values), np.eye(block.width)
        if isinstance(block, KernelBlock):  # Nystrom's features, whose products are the kernel
            squares, axes = np.linalg.eigh(gaussian_kernel(block.landmarks, block.landmarks, block.gamma))
            d = block.numbers.width
            basis[d:, d:] = axes / np.sqrt(np.maximum(squares, 1e-6))
            covariance = basis.T @ covariance @ basis
            linear, curved = (max(part.sum(), 1e-12) for part in np.split(np.diag(covariance), [d]))
            factors = np.sqrt(
                np.where(np.arange(block.width) < d, _LINEAR_SHARE / linear, (1 - _LINEAR_SHARE) / curved)
            )
            basis, covariance = basis * factors, covariance * np.outer(factors, factors)
        squares, axes = np.linalg.eigh(covariance)
        if isinstance(block, DenseBlock) and squares[-1] < _CORRELATED * squares.mean():
            return cls(block, float(squares.sum() ** -0.5))
        return cls(block, basis @ axes[:, squares > 1e-7 * squares.sum()] / np.sqrt(squares.sum()))

    def features(self, X: Matrix) -> Matrix:
        chunks = []
        for first in range(0, X.shape[0], _CHUNK):
            values = self.block.transform(X[first : first + _CHUNK])
            scaled = values * self.basis if isinstance(self.basis, float) else values @ self.basis
            chunks.append(scaled.astype(np.float32))
        return sparse.vstack(chunks, format="csr") if sparse.issparse(chunks[0]) else np.vstack(chunks)

    def on_block(self, weights: Array) -> Floats:
        """Weights (m, ...) in these coordinates, as weights on the block's own transform."""
        weights = weights.astype(float)
        return self.basis * weights if isinstance(self.basis, float) else np.tensordot(self.basis, weights, 1)


class Scorer(NamedTuple):
    """A block's scores, by fold. They have mean zero over the training rows."""

    coordinates: Coordinates
    weights: Array  # (m, R, C, F)
    means: Array  # (R, C, F)
    held_out: Floats  # (n,): the log-probability of each training label

    def by_fold(self, features: Matrix) -> Array:
        """(n, R, C, F)."""
        flat = features @ self.weights.reshape(len(self.weights), -1)
        return flat.reshape(-1, *self.means.shape) - self.means


def held_out_scores(by_fold: Array, folds: Ints) -> Floats:
    """(n, C, R): each row's scores from the fit that did not see it, or from the mean of all fits."""
    scores = by_fold[np.arange(len(folds)), :, :, folds].astype(float)
    scores[folds == UNSEEN] = by_fold[folds == UNSEEN].mean(axis=3)
    return scores.transpose(0, 2, 1)


def learn_scores(
    coordinates: Coordinates, features: Matrix, rows: Rows, items: Ints, offsets: Array | None = None
) -> Scorer:
    regression = Regression(features, rows, offsets)
    best, place = _best_on_path(regression, VARIANCES)
    if isinstance(coordinates.basis, float):  # the features are the user's own, of which few may matter
        guesses = [np.sqrt((best.weights.astype(float) ** 2).sum(axis=(1, 2)))]
        guesses += [_class_imbalance(features, rows)] if sparse.issparse(features) else []
        for guess in guesses:
            focused = _best_on_path(regression, VARIANCES[max(place - 1, 0) :], _emphasis(guess, features))[0]
            best = max(best, focused, key=lambda fits: fits.held_out.sum())
    weights = best.weights
    residuals = np.eye(rows.n_classes)[rows.labels] - np.exp(rows.held_out_log_proba(best.logits).T)
    loadings = task_contrasts(features, residuals @ contrasts(rows.n_classes), rows.bounds, items)
    if loadings.shape[1]:
        contrasted, _ = _best_on_path(Regression(features, rows, best.logits, loadings), VARIANCES)
        if improves(contrasted.held_out, best.held_out, items):
            best, weights = contrasted, np.concatenate([weights, contrasted.weights], axis=1)
    center = np.asarray(features.mean(axis=0), dtype=np.float32)
    return Scorer(coordinates, weights, np.tensordot(center, weights, 1), best.held_out)


def improves(log_proba: Floats, baseline: Floats, items: Ints, least_gain: float = 0.0) -> bool:
    """Whether held-out labels are predicted better, by more than chance and than `least_gain` a row."""
    gains = np.bincount(items, log_proba - baseline)
    return bool(gains.sum() > max(_SIGNIFICANT * np.sqrt(len(gains)) * gains.std(), least_gain * len(items)))


def _best_on_path(
    regression: Regression, variances: list[float], emphasis: Array | None = None
) -> tuple[FoldFits, int]:
    """The last fit that improves on the one before, and its place among the variances."""
    path = regression.path(variances, emphasis)
    best, place = next(path), 0
    for fits in path:
        if fits.held_out.sum() <= best.held_out.sum():
            break
        best, place = fits, place + 1
    return best, place


def _emphasis(importance: Floats, features: Matrix) -> Floats:
    """(m, F): shifts each fold's prior variance towards the features that seem important in that fold."""
    shares = column_squares(features) + 1e-12
    typical = shares @ importance / shares.sum() + 1e-30
    return (importance / typical + _LEAST_EMPHASIS) / (1 + _LEAST_EMPHASIS)


def _class_imbalance(features: Matrix, rows: Rows) -> Floats:
    """(m, F): how far the classes of the rows with a feature depart from all rows', as in naive Bayes."""
    surplus = np.eye(rows.n_classes)[rows.labels]
    surplus -= surplus.mean(axis=0)
    sizes = abs(features)
    smoothing = _SMOOTHING_ROWS * sizes.sum() / max(sizes.nnz, 1) + 1e-30
    found = []
    for trains in rows.folds != np.arange(N_FOLDS)[:, None]:
        found.append(
            ((features.T @ (surplus * trains[:, None])) ** 2).sum(axis=1)
            / (sizes.T @ trains + smoothing) ** 2
        )
    return np.column_stack(found)


def task_contrasts(features: Matrix, residuals: Floats, bounds: Ints, items: Ints) -> Floats:
    """Loadings (T, R), often with R = 0, on the ways in which tasks' residuals agree and disagree.

    They are the leading eigenvectors of the products of tasks' gradients, leaving out an item's product with
    itself. One counts if it stands well above what the residuals give with random signs.
    """
    sizes = np.diff(bounds)
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TASKS])
    if len(chosen) < 2:
        return np.empty((len(sizes), 0))
    squares = column_squares(features)
    damping = 1 / (squares + np.average(squares, weights=squares + 1e-30) / 4 + 1e-30)  # of the widest axes
    lengths = (features.power(2) if sparse.issparse(features) else features**2) @ damping.astype(np.float32)

    def by_task(values: Floats, columns: Ints) -> Matrix:
        return sparse.csr_array((values.astype(np.float32), columns, bounds), (len(sizes), len(items)))[
            chosen
        ]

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
    null = np.mean(
        [np.abs(np.linalg.eigvalsh((products(draw[items]) - same_item) / noise)).max() for draw in signs]
    )
    vectors = vectors[:, values > _ABOVE_NULL * null][:, ::-1][:, :_MOST_CONTRASTS]
    loadings = np.zeros((len(sizes), vectors.shape[1]))
    loadings[chosen] = vectors * (np.sqrt(sizes) / (sizes + _SMALL_TASK))[chosen, None]
    return loadings / np.sqrt(sizes @ loadings**2 / sizes.sum())
