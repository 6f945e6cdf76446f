"""A task's own weights on the wide blocks: what its place in the pool leaves unexplained."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax

from reltask.models.adaptive.data import dense
from reltask.models.adaptive.features.folds import N_FOLDS
from reltask.models.adaptive.features.regression import FoldFits, Regression, Rows
from reltask.support.arrays import Array, Floats, Matrix

# Variances of a typical row's logit, with their prior probabilities: on top of the pool, or in its place.
_POOL_ONLY = 0.3
_BESIDE_POOL = {0.25: 0.2, 1.0: 0.2, 4.0: 0.15, 16.0: 0.07, 64.0: 0.025, 256.0: 0.005}
_ALONE = {1.0: 0.01, 4.0: 0.01, 16.0: 0.01, 64.0: 0.01, 256.0: 0.01}
_ROWS_TO_STAND_ALONE = 30
_HOPELESS = 4.0  # in held-out log-likelihood
_FEW_ROWS = 300


class OwnFit(NamedTuple):
    weights: list[Array]  # (m, C) for each block
    intercept: Floats  # (C,)
    pool_share: float  # by which the pool's logits are to be multiplied
    label_probability: Floats  # (n,): of each label, without that row's fold


def fit_own(blocks: Sequence[Matrix], rows: Rows, logits: Floats, label_probability: Floats) -> OwnFit:
    """Averages over prior variances, by how well each predicts the held-out labels.

    `logits` (n, C) and `label_probability` are what the pool alone says of the rows.
    """
    offsets = np.repeat(logits.T[:, None], N_FOLDS, axis=1)
    any_sparse = any(map(sparse.issparse, blocks))
    features = (
        sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr") if any_sparse else np.hstack(blocks)
    )
    in_span = len(rows.labels) <= min(_FEW_ROWS, features.shape[1])
    if in_span:  # the weights lie in the span of the rows, where the problem is small and well conditioned
        squares, axes = np.linalg.eigh(dense(features @ features.T).astype(float))
        roots = np.sqrt(np.maximum(squares, 1e-6))
    reduced = axes * roots if in_span else features

    pool_only = rows.held_out(offsets)
    candidates = _path(Regression(reduced, rows, offsets), _BESIDE_POOL, pool_only.sum())
    n_beside = len(candidates)
    if len(rows.labels) >= _ROWS_TO_STAND_ALONE:
        candidates += _path(Regression(reduced, rows), _ALONE, -np.inf)
    priors, fits = zip(*candidates, strict=True)
    held_out = np.array([pool_only, *(fit.held_out for fit in fits)])
    shares = softmax(held_out.sum(axis=1) + np.log([_POOL_ONLY, *priors]))
    weights = np.tensordot(shares[1:], [fit.weights[:, 0].mean(axis=2) for fit in fits], 1)
    if in_span:
        weights = features.T @ (axes / roots @ weights)
    log_odds = held_out - np.log(np.maximum(-np.expm1(held_out), 1e-12))
    # The offsets have seen every label, so a fit beside the pool only shifts the pool's own held-out odds.
    log_odds[: 1 + n_beside] += logit(label_probability.clip(0, 1)) - log_odds[0]
    return OwnFit(
        np.split(weights, np.cumsum([block.shape[1] for block in blocks])[:-1]),
        shares[1:] @ np.array([fit.intercepts[:, :, 0].mean(axis=1) for fit in fits]),
        shares[: 1 + n_beside].sum(),
        shares @ expit(log_odds),
    )


def _path(regression: Regression, priors: dict[float, float], best: float) -> list[tuple[float, FoldFits]]:
    """Ever less penalised fits, with their priors, until they fall well behind the best so far."""
    found = []
    for prior, fit in zip(priors.values(), regression.path(list(priors)), strict=True):
        found.append((prior, fit))
        if fit.held_out.sum() < (best := max(best, fit.held_out.sum())) - _HOPELESS:
            break
    return found
