"""What the adaptive classifier's tasks offer to each other: a pool of experts, and models of all rows.

    p(c | x, task) = pi softmax((mu_a + delta_a) x)_c + (1 - pi) softmax((mu_b + delta_b) x)_c

Each task mixes one or two experts mu from the pool, and deviates from each by its own delta.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reltask.models.adaptive.all_tasks import Placed
from reltask.models.adaptive.blending import usual_blend
from reltask.models.adaptive.candidates import Kind, Ready, TaskFit
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.pool.gaussian import NOBODY
from reltask.models.adaptive.pool.hypotheses import Hypotheses, expert_chances, hypotheses_about
from reltask.models.adaptive.pool.posterior import PoolPosterior
from reltask.models.adaptive.pool.relevance import Relevance, relevance
from reltask.models.adaptive.pool.search import STARTS, sample_sizes, search, work
from reltask.models.adaptive.predictive import Candidate, Components
from reltask.models.adaptive.rows import TaskRows, spread_rows
from reltask.models.adaptive.task_trees import TaskTrees, TaskTreesFit, fit_task_trees
from reltask.models.adaptive.visits import Counted
from reltask.support.arrays import Array, Floats

# Slopes of their own are given to so few weights always, and to more if one pass of the search is this cheap.
_FEW_WEIGHTS, _MOST_WORK = 20, 1e7
_CLEARLY_BETTER = 5.0  # in log evidence
_FAR_AHEAD = 0.08  # in log-likelihood per row
_FIRST_STARTS = 2  # one expert, and two
_STACKED_ROWS = 5000  # from which the usual blend is found
_BY_ITSELF = 0.5  # the odds that a ready model serves by itself, as a multiple of its usual share
_MOST_LOGITS = 19  # a row costs the pool the cube of their number, so beyond it the other candidates serve
_ALONE_ODDS = 2e-4  # for each of a task's rows: the more it has, the likelier that they suffice


@dataclass(frozen=True)
class Experts:
    space: FeatureSpace
    pool: PoolPosterior | None  # None if it was too costly to fit
    trees: TaskTreesFit | None
    converged = True

    @classmethod
    def fit(
        cls, rows: TaskRows, groups: Array, rng: np.random.Generator, announce: Callable[[str], None]
    ) -> "Experts":
        counted = Counted.of(rows).rows
        linear = FeatureSpace.of(rows, groups, partial(_has_room_for_slopes, rows))
        announce("Fitting a kernel and trees")
        curved = linear.with_curves()
        announce("Searching the pool")
        space, pool = _best_pool(
            linear.take(counted), None if curved is linear else curved.take(counted), rng
        )
        announce("Fitting trees that see the task")
        trees = None
        if (numeric := linear.numeric_fit) and len(linear.tree_columns) and not _is_far_ahead(pool, space):
            trees = fit_task_trees(rows, linear.tree_columns, numeric, counted)
        return cls(space, pool, trees)

    @property
    def alone_odds(self) -> float:
        return _ALONE_ODDS

    @property
    def task_trees(self) -> TaskTrees | None:
        return self.trees.model if self.trees else None

    def hypotheses(self, task: int | None, rows: Observed, fresh: float) -> Hypotheses | None:
        return hypotheses_about(self.pool, task, rows, fresh) if self.pool else None

    def ready(self, task: int | None, fresh: float) -> list[Ready]:
        space, features = self.space, self.space.feature_map
        kinds = [Kind.POOLED] * len(space.fits)
        noises = [by_task[-1 if task is None else task] for by_task in space.pooled_noises]
        points = map(Components.point, space.pooled_weights(task), noises)
        candidates = [Candidate(features, point) for point in points]
        held_out = list(space.pooled_log_likelihoods)
        if self.trees and task is not None:  # they do not know what a new task does
            kinds.append(Kind.TREES)
            candidates.append(
                self.trees.model.candidate(int(self.trees.codes[task]), float(self.trees.noises[task]))
            )
            held_out.append(self.trees.log_likelihood)
        shares = self._usual_with_trees if Kind.TREES in kinds else self._usual

        ready = []
        for kind, candidate, share, of_rows in zip(kinds, candidates, shares, held_out, strict=True):
            of_task = None if task is None else of_rows[space.rows.span(task)]
            ready.append(Ready(kind, candidate, share, _BY_ITSELF * share, of_task))
        if self.pool and (mixture := self.pool.common_mixture(task, fresh)):
            ready.append(Ready(Kind.MIXTURE, Candidate(features, mixture.components), 0.0, mixture.odds))
        return ready

    @cached_property
    def _usual(self) -> Floats:
        return self._usual_shares(list(self.space.pooled_log_likelihoods))

    @cached_property
    def _usual_with_trees(self) -> Floats:
        assert self.trees
        return self._usual_shares([*self.space.pooled_log_likelihoods, self.trees.log_likelihood])

    def _usual_shares(self, held_out: list[Floats]) -> Floats:
        """Of some ready models, beside the pool."""
        of_pool = [np.log(self.pool.label_probability)] if self.pool else []
        sample = spread_rows(len(self.space.rows), _STACKED_ROWS)
        shares = usual_blend(np.array([*of_pool, *held_out])[:, sample], has_pool=bool(of_pool))
        return shares[len(of_pool) :]

    def no_transfer_probability(self, placed: Placed) -> float:
        """That a task follows no expert of the others'."""
        fit, tried = placed
        is_new = fit.hypotheses @ (tried.experts == NOBODY) if tried else 0.0
        return min(1.0, float(fit.shares[Kind.ALONE] + _like_the_pool(fit) * is_new))

    def relevance(self, task: int | None, placed: Placed) -> Relevance:
        """Of every task and row to one task, from the experts that its prediction leans on."""
        fit, tried = placed
        chances = []
        if self.pool and tried:
            chances = expert_chances(self.pool, tried, _like_the_pool(fit) * fit.hypotheses)
            if mixture := self.pool.common_mixture(task, 1.0):
                _, by_expert = chances[mixture.structure]
                by_expert[mixture.pair] += fit.shares[Kind.MIXTURE]
        rows = self.space.rows
        found = relevance(chances, 0.0 if self.pool else _like_the_pool(fit), rows.sizes)
        return found._replace(of_rows=np.where(rows.tasks == task, 1.0, found.of_rows))


