"""Chains from several starts, and the target's findings under each structure that they keep."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reltask.models.experts import chain as starts
from reltask.models.experts.chain import Chain, Structure
from reltask.models.experts.gaussians import Scales
from reltask.models.experts.sites import Messages
from reltask.models.experts.target import Finding, Target, hypotheses
from reltask.support.arrays import Floats, Ints

_SETTLING = 3  # sweeps before the scales move, and again before any expert is redrawn
_HOLDING = 9  # sweeps of a held structure
_GROWING = 4  # sweeps on all rows, after a search on a sample
_MOST_REDRAWS, _FEWEST_REDRAWS = 16, 4
_WORK = 2e9  # for a chain's sweeps that redraw, each counted as sources * axes^3 + rows * axes^2
_MIN_SAMPLE, _SAMPLE_PER_AXIS = 400, 20  # rows of each source
_TRUST = 0.6  # in a difference of scores, per root of the number of sources
_HIERARCHY_FLOOR = 0.04


class Plan(NamedTuple):
    start: Callable[[Chain, Messages], None]
    free: bool  # whether experts are redrawn, or the start's structure is held


PLANS = (
    Plan(starts.together, free=False),  # the hierarchical model comes first: `accounts` builds on it
    Plan(starts.common, free=False),
    Plan(starts.anchored, free=False),
    Plan(starts.separate, free=True),
    Plan(starts.common, free=True),
    Plan(starts.scattered, free=True),
)
_ESSENTIAL_PLANS = 4  # when not even the fewest redraws fit into _WORK


class _Step(NamedTuple):
    grow: bool = False
    redraw: bool = False
    keep: bool = False


class Labelling(NamedTuple):
    """What relevance needs of a `Structure`."""

    pairs: Ints
    chances: Floats
    from_first: Floats


class Account(NamedTuple):
    """One structure of the sources, its chance before the target's rows, and what it makes of those."""

    chance: float
    labelling: Labelling
    findings: list[Finding]


class Search:
    """Large sources are searched on a sample of their rows, and then fitted whole."""

    def __init__(self, rows: Floats, bounds: Ints, expected: Scales, rng: np.random.Generator) -> None:
        self._whole = self._sample = rows, bounds
        self._expected, self._rng = expected, rng
        sizes, n_axes = np.diff(bounds), rows.shape[1]
        self._n_sources = len(sizes)
        limit = max(_MIN_SAMPLE, _SAMPLE_PER_AXIS * n_axes)
        if sizes.max() > limit:
            picks = [start + rng.permutation(n)[:limit] for start, n in zip(bounds[:-1], sizes, strict=True)]
            self._sample = rows[np.concatenate(picks)], np.append(0, np.minimum(sizes, limit).cumsum())
        affordable = int(_WORK / (len(sizes) * n_axes**3 + len(self._sample[0]) * n_axes**2))
        self._n_redraws = min(max(affordable, _FEWEST_REDRAWS), _MOST_REDRAWS)
        self._plans = PLANS if affordable >= _FEWEST_REDRAWS else PLANS[:_ESSENTIAL_PLANS]

    @property
    def n_steps(self) -> int:
        return sum(len(self._schedule(plan)) for plan in self._plans)

    def accounts(self, target: Target, on_step: Callable[[], object]) -> list[Account]:
        """The chances of the accounts sum to one."""
        plan_numbers, scores, kept = [], [], []
        for number, plan in enumerate(self._plans):
            for structure in self._run(plan, target, on_step):
                if number == 0:
                    base_rate_variance = structure.scales.deviation[-1]
                plan_numbers.append(number)
                scores.append(structure.score)
                labelling = Labelling(
                    structure.pairs.copy(), structure.chances.copy(), structure.from_first.copy()
                )
                kept.append((labelling, target.weigh(hypotheses(structure, base_rate_variance, target.rows))))
        counts = np.bincount(plan_numbers)
        # The noise in a sum of scores grows with the root of their number, and no plan's model is true.
        chances = softmax(np.bincount(plan_numbers, scores) / counts * _TRUST / math.sqrt(self._n_sources))
        chances *= 1 - _HIERARCHY_FLOOR
        chances[0] += _HIERARCHY_FLOOR
        return [
            Account(chance, *parts)
            for chance, parts in zip((chances / counts)[plan_numbers], kept, strict=True)
        ]

    def _schedule(self, plan: Plan) -> list[_Step]:
        if plan.free:
            n_kept = min(3, self._n_redraws // 4)
            early = [_Step()] * _SETTLING + [_Step(redraw=True)] * (self._n_redraws - 2 * n_kept)
            late = [_Step(redraw=True), _Step(redraw=True, keep=True)] * n_kept
        else:
            early, late = [_Step()] * (_HOLDING - 1), [_Step(keep=True)]
        growth = [] if self._sample is self._whole else [_Step(grow=True)] + [_Step()] * (_GROWING - 1)
        return early + growth + late

    def _run(self, plan: Plan, target: Target, on_step: Callable[[], object]) -> Iterator[Structure]:
        chain = Chain(*self._sample, self._expected, self._rng)
        plan.start(chain, target.message)
        for _ in range(_SETTLING):
            chain.sweep(redraw=False)
        for step in self._schedule(plan):
            if step.grow:
                chain.use_rows(*self._whole)
            structure = chain.step(step.redraw)
            on_step()
            if step.keep:
                yield structure
