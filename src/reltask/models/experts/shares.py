"""Sources whose rows come from two regressions: the share of each, and their sites."""

import math

import numpy as np

from reltask.models.experts.gaussians import Gaussians
from reltask.models.experts.partition import draw
from reltask.models.experts.sites import (
    PRECISION,
    RIGHT,
    SHIFT,
    Messages,
    cavities,
    move_sites,
    multiply_sites,
)
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

N_CELLS = 50
# The share of a source's first slot: none, the middle of one of the cells of (0, 1), or all.
GRID = np.concatenate([[0.0], (np.arange(N_CELLS) + 0.5) / N_CELLS, [1.0]])
_ROWS_PER_LOG = 128  # a product of this many factors above 0.01 does not underflow


@jit()
def share_log_likelihoods(first: Floats, second: Floats, out: Floats) -> None:
    """out[g] = sum over rows of log(GRID[g] * first + (1 - GRID[g]) * second)."""
    out[:] = 0.0
    products = np.empty(len(GRID))
    common = 0.0
    for start in range(0, len(first), _ROWS_PER_LOG):
        products[:] = 1.0
        larger_product = 1.0
        for i in range(start, min(start + _ROWS_PER_LOG, len(first))):
            larger = max(first[i], second[i])
            base, rise = second[i] / larger, first[i] / larger - second[i] / larger
            for g in range(len(GRID)):
                products[g] *= base + GRID[g] * rise
            larger_product *= larger
            if larger_product < 1e-150:
                common += math.log(larger_product)
                larger_product = 1.0
        common += math.log(larger_product)
        for g in range(len(GRID)):
            out[g] += math.log(max(products[g], 1e-300))
    for g in range(len(GRID)):
        out[g] += common


@jit()
def update_sources(
    rows: Floats,
    bounds: Ints,
    slots: Gaussians,
    expert_of: Ints,
    log_prior: Floats,
    uniforms: Floats,
    step: float,
    sites: Floats,
    messages: Messages,
    shares: Floats,
    chances: Floats,
    from_first: Floats,
) -> float:
    """Redraws each source's `shares` (S, 2), then moves its `sites` (2 slots, 2, n) and `messages`.

    Also writes the share's posterior `chances` (S, GRID), and the probability that each row came
    `from_first` slot. Returns the log-probability of the labels, each predicted without its own site.
    """
    score = 0.0
    log_likelihoods = np.empty(len(GRID))
    for source in range(len(bounds) - 1):
        start, end = bounds[source], bounds[source + 1]
        own, a, b = rows[start:end], 2 * source, 2 * source + 1
        first = cavities(
            own,
            slots.mean[a],
            slots.covariance[a],
            sites[0, PRECISION, start:end],
            sites[0, SHIFT, start:end],
        )
        second = cavities(
            own,
            slots.mean[b],
            slots.covariance[b],
            sites[1, PRECISION, start:end],
            sites[1, SHIFT, start:end],
        )
        share_log_likelihoods(first[RIGHT], second[RIGHT], log_likelihoods)
        for g in range(len(GRID)):
            chances[source, g] = log_prior[g] + log_likelihoods[g]
        if expert_of[a] == expert_of[b]:  # one expert twice is one slot
            chances[source, :] = -np.inf
            chances[source, -1 if shares[source, 0] >= 0.5 else 0] = 0.0
        cell = draw(chances[source], uniforms[source])
        score += log_likelihoods[cell]
        share = GRID[cell]
        shares[source, 0], shares[source, 1] = share, 1 - share
        for i in range(end - start):
            part = share * first[RIGHT, i]
            from_first[start + i] = part / (part + (1 - share) * second[RIGHT, i])
        for side in range(2):
            precision, shift = sites[side, PRECISION, start:end], sites[side, SHIFT, start:end]
            part = shares[source, side]
            this, other = (first, second) if side == 0 else (second, first)
            move_sites(this, other, part, step if part > 0 else 1.0, precision, shift)
            multiply_sites(own, precision, shift, messages.precision[a + side], messages.shift[a + side])
    return score
