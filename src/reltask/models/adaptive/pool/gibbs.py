"""A Gibbs sweep over which experts label each task, with all weights and shares integrated out.

Given the other tasks, a task's experts are drawn from

    p(expert a alone)   ~  (1 - m) o_a / S              * Z(a)
    p(experts a and b)  ~  m 2 o_a o_b / (S^2 - Q)      * Z(a, b)

- o_k is the odds of using expert k, by how many of the other tasks do (`odds_of_use`). A new one has odds
  too.
- S is the sum of all odds, and Q the sum of the known experts' squares. So each line's priors sum to 1 - m
  and m.
- m is the share of the other tasks that mix two experts, by the rule of succession.
- Z is the evidence of the task's rows, with each component's weights a priori near its expert as the other
  tasks see it. Expectation propagation finds it.

A sweep redraws one of each task's two components, its *side*, and keeps the other. Z is too costly to work
out for every expert, so only the present one, none, a new one and a few proposals are tried.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.pool.ep import (
    N_CELLS,
    Prior,
    Stopping,
    TaskSites,
    copy_component,
    copy_fit,
    empty_fit,
    prior_around,
    propagate,
)
from reltask.models.adaptive.pool.gaussian import (
    NOBODY,
    Messages,
    Scales,
    add_message,
    invert,
    pass_up,
    times,
)
from reltask.models.adaptive.pool.proposals import STANDING_OPTIONS, Others, options_for
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

_MAX_ITER = 6  # for an option that starts afresh
_TOLERANCE = 0.3  # of a task's log evidence
_HOPELESS = 5.0  # in log odds against the options so far


class State(NamedTuple):
    """Every task's rows and `TaskSites`, end to end. Task t has the components 2t and 2t + 1."""

    rows: Observed
    bounds: Ints  # (T + 1,)
    expert_of: Ints  # (2 T,); only a second component can have NOBODY
    next_side: Ints  # (T,): which of its components a task redraws next
    sites: Floats  # (2 components * lines * n,)
    messages: Messages  # to each component's weights
    upward: Messages  # to each component's expert
    shares: Floats  # (T, N_CELLS)
    from_first: Floats  # (n,)
    label_probability: Floats  # (n,): given all other rows
    evidence: Floats  # (T,): the log evidence of each task, given the others


class Tally(NamedTuple):
    """Sums over each expert's components, with room for one more expert for each task."""

    total: Messages
    users: Ints


class Noise(NamedTuple):
    """exp(Gumbel), so that the largest of weight * noise is a draw in proportion to the weights."""

    draws: Floats  # (T, options)
    proposals: Floats  # (T + experts,): each task proposes by its own window of it


class Choice(NamedTuple):
    """What is open for one task."""

    side: int
    kept: int  # the other side's expert
    options: Ints  # experts for the side, the present one first
    noise: Floats  # for each option


@jit()
def odds_of_use(users: Ints, n_tasks: int, discount: float) -> tuple[Floats, float]:
    """The odds that one more task uses each expert, and a new one, given their users among `n_tasks`.

        o_k = (users_k - discount) / (n_tasks - users_k + 1)
        o_new = (experts with one user + 1/2) / (n_tasks + 1)

    The first is the rule of succession, as in the Indian buffet process; the last is Good and Turing's.
    """
    odds = np.zeros(len(users))
    unshared = 0
    for expert in range(len(users)):
        if users[expert] > 0:
            odds[expert] = (users[expert] - discount) / (n_tasks - users[expert] + 1)
            unshared += users[expert] == 1
    return odds, (unshared + 0.5) / (n_tasks + 1)


@jit()
def sweep(state: State, tally: Tally, scales: Scales, discount: float, noise: Noise, redraw: bool) -> None:
    """Refits each task, and if `redraw`, draws the expert of one of its components."""
    n_tasks = len(state.bounds) - 1
    n_proposals = noise.draws.shape[1] - STANDING_OPTIONS
    n_mixed = -n_tasks
    for count in tally.users:
        n_mixed += count
    for task in range(n_tasks):
        components = slice(2 * task, 2 * task + 2)
        pair = state.expert_of[components]
        upward = Messages(state.upward.precision[components], state.upward.shift[components])

        _count(tally, pair, upward, np.int64(-1))
        n_mixed -= pair[1] != NOBODY
        odds, new_odds = odds_of_use(tally.users, n_tasks - 1, discount)
        others = Others(tally.total, scales, odds, new_odds, (n_mixed + 0.5) / n_tasks)

        side, options = 0, pair[:1]
        if redraw:
            side = state.next_side[task]
            options = options_for(pair, side, upward, others, noise.proposals[task:], n_proposals)
            state.next_side[task] = 1 - side
        choice = Choice(side, pair[1 - side], options, noise.draws[task])
        span = slice(state.bounds[task], state.bounds[task + 1])
        rows = Observed(state.rows.margins[span], state.rows.numbers[span], state.rows.noise)
        fit = _fit_of(state, task)
        pair[side], state.evidence[task] = _draw(rows, fit, choice, others)
        if pair[0] == NOBODY:
            pair[0], pair[1] = pair[1], NOBODY
            state.next_side[task] = 0

        n_mixed += pair[1] != NOBODY
        pass_up(fit.messages, pair, scales.deviation, upward)
        _count(tally, pair, upward, np.int64(1))


