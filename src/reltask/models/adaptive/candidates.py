"""One task's prediction: a blend of candidate models.

    p(label | x) = sum over candidates m of share_m p_m(label | x)

The candidates are the task's place in the pool, the models that were fitted to all tasks, a mixture of two
experts that other tasks have too, and a regression on the task's own rows. `blending` finds the shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reltask.models.adaptive.alone import fit_alone
from reltask.models.adaptive.blending import weigh
from reltask.models.adaptive.pool.placement import Placement, place
from reltask.models.adaptive.predictive import Average, Candidate, Components, FeatureMap
from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Array, Floats, Matrix

_NEGLIGIBLE = 1e-3  # share of a candidate


class Kind(Enum):
    PLACED = auto()
    POOLED = auto()
    MIXTURE = auto()
    ALONE = auto()


class Ready(NamedTuple):
    """A model that a task takes as it is."""

    odds: float  # against the pool, before any of the task's labels
    components: Components
    kind: Kind = Kind.POOLED
    held_out: Floats | None = None  # the log-likelihood of the task's labels, if the model has seen them


@dataclass(frozen=True)
class TaskPrior:
    """All that the other tasks say of a task. It holds no row, and is what `adapt` starts from."""

    features: FeatureMap
    groups: Array  # of each column
    pool: Components | None  # None if the pool was too costly to fit
    ready: Sequence[Ready]
    alone_odds: float  # of the task's own regression against the pool, for each of its rows


@dataclass(frozen=True)
class TaskFit:
    predictive: Average
    shares: dict[Kind, float]  # of the whole prediction
    hypotheses: Floats  # the posterior of each of the pool's Gaussians
    label_probability: Floats  # (n,): held out
    converged: bool
    centre: Matrix | None  # (1, columns): the mean of its rows, if they have a regression of their own


class _Option(NamedTuple):
    kind: Kind
    odds: float
    candidate: Candidate
    held_out: Floats  # (n,): the log-likelihood of each label


def fit_task(prior: TaskPrior, rows: TaskRows, design: Floats | None = None) -> TaskFit:
    """`rows` may be none. A task that the scores have seen brings its cross-fitted `design` (n, C, D)."""
    features = prior.features
    design = features.design(rows.X) if design is None else design

    options = []
    placement: Placement | None = None
    if prior.pool:
        placement = place(features.likelihood.margins(design, rows.labels), prior.pool)
        placed = Candidate(features, placement.components)
        options.append(_Option(Kind.PLACED, 1.0, placed, np.log(placement.label_probability)))
    for ready in prior.ready:
        candidate = Candidate(features, ready.components)
        held_out = candidate.log_likelihood(design, rows.labels) if ready.held_out is None else ready.held_out
        options.append(_Option(ready.kind, ready.odds, candidate, held_out))
    if alone := fit_alone(rows, prior.groups):
        options.append(_Option(Kind.ALONE, len(rows) * prior.alone_odds, *alone))

    shares, held_out = weigh(*_blends(options), np.array([option.held_out for option in options]))
    kept = np.flatnonzero(shares > _NEGLIGIBLE)
    return TaskFit(
        predictive=Average(shares[kept] / shares[kept].sum(), tuple(options[at].candidate for at in kept)),
        shares={kind: float(shares @ [option.kind is kind for option in options]) for kind in Kind},
        hypotheses=placement.probability if placement else np.empty(0),
        label_probability=np.exp(held_out),
        converged=placement is None or placement.converged,
        centre=sparse.csr_array(rows.X.mean(axis=0)[None]) if alone else None,
    )


def _blends(options: list[_Option]) -> tuple[Floats, Floats]:
    blends, odds = np.eye(len(options)), np.array([option.odds for option in options])
    if options[-1].kind is Kind.ALONE:
        return np.vstack([blends, (blends[0] + blends[-1]) / 2]), np.append(odds, odds[-1])
    return blends, odds
