"""What is kept of the pool: a few sampled structures, from which any one task can be taken out again."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reltask.models.adaptive.pool.ep import GRID
from reltask.models.adaptive.pool.gaussian import NOBODY, Gaussians, Messages, Scales, invert
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.scales import Layout
from reltask.support.arrays import Floats, Ints


class Structure(NamedTuple):
    """Which experts there are, and which tasks they label."""

    experts: Gaussians
    pairs: Ints  # (T, 2): each task's experts; the second may be NOBODY
    upward: Messages  # (2 T): what each slot says of its expert
    shares: Floats  # (T, N_CELLS): the posterior of the first expert's share, where there are two
    from_first: Floats  # (n,): the probability that the first expert labelled each row
    scales: Scales
    popular: Ints  # the experts with most users
    conditionals: Floats  # (T, popular + 1): see `gibbs.conditionals`

    def first_shares(self) -> Floats:
        return np.where(self.pairs[:, 1] == NOBODY, 1.0, self.shares @ GRID)

    def overlaps(self, tasks: Ints) -> Floats:
        """For each two of `tasks`, the probability that one expert labelled a random row of both."""
        first = self.first_shares()[tasks]
        experts, shares = self.pairs[tasks], np.column_stack([first, 1 - first])
        return np.einsum("sa,tb,satb->st", shares, shares, experts[:, :, None, None] == experts)

    def experts_without(self, task: int | None) -> Gaussians:
        """The cavity: the experts as the other tasks see them."""
        if task is None:
            return self.experts
        means, covariances = self.experts.mean.copy(), self.experts.covariance.copy()
        others = np.arange(self.pairs.size) // 2 != task
        for expert in self.pairs[task, self.pairs[task] != NOBODY]:
            slots = others & (self.pairs.ravel() == expert)
            covariances[expert], _ = invert(self.upward.precision[slots].sum(axis=0), 1 / self.scales.expert)
            means[expert] = covariances[expert] @ self.upward.shift[slots].sum(axis=0)
        return Gaussians(means, covariances)

    def slot_means(self) -> Floats:
        """(T, 2, D): the posterior mean of each slot's own weights."""
        experts = self.experts.mean[self.pairs.ravel()]
        pull = self.upward.shift - np.einsum("sij,sj->si", self.upward.precision, experts)
        return (experts + self.scales.deviation * pull).reshape(len(self.pairs), 2, -1)


@dataclass(frozen=True)
class PoolPosterior:
    """The first structure is the hierarchical model."""

    structures: list[Structure]
    chains: Ints  # which chain each structure is from
    evidence: Floats  # (chains, T): the log evidence of each task given the others, averaged over sweeps
    starts: Ints  # (chains,): which start each chain had. Each start has the same prior weight
    layout: Layout

    def probabilities(self, without: int | None = None) -> Floats:
        """Of the structures. A chain is weighed by how well it predicts each task from the others."""
        evidence = self.evidence if without is None else np.delete(self.evidence, without, axis=1)
        scores = evidence.sum(axis=1) * PRIORS.trust / math.sqrt(max(evidence.shape[1], 1))
        weights = (1 - PRIORS.least_hierarchy) * softmax(
            scores - np.log(np.bincount(self.starts)[self.starts])
        )
        weights[0] += PRIORS.least_hierarchy
        return (weights / np.bincount(self.chains))[self.chains]
