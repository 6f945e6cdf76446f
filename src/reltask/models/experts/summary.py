"""What is kept of the posterior: a few Gaussians to predict with, and the sources' relevance."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.special import expit

from reltask.models.experts.axes import Axes
from reltask.models.experts.gaussians import NOBODY
from reltask.models.experts.search import Labelling
from reltask.models.experts.target import Finding
from reltask.models.experts.task import GRID, N_CELLS
from reltask.models.predictive import Predictive
from reltask.support.arrays import Floats, Ints

_MAX_COMPONENTS = 16
_MAX_CELLS = 2**17  # in the predictive's covariances, unless two components hold more
_NEGLIGIBLE = 1e-6
_PROBES = 128
_INTERVAL = (0.025, 0.975)


def condense(findings: Sequence[Finding], chances: Floats, axes: Axes, rows: Floats) -> Predictive:
    """Merges regressions that predict alike on some of `rows`, keeping each group's mean and covariance."""
    findings, chances = list(compress(findings, chances > _NEGLIGIBLE)), chances[chances > _NEGLIGIBLE]
    shares = np.concatenate([chance * found.shares for chance, found in zip(chances, findings, strict=True)])
    means = np.concatenate([found.weights.mean for found in findings])
    covariances = np.concatenate([found.weights.covariance for found in findings])
    unseen = np.array([found.unseen for found in findings for _ in found.shares])

    probes = rows[:: 1 + len(rows) // _PROBES]
    variances = np.einsum("kij,ij->ki", probes @ covariances, probes)
    predictions = expit(means @ probes.T / np.sqrt(1 + np.pi / 8 * variances))
    limit = min(_MAX_COMPONENTS, max(2, _MAX_CELLS // len(axes.basis) ** 2))
    members = _groups(predictions, shares, limit) * shares
    totals = members.sum(axis=1)
    members /= totals[:, None]
    centres = members @ means
    offsets = means - centres[:, None]
    spreads = np.tensordot(members, covariances, 1) + (members[:, :, None] * offsets).mT @ offsets
    return axes.predictive(totals / totals.sum(), centres, spreads, members @ unseen)


def _groups(points: Floats, weights: Floats, limit: int) -> Floats:
    """Memberships (groups, points). Each next group forms around the worst-served point, by weight."""
    distances, nearest = np.full(len(points), float(points.shape[1])), np.zeros(len(points), dtype=np.int64)
    for group in range(limit):
        losses = weights * distances
        if losses.max() <= 0:
            break
        to_seed = ((points - points[losses.argmax()]) ** 2).sum(axis=1)
        nearest[to_seed < distances] = group
        distances = np.minimum(distances, to_seed)
    return (nearest == np.unique(nearest)[:, None]).astype(float)


class Relevance:
    """The posterior of the share of each source, and of which rows, an expert of the target's labelled."""

    def __init__(self, bounds: Ints) -> None:
        self._sizes = np.diff(bounds)
        self.of_rows = np.zeros(bounds[-1])
        self._partly = np.zeros((len(self._sizes), N_CELLS))
        self._wholly = np.zeros(len(self._sizes))

    def add(self, labelling: Labelling, findings: Sequence[Finding], chances: Floats) -> None:
        pairs, mixed = labelling.pairs, labelling.pairs[:, 1] != NOBODY
        uses = np.zeros((len(findings), pairs.max() + 2), dtype=bool)  # the last column is NOBODY's
        for used, found in zip(uses, findings, strict=True):
            used[list(found.experts)] = True
        first, second = uses[:, pairs[:, 0]], uses[:, pairs[:, 1]]
        whole = first & (second | ~mixed)
        self._wholly += chances @ whole
        self._partly += (chances @ (first & ~whole))[:, None] * labelling.chances
        self._partly += (chances @ (second & ~whole))[:, None] * labelling.chances[:, ::-1]
        self.of_rows += np.repeat(chances @ first, self._sizes) * labelling.from_first
        self.of_rows += np.repeat(chances @ second, self._sizes) * (1 - labelling.from_first)

    @property
    def of_sources(self) -> Floats:
        return np.clip(self._wholly + self._partly @ GRID, 0, 1)

    @property
    def intervals(self) -> Floats:
        """(S, 2): the central 95% of the posterior, out to whole cells, and widened to hold the mean."""
        none = 1 - self._wholly - self._partly.sum(axis=1)
        cumulative = np.column_stack([none, self._partly, self._wholly]).cumsum(axis=1)
        low, high = ((cumulative >= level).argmax(axis=1) for level in _INTERVAL)
        edges = np.clip(np.column_stack([low - 1, high]) / N_CELLS, 0, 1)
        return np.column_stack(
            [np.minimum(edges[:, 0], self.of_sources), np.maximum(edges[:, 1], self.of_sources)]
        )
