"""Chains from several starts, since no short chain crosses between a flat hierarchy and steep mixtures.

    a chain's score = the mean over its last sweeps of  sum_t log p(task t's rows | the other tasks)

A larger problem gets fewer starts and sweeps, and is searched on a sample of each task's rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.pool import starts
from reltask.models.adaptive.pool.chain import Chain
from reltask.models.adaptive.pool.posterior import PoolPosterior, Run
from reltask.models.adaptive.pool.scales import WeightLayout
from reltask.support.arrays import Ints

_SETTLING = 3  # sweeps before the scales move, and again before any expert is redrawn
_HOLDING = 8  # sweeps of a held structure
_GROWING = 3  # sweeps on all rows, after a search on a sample
_MOST_KEPT, _THINNING = 3, 2  # structures that are kept of a chain, and the sweeps for each
_MOST_REDRAWS, _FEWEST_REDRAWS = 12, 4
_FEWEST_STARTS = 3
_MOST_OWN_EXPERTS = 1000  # all starts but the first two give each task one, at a cost of tasks squared
_WORK = 1e8  # for a chain's sweeps that redraw, by `work`
_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT = 400, 20  # margins of each task


class Start(NamedTuple):
    prepare: Callable[[Chain], None]
    redraws: bool  # whether its experts are redrawn, or its structure is held


STARTS = (  # a large problem gets only the first few
    Start(starts.together, redraws=False),
    Start(starts.halved, redraws=True),
    Start(starts.anchored, redraws=False),
    Start(starts.separate, redraws=True),
    Start(starts.common, redraws=True),
    Start(starts.scattered, redraws=True),
)


def sample_sizes(sizes: Ints, n_margins: int, n_weights: int) -> Ints:
    """Large tasks are searched on a sample of their rows, and then fitted whole."""
    return np.minimum(sizes, max(_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT * n_weights, 100 * n_margins) // n_margins)


def work(sizes: Ints, n_margins: int, n_weights: int) -> float:
    """Roughly the multiplications in one pass over tasks of these sizes."""
    per_row = n_margins * (n_weights**2 + 25 * n_weights + 20 * n_margins * (n_margins - 1))
    return float(len(sizes) * (2 * n_weights**3 + 10_000) + sizes.sum() * per_row)


def search(
    rows: Observed,
    bounds: Ints,
    layout: WeightLayout,
    design_effect: float,
    most_starts: int,
    rng: np.random.Generator,
) -> PoolPosterior:
    sample = _sample(rows, bounds, rng)
    sampled_rows, sampled_bounds = sample or (rows, bounds)
    n_starts, n_redraws = _budget(np.diff(sampled_bounds), *rows.margins.shape[1:])
    n_holding = _HOLDING
    if layout.is_numeric:  # a number says more than a class, so its chains settle in half the sweeps
        n_redraws = max(n_redraws // 2, _FEWEST_REDRAWS)
        n_holding //= 2
    runs = []
    for start in STARTS[: min(n_starts, most_starts)]:
        chain = Chain(sampled_rows, sampled_bounds, layout, rng)
        start.prepare(chain)
        for _ in range(_SETTLING):
            chain.sweep(redraw=False)
        n_kept = min(_MOST_KEPT, n_redraws // 4) if start.redraws else 1
        if start.redraws:
            _advance(chain, _SETTLING, redraw=False)
            _advance(chain, n_redraws - _THINNING * n_kept, redraw=True)  # the burn-in
        else:
            _advance(chain, n_holding, redraw=False)
        if sample:
            chain.use_rows(rows, bounds)
            _advance(chain, _GROWING, redraw=False)
        runs.append(_last_sweeps(chain, n_kept, start.redraws, design_effect))
    return PoolPosterior(runs, layout)


def _sample(rows: Observed, bounds: Ints, rng: np.random.Generator) -> tuple[Observed, Ints] | None:
    """None if it would save little."""
    sizes = np.diff(bounds)
    sampled = sample_sizes(sizes, *rows.margins.shape[1:])
    if sampled.sum() >= 0.6 * sizes.sum():
        return None
    picks = [start + rng.permutation(n)[:m] for start, n, m in zip(bounds, sizes, sampled, strict=False)]
    return rows.take(np.concatenate(picks)), np.append(0, sampled.cumsum())


def _budget(sizes: Ints, n_margins: int, n_weights: int) -> tuple[int, int]:
    """The number of starts, and of sweeps that redraw in each."""
    affordable = _WORK / work(sizes, n_margins, n_weights)
    n_redraws = min(max(int(affordable), _FEWEST_REDRAWS), _MOST_REDRAWS)
    if len(sizes) == 1:
        return 1, n_redraws
    if len(sizes) > _MOST_OWN_EXPERTS:
        return 2, n_redraws
    return max(int(len(STARTS) * affordable / _MOST_REDRAWS), _FEWEST_STARTS), n_redraws


def _last_sweeps(chain: Chain, n_kept: int, redraws: bool, design_effect: float) -> Run:
    thinning = _THINNING if redraws else 1
    structures, evidence, label_probability = [], [], []
    for sweep in range(1, n_kept * thinning + 1):
        chain.sweep(redraws)
        evidence.append(chain.state.evidence.copy())
        label_probability.append(chain.state.label_probability.copy())
        if sweep % thinning == 0:
            structures.append(chain.structure(design_effect))
        chain.learn_scales()
    return Run(structures, np.mean(evidence, axis=0), np.mean(label_probability, axis=0))


def _advance(chain: Chain, sweeps: int, redraw: bool) -> None:
    for _ in range(sweeps):
        chain.sweep(redraw)
        chain.learn_scales()
