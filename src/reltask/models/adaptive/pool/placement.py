"""A task's place in the pool: the posterior over hypotheses, merged into a few Gaussians."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from reltask.models.adaptive.pool.ep import GRID, empty_fit, posterior, prior_around, propagate
from reltask.models.adaptive.pool.gaussian import NOBODY
from reltask.models.adaptive.pool.scales import Layout
from reltask.models.adaptive.pool.weighing import MAX_ITER, TOLERANCE, Hypotheses, weigh
from reltask.models.adaptive.predictive import Components
from reltask.models.logits import flattening
from reltask.support.arrays import Floats

_MAX_COMPONENTS = 16
_MAX_CELLS = 2**17  # in the components' covariances, unless two of them hold more
_NEGLIGIBLE = 1e-6
_MATTERS = 1e-3
_PROBES = 128
# With so many rows their likelihood is Gaussian, whatever the prior, and need not be fitted again.
_MANY_ROWS, _MANY_ROWS_PER_WEIGHT = 500, 50


class Placement(NamedTuple):
    components: Components
    probability: Floats  # (H,): the posterior of each hypothesis
    label_probability: Floats  # (n,): of each of the task's rows, given its others
    converged: bool


def place(margins: Floats, hypotheses: Hypotheses, layout: Layout, probes: Floats) -> Placement:
    """Weighs the hypotheses by a task's rows, which may be none. `probes` are typical rows' margins."""
    order = np.argsort(-hypotheses.probability, kind="stable")  # a good one first rules out more of the rest
    ranked = Hypotheses._make(part[order] for part in hypotheses)
    mixed = ranked.experts[:, 1] != NOBODY
    if len(margins):
        probability, first_shares, label_probability, unsettled = _weigh(margins, ranked, layout)
    else:
        probability, first_shares = ranked.probability / ranked.probability.sum(), ranked.shares @ GRID
        label_probability, unsettled = np.empty(0), 0.0
    first_shares = np.where(mixed, first_shares, 1.0)
    shares = probability[:, None] * np.column_stack([first_shares, 1 - first_shares])
    kept = shares > _NEGLIGIBLE
    components = condense(Components(shares[kept], ranked.means[kept], ranked.covariances[kept]), probes)
    return Placement(components, probability[np.argsort(order)], label_probability, unsettled < _MATTERS)


def _weigh(margins: Floats, hypotheses: Hypotheses, layout: Layout) -> tuple[Floats, Floats, Floats, float]:
    nothing, alone = np.zeros(margins.shape[2]), empty_fit(margins)
    prior = prior_around(nothing, np.diag(4 * layout.expected.expert), nothing)
    evidence, _ = propagate(margins, prior, prior, np.empty(0), alone, MAX_ITER, TOLERANCE, -np.inf)
    many = len(margins) > max(_MANY_ROWS, _MANY_ROWS_PER_WEIGHT * len(nothing))
    return weigh(
        margins, hypotheses, alone, evidence - posterior(prior, alone.messages, 0)[2] if many else math.nan
    )


def condense(components: Components, probes: Floats) -> Components:
    """Merges components that predict alike on `probes`, keeping each group's mean and covariance."""
    shares, means, covariances = components
    probes = probes.reshape(-1, probes.shape[-1])
    probes = probes[:: 1 + len(probes) // _PROBES]
    variances = np.einsum("kij,ij->ki", probes @ covariances, probes)
    predictions = expit(means @ probes.T * flattening(variances))
    limit = min(_MAX_COMPONENTS, max(2, _MAX_CELLS // means.shape[1] ** 2))
    members = _groups(predictions, shares, limit) * shares
    totals = members.sum(axis=1)
    members /= totals[:, None]
    centres = members @ means
    offsets = means - centres[:, None]
    spreads = np.tensordot(members, covariances, 1) + (members[:, :, None] * offsets).mT @ offsets
    return Components(totals / totals.sum(), centres, (spreads + spreads.mT) / 2)


def _groups(points: Floats, weights: Floats, limit: int) -> Floats:
    """Memberships (groups, points). Each next group forms around the worst-served point, by weight."""
    distances, nearest = np.full(len(points), float(points.shape[1])), np.zeros(len(points), dtype=np.int64)
    for group in range(limit):
        losses = weights * distances
        if losses.max() <= 0:
            break
        to_seed = ((points - points[losses.argmax()]) ** 2).sum(axis=1)
        nearest[to_seed < distances] = group
        distances = np.minimum(distances, to_seed)
    return (nearest == np.unique(nearest)[:, None]).astype(float)
