"""What a task may be, given the other tasks: near one of their experts, or new.

Each hypothesis is a Gaussian over the task's weights. Near an expert that the others see as N(m, S), it is

    N(steepness m,  steepness^2 S + (spread m)(spread m)' + the relation's deviation),

for each of the relations in `priors.py`. A new task has mean zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.likelihood.sites import Observed, rough_log_likelihood
from reltask.models.adaptive.pool.gaussian import NOBODY, Gaussians
from reltask.models.adaptive.pool.gibbs import odds_of_use
from reltask.models.adaptive.pool.posterior import PoolPosterior, Structure
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.scales import WeightLayout
from reltask.models.adaptive.predictive import Components
from reltask.support.arrays import Bools, Floats, Ints

_EXPERTS_TRIED = 6
_SCREENING_ROWS = 200
_NEGLIGIBLE_STRUCTURE = 1e-3
NO_STRUCTURE = -1


class Hypotheses(NamedTuple):
    probability: Floats  # (H,)
    means: Floats  # (H, D)
    covariances: Floats  # (H, D, D)
    experts: Ints  # (H,): the one that the task is near, or NOBODY
    structures: Ints  # (H,): the one that this expert belongs to
    noises: Floats  # (H,): that is usual there

    @property
    def components(self) -> Components:
        return Components(
            self.probability / self.probability.sum(), self.means, self.covariances, self.noises
        )


def hypotheses_about(pool: PoolPosterior, task: int | None, rows: Observed, fresh: float) -> Hypotheses:
    """About one of the pool's tasks or a new one, the likeliest first. Its `rows` pick the experts."""
    unrelated = _unrelated(pool.layout)
    likeliest = max(pool.runs, key=lambda run: run.evidence.sum()).structures[0]
    groups = [unrelated._replace(noises=np.full(len(unrelated.noises), likeliest.noise))]
    if task is None or len(pool.structures[0].pairs) > 1:
        for number, probability in enumerate(pool.probabilities(task)):
            if probability > _NEGLIGIBLE_STRUCTURE:
                structure = pool.structures[number]
                within = _within(pool, structure, task, rows._replace(noise=structure.noise), fresh)
                within = within._replace(
                    probability=(1 - PRIORS.unrelated) * probability * within.probability,
                    structures=np.full(len(within.experts), number),
                    noises=np.full(len(within.experts), structure.noise),
                )
                groups.append(within)
    joined = _joined(groups)
    order = np.argsort(-joined.probability, kind="stable")
    return Hypotheses._make(part[order] for part in joined)


def expert_chances(pool: PoolPosterior, tried: Hypotheses, shares: Floats) -> list[tuple[Structure, Floats]]:
    """Each structure, with the sum of the hypotheses' `shares` for each of its experts."""
    chances = []
    for number, structure in enumerate(pool.structures):
        within = (tried.structures == number) & (tried.experts != NOBODY)
        by_expert = np.bincount(tried.experts[within], shares[within], len(structure.experts.mean))
        chances.append((structure, by_expert.astype(float)))
    return chances


def hypotheses_of(probability: Floats, weights: Gaussians, experts: Ints | int = NOBODY) -> Hypotheses:
    count = len(probability)
    return Hypotheses(
        probability, *weights, np.broadcast_to(experts, count), np.full(count, NO_STRUCTURE), np.zeros(count)
    )


def _joined(groups: Sequence[Hypotheses]) -> Hypotheses:
    return Hypotheses(*map(np.concatenate, zip(*groups, strict=True)))


def _centred(probability: Floats, variances: Floats) -> Hypotheses:
    covariances = variances[:, :, None] * np.eye(variances.shape[1])
    return hypotheses_of(probability, Gaussians(np.zeros(variances.shape), covariances))


def _unrelated(layout: WeightLayout) -> Hypotheses:
    probability, factors = np.transpose(PRIORS.unrelated_scales)
    variances = np.outer(factors, layout.expected.expert)
    variances[:, layout.intercepts] = np.maximum(factors, 1)[:, None] ** 0.5 * layout.expected.expert[-1]
    return _centred(PRIORS.unrelated * probability, variances)


def _within(
    pool: PoolPosterior, structure: Structure, task: int | None, rows: Observed, fresh: float
) -> Hypotheses:
    """The hypotheses under one structure. An expert's chance grows with the other tasks that use it."""
    pairs = structure.pairs[np.arange(len(structure.pairs)) != task]
    experts = structure.experts_without(task, fresh)
    n_experts, mixed = len(experts.mean), pairs[:, 1] != NOBODY
    users = np.bincount(pairs[pairs != NOBODY], minlength=n_experts)
    odds, new_odds = odds_of_use(users, len(pairs), PRIORS.discount)
    whole_users = np.bincount(pairs[~mixed, 0], minlength=n_experts)
    odds *= 1 + PRIORS.whole_bonus * np.maximum(whole_users - 1, 0) / np.maximum(users, 1)

    new = max(new_odds / (new_odds + odds.sum()), PRIORS.least_new)
    # Some of the chance is shared evenly among the experts that label a whole task.
    even_share, is_whole = PRIORS.any_expert * (1 - mixed.mean()), whole_users > 0
    chances = (1 - even_share) * odds / odds.sum() + even_share * is_whole / max(is_whole.sum(), 1)

    # Experts can absorb the spread of base rates by sorting tasks by them, but this task's is no likelier to
    # match one of theirs. So it keeps the spread that the hierarchical model sees.
    deviation = structure.scales.deviation.copy()
    deviation[pool.layout.intercepts] = max(deviation[-1], pool.structures[0].scales.deviation[-1])
    tried = _promising(experts, deviation, chances, rows)
    lone = (users[tried] == 1) & (len(pairs) >= 4)
    related = _related(tried, lone, (1 - new) * chances, experts, deviation, pool.layout)
    return _joined([_centred(np.array([new]), structure.scales.total[None]), related])


def _related(
    tried: Ints, lone: Bools, odds: Floats, experts: Gaussians, deviation: Floats, layout: WeightLayout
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
    return hypotheses_of(odds[expert] * probability, weights, expert)


def _promising(experts: Gaussians, deviation: Floats, odds: Floats, rows: Observed) -> Ints:
    """The likeliest expert beforehand, and those that best predict the task's rows as they stand."""
    used = np.flatnonzero(odds)
    if len(used) <= _EXPERTS_TRIED:
        return used
    promise = np.log(odds[used])
    if n_rows := len(rows.margins):
        rows = rows.take(slice(None, None, 1 + n_rows // _SCREENING_ROWS))
        promise += rough_log_likelihood(rows, experts.mean[used], experts.covariance[used], deviation)
    promise[odds[used].argmax()] = np.inf
    return used[np.argsort(-promise, kind="stable")[:_EXPERTS_TRIED]]
