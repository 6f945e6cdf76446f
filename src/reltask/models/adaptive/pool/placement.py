"""A task's place in the pool: Bayes' rule over Gaussian hypotheses about its weights.

    p(w | rows) = sum_h p(h | rows) p(w | h, rows),    p(h | rows) ~ p(h) p(rows | h)

Expectation propagation gives each posterior and each evidence p(rows | h).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from reltask.models.adaptive.likelihood.sites import Observed, noise_of
from reltask.models.adaptive.pool.ep import (
    Stopping,
    TaskSites,
    copy_component,
    empty_fit,
    posterior,
    prior_around,
    propagate,
)
from reltask.models.adaptive.predictive import Components
from reltask.support.arrays import Bools, Floats
from reltask.support.jit import jit

_MAX_ITER = 100
_TOLERANCE = 0.005  # of the log evidence
_HOPELESS = 10.0  # in log odds against the best hypothesis so far
_MOST_COMPONENTS = 16
_MOST_CELLS = 2**17  # in the components' covariances, unless two of them hold more
_UNSETTLED = 1e-3  # the share of the posterior that may lie on fits that did not settle


class Placement(NamedTuple):
    components: Components
    probability: Floats  # (H,): the posterior of each hypothesis
    label_probability: Floats  # (n,): of each of the task's rows, given its others
    converged: bool


def place(rows: Observed, hypotheses: Components) -> Placement:
    """Weighs the hypotheses by a task's rows, which may be none."""
    prior, means, covariances, noises = hypotheses
    assert covariances is not None
    if not len(rows.margins):
        return Placement(condense(hypotheses), prior, np.empty(0), True)
    means, covariances = means.copy(), covariances.copy()
    noises = np.zeros(len(prior)) if noises is None else noises.copy()
    log_weights, held_out, settled = _weigh(rows, np.log(prior), means, covariances, noises, empty_fit(rows))
    probability = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    # 1 / p(label | the other rows) is the posterior mean of the same under each hypothesis.
    label_probability = 1 / (probability @ (1 / held_out))
    components = condense(Components(probability, means, covariances, noises))
    converged = probability @ ~settled < _UNSETTLED
    return Placement(components, probability, label_probability, converged)


@jit()
def _weigh(
    rows: Observed, log_prior: Floats, means: Floats, covariances: Floats, noises: Floats, start: TaskSites
) -> tuple[Floats, Floats, Bools]:
    """Turns the Gaussians and noises into posteriors, in place. The likeliest hypothesis comes first.

    Returns each one's log of prior times evidence, its held-out label probabilities, and whether it settled.
    """
    count, size = means.shape
    log_weights, held_out = np.full(count, -np.inf), np.ones((count, len(rows.margins)))
    settled, best, nothing = np.ones(count, dtype=np.bool_), -np.inf, np.zeros(size)
    first: Any = np.int64(0)  # the component; a literal 0 would compile each callee once more
    for h in range(count):
        if log_prior[h] < best - _HOPELESS:
            continue
        rows = Observed(rows.margins, rows.numbers, noises[h])
        prior, fit = prior_around(means[h], covariances[h], nothing), empty_fit(rows)
        copy_component(start, first, fit, first)  # the best fit so far is a good start
        least = best - _HOPELESS - log_prior[h]
        evidence, settled[h] = propagate(
            rows, prior, prior, nothing[:0], fit, Stopping(_MAX_ITER, _TOLERANCE, least)
        )
        if evidence >= least and math.isfinite(evidence):
            mean, covariance, _ = posterior(prior, fit.messages, first)
            for i in range(size):
                means[h, i] = mean[i]
                for j in range(size):
                    covariances[h, i, j] = covariance[i, j]
            for i in range(len(rows.margins)):
                held_out[h, i] = fit.label_probability[i]
            log_weights[h] = log_prior[h] + evidence
            noises[h] = noise_of(rows, fit.sites[0])
            if log_weights[h] > best:
                best, start = log_weights[h], fit
    return log_weights, held_out, settled


def condense(components: Components, most: int = _MOST_COMPONENTS) -> Components:
    """Merges like Gaussians, keeping each group's mean and covariance. The largest share comes first.

    Each next group forms around the Gaussian that the groups so far serve worst, by its share times its
    Kullback-Leibler divergence from the nearest one's seed. Only the diagonals enter that divergence.
    """
    assert components.covariances is not None
    kept = components.shares > 1e-6
    shares, means, covariances = components.shares[kept], components.means[kept], components.covariances[kept]
    variances = np.einsum("kii->ki", covariances) + 1e-12
    divergence, nearest = np.full(len(shares), 1e12), np.zeros(len(shares), dtype=np.int64)
    for group in range(min(most, max(2, _MOST_CELLS // means.shape[1] ** 2))):
        seed = (shares * divergence).argmax()
        ratios = variances / variances[seed]
        to_seed = (ratios - 1 - np.log(ratios) + (means - means[seed]) ** 2 / variances[seed]).sum(axis=1)
        nearest[to_seed < divergence] = group
        divergence = np.minimum(divergence, to_seed)
    members = (nearest == np.unique(nearest)[:, None]) * shares
    members = members[np.argsort(-members.sum(axis=1), kind="stable")]
    totals = members.sum(axis=1)
    members /= totals[:, None]
    centres = members @ means
    offsets = means - centres[:, None]
    spreads = np.tensordot(members, covariances, 1) + (members[:, :, None] * offsets).mT @ offsets
    noises = None if components.noises is None else members @ components.noises[kept]
    return Components(totals / totals.sum(), centres, (spreads + spreads.mT) / 2, noises)
