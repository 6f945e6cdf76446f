"""Cross-fitted scores: a few logits that stand in the pool for a wide or curved block of features.

    score(training row) = f_fold(x),  from the fold that did not see its item
    score(new row)      = the mean over the folds of f_fold(x)

This is stacking (Wolpert, 1992). So the pool trusts a score no more than it deserves.

The first score is one regression for all tasks. It would blur tasks that oppose each other, so further scores
follow the directions in which groups of tasks depart from it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reltask.models.adaptive.features.blocks import DenseBlock, SparseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.loadings import task_loadings
from reltask.models.adaptive.features.regression import (
    N_FOLDS,
    FoldFits,
    Regression,
    column_squares,
)
from reltask.models.adaptive.features.trees import Growth, grow_trees
from reltask.models.adaptive.predictive import Scores
from reltask.models.adaptive.rows import TaskRows, spread_rows
from reltask.support.arrays import Array, Floats, Ints, Matrix

_VARIANCES = [0.25 * 4.0**power for power in range(8)]  # of a typical row's logit
_MOST_AXES = 800  # a wider dense block is not rotated,
_CORRELATED = 5.0  # nor one whose widest axis has under so many times the mean variance
_LEAST_IMPORTANCE = 0.3  # of the mean
_SMOOTHING_ROWS = 4
_SIGNIFICANT = 2.0  # standard errors
_GROWTH = Growth(learning_rate=0.12, leaves=10, columns=2.0)
_SAMPLE, _CHUNK = 5000, 20_000  # rows
_EARLY_LOG = 1 / 64  # skewed columns do better if the logarithm sets in earlier. Held-out labels decide

LinearBlock = DenseBlock | SparseBlock | KernelBlock  # a regression is linear in its transform


class CrossFit(NamedTuple):
    """A block's scores, and its first score as a pooled model in its own right."""

    scores: Scores  # for new rows
    held_out: Floats  # (n, C, R): the training rows' scores
    intercepts: Floats  # (T + 1, C): those that go with the first score, for each task and last a new one
    logits: Floats  # (n, C): the pooled model's, held out

    def take(self, rows: Ints) -> "CrossFit":
        return self._replace(held_out=self.held_out[rows], logits=self.logits[rows])


@dataclass(frozen=True)
class Coordinates:
    """Where a block is fitted: its rows have a mean square of one, on principal axes if they correlate."""

    block: LinearBlock
    basis: Floats | float

    @classmethod
    def of(cls, block: LinearBlock, X: Matrix) -> Self:
        values = block.transform(X[spread_rows(X.shape[0], _SAMPLE)])
        if isinstance(block, SparseBlock) or block.width > _MOST_AXES:
            return cls(block, float(np.sqrt(values.shape[0] / max(column_squares(values).sum(), 1e-12))))
        covariance = values.T @ values / len(values)
        basis = block.prior_basis(covariance) if isinstance(block, KernelBlock) else np.eye(block.width)
        squares, axes = np.linalg.eigh(basis.T @ covariance @ basis)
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


def regression_scores(block: LinearBlock, rows: TaskRows, by_group: bool = True) -> CrossFit:
    """Without `by_group`, only the first score is learned."""
    choices = [block]
    if isinstance(block, SparseBlock) and block.scale is not None and not block.unit_rows:
        choices.append(replace(block, scale=_EARLY_LOG * block.scale))
    fitted = (_pooled_regression(own, rows) for own in choices)
    coordinates, features, pooled = max(fitted, key=lambda found: found[2].score)

    weights = pooled.weights
    if by_group and (departures := _departures(features, rows, pooled)):
        weights = np.concatenate([weights, departures.weights], axis=1)

    means = np.tensordot(np.asarray(features.mean(axis=0), dtype=np.float32), weights, 1)
    held_out, folds = np.empty((len(rows.labels), *means.shape[:2])), rows.folds(N_FOLDS)
    for fold in range(N_FOLDS):
        own = np.flatnonzero(folds == fold)
        flat = features[own] @ weights[..., fold].reshape(len(weights), -1)
        held_out[own] = flat.reshape(len(own), *means.shape[:2]) - means[..., fold]
    scores = Scores(
        coordinates.block, coordinates.on_block(weights.mean(axis=3)), means.mean(axis=2, dtype=float)
    )
    intercepts = pooled.intercepts.mean(axis=1).T + scores.means[0]
    return CrossFit(scores, held_out.transpose(0, 2, 1), intercepts, pooled.held_out)


