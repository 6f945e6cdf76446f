"""What a task may be, given the other tasks: near an expert, a mixture that several of them are, or new."""

from collections.abc import Sequence

import numpy as np

from reltask.models.adaptive.pool.ep import N_CELLS
from reltask.models.adaptive.pool.gaussian import NOBODY, Gaussians
from reltask.models.adaptive.pool.gibbs import odds_of_use
from reltask.models.adaptive.pool.posterior import PoolPosterior, Structure
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.scales import Layout
from reltask.models.adaptive.pool.weighing import Hypotheses
from reltask.models.logits import flattening
from reltask.support.arrays import Bools, Floats, Ints

_EXPERTS_TRIED = 6
_MIXTURES_TRIED = 3
_SCREENING_ROWS = 200
_NEGLIGIBLE_STRUCTURE = 1e-4
NO_STRUCTURE = -1


def hypotheses_about(pool: PoolPosterior, task: int | None, margins: Floats) -> tuple[Hypotheses, Ints]:
    """The hypotheses about one of the pool's tasks, or a new one, and the structure that each belongs to."""
    groups, numbers = [_unrelated(pool.layout)], [NO_STRUCTURE]
    if task is None or len(pool.structures[0].pairs) > 1:
        # Experts can absorb the spread of base rates by sorting tasks by them, but this task's is no likelier
        # to match one of theirs. So it keeps the spread that the hierarchical model sees.
        base_rate_variance = pool.structures[0].scales.deviation[-1]
        for number, probability in enumerate(pool.probabilities(task)):
            if probability > _NEGLIGIBLE_STRUCTURE:
                within = _within(pool.structures[number], task, pool.layout, base_rate_variance, margins)
                weight = (1 - PRIORS.unrelated) * probability
                groups += [group._replace(probability=weight * group.probability) for group in within]
                numbers += [number] * len(within)
    return _joined(groups), np.repeat(numbers, [len(group.probability) for group in groups])


def single_regressions(probability: Floats, weights: Gaussians, experts: Ints | int = NOBODY) -> Hypotheses:
    count, size = weights.mean.shape
    pairs = np.full((count, 2), NOBODY)
    means, covariances = np.zeros((count, 2, size)), np.zeros((count, 2, size, size))
    pairs[:, 0], means[:, 0], covariances[:, 0] = experts, weights.mean, weights.covariance
    return Hypotheses(probability, pairs, means, covariances, np.zeros((count, N_CELLS)))


def _joined(groups: Sequence[Hypotheses]) -> Hypotheses:
    return Hypotheses(*map(np.concatenate, zip(*groups, strict=True)))


def _centred(probability: Floats, variances: Floats) -> Hypotheses:
    covariances = variances[:, :, None] * np.eye(variances.shape[1])
    return single_regressions(probability, Gaussians(np.zeros(variances.shape), covariances))


def _unrelated(layout: Layout) -> Hypotheses:
    probability, factors = np.transpose(PRIORS.unrelated_scales)
    variances = np.outer(factors, layout.expected.expert)
    variances[:, layout.intercepts] = np.maximum(factors, 1)[:, None] ** 0.5 * layout.expected.expert[-1]
    return _centred(PRIORS.unrelated * probability, variances)


