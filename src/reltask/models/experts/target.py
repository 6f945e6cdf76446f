"""What the target may be, given the sources' structure, and what its own rows make of each hypothesis."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from reltask.models.experts.chain import Structure
from reltask.models.experts.gaussians import NOBODY, Gaussians, Scales
from reltask.models.experts.moves import odds_of_use
from reltask.models.experts.sites import Messages
from reltask.models.experts.task import GRID, copy_slot, empty_fit, improve, posterior, prior_around
from reltask.support.arrays import Floats

_WHOLE_BONUS = 3.0  # the target is likelier to follow an expert that several sources follow throughout
_MIXED_TARGET = 0.5  # the odds of a mixture, against those of one expert with as many users
_LEAST_NEW_CHANCE = 0.08  # even if all sources agree
_EXPERTS_TRIED = 6
_MIXTURES_TRIED = 3
_MAX_ITER = 100
_TOLERANCE = 0.003  # of the log evidence
_HOPELESS = 20.0  # in log odds against the best hypothesis so far
_NO_SHARE = np.empty(0)


class Kinship(NamedTuple):
    """The target's weights are steepness * expert + a deviation."""

    chance: float
    steepness: float
    steepness_spread: float  # a standard deviation
    deviation: float  # times the variance of a source's
    intercept: float  # a further variance


KINSHIPS = (
    Kinship(0.12, 1.0, 0.0, 0.1, 0.0),  # the expert itself
    Kinship(0.35, 1.0, 0.0, 1.0, 0.0),  # one more source
    Kinship(0.25, 1.0, 0.0, 1.0, 2.0),  # with a base rate of its own
    Kinship(0.17, 1.0, 0.0, 4.0, 2.0),  # a distant relative
    Kinship(0.08, 2.0, 0.5, 0.25, 0.0),  # with cleaner labels
    Kinship(0.03, 0.4, 0.2, 1.0, 0.0),  # with noisier labels
)
# One of many experts with a single user is too unlikely to be worth six hypotheses.
_SIMPLE_KINSHIP = (Kinship(1.0, 1.0, 0.0, 0.5, 0.0),)
# Chances of multiples of the expected variance, for a target that is not even as steep as the sources.
_UNRELATED = ((0.1, 1 / 16), (0.2, 1 / 4), (0.3, 1.0), (0.25, 4.0), (0.12, 16.0), (0.03, 128.0))


class Hypothesis(NamedTuple):
    chance: float
    experts: tuple[int, ...]  # none, one, or two that the target mixes
    weights: Gaussians  # of the target's one or two regressions
    unseen: float  # the variance of a slope that no row bears on
    share_prior: Floats = _NO_SHARE


class Finding(NamedTuple):
    """A hypothesis after the target's rows."""

    log_weight: float  # of its chance times its evidence
    experts: tuple[int, ...]
    shares: Floats
    weights: Gaussians
    unseen: float
    converged: bool


def _centred(chance: float, variances: Floats) -> Hypothesis:
    return Hypothesis(
        chance, (), Gaussians(np.zeros((1, len(variances))), np.diag(variances)[None]), variances[0]
    )


def unrelated(expected: Scales) -> Iterator[Hypothesis]:
    """Hypotheses that take nothing from the sources."""
    for chance, factor in _UNRELATED:
        variances = np.append(factor * expected.expert[:-1], max(factor, 1) ** 0.5 * expected.expert[-1])
        yield _centred(chance, variances)


