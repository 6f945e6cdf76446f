"""A chain over the sources' structure: which experts there are, and which share of each source they label."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reltask.models.experts.gaussians import (
    Gaussians,
    Scales,
    expert_posteriors,
    lift,
    rescale,
    weight_posteriors,
)
from reltask.models.experts.partition import reassign
from reltask.models.experts.shares import GRID, N_CELLS, update_sources
from reltask.models.experts.sites import Messages
from reltask.support.arrays import Floats, Ints

P = dict(
    step=0.6,
    settle=8,
    steep=8.0,
    dev0=0.2,
    cap=1.0,
    sweeps=40,
    keep=4,
    gap=5,
    temp=0.2,
    floor=0.1,
    null=0.1,
    starts="whole,shared,apart",
    sig=0.5,
    steepvar=0.0,
    devs=((0.25, 0.4), (1, 0.4), (4, 0.2)),
)


class State(NamedTuple):
    experts: Gaussians
    expert_of: Ints  # (S, 2)
    shares: Floats  # (S, 2)
    chances: Floats  # (S, GRID): the posterior of the first slot's share
    from_first: Floats  # (n,)
    scales: Scales
    concentration: float
    score: float


def chain(
    rows: Floats, bounds: Ints, expected: Scales, start: str, rng: np.random.Generator
) -> Iterator[State]:
    n_sources, size = len(bounds) - 1, rows.shape[1]
    n_slots = 2 * n_sources
    messages, lifted = Messages.empty(n_slots, size), Messages.empty(n_slots, size)
    slots = Gaussians(np.zeros((n_slots, size)), np.zeros((n_slots, size, size)))
    sites = np.zeros((2, 2, len(rows)))
    expert_of = np.zeros(n_slots, dtype=np.int64)
    shares = np.full((n_sources, 2), 0.5)
    held = np.full(len(GRID), -np.inf)
    if start == "whole":
        scales, held[-1] = expected, 0.0
    else:
        scales = Scales(expected.expert * P["steep"], expected.deviation * P["dev0"])
        scales.expert[-1] = expected.expert[-1]
        held[N_CELLS // 2 + 1] = 0.0
        if start == "shared":
            expert_of[1::2] = 1 + np.arange(n_sources)
        else:
            expert_of[:] = np.arange(n_slots)
    concentration = 1.0
    sweep = 0
    while True:
        sweep += 1
        settled = sweep > P["settle"]
        active = shares.ravel() > 0
        lift(messages, scales.deviation, lifted)
        if settled:
            reassign(lifted, active, expert_of, scales.expert, concentration, rng.random((2, n_slots)))
        n_experts = np.count_nonzero(np.bincount(expert_of, active))
        concentration = _concentration(concentration, n_experts, int(active.sum()), rng)
        experts = expert_posteriors(lifted, expert_of, scales)
        deviations = weight_posteriors(lifted, expert_of, experts, scales.deviation, slots)
        if sweep == 1 and start == "apart":
            slots.mean[:] = 0.5 * rng.standard_normal(slots.mean.shape) * np.sqrt(scales.expert)
        log_prior = held
        if start == "whole":
            pass
        elif settled:
            mixed = active.sum() - n_sources
            log_prior = np.full(len(GRID), math.log((mixed + 1) / N_CELLS))
            log_prior[0] = log_prior[-1] = math.log((n_sources - mixed + 1) / 2)
        chances, from_first, shares = np.empty((n_sources, len(GRID))), np.empty(len(rows)), shares.copy()
        if start == "whole":
            expert_of[1::2] = expert_of[::2]
        score = update_sources(
            rows,
            bounds,
            slots,
            expert_of,
            log_prior,
            rng.random(n_sources),
            P["step"],
            sites,
            messages,
            shares,
            chances,
            from_first,
        )
        yield State(
            experts,
            expert_of.reshape(-1, 2).copy(),
            shares,
            chances,
            from_first,
            scales,
            concentration,
            score,
        )
        if settled or start == "whole":
            scales = rescale(scales, expected, experts, deviations)
            scales.deviation[:-1] = np.minimum(scales.deviation[:-1], P["cap"] * scales.expert[:-1])


def _concentration(current: float, n_experts: int, n_slots: int, rng: np.random.Generator) -> float:
    """A Gibbs step by Escobar and West's auxiliary variable, under a Gamma(1, rate 1 / slots) prior."""
    rate = 1 / n_slots - math.log(rng.beta(current + 1, n_slots))
    extra = rng.random() * (n_experts + n_slots * rate) < n_experts
    return rng.gamma(n_experts + extra) / rate
