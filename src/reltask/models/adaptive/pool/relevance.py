"""The posterior of the share of each task's rows, and of which rows, that the target's expert labelled.

    p(task t's share) = sum over structures and experts k of p(the target follows k) p(k's share of t)

Under one hypothesis, that share is 0, 1, or one of the task's two experts' shares.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reltask.models.adaptive.pool.ep import GRID, N_CELLS
from reltask.models.adaptive.pool.gaussian import NOBODY, Messages
from reltask.models.adaptive.pool.gibbs import odds_of_use
from reltask.models.adaptive.pool.posterior import Structure
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.support.arrays import Floats, Ints

_INTERVAL = (0.025, 0.975)
_NEGLIGIBLE = 0.005
_MOST_RIVALS = 6


class Relevance(NamedTuple):
    of_tasks: Floats
    intervals: Floats  # (T, 2): the central 95% of the posterior, out to whole cells
    of_rows: Floats


def relevance(chances: list[tuple[Structure, Floats]], pooled: float, sizes: Ints) -> Relevance:
    """`chances` gives, for each structure, the probability that the target follows each of its experts.

    With the probability `pooled`, the target follows a pooled model, to which every row is relevant.
    """
    wholly, partly = np.full(len(sizes), pooled), np.zeros((len(sizes), N_CELLS))
    of_rows = np.full(sizes.sum(), pooled)
    for structure, of_experts in chances:
        first, second = np.append(of_experts, 0.0)[structure.pairs].T  # the last place is NOBODY's
        mixed = structure.pairs[:, 1] != NOBODY
        if of_experts.sum() > _NEGLIGIBLE:
            first = np.where(mixed, first, _chance_of_the_same_expert(structure, of_experts))
        wholly += first * ~mixed
        partly += (first * mixed)[:, None] * structure.shares + second[:, None] * structure.shares[:, ::-1]
        from_first = structure.from_first
        of_rows += first.repeat(sizes) * from_first + second.repeat(sizes) * (1 - from_first)

    means = np.clip(wholly + partly @ GRID, 0, 1)
    cumulative = np.column_stack([1 - wholly - partly.sum(axis=1), partly, wholly]).cumsum(axis=1)
    low, high = ((cumulative >= level).argmax(axis=1) for level in _INTERVAL)
    ends = np.minimum((low - 1) / N_CELLS, means), np.maximum(high / N_CELLS, means)
    return Relevance(means, np.column_stack(ends).clip(0, 1), of_rows.clip(0, 1))


def _chance_of_the_same_expert(structure: Structure, of_experts: Floats) -> Floats:
    """For each task of one expert. The draw of a small task says little, so this averages over its choices.

    They are the experts that several tasks use, and one of its own, each weighed by odds times evidence.
    """
    drawn, (means, covariances) = structure.pairs[:, 0], structure.experts
    users = np.bincount(structure.pairs[structure.pairs != NOBODY], minlength=len(means))
    odds, new_odds = odds_of_use(users, len(drawn), PRIORS.discount)
    rivals = np.argsort(-users, kind="stable")[: min(_MOST_RIVALS, (users > 1).sum())]
    messages = Messages(*(part[::2] for part in structure.upward))
    log_weights = [np.log(odds[k]) + _log_evidence(messages, means[k], covariances[k]) for k in rivals]
    log_weights.append(
        np.log(new_odds) + _log_evidence(messages, 0 * means[0], np.diag(structure.scales.expert))
    )
    *chances, of_its_own = softmax(log_weights, axis=0)
    own = np.where(np.isin(drawn, rivals), 0.0, of_experts[drawn])
    return of_its_own * own + sum(chance * of_experts[k] for k, chance in zip(rivals, chances, strict=True))


def _log_evidence(messages: Messages, mean: Floats, covariance: Floats) -> Floats:
    """log of the integral of N(w; m, S) exp(h w - w P w / 2), which with r = h - P m is

    (h + r) m / 2 + r S (I + P S)^-1 r / 2 - log det(I + P S) / 2.
    """
    pull = messages.shift - messages.precision @ mean
    spread = np.eye(len(mean)) + messages.precision @ covariance
    solved = np.linalg.solve(spread, pull[:, :, None])[:, :, 0]
    quadratic = (messages.shift + pull) @ mean + np.einsum("ti,ti->t", pull @ covariance, solved)
    return (quadratic - np.linalg.slogdet(spread)[1]) / 2
