"""A regression on one task's own rows. It is scaled by those rows alone, so no source can spoil it.

weights = sum over prior variances v of share_v * weights_v,    share_v ~ the held-out likelihood under v
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from reltask.models.adaptive.features.blocks import linear_blocks
from reltask.models.adaptive.features.regression import N_FOLDS, Regression
from reltask.models.adaptive.features.scores import Coordinates
from reltask.models.adaptive.predictive import Candidate, Components, FeatureMap, Scores
from reltask.models.adaptive.rows import TaskRows, dense, side_by_side
from reltask.support.arrays import Array, Floats, Matrix

_VARIANCES = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)  # of a typical row's logit
_LEAST_ROWS = 2 * N_FOLDS
_FEW_ROWS = 300


def fit_alone(rows: TaskRows, groups: Array) -> tuple[Candidate, Floats] | None:
    """Also returns each label's held-out log-likelihood. None with too few rows, or if nothing varies."""
    if len(rows) < _LEAST_ROWS or not (blocks := linear_blocks(rows, groups)):
        return None
    centre, spread = rows.likelihood.own_units(rows.labels)
    if (centre, spread) != (0, 1):
        rows = replace(rows, labels=(rows.labels - centre) / spread)
    coordinates = [Coordinates.of(block, rows.X) for block in blocks.values()]
    parts = [block.features(rows.X) for block in coordinates]
    features = side_by_side(parts)
    if len(rows) <= min(_FEW_ROWS, features.shape[1]):
        reduced, to_rows = _span_of_rows(features)
        weights, intercepts, held_out, noise = _averaged(reduced, rows)
        weights = features.T @ (to_rows @ weights)
    else:
        weights, intercepts, held_out, noise = _averaged(features, rows)

    by_block = np.split(weights, np.cumsum([part.shape[1] for part in parts])[:-1])
    scores = [
        Scores(block.block, block.on_block(part)[:, None], np.zeros((1, len(intercepts))))
        for block, part in zip(coordinates, by_block, strict=True)
    ]
    in_common_units = np.append(np.full(len(scores), spread), centre + spread * intercepts)
    point = Components.point(in_common_units, noise * spread**2)
    return Candidate(FeatureMap(rows.likelihood, None, tuple(scores)), point), held_out - np.log(spread)


def _span_of_rows(features: Matrix) -> tuple[Floats, Floats]:
    """The weights lie in the span of the rows, where a wide problem is small and well conditioned.

    Returns the rows there, and what turns weights there into multiples of the rows.
    """
    squares, axes = np.linalg.eigh(dense(features @ features.T).astype(float))
    roots = np.sqrt(np.maximum(squares, 1e-6))
    return axes * roots, axes / roots


def _averaged(features: Matrix, rows: TaskRows) -> tuple[Floats, Floats, Floats, float]:
    """The weights, the intercepts, each label's held-out log-likelihood, and the noise."""
    fits = list(Regression(features, rows).path(_VARIANCES))
    held_out = np.array([fit.log_likelihood for fit in fits])
    scores = held_out.sum(axis=1)
    shares = softmax(scores)
    weights = np.tensordot(shares, [fit.weights[:, 0].mean(axis=2) for fit in fits], 1)
    intercepts = shares @ np.array([fit.intercepts[:, :, 0].mean(axis=1) for fit in fits])
    noise = shares @ [rows.noise(fit.held_out)[0] for fit in fits]
    # Each label under the average whose shares were found without it.
    return (
        weights,
        intercepts,
        logsumexp(scores) - logsumexp(scores[:, None] - held_out, axis=0),
        float(noise),
    )
