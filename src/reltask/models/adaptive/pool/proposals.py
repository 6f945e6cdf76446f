"""Which experts a component tries in place of its own. They are drawn in proportion to

    odds_k * integral(expert k as the other tasks see it * the component's message)

A component's message holds only near its present weights, so it may propose experts but not judge them.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.pool.gaussian import NOBODY, Messages, Scales, factorise
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

STANDING_OPTIONS = 3  # for a component, beside the proposals: its expert, none, and a new one
_SCREENED = 8  # experts, drawn by their odds, whose integral is worked out


class Others(NamedTuple):
    """The pool without one task."""

    total: Messages  # to each expert
    scales: Scales
    odds: Floats  # that one more task uses each expert; 0 for one that nobody uses
    new_odds: float
    mixed_chance: float  # that one more task has two experts


@jit()
def options_for(
    pair: Ints, side: int, upward: Messages, others: Others, noise: Floats, n_proposals: int
) -> Ints:
    """The side's present expert, and those worth trying in its place."""
    present, kept = pair[side], pair[1 - side]
    options = np.empty(STANDING_OPTIONS + n_proposals, dtype=np.int64)
    options[0] = present
    count = 1
    if present != NOBODY and kept != NOBODY:
        options[count] = NOBODY
        count += 1
    if present == NOBODY or others.odds[present] > 0:  # else the present one is new already
        vacant = 0
        while others.odds[vacant] > 0 or vacant == kept:
            vacant += 1
        options[count] = vacant
        count += 1
    promise = _promise(pair, side, upward, others, noise)
    for _ in range(n_proposals):
        proposed = _pop_largest(promise)
        if proposed != NOBODY:
            options[count] = proposed
            count += 1
    return options[:count]


@jit()
def _promise(pair: Ints, side: int, upward: Messages, others: Others, noise: Floats) -> Floats:
    """The log of each expert's weight times its noise, or -inf if it was not screened."""
    n_experts = len(others.odds)
    by_use, promise = np.empty(n_experts), np.empty(n_experts)
    for expert in range(n_experts):
        by_use[expert] = promise[expert] = -np.inf
        if others.odds[expert] > 0 and expert != pair[0] and expert != pair[1]:
            by_use[expert] = others.odds[expert] * noise[expert]
    for _ in range(_SCREENED):
        expert = _pop_largest(by_use)
        if expert == NOBODY:
            break
        promise[expert] = math.log(others.odds[expert] * noise[expert])
        if pair[side] != NOBODY:
            promise[expert] -= _log_integral(others, expert, upward, side, 0.0)
            promise[expert] += _log_integral(others, expert, upward, side, 1.0)
    return promise


@jit(reorder_sums=True)
def _log_integral(others: Others, expert: int, upward: Messages, side: int, power: float) -> float:
    """Of an expert's prior * the others' messages to it * the side's message^power, up to a constant."""
    size = len(others.scales.expert)
    bordered = np.zeros((size + 1, size + 1))  # the precision, with the shift as a last row
    for i in range(size):
        for j in range(i + 1):
            bordered[i, j] = others.total.precision[expert, i, j] + power * upward.precision[side, i, j]
        bordered[i, i] += 1 / others.scales.expert[i]
        bordered[size, i] = others.total.shift[expert, i] + power * upward.shift[side, i]
    factorise(bordered)  # the last row becomes the whitened shift
    value = 0.0
    for i in range(size):
        value += bordered[size, i] ** 2 / 2 - math.log(bordered[i, i])
    return value


@jit()
def _pop_largest(scores: Floats) -> int:
    best, top = NOBODY, -np.inf
    for k in range(len(scores)):
        if scores[k] > top:
            best, top = k, scores[k]
    if best != NOBODY:
        scores[best] = -np.inf
    return best
