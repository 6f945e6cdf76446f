"""Chains from several starts, since no short chain crosses between a flat hierarchy and steep mixtures."""

import numpy as np

from reltask.models.adaptive.pool import chain as starts
from reltask.models.adaptive.pool.chain import Chain
from reltask.models.adaptive.pool.posterior import PoolPosterior, Structure
from reltask.models.adaptive.pool.scales import WeightLayout
from reltask.support.arrays import Floats, Ints

_SETTLING = 3  # sweeps before the scales move, and again before any expert is redrawn
_HOLDING = 9  # sweeps of a held structure
_GROWING = 3  # sweeps on all rows, after a search on a sample
_THINNING = 2  # sweeps for each structure that is kept
_MOST_REDRAWS, _FEWEST_REDRAWS = 12, 4
_FEWEST_STARTS = 3
_MOST_OWN_EXPERTS = 1000  # all starts but the first two give each task one, at a cost of tasks squared
_WORK = 1e8  # for a chain's sweeps that redraw, by `work`
_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT = 400, 20  # margins of each task

# Each start, and whether its experts are redrawn. A large problem gets only the first few.
STARTS = (
    (starts.together, False),
    (starts.halved, True),
    (starts.anchored, False),
    (starts.separate, True),
    (starts.common, True),
    (starts.scattered, True),
)


def sample_sizes(sizes: Ints, n_margins: int, n_weights: int) -> Ints:
    """Large tasks are searched on a sample of their rows, and then fitted whole."""
    return np.minimum(sizes, max(_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT * n_weights, 100 * n_margins) // n_margins)


def work(sizes: Ints, n_margins: int, n_weights: int) -> float:
    """Roughly the multiplications in one pass over tasks of these sizes."""
    per_row = n_margins * (n_weights**2 + 25 * n_weights + 20 * n_margins * (n_margins - 1))
    return float(len(sizes) * (2 * n_weights**3 + 10_000) + sizes.sum() * per_row)


def search(
    margins: Floats, bounds: Ints, layout: WeightLayout, design_effect: float, rng: np.random.Generator
) -> PoolPosterior:
    sizes, sample = np.diff(bounds), (margins, bounds)
    sampled = sample_sizes(sizes, *margins.shape[1:])
    if sampled.sum() < 0.6 * sizes.sum():
        picks = [start + rng.permutation(n)[:m] for start, n, m in zip(bounds, sizes, sampled, strict=False)]
        sample = margins[np.concatenate(picks)], np.append(0, sampled.cumsum())
    affordable = _WORK / work(np.diff(sample[1]), *margins.shape[1:])
    n_redraws = min(max(int(affordable), _FEWEST_REDRAWS), _MOST_REDRAWS)
    n_starts = 1 if len(sizes) == 1 else max(int(len(STARTS) * affordable / _MOST_REDRAWS), _FEWEST_STARTS)
    if len(sizes) > _MOST_OWN_EXPERTS:
        n_starts = 2

    structures: list[Structure] = []
    chains, evidence = [], []
    for number, (start, redraws) in enumerate(STARTS[:n_starts]):
        chain = Chain(*sample, layout, rng)
        start(chain)
        for _ in range(_SETTLING):
            chain.sweep(redraw=False)
        n_kept = min(3, n_redraws // 4) if redraws else 1
        _advance(chain, _SETTLING if redraws else _HOLDING - 1, redraw=False)
        _advance(chain, n_redraws - _THINNING * n_kept if redraws else 0, redraw=True)  # the burn-in
        if sample[0] is not margins:
            chain.use_rows(margins, bounds)
            _advance(chain, _GROWING, redraw=False)
        seen = []
        for _ in range(n_kept):
            for sweeps_left in reversed(range(_THINNING if redraws else 1)):
                chain.sweep(redraws)
                seen.append(chain.state.evidence.copy())
                if not sweeps_left:
                    structures.append(chain.structure(design_effect))
                    chains.append(number)
                chain.learn_scales()
        evidence.append(np.mean(seen, axis=0))
    return PoolPosterior(structures, np.array(chains), np.array(evidence), layout)


def _advance(chain: Chain, sweeps: int, redraw: bool) -> None:
    for _ in range(sweeps):
        chain.sweep(redraw)
        chain.learn_scales()