def _within(
    structure: Structure, task: int | None, layout: Layout, base_rate_variance: float, margins: Floats
) -> list[Hypotheses]:
    others = np.arange(len(structure.pairs)) != task
    pairs, experts = structure.pairs[others], structure.experts_without(task)
    n_experts, mixed = len(experts.mean), pairs[:, 1] != NOBODY
    users = np.bincount(pairs[pairs != NOBODY], minlength=n_experts)
    odds, new_odds = odds_of_use(users, len(pairs), PRIORS.discount)
    whole_users = np.bincount(pairs[~mixed, 0], minlength=n_experts)
    odds *= 1 + PRIORS.whole_bonus * np.maximum(whole_users - 1, 0) / np.maximum(users, 1)
    codes = np.sort(pairs, axis=1) @ [n_experts, 1]
    mixtures, mixture_users = np.unique(codes[mixed], return_counts=True)
    mixtures, mixture_users = mixtures[mixture_users > 1], mixture_users[mixture_users > 1]
    mixture_odds = PRIORS.mixture * odds_of_use(mixture_users, len(pairs), PRIORS.discount)[0]

    old_odds = odds.sum() + mixture_odds.sum()
    new = max(new_odds / (new_odds + old_odds), PRIORS.least_new)
    whole = whole_users > 0
    evenly = PRIORS.any_expert * (1 - mixed.mean())
    by_use = (1 - new) * (1 - evenly) / old_odds
    odds = by_use * odds + (1 - new) * evenly * whole / max(whole.sum(), 1)

    deviation = structure.scales.deviation.copy()
    deviation[layout.intercepts] = max(deviation[-1], base_rate_variance)
    tried = _promising(experts, deviation, odds, margins)
    lone = (users[tried] == 1) & (len(pairs) >= 4)
    groups = [
        _centred(np.array([new]), structure.scales.total[None]),
        _related(tried, lone, odds, experts, deviation, layout),
    ]
    for mixture in np.argsort(-mixture_odds, kind="stable")[:_MIXTURES_TRIED]:
        both = np.array([divmod(mixtures[mixture], n_experts)])
        alike = mixed & (codes == mixtures[mixture])
        shares = structure.shares[others][alike]
        shares = np.where(pairs[alike, :1] == both[0, 0], shares, shares[:, ::-1]).mean(axis=0, keepdims=True)
        covariances = experts.covariance[both] + np.diag(deviation)
        groups.append(
            Hypotheses(by_use * mixture_odds[[mixture]], both, experts.mean[both], covariances, shares)
        )
    return groups


def _related(
    tried: Ints, lone: Bools, odds: Floats, experts: Gaussians, deviation: Floats, layout: Layout
) -> Hypotheses:
    """Each tried expert, in each relation."""
    relations = np.array([*PRIORS.relations, *PRIORS.lone_relations])
    which, relation = np.nonzero(lone[:, None] == (np.arange(len(relations)) >= len(PRIORS.relations)))
    probability, steepness, spread, factor, intercept = relations[relation].T
    expert = tried[which]
    means, variances = experts.mean[expert], np.outer(factor, deviation)
    variances[:, layout.intercepts] += intercept[:, None]
    along = spread[:, None] * means
    covariances = (
        steepness[:, None, None] ** 2 * experts.covariance[expert] + along[:, :, None] * along[:, None]
    )
    np.einsum("kii->ki", covariances)[:] += variances
    weights = Gaussians(steepness[:, None] * means, covariances)
    return single_regressions(odds[expert] * probability, weights, expert)


def _promising(experts: Gaussians, deviation: Floats, odds: Floats, margins: Floats) -> Ints:
    """The likeliest expert beforehand, and those that best predict the task's rows as they stand."""
    used = np.flatnonzero(odds)
    if len(used) <= _EXPERTS_TRIED:
        return used
    promise = np.log(odds[used])
    if len(margins):
        margins = margins[:: 1 + len(margins) // _SCREENING_ROWS]
        flat = margins.reshape(-1, margins.shape[2])
        variances = np.einsum("kij,ij->ki", flat @ experts.covariance[used], flat) + flat**2 @ deviation
        logits = (experts.mean[used] @ flat.T * flattening(variances)).reshape(len(used), *margins.shape[:2])
        promise -= np.log1p(np.exp(np.minimum(-logits, 300)).sum(axis=2)).sum(axis=1)
    promise[odds[used].argmax()] = np.inf
    return used[np.argsort(-promise, kind="stable")[:_EXPERTS_TRIED]]
