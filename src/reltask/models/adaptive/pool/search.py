"""Chains from several starts, since no short chain crosses between a flat hierarchy and steep mixtures."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.data import spread_rows
from reltask.models.adaptive.pool import chain as starts
from reltask.models.adaptive.pool.chain import Chain
from reltask.models.adaptive.pool.posterior import PoolPosterior, Structure
from reltask.models.adaptive.pool.scales import Layout
from reltask.support.arrays import Floats, Ints

_SETTLING = 3  # sweeps before the scales move, and again before any expert is redrawn
_HOLDING = 9  # sweeps of a held structure
_GROWING = 3  # sweeps on all rows, after a search on a sample
_MOST_REDRAWS, _FEWEST_REDRAWS = 12, 4
_WORK = 2.2e8  # for a chain's sweeps that redraw, by `work`
_REFINING_WORK = 6e8  # for all further sweeps
_STRUCTURES_PER_VARIANCE, _MOST_STRUCTURES = 750, 300
# Chains pass slowly between one expert and a few, so where one is plausible they need so many times more.
_PLAUSIBLE, _SLOW_MIXING = 0.12, 6
_TASKS_PER_SWEEP = 16  # between two further structures
_PLACING = 50  # inversions, to weigh one structure for one task
_MANY_CLASSES = 20
_WATCHED_TASKS = 30
_PROMISING = 0.05  # the probability of a start that is worth another chain
_MOST_RESTARTS = 3
_NEGLIGIBLE = 0.01  # the probability of a chain that is not worth following
_MIN_SAMPLE, _SAMPLE_PER_WEIGHT = 400, 20  # margins of each task


class Plan(NamedTuple):
    start: Callable[[Chain], None]
    free: bool  # whether experts are redrawn, or the start's structure is held


PLANS = (
    Plan(starts.together, free=False),
    Plan(starts.separate, free=True),
    Plan(starts.anchored, free=False),
    Plan(starts.halved, free=True),
    Plan(starts.common, free=True),
    Plan(starts.scattered, free=True),
)
_ESSENTIAL_PLANS = 4  # when not even the fewest redraws fit into _WORK


class _Step(NamedTuple):
    grow: bool = False
    redraw: bool = False
    counts: bool = False  # towards the chain's evidence
    keep: bool = False


class _Run(NamedTuple):
    plan: Plan
    chain: Chain
    structures: list[Structure]
    evidence: list[Floats]


def sample_sizes(sizes: Ints, n_margins: int, n_weights: int) -> Ints:
    """Large tasks are searched on a sample of their rows, and then fitted whole."""
    return np.minimum(sizes, max(_MIN_SAMPLE, _SAMPLE_PER_WEIGHT * n_weights, 100 * n_margins) // n_margins)


def work(sizes: Ints, n_margins: int, n_weights: int) -> float:
    """Roughly the multiplications in one pass over tasks of these sizes."""
    per_row = n_margins * (n_weights**2 + 25 * n_weights + 20 * n_margins * (n_margins - 1))
    return float(len(sizes) * (2 * n_weights**3 + 10_000) + sizes.sum() * per_row)


class Search:
    """`explore` runs every chain until it has settled. `refine` then adds structures, as needed."""

    def __init__(self, margins: Floats, bounds: Ints, layout: Layout, rng: np.random.Generator) -> None:
        self._whole = self._sample = margins, bounds
        self._layout, self._rng = layout, rng
        sizes = np.diff(bounds)
        sampled = sample_sizes(sizes, *margins.shape[1:])
        if sampled.sum() < 0.6 * sizes.sum():
            picks = [
                start + rng.permutation(n)[:m] for start, n, m in zip(bounds, sizes, sampled, strict=False)
            ]
            self._sample = margins[np.concatenate(picks)], np.append(0, sampled.cumsum())
        affordable = _WORK / work(np.diff(self._sample[1]), *margins.shape[1:])
        self._n_redraws = min(max(int(affordable), _FEWEST_REDRAWS), _MOST_REDRAWS)
        self._plans = PLANS if affordable >= _FEWEST_REDRAWS else PLANS[:_ESSENTIAL_PLANS]
        # A row costs the cube of the number of classes, so with dozens only one expert may be affordable.
        if len(sizes) == 1 or (affordable < 0.5 and margins.shape[1] > _MANY_CLASSES):
            self._plans = PLANS[:1]
        self._runs: list[_Run] = []

    def explore(self, on_step: Callable[[], object]) -> PoolPosterior:
        for plan in self._plans:
            self._start(plan, on_step)
        return self._posterior()

    def refine(self, on_step: Callable[[], object]) -> PoolPosterior:
        """Spends what the size of the problem allows, first on more chains and then on longer ones."""
        return self._lengthen(_REFINING_WORK - self._restart(_REFINING_WORK / 2, on_step), on_step)

    def _restart(self, budget: float, on_step: Callable[[], object]) -> float:
        """A chain seldom leaves the mode that it found, so promising starts run again. Returns the work."""
        margins, bounds = self._whole
        per_sweep, spent = work(np.diff(bounds), *margins.shape[1:]), 0.0
        posterior = self._posterior()
        promise = np.bincount(posterior.starts[posterior.chains], posterior.probabilities())
        ranked = np.argsort(-promise, kind="stable")
        plans = [PLANS[number] for number in ranked if promise[number] > _PROMISING]
        for plan in [plan for plan in plans if plan.free][:_MOST_RESTARTS]:
            cost = per_sweep * (_SETTLING + len(self._schedule(plan)))
            if spent + cost <= budget:
                self._start(plan, on_step)
                spent += cost
        return spent

    def _lengthen(self, budget: float, on_step: Callable[[], object]) -> PoolPosterior:
        """The more the structures disagree on which tasks share an expert, the more of them are drawn."""
        margins, bounds = self._whole
        sizes = np.diff(bounds)
        # Each structure is weighed for every task that is placed, so with many tasks fewer are kept.
        gap = max(2, len(sizes) // _TASKS_PER_SWEEP)
        steps = [_Step(redraw=True, counts=True)] * (gap - 1) + [_Step(redraw=True, counts=True, keep=True)]
        affordable = int(budget / (gap * work(sizes, *margins.shape[1:]) + _PLACING * margins.shape[2] ** 3))
        watched = spread_rows(len(sizes), _WATCHED_TASKS)
        importance = np.outer(sizes[watched], sizes[watched]).ravel()
        free = np.array([run.plan.free for run in self._runs])
        while True:
            posterior = self._posterior()
            probabilities = posterior.probabilities()
            # Held structures do not vary by chance, and what a small task is, its own rows leave open.
            sampled = probabilities * free[posterior.chains]
            overlaps = np.array([structure.overlaps(watched).ravel() for structure in posterior.structures])
            mean = sampled @ overlaps / max(sampled.sum(), 1e-12)
            variance = np.average(sampled @ (overlaps - mean) ** 2, weights=importance)
            variance *= _SLOW_MIXING if probabilities[0] > _PLAUSIBLE else 1
            wanted = min(int(variance * _STRUCTURES_PER_VARIANCE), _MOST_STRUCTURES) - len(probabilities)
            live = np.flatnonzero(free & (np.bincount(posterior.chains, probabilities) > _NEGLIGIBLE))
            rounds = min(wanted, affordable, 2 * len(probabilities)) // max(len(live), 1)
            if rounds <= 0 or not len(live):
                return posterior
            for number in live:
                self._follow(self._runs[number], steps * rounds, on_step)
            affordable -= rounds * len(live)

    def _start(self, plan: Plan, on_step: Callable[[], object]) -> None:
        chain = Chain(*self._sample, self._layout, self._rng)
        plan.start(chain)
        for _ in range(_SETTLING):
            chain.sweep(redraw=False)
        self._runs.append(_Run(plan, chain, [], []))
        self._follow(self._runs[-1], self._schedule(plan), on_step)

    def _posterior(self) -> PoolPosterior:
        return PoolPosterior(
            [structure for run in self._runs for structure in run.structures],
            np.repeat(np.arange(len(self._runs)), [len(run.structures) for run in self._runs]),
            np.array([np.mean(run.evidence, axis=0) for run in self._runs]),
            np.array([PLANS.index(run.plan) for run in self._runs]),
            self._layout,
        )

    def _schedule(self, plan: Plan) -> list[_Step]:
        if plan.free:
            n_kept = min(3, self._n_redraws // 4)
            early = [_Step()] * _SETTLING + [_Step(redraw=True)] * (self._n_redraws - 2 * n_kept)
            late = [_Step(redraw=True, counts=True), _Step(redraw=True, counts=True, keep=True)] * n_kept
        else:
            early, late = [_Step()] * (_HOLDING - 1), [_Step(counts=True, keep=True)]
        growth = [] if self._sample is self._whole else [_Step(grow=True)] + [_Step()] * (_GROWING - 1)
        return early + growth + late

    def _follow(self, run: _Run, steps: list[_Step], on_step: Callable[[], object]) -> None:
        for step in steps:
            if step.grow:
                run.chain.use_rows(*self._whole)
            run.chain.sweep(step.redraw)
            if step.counts:
                run.evidence.append(run.chain.state.evidence.copy())
            if step.keep:
                run.structures.append(run.chain.structure())
            run.chain.learn_scales()
            on_step()
