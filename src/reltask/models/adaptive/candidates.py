"""One task's prediction: a blend of candidate models.

    p(label | x) = sum over candidates m of share_m p_m(label | x)

| Kind    | The candidate                                            |
|---------|----------------------------------------------------------|
| PLACED  | The task's place in the pool                             |
| POOLED  | A regression, a kernel or trees, fitted to all tasks     |
| TREES   | Trees that see the task                                  |
| MIXTURE | Two experts, in the shares in which other tasks mix them |
| ALONE   | A regression on the task's own rows                      |

`blending` finds the shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reltask.models.adaptive.alone import fit_alone
from reltask.models.adaptive.blending import weigh
from reltask.models.adaptive.features.blocks import DenseBlock
from reltask.models.adaptive.pool.placement import Placement, place
from reltask.models.adaptive.predictive import Average, Candidate, Components, FeatureMap
from reltask.models.adaptive.rows import TaskRows
from reltask.models.adaptive.visits import Counted
from reltask.support.arrays import Array, Floats, Matrix

_PLACED_ODDS = 0.5  # that the pool serves by itself, against the usual blend
_FAR, _IF_FAR = 5.0, 100.0  # in all tasks' deviations; and how much likelier a task then is to stand alone
_NEGLIGIBLE = 5e-3  # share of a candidate


class Kind(Enum):
    PLACED = auto()
    POOLED = auto()
    TREES = auto()
    MIXTURE = auto()
    ALONE = auto()


class Ready(NamedTuple):
    """A model that a task takes as it is."""

    kind: Kind
    candidate: Candidate
    share: float  # in the usual blend. The pool has what the ready models leave
    odds: float  # that it serves by itself, against the usual blend
    held_out: Floats | None = None  # the log-likelihood of the task's labels, if the model has seen them


@dataclass(frozen=True)
class TaskPrior:
    """All that the other tasks say of a task. It holds no row, and is what `adapt` starts from."""

    features: FeatureMap
    groups: Array  # of each column
    pool: Components | None  # None if the pool was too costly to fit
    ready: Sequence[Ready]
    alone_odds: float  # of the task's own regression against the usual blend, for each of its rows


@dataclass(frozen=True)
class TaskFit:
    predictive: Average
    shares: dict[Kind, float]  # of the whole prediction
    hypotheses: Floats  # the posterior of each of the pool's Gaussians
    label_probability: Floats  # (n,): held out
    converged: bool
    alone: Candidate | None  # the regression on its own rows,
    centre: Matrix | None  # and their mean (1, columns)


class _Option(NamedTuple):
    kind: Kind
    candidate: Candidate
    share: float
    odds: float
    held_out: Floats


def fit_new_task(prior: TaskPrior, rows: TaskRows) -> TaskFit:
    """From rows that no part of the prior has seen. There may be none."""
    rows = rows.take(Counted.of(rows).rows)
    return fit_task(prior, rows, prior.features.design(rows.X))


def fit_task(prior: TaskPrior, rows: TaskRows, design: Floats) -> TaskFit:
    """`design` is (n, C, D). For rows that the scores have seen, it must be cross-fitted."""
    features = prior.features
    options = []
    placement: Placement | None = None
    if prior.pool:
        placement = place(features.likelihood.observed(design, rows.labels), prior.pool)
        share = 1 - sum(ready.share for ready in prior.ready)
        placed = Candidate(features, placement.components)
        options.append(_Option(Kind.PLACED, placed, share, _PLACED_ODDS, np.log(placement.label_probability)))
    for kind, candidate, share, odds, held_out in prior.ready:
        held_out = candidate.log_likelihood(design, rows.labels) if held_out is None else held_out
        options.append(_Option(kind, candidate, share, odds, held_out))
    if alone := fit_alone(rows, prior.groups):
        options.append(_Option(Kind.ALONE, alone[0], 0.0, _odds_of_alone(prior, rows), alone[1]))

    shares, held_out = weigh(*_blends(options), np.array([option.held_out for option in options]))
    blend = Average(shares, tuple(option.candidate for option in options))
    return TaskFit(
        predictive=blend.take(np.flatnonzero(shares > _NEGLIGIBLE)),
        shares={kind: float(shares @ [option.kind is kind for option in options]) for kind in Kind},
        hypotheses=placement.probability if placement else np.empty(0),
        label_probability=np.exp(held_out),
        converged=placement is None or placement.converged,
        alone=alone[0] if alone else None,
        centre=sparse.csr_array(rows.X.mean(axis=0)[None]) if alone else None,
    )


def _odds_of_alone(prior: TaskPrior, rows: TaskRows) -> float:
    """They grow with the task's rows. A column far from the other tasks' may be in other units."""
    blocks = [prior.features.narrow, *(scores.block for scores in prior.features.scores)]
    sizes = [
        (block.transform(rows.X) ** 2).mean(axis=0).max() for block in blocks if isinstance(block, DenseBlock)
    ]
    is_far = max(sizes, default=0) > _FAR**2
    return len(rows) * prior.alone_odds * (_IF_FAR if is_far else 1)


def _blends(options: list[_Option]) -> tuple[Floats, Floats]:
    """Those that the task's labels choose among, and their odds.

    They are the usual blend, and each option by itself. The task's own regression may know what all the
    others miss, and miss what they know, so it is also tried half and half with the usual blend.
    """
    usual = np.array([option.share for option in options])
    by_itself = np.eye(len(options))
    blends = [usual / usual.sum(), *by_itself]
    odds = [1.0, *(option.odds for option in options)]
    for option, corner in zip(options, by_itself, strict=True):
        if option.kind is Kind.ALONE:
            blends.append((blends[0] + corner) / 2)
            odds.append(option.odds)
    return np.array(blends), np.array(odds)
