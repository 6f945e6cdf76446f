"""Which tasks label alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score

from reltask.support.arrays import Floats, Ints

COLUMNS = ["task_a", "task_b", "agreement"]
MOST_TASKS = 1000  # their pairs are a million rows
_MOST_GROUPS = 8
_LEAST_SILHOUETTE = 0.25
_LEAST_GAP = 0.05  # between agreement within groups and across them


@dataclass(frozen=True)
class Similarity:
    """Tasks are in the order of a clustering, so that like ones are neighbours."""

    names: list[str]
    agreement: Floats
    groups: Ints  # from 1, in that order
    has_signal: bool  # whether the labels can be predicted at all; if not, there is one group

    @classmethod
    def of(cls, names: list[str], agreement: Floats, has_signal: bool) -> "Similarity":
        if len(names) < 3:
            return cls(names, agreement, np.ones(len(names), dtype=np.int64), has_signal)
        distances = np.maximum(1 - (agreement + agreement.T) / 2, 0)
        np.fill_diagonal(distances, 0)
        tree = hierarchy.linkage(squareform(distances), "average", optimal_ordering=len(names) <= 300)
        order = hierarchy.leaves_list(tree)
        cut = _groups(tree, distances) if has_signal else np.zeros(len(names), dtype=np.int64)
        groups = pd.factorize(cut[order])[0] + 1
        return cls([names[at] for at in order], agreement[np.ix_(order, order)], groups, has_signal)

    def table(self) -> pd.DataFrame:
        names = np.array(self.names, dtype=object)
        pairs = (np.repeat(names, len(names)), np.tile(names, len(names)), self.agreement.ravel())
        return pd.DataFrame(dict(zip(COLUMNS, pairs, strict=True)))

    def members(self) -> list[list[str]]:
        """Of each group, the largest first."""
        names = np.array(self.names, dtype=object)
        groups = [sorted(names[self.groups == group]) for group in np.unique(self.groups)]
        return sorted(groups, key=lambda own: (-len(own), own))


def _groups(tree: Floats, distances: Floats) -> Ints:
    """The cut with the best silhouette, or one group if no cut is clear."""
    best, groups = _LEAST_SILHOUETTE, np.zeros(len(distances), dtype=np.int64)
    for count in range(2, min(_MOST_GROUPS, len(distances) - 1) + 1):
        cut = hierarchy.fcluster(tree, count, "maxclust")
        if cut.max() > 1:
            together = (cut[:, None] == cut) & ~np.eye(len(cut), dtype=bool)
            gap = distances[cut[:, None] != cut].mean() - distances[together].mean()
            score = silhouette_score(distances, cut, metric="precomputed")
            if gap >= _LEAST_GAP and score > best:
                best, groups = score, cut
    return groups
