"""What is kept of the pool: a few sampled structures, from which any one task can be taken out again.

    p(chain | the other tasks)  ~  exp(trust * their summed log evidence / sqrt(their number))

A chain's structures share its probability evenly, and the hierarchical model always keeps a share.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reltask.models.adaptive.pool.ep import GRID
from reltask.models.adaptive.pool.gaussian import NOBODY, Gaussians, Messages, Scales, invert
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.scales import WeightLayout
from reltask.models.adaptive.predictive import Components
from reltask.support.arrays import Floats, Ints


class Structure(NamedTuple):
    """Which experts there are, and which tasks they label."""

    experts: Gaussians
    pairs: Ints  # (T, 2): each task's experts; the second may be NOBODY
    upward: Messages  # (2 T): what each component says of its expert
    totals: Messages  # their sums for each expert
    shares: Floats  # (T, N_CELLS): the posterior of the first expert's share, where there are two
    from_first: Floats  # (n,): the probability that the first expert labelled each row
    scales: Scales
    noise: float  # that is usual among its components

    def experts_without(self, task: int | None, fresh: float = 1.0) -> Gaussians:
        """The experts as the other tasks see them. `fresh` of their evidence is new to this task."""
        if task is None:
            return self.experts
        means, covariances = self.experts.mean.copy(), self.experts.covariance.copy()
        for component, expert in enumerate(self.pairs[task], 2 * task):
            if expert != NOBODY:
                precision, shift = (
                    fresh * (total[expert] - own[component])
                    for total, own in zip(self.totals, self.upward, strict=True)
                )
                covariances[expert], _ = invert(precision, 1 / self.scales.expert)
                means[expert] = covariances[expert] @ shift
        return Gaussians(means, covariances)


class CommonMixture(NamedTuple):
    """Two experts that several tasks mix, in their average shares."""

    odds: float  # that one more task does
    components: Components
    structure: int
    pair: Ints


class Run(NamedTuple):
    """What is kept of one chain. Its figures are averaged over its last sweeps."""

    structures: list[Structure]
    evidence: Floats  # (T,): the log evidence of each task, given the others
    label_probability: Floats  # (n,): of each label, given all other rows


@dataclass(frozen=True)
class PoolPosterior:
    """The first run is the hierarchical model."""

    runs: list[Run]
    layout: WeightLayout

    @cached_property
    def structures(self) -> list[Structure]:
        return [structure for run in self.runs for structure in run.structures]

    def best_evidence(self) -> float:
        return float(self._evidence(None).sum(axis=1).max())

    def common_mixture(self, without: int | None, fresh: float) -> CommonMixture | None:
        """The commonest in the likeliest structure."""
        number = int(self.probabilities(without).argmax())
        structure = self.structures[number]
        others = np.arange(len(structure.pairs)) != without
        mixed = np.flatnonzero(others & (structure.pairs[:, 1] != NOBODY))
        pairs = np.sort(structure.pairs[mixed])
        _, which, counts = np.unique(
            pairs @ [structure.pairs.size, 1], return_inverse=True, return_counts=True
        )
        if counts.max(initial=0) < 2:
            return None
        pair, tasks = pairs[which == counts.argmax()][0], mixed[which == counts.argmax()]
        first_shares = structure.shares[tasks] @ GRID
        share = np.where(structure.pairs[tasks, 0] == pair[0], first_shares, 1 - first_shares).mean()
        means, covariances = (part[pair] for part in structure.experts_without(without, fresh))
        components = Components(
            np.array([share, 1 - share]),
            means,
            covariances + np.diag(structure.scales.deviation),
            np.full(2, structure.noise),
        )
        return CommonMixture(PRIORS.mixed * len(tasks) / others.sum(), components, number, pair)

    def probabilities(self, without: int | None = None) -> Floats:
        """Of the structures."""
        counts = [len(run.structures) for run in self.runs]
        return np.repeat(self._run_probabilities(without) / counts, counts)

    @cached_property
    def label_probability(self) -> Floats:
        """Of each label, given all other rows."""
        return self._run_probabilities(None) @ [run.label_probability for run in self.runs]

    def _run_probabilities(self, without: int | None) -> Floats:
        evidence = self._evidence(without)
        totals, least = evidence.sum(axis=1), PRIORS.least_hierarchy
        if self.layout.is_numeric:
            totals[0] += PRIORS.gain_from_shape * len(self.runs[0].label_probability)
            least = PRIORS.least_hierarchy_for_numbers
        scores = totals * PRIORS.trust / math.sqrt(max(evidence.shape[1], 1))
        weights = (1 - least) * softmax(scores)
        weights[0] += least
        return weights

    def _evidence(self, without: int | None) -> Floats:
        """(runs, tasks)."""
        evidence = np.array([run.evidence for run in self.runs])
        return evidence if without is None else np.delete(evidence, without, axis=1)
