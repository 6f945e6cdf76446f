"""A Gibbs sweep over which experts label each source, with all weights and shares integrated out."""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.experts.gaussians import NOBODY, Scales, add_message, factorise, invert, lift, times
from reltask.models.experts.sites import Messages
from reltask.models.experts.task import N_CELLS, Fit, Prior, copy_slot, empty_fit, improve, prior_around
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

DISCOUNT = 0.75  # of an expert's users, so that one user says little and two say much more
MAX_OPTIONS = 5  # for a slot: its expert, none, a new one, and the most promising others
_SCREENED = 8  # experts whose promise is worked out
_TRIED = 2
_MAX_ITER = 6
_TOLERANCE = 0.3  # of a source's log evidence
_HOPELESS = 5.0  # in log odds against the best option so far


class Sources(NamedTuple):
    """Every source's rows and `Fit`, end to end. Source s has the slots 2s and 2s + 1."""

    rows: Floats  # (n, D), signed
    bounds: Ints  # (S + 1,)
    expert_of: Ints  # (2 S,); only a second slot can have NOBODY
    sites: Floats  # (4 n,)
    messages: Messages
    lifted: Messages
    chances: Floats  # (S, N_CELLS)
    from_first: Floats  # (n,)


@jit()
def odds_of_use(users: Ints, n_tasks: int) -> tuple[Floats, float]:
    """The odds that one more task uses each expert, and a new one, given their users among `n_tasks`.

    The first are the rule of succession, as in the Indian buffet process; the last is Good and Turing's.
    """
    odds = np.zeros(len(users))
    unshared = 0
    for expert in range(len(users)):
        if users[expert] > 0:
            odds[expert] = (users[expert] - DISCOUNT) / (n_tasks - users[expert] + 1)
            unshared += users[expert] == 1
    return odds, (unshared + 0.5) / (n_tasks + 1)


@jit(reorder_sums=True)
def _log_integral(
    total: Messages, expert: int, lifted: Messages, slot: int, power: float, prior: Floats
) -> float:
    """The log integral of N(0, diag(prior)) * total[expert] * lifted[slot]^power, up to a constant."""
    size = len(prior)
    work = np.zeros((size + 1, size + 1))
    for i in range(size):
        for j in range(i + 1):
            work[i, j] = total.precision[expert, i, j] + power * lifted.precision[slot, i, j]
        work[i, i] += 1 / prior[i]
        work[size, i] = total.shift[expert, i] + power * lifted.shift[slot, i]
    factorise(work)  # the border, row `size`, becomes the whitened shift
    value = 0.0
    for i in range(size):
        value += work[size, i] ** 2 / 2 - math.log(work[i, i])
    return value


@jit()
def _prior_from(total: Messages, expert: int, scales: Scales) -> Prior:
    covariance, _ = invert(total.precision[expert], 1 / scales.expert)
    return prior_around(times(covariance, total.shift[expert]), covariance, scales.deviation)


@jit()
def _pop_largest(scores: Floats) -> int:
    best, top = NOBODY, -np.inf
    for k in range(len(scores)):
        if scores[k] > top:
            best, top = k, scores[k]
    if best != NOBODY:
        scores[best] = -np.inf
    return best


@jit()
def _add_rivals(
    options: Ints, old: int, kept: int, odds: Floats, total: Messages, lifted: Messages, slot: int,
    prior: Floats, noise: Floats,
) -> int:  # fmt: skip
    """Writes the experts worth trying in place of `old` after options[0]. Returns the number of options.

    A slot's Gaussian message holds only near its present weights, so it may nominate experts but not judge.
    """
    count = 1
    if old != NOBODY and kept != NOBODY:
        options[count] = NOBODY
        count += 1
    if old == NOBODY or odds[old] > 0:
        vacant = 0
        while odds[vacant] > 0 or vacant == kept:
            vacant += 1
        options[count] = vacant
        count += 1
    by_use, by_message = np.empty(len(odds)), np.empty(len(odds))
    for expert in range(len(odds)):
        by_use[expert] = by_message[expert] = -np.inf
        if odds[expert] > 0 and expert != old and expert != kept:
            by_use[expert] = odds[expert] * noise[expert]
    for _ in range(_SCREENED):
        expert = _pop_largest(by_use)
        if expert != NOBODY:
            by_message[expert] = math.log(odds[expert] * noise[expert])
            if old != NOBODY:
                by_message[expert] += _log_integral(total, expert, lifted, slot, 1.0, prior)
                by_message[expert] -= _log_integral(total, expert, lifted, slot, 0.0, prior)
    for _ in range(_TRIED):
        options[count] = _pop_largest(by_message)
        count += options[count] != NOBODY
    return count


