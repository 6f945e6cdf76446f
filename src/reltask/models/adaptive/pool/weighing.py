"""What a task's rows make of many hypotheses about its weights."""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.pool.ep import (
    GRID,
    N_CELLS,
    Fit,
    copy_slot,
    empty_fit,
    posterior,
    prior_around,
    propagate,
)
from reltask.models.adaptive.pool.gaussian import NOBODY, inner
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

MAX_ITER = 100
TOLERANCE = 0.005  # of the log evidence
_HOPELESS = 10.0  # in log odds against the best hypothesis so far


class Hypotheses(NamedTuple):
    """Each says that the task follows one regression, or mixes two, and has Gaussians for their weights."""

    probability: Floats  # (H,)
    experts: Ints  # (H, 2): NOBODY in the second place for one regression, and in both for a new one
    means: Floats  # (H, 2, D)
    covariances: Floats  # (H, 2, D, D)
    shares: Floats  # (H, N_CELLS): the distribution of the first regression's share, if there are two


@jit()
def weigh(
    margins: Floats, hypotheses: Hypotheses, start: Fit, frozen_evidence: float
) -> tuple[Floats, Floats, Floats, float]:
    """Turns the hypotheses' Gaussians into posteriors, by expectation propagation from `start`.

    Returns their posterior probabilities, each one's share of its first regression, each row's label
    probability given the other rows, and the posterior probability of those that did not settle.

    Unless `frozen_evidence` is NaN, the message of `start` stands for the rows under a single regression,
    and `frozen_evidence` is its log constant.
    """
    count, size = len(hypotheses.probability), margins.shape[2]
    weights, first_shares, surprise = np.zeros(count), np.ones(count), np.zeros(len(margins))
    best, unsettled, nothing = -np.inf, 0.0, np.zeros(size)
    for h in range(count):
        n_slots = 1 if hypotheses.experts[h, 1] == NOBODY else 2
        log_prior = math.log(hypotheses.probability[h])
        first = second = prior_around(hypotheses.means[h, 0], hypotheses.covariances[h, 0], nothing)
        fit, evidence, settled = start, frozen_evidence, True
        if n_slots == 2 or math.isnan(frozen_evidence):
            if log_prior < best - _HOPELESS:
                continue
            fit, share_prior = empty_fit(margins), hypotheses.shares[h, : N_CELLS * (n_slots - 1)]
            if n_slots == 2:
                second = prior_around(hypotheses.means[h, 1], hypotheses.covariances[h, 1], nothing)
            else:
                copy_slot(start, n_slots - 1, fit, n_slots - 1)
            least = best - _HOPELESS - log_prior
            evidence, settled = propagate(
                margins, first, second, share_prior, fit, MAX_ITER, TOLERANCE, least
            )
            if not evidence >= least:
                continue
        for slot in range(n_slots):
            mean, covariance, log_integral = posterior(second if slot else first, fit.messages, slot)
            if n_slots == 1 and not math.isnan(frozen_evidence):
                evidence += log_integral
            for i in range(size):
                hypotheses.means[h, slot, i] = mean[i]
                for j in range(size):
                    hypotheses.covariances[h, slot, i, j] = covariance[i, j]
        if n_slots == 2:
            first_shares[h] = inner(fit.shares, GRID)
        fading = math.exp(min(best - log_prior - evidence, 0.0))
        best = max(best, log_prior + evidence)
        for earlier in range(h):
            weights[earlier] *= fading
        weights[h] = math.exp(log_prior + evidence - best)
        unsettled = fading * unsettled + (0.0 if settled else weights[h])
        # 1 / p(label | the other rows) is the posterior mean of that under each hypothesis.
        for i in range(len(surprise)):
            surprise[i] = fading * surprise[i] + weights[h] / fit.label_probability[i]
    total = inner(weights, np.ones(count))
    return weights / total, first_shares, total / surprise, unsettled / total
