"""A Gibbs sweep over which experts label each task, with all weights and shares integrated out.

    p(a component's expert is k | the rest)  ~  the odds of using k * the task's evidence given k

A sweep redraws one of each task's two components, its `side`. The evidence is too costly to work out for
every expert, so only the present one, none, a new one and a few proposals are tried.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.pool.ep import (
    N_CELLS,
    Prior,
    TaskSites,
    copy_component,
    empty_fit,
    prior_around,
    propagate,
)
from reltask.models.adaptive.pool.gaussian import (
    NOBODY,
    Messages,
    Scales,
    add_message,
    factorise,
    invert,
    pass_up,
    times,
)
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

STANDING_OPTIONS = 3  # for a component, beside the proposals: its expert, none, and a new one
_SCREENED = 8  # experts whose promise is worked out
_MAX_ITER = 6
_TOLERANCE = 0.3  # of a task's log evidence
_HOPELESS = 5.0  # in log odds against the options so far


class State(NamedTuple):
    """Every task's rows and `TaskSites`, end to end. Task t has the components 2t and 2t + 1."""

    margins: Floats  # (n, C, D)
    bounds: Ints  # (T + 1,)
    expert_of: Ints  # (2 T,); only a second component can have NOBODY
    next_side: Ints  # (T,): which of its components a task redraws next
    sites: Floats  # (2 (C * C + C) n,)
    messages: Messages  # to each component's weights
    upward: Messages  # to each component's expert
    shares: Floats  # (T, N_CELLS)
    from_first: Floats  # (n,)
    evidence: Floats  # (T,): the log evidence of each task, given the others


@jit()
def odds_of_use(users: Ints, n_tasks: int, discount: float) -> tuple[Floats, float]:
    """The odds that one more task uses each expert, and a new one, given their users among `n_tasks`.

    The first are the rule of succession, as in the Indian buffet process; the last is Good and Turing's.
    """
    odds = np.zeros(len(users))
    unshared = 0
    for expert in range(len(users)):
        if users[expert] > 0:
            odds[expert] = (users[expert] - discount) / (n_tasks - users[expert] + 1)
            unshared += users[expert] == 1
    return odds, (unshared + 0.5) / (n_tasks + 1)


@jit(reorder_sums=True)
def _log_integral(
    total: Messages, expert: int, upward: Messages, component: int, power: float, prior: Floats
) -> float:
    """The log integral of N(0, diag(prior)) * total[expert] * upward[component]^power, up to a constant."""
    size = len(prior)
    work = np.zeros((size + 1, size + 1))
    for i in range(size):
        for j in range(i + 1):
            work[i, j] = total.precision[expert, i, j] + power * upward.precision[component, i, j]
        work[i, i] += 1 / prior[i]
        work[size, i] = total.shift[expert, i] + power * upward.shift[component, i]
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
def _options(
    pair: Ints, side: int, odds: Floats, total: Messages, upward: Messages, prior: Floats, noise: Floats,
    n_proposals: int,
) -> Ints:  # fmt: skip
    """The component's expert, and those worth trying in its place.

    A component's message holds only near its present weights, so it may propose experts but not judge.
    """
    old, kept = pair[side], pair[1 - side]
    options = np.empty(STANDING_OPTIONS + n_proposals, dtype=np.int64)
    options[0], count = old, 1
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
            for power in range(2 * (old != NOBODY)):
                integral = _log_integral(total, expert, upward, side, float(power), prior)
                by_message[expert] += integral if power else -integral
    for _ in range(n_proposals):
        options[count] = _pop_largest(by_message)
        count += options[count] != NOBODY
    return options[:count]


@jit()
def _draw(
    margins: Floats, fit: TaskSites, options: Ints, side: int, kept: int, odds: Floats, new_odds: float,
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
            trial, max_iter = empty_fit(margins), _MAX_ITER
            if kept != NOBODY:
                copy_component(fit, 1 - side, trial, 1 - side if mixed else 0)
            if expert != NOBODY and odds[expert] == 0:
                # A new expert starts from the component's present weights.
                copy_component(fit, side, trial, side)
        least = log_sum - math.log(chance) - _HOPELESS
        share_prior = any_share[: N_CELLS * mixed]
        evidence, _ = propagate(margins, first, second, share_prior, trial, max_iter, _TOLERANCE, least)
        log_weight = math.log(chance) + evidence
        log_sum = max(log_sum, log_weight) + math.log1p(math.exp(-abs(log_sum - log_weight)))
        if log_weight + math.log(noise[option]) > winning:
            winner, winners_fit, winning = option, trial, log_weight + math.log(noise[option])

    if winner > 0:
        for component in range(2):
            copy_component(winners_fit, component, fit, component)
        for i in range(len(margins)):
            fit.from_first[i] = winners_fit.from_first[i]
        for cell in range(N_CELLS):
            fit.shares[cell] = winners_fit.shares[cell]
    return options[winner], log_sum


@jit()
def _count(pair: Ints, upward: Messages, total: Messages, users: Ints, sign: np.int64) -> None:
    for side in range(2):
        if pair[side] != NOBODY:
            add_message(total, pair[side], upward, side, float(sign))
            users[pair[side]] += sign


@jit()
def sweep(
    state: State, total: Messages, users: Ints, scales: Scales, discount: float, redraw: bool,
    draws: Floats, proposal_noise: Floats,
) -> None:  # fmt: skip
    """Refits each task, and if `redraw`, draws the expert of one of its components.

    `total` and `users` sum over each expert's components, with room for one more expert per task. `draws`
    (T, options) and `proposal_noise` (T + that room,) are exp(Gumbel), so that the largest of weight * noise
    is a draw. Each task proposes by its own window of the latter.
    """
    n_tasks, lines = len(state.bounds) - 1, len(state.sites) // len(state.margins)
    n_mixed, n_proposals = -n_tasks, draws.shape[1] - STANDING_OPTIONS
    for count in users:
        n_mixed += count
    for task in range(n_tasks):
        start, end, a, b = state.bounds[task], state.bounds[task + 1], 2 * task, 2 * task + 2
        fit = TaskSites(
            state.sites[lines * start : lines * end].reshape((2, lines // 2, end - start)),
            Messages(state.messages.precision[a:b], state.messages.shift[a:b]),
            state.shares[task],
            state.from_first[start:end],
            np.empty(end - start),
        )
        pair, upward = state.expert_of[a:b], Messages(state.upward.precision[a:b], state.upward.shift[a:b])
        _count(pair, upward, total, users, np.int64(-1))
        n_mixed -= pair[1] != NOBODY
        odds, new_odds = odds_of_use(users, n_tasks - 1, discount)

        side, options = 0, pair[:1]
        if redraw:
            side = state.next_side[task]
            options = _options(
                pair, side, odds, total, upward, scales.expert, proposal_noise[task:], n_proposals
            )
            state.next_side[task] = 1 - side
        pair[side], state.evidence[task] = _draw(
            state.margins[start:end], fit, options, side, pair[1 - side], odds, new_odds,
            (n_mixed + 0.5) / n_tasks, total, scales, draws[task],
        )  # fmt: skip
        if pair[0] == NOBODY:
            pair[0], pair[1], state.next_side[task] = pair[1], NOBODY, 0
        n_mixed += pair[1] != NOBODY
        pass_up(fit.messages, pair, scales.deviation, upward)
        _count(pair, upward, total, users, np.int64(1))