def _like_the_pool(fit: TaskFit) -> float:
    """Models of all rows get a share for their other shape, and say nothing of which rows are relevant.

    So the pool answers for them.
    """
    return fit.shares[Kind.PLACED] + fit.shares[Kind.POOLED] + fit.shares[Kind.TREES]


def _has_room_for_slopes(rows: TaskRows, n_numbers: int) -> bool:
    n_logits = rows.likelihood.n_logits
    n_weights = (n_numbers + 1) * n_logits
    sizes = sample_sizes(rows.sizes, n_logits, n_weights)
    return n_weights <= _FEW_WEIGHTS or work(sizes, n_logits, n_weights) <= _MOST_WORK


def _best_pool(
    linear: FeatureSpace, curved: FeatureSpace | None, rng: np.random.Generator
) -> tuple[FeatureSpace, PoolPosterior | None]:
    """A mixture of linear experts bends too, so with slopes the pool's evidence has the last word."""
    space = curved or linear
    if space.rows.likelihood.n_logits > _MOST_LOGITS and space.fits:
        return space, None
    pool = _search(space, is_linear=curved is None, rng=rng)
    if curved and linear.narrow:
        simpler = _search(linear, is_linear=True, rng=rng)
        if simpler.best_evidence() > pool.best_evidence() - _CLEARLY_BETTER:
            return linear, simpler
    return space, pool


def _search(space: FeatureSpace, is_linear: bool, rng: np.random.Generator) -> PoolPosterior:
    """The later starts look for several experts, which show in plain slopes or in groups' scores."""
    has_groups = any(fit.held_out.shape[2] > 1 for fit in space.fits)
    most_starts = len(STARTS) if has_groups or (is_linear and space.narrow) else _FIRST_STARTS
    return search(space.observed(), space.rows.bounds, space.layout, space.design_effect, most_starts, rng)


def _is_far_ahead(pool: PoolPosterior | None, space: FeatureSpace) -> bool:
    """Whether the pool beats every model of all rows by so much that trees would get no share."""
    if pool is None:
        return False
    best_pooled = space.pooled_log_likelihoods.mean(axis=1).max()
    return bool(np.log(pool.label_probability).mean() > best_pooled + _FAR_AHEAD)