@jit()
def _choose(
    rows: Floats, fit: Fit, options: Ints, side: int, kept: int, odds: Floats, new_odds: float,
    mixed_chance: float, total: Messages, scales: Scales, noise: Floats,
) -> tuple[int, float]:  # fmt: skip
    """Draws one of the `options` for a side, and leaves its fit in `fit`. Also returns the log evidence.

    The first option is the present one. Two experts have odds in proportion to the product of theirs.
    """
    singles, squares = new_odds, 0.0
    for value in odds:
        singles += value
        squares += value**2
    pure, paired = (1 - mixed_chance) / singles, 2 * mixed_chance / (singles**2 - squares)
    any_share = np.zeros(N_CELLS)
    any_share[:] = 1 / N_CELLS

    kept_prior = _prior_from(total, options[0] if kept == NOBODY else kept, scales)
    winner, winners_fit, winning, log_sum = 0, fit, -np.inf, -np.inf
    for option in range(len(options)):
        expert = options[option]
        mixed = expert != NOBODY and kept != NOBODY
        chance = paired if mixed else pure
        for member in (expert, kept):
            if member != NOBODY:
                chance *= odds[member] if odds[member] > 0 else new_odds
        prior = kept_prior
        if expert != NOBODY and (option > 0 or kept != NOBODY):
            prior = _prior_from(total, expert, scales)
        first, second = (prior, kept_prior) if side == 0 else (kept_prior, prior)

        trial, max_iter = fit, min(len(options), 2)
        if option > 0:
            trial, max_iter = empty_fit(len(rows), rows.shape[1]), _MAX_ITER
            if kept != NOBODY:
                copy_slot(fit, 1 - side, trial, 1 - side if mixed else 0)
            if expert != NOBODY and odds[expert] == 0:  # a new expert starts from the slot's present weights
                copy_slot(fit, side, trial, side)
        bar = log_sum - math.log(chance) - _HOPELESS
        evidence, _ = improve(
            rows, first, second, any_share[: N_CELLS * mixed], trial, max_iter, _TOLERANCE, bar
        )
        log_weight = math.log(chance) + evidence
        log_sum = max(log_sum, log_weight) + math.log1p(math.exp(-abs(log_sum - log_weight)))
        if log_weight + math.log(noise[option]) > winning:
            winner, winners_fit, winning = option, trial, log_weight + math.log(noise[option])

    if winner > 0:
        for slot in range(2):
            copy_slot(winners_fit, slot, fit, slot)
        for i in range(len(rows)):
            fit.from_first[i] = winners_fit.from_first[i]
        for cell in range(N_CELLS):
            fit.chances[cell] = winners_fit.chances[cell]
    return options[winner], log_sum


@jit()
def _count(pair: Ints, lifted: Messages, total: Messages, users: Ints, sign: np.int64) -> None:
    for side in range(2):
        if pair[side] != NOBODY:
            add_message(total, pair[side], lifted, side, float(sign))
            users[pair[side]] += sign


@jit()
def sweep(sources: Sources, total: Messages, users: Ints, scales: Scales, turn: int, noise: Floats) -> float:
    """Refits each source, and redraws the expert of one of its slots unless `turn` is negative.

    `total` and `users` sum over each expert's slots, with room for one more expert per source. `noise` is
    exp(Gumbel), so the largest of weight * noise is a draw. Returns the sum of each source's log evidence,
    given the other sources.
    """
    n_sources = len(sources.bounds) - 1
    n_mixed = -n_sources
    for count in users:
        n_mixed += count
    options = np.empty(MAX_OPTIONS + 1, dtype=np.int64)
    score = 0.0
    for source in range(n_sources):
        start, end, a, b = sources.bounds[source], sources.bounds[source + 1], 2 * source, 2 * source + 2
        fit = Fit(
            sources.sites[4 * start : 4 * end].reshape((2, 2, end - start)),
            Messages(sources.messages.precision[a:b], sources.messages.shift[a:b]),
            sources.chances[source],
            sources.from_first[start:end],
        )
        pair, lifted = (
            sources.expert_of[a:b],
            Messages(sources.lifted.precision[a:b], sources.lifted.shift[a:b]),
        )
        _count(pair, lifted, total, users, np.int64(-1))
        n_mixed -= pair[1] != NOBODY
        odds, new_odds = odds_of_use(users, n_sources - 1)

        side = (turn + source) % 2 if turn >= 0 else 0
        kept, own_noise = pair[1 - side], noise[MAX_OPTIONS * source :]
        options[0], count = pair[side], 1
        if turn >= 0:
            count = _add_rivals(
                options, pair[side], kept, odds, total, lifted, side, scales.expert, own_noise[MAX_OPTIONS:]
            )
        mixed_chance = (n_mixed + 0.5) / n_sources
        pair[side], evidence = _choose(
            sources.rows[start:end], fit, options[:count], side, kept, odds, new_odds, mixed_chance, total,
            scales, own_noise,
        )  # fmt: skip
        score += evidence

        if pair[0] == NOBODY:
            pair[0], pair[1] = pair[1], NOBODY
        n_mixed += pair[1] != NOBODY
        lift(fit.messages, pair, scales.deviation, lifted)
        _count(pair, lifted, total, users, np.int64(1))
    return score
