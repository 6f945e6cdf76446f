"""What the adaptive classifier's tasks offer to each other: a pool of experts, and models of all rows.

    p(c | x, task) = pi softmax((mu_a + delta_a) x)_c + (1 - pi) softmax((mu_b + delta_b) x)_c

Each task mixes one or two experts mu from the pool, and deviates from each by its own delta.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reltask.models.adaptive.all_tasks import Placed
from reltask.models.adaptive.candidates import Kind, Ready
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.pool.gaussian import NOBODY
from reltask.models.adaptive.pool.hypotheses import Hypotheses, expert_chances, hypotheses_about
from reltask.models.adaptive.pool.posterior import PoolPosterior
from reltask.models.adaptive.pool.relevance import Relevance, relevance
from reltask.models.adaptive.pool.search import sample_sizes, search, work
from reltask.models.adaptive.predictive import Components
from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Array, Floats

# Slopes of their own are given to so few weights always, and to more if one pass of the search is this cheap.
_FEW_WEIGHTS, _MOST_WORK = 20, 1e7
_CLEARLY_BETTER = 5.0  # in log evidence
_TRIAL_ROWS = 100
_MOST_LOGITS = 19  # a row costs the pool the cube of their number, so beyond it the other candidates serve
_ALONE_ODDS = 1e-3  # for each of a task's rows: the more it has, the likelier that they suffice


@dataclass(frozen=True)
class Experts:
    space: FeatureSpace
    pool: PoolPosterior | None  # None if it was too costly to fit
    converged = True

    @classmethod
    def fit(
        cls, rows: TaskRows, groups: Array, rng: np.random.Generator, announce: Callable[[str], None]
    ) -> "Experts":
        n_logits = rows.likelihood.n_logits

        def has_room(n_numbers: int) -> bool:
            n_weights = (n_numbers + 1) * n_logits
            sizes = sample_sizes(rows.sizes, n_logits, n_weights)
            return n_weights <= _FEW_WEIGHTS or work(sizes, n_logits, n_weights) <= _MOST_WORK

        def searched(space: FeatureSpace) -> PoolPosterior:
            return search(space.margins(), space.rows.bounds, space.layout, space.design_effect, rng)

        linear = FeatureSpace.of(rows, groups, has_room)
        announce("Fitting a kernel and trees")
        curved = linear.with_curves()
        announce("Searching the pool")
        if n_logits > _MOST_LOGITS and curved.fits:
            return cls(curved, None)
        pool = searched(curved)
        if linear.narrow and curved is not linear:
            # A mixture of linear experts bends too, so with slopes the pool's evidence has the last word.
            simpler = searched(linear)
            if simpler.best_evidence() > pool.best_evidence() - _CLEARLY_BETTER:
                return cls(linear, simpler)
        return cls(curved, pool)

    @property
    def alone_odds(self) -> float:
        return _ALONE_ODDS

    def hypotheses(self, task: int | None, margins: Floats, fresh: float) -> Hypotheses | None:
        return hypotheses_about(self.pool, task, margins, fresh) if self.pool else None

    def ready(self, task: int | None, fresh: float) -> list[Ready]:
        space = self.space
        others = np.arange(len(space.rows.sizes)) != task
        if not space.fits or (self.pool and not others.any()):
            return []
        evidence = space.pooled_evidence[:, others].sum(axis=1)
        best = self.pool.best_evidence(task) if self.pool else evidence.max()
        behind = _TRIAL_ROWS * (best - evidence) / max(space.rows.sizes[others].sum(), 1)
        ready = []
        for fit, (odds, weights) in enumerate(
            zip(np.exp(-behind.clip(0, 50)), space.pooled_weights(task), strict=True)
        ):
            held_out = None if task is None else space.pooled_log_likelihoods[fit, space.rows.span(task)]
            ready.append(
                Ready(odds / len(evidence), Components(np.ones(1), weights[None]), Kind.POOLED, held_out)
            )
        if self.pool and (mixture := self.pool.common_mixture(task, fresh)):
            ready.append(Ready(mixture.odds, mixture.components, Kind.MIXTURE))
        return ready

    def no_transfer_probability(self, placed: Placed) -> float:
        """That a task follows no expert of the others', and no pooled model."""
        fit, tried = placed
        is_new = fit.hypotheses @ (tried.experts == NOBODY) if tried else 0.0
        return min(1.0, float(fit.shares[Kind.ALONE] + fit.shares[Kind.PLACED] * is_new))

    def relevance(self, task: int | None, placed: Placed) -> Relevance:
        """Of every task and row to one task, from the experts that its prediction leans on."""
        fit, tried = placed
        chances = []
        if self.pool and tried:
            chances = expert_chances(self.pool, tried, fit.shares[Kind.PLACED] * fit.hypotheses)
            if mixture := self.pool.common_mixture(task, 1.0):
                _, by_expert = chances[mixture.structure]
                by_expert[mixture.pair] += fit.shares[Kind.MIXTURE]
        rows = self.space.rows
        found = relevance(chances, fit.shares[Kind.POOLED], rows.sizes)
        return found._replace(of_rows=rows.in_callers_order(np.where(rows.tasks == task, 1.0, found.of_rows)))