def tree_scores(columns: Ints, rows: TaskRows, linear: CrossFit) -> CrossFit:
    """The trees start from the tasks' intercepts in the `linear` fit, so they need not learn base rates."""
    offsets = linear.logits - linear.held_out[:, :, 0]
    block, _, outputs = grow_trees(rows, columns, offsets, _GROWTH)
    to_free_logits = rows.likelihood.logits_per_output
    held_out = outputs @ to_free_logits
    means = held_out.mean(axis=0)
    scores = Scores(block, to_free_logits[:, None], means[None])
    return CrossFit(scores, (held_out - means)[:, :, None], linear.intercepts + means, offsets + held_out)


def adds_to(linear: CrossFit, other: CrossFit, rows: TaskRows, least_gain: float) -> bool:
    """Whether held-out labels are predicted better by `other`, or by the mean of the two's logits."""
    trials = (other.logits, (linear.logits + other.logits) / 2)
    best = max(rows.log_likelihood(logits).mean() for logits in trials)
    return bool(best > rows.log_likelihood(linear.logits).mean() + least_gain)


def _pooled_regression(block: LinearBlock, rows: TaskRows) -> tuple[Coordinates, Matrix, FoldFits]:
    coordinates = Coordinates.of(block, rows.X)
    features = coordinates.features(rows.X)
    regression = Regression(features, rows)
    best, place = _best_on_path(regression, _VARIANCES)
    if isinstance(coordinates.basis, float):  # the features are the user's own, of which few may matter
        for importance in _importances(best, features, rows):
            factors = _variance_factors(importance, features)
            focused, _ = _best_on_path(regression, _VARIANCES[max(place - 1, 0) :], factors)
            best = max(best, focused, key=lambda fits: fits.score)
    return coordinates, features, best


def _departures(features: Matrix, rows: TaskRows, pooled: FoldFits) -> FoldFits | None:
    """How groups of tasks depart from the `pooled` regression, if held-out labels bear that out."""
    loadings = task_loadings(
        features, rows.likelihood.residuals(pooled.held_out, rows.labels), rows.bounds, rows.items
    )
    if not loadings.size:
        return None
    fits, _ = _best_on_path(Regression(features, rows, pooled.logits, loadings), _VARIANCES)
    return fits if _improves(fits.log_likelihood - pooled.log_likelihood, rows.items) else None


def _improves(gains: Floats, items: Ints) -> bool:
    """Whether the rows' gains add up to more than chance would give."""
    by_item = np.bincount(items, gains)
    return bool(by_item.sum() > _SIGNIFICANT * np.sqrt(len(by_item)) * by_item.std())


def _best_on_path(
    regression: Regression, variances: list[float], factors: Array | None = None
) -> tuple[FoldFits, int]:
    """The last fit that improves on the one before, and its place among the variances."""
    path = regression.path(variances, factors)
    best, place = next(path), 0
    for fits in path:
        if fits.score <= best.score:
            break
        best, place = fits, place + 1
    return best, place


def _importances(fits: FoldFits, features: Matrix, rows: TaskRows) -> list[Floats]:
    """Ways (m, F) to tell which features matter in each fold."""
    by_weight = np.sqrt((fits.weights.astype(float) ** 2).sum(axis=(1, 2)))
    if not sparse.issparse(features):
        return [by_weight]
    return [by_weight, _class_imbalance(features, rows, rows.folds(N_FOLDS))]


def _variance_factors(importance: Floats, features: Matrix) -> Floats:
    """(m, F): moves each fold's prior variance to the features that matter there (adaptive ridge)."""
    shares = column_squares(features) + 1e-12
    typical = shares @ importance / shares.sum() + 1e-30
    return (importance / typical + _LEAST_IMPORTANCE) / (1 + _LEAST_IMPORTANCE)


def _class_imbalance(features: Matrix, rows: TaskRows, folds: Ints) -> Floats:
    """(m, F): how far the classes of the rows with a feature depart from all rows', as in naive Bayes."""
    surplus = rows.likelihood.surplus(rows.labels)
    sizes = abs(features)
    smoothing = _SMOOTHING_ROWS * sizes.sum() / max(sizes.nnz, 1) + 1e-30
    found = []
    for trains in folds != np.arange(N_FOLDS)[:, None]:
        squares = ((features.T @ (surplus * trains[:, None])) ** 2).sum(axis=1)
        found.append(squares / (sizes.T @ trains + smoothing) ** 2)
    return np.column_stack(found)