def hypotheses(structure: Structure, base_rate_variance: float, rows: Floats) -> Iterator[Hypothesis]:
    """The target as one more task: near an expert, a mixture that several sources are, or new.

    `base_rate_variance` is that of the intercept among all sources. Experts can absorb it by sorting sources
    by base rate, but the target's is no likelier to match one of theirs.
    """
    pairs, n_sources = structure.pairs, len(structure.pairs)
    mixed = pairs[:, 1] != NOBODY
    users = np.bincount(pairs[pairs != NOBODY])
    odds, new_odds = odds_of_use(users, n_sources)
    whole_users = np.bincount(pairs[~mixed, 0], minlength=len(users))
    odds *= 1 + _WHOLE_BONUS * np.maximum(whole_users - 1, 0) / users
    codes = np.sort(pairs, axis=1) @ [len(users), 1]
    mixtures, mixture_users = np.unique(codes[mixed], return_counts=True)
    mixture_odds = _MIXED_TARGET * odds_of_use(mixture_users, n_sources)[0] * (mixture_users > 1)

    old_odds = odds.sum() + mixture_odds.sum()
    new_chance = max(new_odds / (new_odds + old_odds), _LEAST_NEW_CHANCE)
    yield _centred(new_chance, structure.scales.total)
    odds, mixture_odds = (values * (1 - new_chance) / old_odds for values in (odds, mixture_odds))

    means, covariances = structure.experts
    deviation, unseen = structure.scales.deviation.copy(), structure.scales.total[0]
    deviation[-1] = max(deviation[-1], base_rate_variance)
    for expert in _promising(structure, odds, rows):
        mean = means[expert]
        for kin in KINSHIPS if users[expert] > 1 or n_sources < 4 else _SIMPLE_KINSHIP:
            covariance = kin.steepness**2 * covariances[expert] + np.diag(kin.deviation * deviation)
            covariance += kin.steepness_spread**2 * np.outer(mean, mean)
            covariance[-1, -1] += kin.intercept
            weights = Gaussians(kin.steepness * mean[None], covariance[None])
            yield Hypothesis(odds[expert] * kin.chance, (expert,), weights, kin.steepness**2 * unseen)

    for mixture in np.argsort(-mixture_odds, kind="stable")[
        : min(_MIXTURES_TRIED, np.count_nonzero(mixture_odds))
    ]:
        both = list(divmod(mixtures[mixture], len(users)))
        alike = mixed & (codes == mixtures[mixture])
        chances = structure.chances[alike]
        share_prior = np.where(pairs[alike, :1] == both[0], chances, chances[:, ::-1]).mean(axis=0)
        weights = Gaussians(means[both], covariances[both] + np.diag(deviation))
        yield Hypothesis(mixture_odds[mixture], tuple(both), weights, unseen, share_prior)


def _promising(structure: Structure, odds: Floats, rows: Floats) -> list[int]:
    """The likeliest expert beforehand, and those that best predict the target's rows as they stand."""
    if len(odds) <= _EXPERTS_TRIED:
        return list(range(len(odds)))
    rows = rows[:: 1 + len(rows) // 500]
    variances = np.einsum("kij,ij->ki", rows @ structure.experts.covariance, rows)
    variances += rows**2 @ structure.scales.deviation
    logits = structure.experts.mean @ rows.T / np.sqrt(1 + np.pi / 8 * variances)
    promise = np.log(odds) + log_expit(logits).sum(axis=1)
    promise[odds.argmax()] = np.inf
    return np.argsort(-promise, kind="stable")[:_EXPERTS_TRIED].tolist()


class Target:
    """The target's signed rows, ready to weigh hypotheses."""

    def __init__(self, rows: Floats, expected: Scales) -> None:
        self.rows = rows
        self._no_deviation = np.zeros(rows.shape[1])
        self._alone = empty_fit(*rows.shape)
        prior = prior_around(self._no_deviation, np.diag(4 * expected.expert), self._no_deviation)
        improve(rows, prior, prior, _NO_SHARE, self._alone, _MAX_ITER, _TOLERANCE, -np.inf)

    @property
    def message(self) -> Messages:
        """What the rows say on their own."""
        return self._alone.messages

    def weigh(self, rivals: Iterable[Hypothesis]) -> list[Finding]:
        """Findings on those that are not hopeless."""
        findings, best = [], -np.inf
        for hypothesis in rivals:
            if (found := self._weigh(hypothesis, best)) is not None:
                findings.append(found)
                best = max(best, found.log_weight)
        return findings

    def _weigh(self, hypothesis: Hypothesis, best: float) -> Finding | None:
        priors = [prior_around(*prior, self._no_deviation) for prior in zip(*hypothesis.weights, strict=True)]
        fit = empty_fit(*self.rows.shape)
        if len(priors) == 1:
            copy_slot(self._alone, 0, fit, 0)
        bar = best - _HOPELESS - math.log(hypothesis.chance)
        evidence, converged = improve(
            self.rows, priors[0], priors[-1], hypothesis.share_prior, fit, _MAX_ITER, _TOLERANCE, bar
        )
        if evidence < bar:
            return None
        means, covariances, _ = zip(
            *(posterior(prior, fit.messages, k) for k, prior in enumerate(priors)), strict=True
        )
        share = fit.chances @ GRID
        return Finding(
            math.log(hypothesis.chance) + evidence,
            hypothesis.experts,
            np.array([share, 1 - share] if len(priors) == 2 else [1.0]),
            Gaussians(np.array(means), np.array(covariances)),
            hypothesis.unseen,
            converged,
        )
