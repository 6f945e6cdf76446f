"""Which slots share an expert: collapsed Gibbs sampling under a Chinese restaurant process."""

import math

import numpy as np

from reltask.models.experts.gaussians import add_message, factorise, gather
from reltask.models.experts.sites import Messages
from reltask.support.arrays import Bools, Floats, Ints
from reltask.support.jit import jit

_RARE_EXPERTS_TRIED = 8  # by one slot in one sweep, on average; it keeps a sweep linear in the sources


@jit(reorder_sums=True)
def log_evidence(
    total: Messages, expert: int, lifted: Messages, slot: int, times_slot: float, prior: Floats, work: Floats
) -> float:
    """The log integral of N(0, diag(prior)) * total[expert] * lifted[slot]^times_slot, up to a constant."""
    size = len(prior)
    for i in range(size):
        for j in range(i + 1):
            work[i, j] = total.precision[expert, i, j] + times_slot * lifted.precision[slot, i, j]
        work[i, i] += 1 / prior[i]
        work[size, i] = total.shift[expert, i] + times_slot * lifted.shift[slot, i]
    factorise(work)  # the border, row `size`, becomes the whitened shift
    value = 0.0
    for i in range(size):
        value += work[size, i] ** 2 / 2 - math.log(work[i, i])
    return value


@jit()
def draw(log_weights: Floats, uniform: float) -> int:
    """An index, with chances proportional to exp(log_weights), which are overwritten by those chances."""
    top, total = -np.inf, 0.0
    for value in log_weights:
        top = max(top, value)
    for k in range(len(log_weights)):
        log_weights[k] = math.exp(log_weights[k] - top)
        total += log_weights[k]
    chosen = 0
    for k in range(len(log_weights)):
        log_weights[k] /= total
        if uniform >= 0 and log_weights[k] > 0:
            chosen = k
        uniform -= log_weights[k]
    return chosen


@jit()
def reassign(
    lifted: Messages, active: Bools, expert_of: Ints, prior: Floats, concentration: float, uniforms: Floats
) -> None:
    """Redraws each slot's expert. An idle slot has no message and no vote, so its draw is the prior's."""
    n_slots, size = lifted.shift.shape
    room = min(n_slots, expert_of.max() + 2 + n_slots // 8) + 1
    total = gather(lifted, expert_of, room)
    work = np.zeros((size + 1, size + 1))
    members, evidence, log_weights = np.zeros(room), np.empty(room), np.empty(room)
    for slot in range(n_slots):
        members[expert_of[slot]] += active[slot]
    for expert in range(room):
        evidence[expert] = log_evidence(total, expert, lifted, 0, 0.0, prior, work)
    joined = np.zeros(room)
    n_active = members.sum()

    for turn in range(2 * n_slots):  # idle slots go last, when the experts are settled
        slot = turn % n_slots
        if active[slot] != (turn < n_slots):
            continue
        old = expert_of[slot]
        if active[slot]:
            joined[old] = evidence[old]
            members[old] -= 1
            add_message(total, old, lifted, slot, -1.0)
            evidence[old] = log_evidence(total, old, lifted, slot, 0.0, prior, work)
        vacant = old if members[old] == 0 else members.argmin()
        for expert in range(room):
            weight = members[expert]
            if weight == 0 and expert == vacant:
                weight = concentration
            elif active[slot] and expert != old:
                # Trying an expert only now and then, with its weight raised to match.
                chance = min(1.0, 2 * _RARE_EXPERTS_TRIED * weight / n_active)
                lot = (uniforms[1, slot] + expert * 0.6180339887498949) % 1.0
                weight = weight / chance if lot < chance else 0.0
            log_weights[expert] = math.log(weight) if weight > 0 else -np.inf
            if weight > 0 and active[slot]:
                if expert != old:
                    joined[expert] = log_evidence(total, expert, lifted, slot, 1.0, prior, work)
                log_weights[expert] += joined[expert] - evidence[expert]
        new = expert_of[slot] = draw(log_weights, uniforms[0, slot])
        if active[slot]:
            members[new] += 1
            add_message(total, new, lifted, slot, 1.0)
            evidence[new] = joined[new]
    _renumber(expert_of, room)


@jit()
def _renumber(expert_of: Ints, room: int) -> None:
    number = np.full(room, -1)
    used = 0
    for slot in range(len(expert_of)):
        if number[expert_of[slot]] < 0:
            number[expert_of[slot]] = used
            used += 1
        expert_of[slot] = number[expert_of[slot]]
