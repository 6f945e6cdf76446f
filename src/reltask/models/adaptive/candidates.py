"""Weighs a task's candidate models by its held-out labels.

    share of m  ~  odds_m * product over the task's rows of p_m(label | the rows of other items)

This is pseudo-Bayesian model averaging (Geisser and Eddy, 1979). The candidates are the task's place in the
pool, models that the other tasks have made ready, and a regression on the task's own rows. The last is scaled
by those rows alone, so no source can spoil it. As each may know what the other misses, an even blend of the
first and the last is weighed too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from reltask.models.adaptive.features.blocks import linear_blocks
from reltask.models.adaptive.features.regression import N_FOLDS, Regression
from reltask.models.adaptive.features.scores import Coordinates
from reltask.models.adaptive.pool.placement import place
from reltask.models.adaptive.predictive import Average, Candidate, Components, FeatureMap, Scores
from reltask.models.adaptive.rows import TaskRows, dense, side_by_side
from reltask.models.logits import margins_of
from reltask.support.arrays import Array, Floats, Matrix

ALONE_ODDS = 1e-3  # the default of `TaskPrior.alone_odds`: the more rows, the likelier that they suffice
_ALONE_VARIANCES = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)  # of a typical row's logit
_LEAST_ROWS_ALONE = 2 * N_FOLDS
_HOPELESS = 4.0  # in held-out log-likelihood: the path of variances ends so far below its best
_FEW_ROWS = 300
_NEGLIGIBLE = 1e-3  # share of a candidate


class Ready(NamedTuple):
    """A model that a task takes as it is, such as a regression on all tasks."""

    odds: float  # against the pool, before any of the task's labels
    components: Components


@dataclass(frozen=True)
class TaskPrior:
    """All that the other tasks say of a task. It holds no row, and is what `adapt` starts from."""

    features: FeatureMap
    groups: Array  # of each column
    pool: Components | None  # None if the pool was too costly to fit
    ready: Sequence[Ready]
    alone_odds: float  # of the task's own regression against the pool, for each of its rows


class TaskFit(NamedTuple):
    predictive: Average
    placed: Candidate | None  # the task's place in the pool
    hypotheses: Floats  # the share of the whole prediction that each of the pool's Gaussians has,
    ready: Floats  # that each ready model has,
    alone: float  # and that the regression on its own rows has
    label_probability: Floats  # (n,): held out
    converged: bool
    centre: Matrix | None  # (1, columns): the mean of its rows, if they have a regression of their own


class _Option(NamedTuple):
    odds: float
    candidate: Candidate
    held_out: Floats  # (n,): the log-probability of each label


def fit_task(
    prior: TaskPrior, rows: TaskRows | None, design: Floats | None = None, held_out: Sequence[Floats] = ()
) -> TaskFit:
    """A training task brings its cross-fitted `design` (n, C, D).

    It also brings the `held_out` log-probability of its labels under the first ready models, which saw them.
    """
    features, labels = prior.features, rows.labels if rows else np.empty(0, dtype=np.int64)
    if design is None:
        shape = (0, features.n_classes - 1, features.n_weights)
        design = features.design(rows.X) if rows else np.empty(shape)

    options, placed, hypotheses, converged = [], None, np.empty(0), True
    if prior.pool:
        components, hypotheses, label_probability, converged = place(margins_of(design, labels), prior.pool)
        placed = Candidate(features, components)
        options.append(_Option(1.0, placed, np.log(label_probability)))
    for number, (odds, components) in enumerate(prior.ready):
        candidate = Candidate(features, components)
        if number < len(held_out):
            of_labels = held_out[number]
        else:
            of_labels = candidate.log_proba(design)[np.arange(len(labels)), labels]
        options.append(_Option(odds, candidate, of_labels))
    alone = _alone(rows, prior) if rows and len(labels) >= _LEAST_ROWS_ALONE else None
    options += [alone] if alone else []

    # Each row of `blends` is weighed: one option by itself, or half of the first and half of the last.
    blends, log_odds = np.eye(len(options)), np.log([option.odds for option in options])
    if alone:
        blends = np.vstack([blends, (blends[0] + blends[-1]) / 2])
        log_odds = np.append(log_odds, log_odds[-1])
    by_row = np.log(blends @ np.exp([option.held_out for option in options]) + 1e-300)
    log_weights = log_odds + by_row.sum(axis=1)
    shares = softmax(log_weights) @ blends
    kept = np.flatnonzero(shares > _NEGLIGIBLE)
    return TaskFit(
        predictive=Average(shares[kept] / shares[kept].sum(), tuple(options[at].candidate for at in kept)),
        placed=placed,
        hypotheses=hypotheses * shares[0],
        ready=shares[bool(placed) :][: len(prior.ready)],
        alone=float(shares[-1]) if alone else 0.0,
        label_probability=np.exp(_averaged(log_weights, by_row)),
        converged=converged,
        centre=sparse.csr_array(rows.X.mean(axis=0)[None]) if rows and alone else None,
    )


def _averaged(log_weights: Floats, held_out: Floats) -> Floats:
    """Each label's held-out log-probability under the average, weighed without that label."""
    return logsumexp(log_weights) - logsumexp(log_weights[:, None] - held_out, axis=0)


def _alone(rows: TaskRows, prior: TaskPrior) -> _Option | None:
    """One regression on all blocks, with its weights averaged over the prior's variances."""
    blocks = [
        Coordinates.of(block, rows.X) for block in linear_blocks(rows.X, rows.items, prior.groups).values()
    ]
    if not blocks:
        return None
    parts = [block.features(rows.X) for block in blocks]
    features = side_by_side(parts)
    reduced, to_features = features, None
    if len(rows.labels) <= min(_FEW_ROWS, features.shape[1]):
        # The weights lie in the span of the rows, where the problem is small and well conditioned.
        squares, axes = np.linalg.eigh(dense(features @ features.T).astype(float))
        roots = np.sqrt(np.maximum(squares, 1e-6))
        reduced, to_features = axes * roots, axes / roots

    fits = []
    for fit in Regression(reduced, rows).path(_ALONE_VARIANCES):
        fits.append(fit)
        if fit.log_likelihood.sum() < max(own.log_likelihood.sum() for own in fits) - _HOPELESS:
            break
    held_out = np.array([fit.log_likelihood for fit in fits])
    shares = softmax(held_out.sum(axis=1))
    weights = np.tensordot(shares, [fit.weights[:, 0].mean(axis=2) for fit in fits], 1)
    weights = weights if to_features is None else features.T @ (to_features @ weights)
    intercepts = shares @ np.array([fit.intercepts[:, :, 0].mean(axis=1) for fit in fits])

    by_block = np.split(weights, np.cumsum([part.shape[1] for part in parts])[:-1])
    scores = [
        Scores(own.block, own.on_block(part)[:, None], np.zeros((1, len(intercepts))))
        for own, part in zip(blocks, by_block, strict=True)
    ]
    point = Components(np.ones(1), np.append(np.ones(len(scores)), intercepts)[None])
    candidate = Candidate(FeatureMap(rows.n_classes, None, tuple(scores)), point)
    return _Option(len(rows.labels) * prior.alone_odds, candidate, _averaged(held_out.sum(axis=1), held_out))