@jit()
def _fit_of(state: State, task: int) -> TaskSites:
    """Views into the state."""
    start, end = state.bounds[task], state.bounds[task + 1]
    lines = len(state.sites) // len(state.from_first)
    components = slice(2 * task, 2 * task + 2)
    return TaskSites(
        state.sites[lines * start : lines * end].reshape((2, lines // 2, end - start)),
        Messages(state.messages.precision[components], state.messages.shift[components]),
        state.shares[task],
        state.from_first[start:end],
        state.label_probability[start:end],
    )


@jit()
def _count(tally: Tally, pair: Ints, upward: Messages, sign: np.int64) -> None:
    """Adds a task to the tally, or takes it out."""
    for side in range(2):
        if pair[side] != NOBODY:
            add_message(tally.total, pair[side], upward, side, float(sign))
            tally.users[pair[side]] += sign


@jit()
def _draw(rows: Observed, fit: TaskSites, choice: Choice, others: Others) -> tuple[int, float]:
    """Draws one of the options, and leaves its fit in `fit`. Also returns the log of their weights' sum."""
    side, kept, options, noise = choice
    any_share = np.zeros(N_CELLS)
    any_share[:] = 1 / N_CELLS
    chances = _prior_chances(choice, others)
    kept_prior = _prior_near(others, options[0] if kept == NOBODY else kept)

    winner, winning_fit = 0, fit
    winning_weight = log_sum = -np.inf
    for option in range(len(options)):
        expert = options[option]
        prior = kept_prior
        if expert != NOBODY and (option > 0 or kept != NOBODY):
            prior = _prior_near(others, expert)
        first, second = (prior, kept_prior) if side == 0 else (kept_prior, prior)
        share_prior = any_share if expert != NOBODY and kept != NOBODY else any_share[:0]

        trial, max_iter = fit, min(len(options), 2)  # the present fit needs only a touch
        if option > 0:
            trial, max_iter = _start_of_trial(rows, fit, choice, expert, others), _MAX_ITER
        stopping = Stopping(max_iter, _TOLERANCE, log_sum - math.log(chances[option]) - _HOPELESS)
        evidence, _ = propagate(rows, first, second, share_prior, trial, stopping)

        log_weight = math.log(chances[option]) + evidence
        log_sum = max(log_sum, log_weight) + math.log1p(math.exp(-abs(log_sum - log_weight)))
        if log_weight + math.log(noise[option]) > winning_weight:
            winner, winning_fit = option, trial
            winning_weight = log_weight + math.log(noise[option])

    if winner > 0:
        copy_fit(winning_fit, fit)
    return options[winner], log_sum


@jit()
def _prior_chances(choice: Choice, others: Others) -> Floats:
    """Of each option together with the kept expert: the module's formula without Z."""
    total, squares = others.new_odds, 0.0
    for odds in others.odds:
        total += odds
        squares += odds**2
    chances = np.empty(len(choice.options))
    for option in range(len(chances)):
        expert = choice.options[option]
        if expert != NOBODY and choice.kept != NOBODY:
            chances[option] = 2 * others.mixed_chance / (total**2 - squares)
        else:
            chances[option] = (1 - others.mixed_chance) / total
        for member in (expert, choice.kept):
            if member != NOBODY:
                chances[option] *= others.odds[member] if others.odds[member] > 0 else others.new_odds
    return chances


@jit()
def _prior_near(others: Others, expert: int) -> Prior:
    """Of a component's weights: its expert as the other tasks see it, and a deviation."""
    covariance, _ = invert(others.total.precision[expert], 1 / others.scales.expert)
    return prior_around(times(covariance, others.total.shift[expert]), covariance, others.scales.deviation)


@jit()
def _start_of_trial(rows: Observed, fit: TaskSites, choice: Choice, expert: int, others: Others) -> TaskSites:
    """The kept component stays as it is, and a new expert starts from the side's present weights."""
    trial = empty_fit(rows)
    if choice.kept != NOBODY:
        copy_component(fit, 1 - choice.side, trial, 0 if expert == NOBODY else 1 - choice.side)
    if expert != NOBODY and others.odds[expert] == 0:
        copy_component(fit, choice.side, trial, choice.side)
    return trial
