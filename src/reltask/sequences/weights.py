"""The weights that score outcomes (labels, or pairs of them) from a token's features."""

import numpy as np

from reltask.sequences.features import Features
from reltask.support.arrays import Floats, Ints
from reltask.support.jit import jit

_UNSEEN_COUNT = 0.02  # how often a feature counts as having met each outcome, per occurrence


class InputWeights:
    """Which (feature, outcome) pairs have a weight: feature f has `outcomes[bounds[f]:bounds[f + 1]]`.

    A feature has one for each outcome that it was seen with. It has one for every outcome, so that it can
    speak against a label too, if that takes at most `density` weights for each time it occurs.
    Features that occur fewer than `min_count` times have none.
    """

    def __init__(self, features: Features, seen: Ints, n_outcomes: int, density: int, min_count: int = 1):
        self.n_outcomes = n_outcomes
        occurrences = np.bincount(features[features >= 0])
        kept = np.append(occurrences >= min_count, False)[features]
        met = (features.astype(np.int64) * n_outcomes + seen[:, None])[kept]
        dense = np.flatnonzero((occurrences * density >= n_outcomes) & (occurrences >= min_count))
        every = (dense[:, None] * n_outcomes + np.arange(n_outcomes)).ravel()
        pairs, counts = np.unique(np.concatenate([met, every]), return_counts=True)
        feature, outcome = np.divmod(pairs, n_outcomes)
        self._bounds = np.searchsorted(feature, np.arange(len(occurrences) + 1)).astype(np.uint32)
        self._outcomes = outcome.astype(np.uint32)
        # Roughly how many tokens bear on each weight, by which the optimiser scales its steps.
        self.evidence = counts - np.isin(feature, dense) + _UNSEEN_COUNT * occurrences[feature]

    def scores(self, weights: Floats, features: Features) -> Floats:
        """(outcomes, tokens)."""
        return _scores(self._bounds, self._outcomes, weights, features, self.n_outcomes)

    def add_gradient(self, gradient: Floats, features: Features, of_scores: Floats) -> None:
        _add_gradient(self._bounds, self._outcomes, gradient, features, np.ascontiguousarray(of_scores))


# Indices are unsigned below, which spares each access the test for a negative index and lets loops vectorise.


@jit()
def _scores(bounds: Ints, outcomes: Ints, weights: Floats, features: Features, n_outcomes: int) -> Floats:
    scores, row = np.empty((n_outcomes, len(features))), np.empty(n_outcomes)
    for token in range(len(features)):
        row[:] = 0.0
        for template in range(features.shape[1]):
            feature = features[token, template]
            if 0 <= feature < len(bounds) - 1:
                start, stop = bounds[feature], bounds[feature + 1]
                if stop - start == n_outcomes:
                    for outcome in range(np.uint64(n_outcomes)):
                        row[outcome] += weights[start + outcome]
                else:
                    for at in range(start, stop):
                        row[outcomes[at]] += weights[at]
        for outcome in range(np.uint64(n_outcomes)):
            scores[outcome, token] = row[outcome]
    return scores


@jit()
def _add_gradient(
    bounds: Ints, outcomes: Ints, gradient: Floats, features: Features, of_scores: Floats
) -> None:
    n_outcomes = len(of_scores)
    row = np.empty(n_outcomes)
    for token in range(len(features)):
        for outcome in range(np.uint64(n_outcomes)):
            row[outcome] = of_scores[outcome, token]
        for template in range(features.shape[1]):
            feature = features[token, template]
            if 0 <= feature < len(bounds) - 1:
                start, stop = bounds[feature], bounds[feature + 1]
                if stop - start == n_outcomes:
                    for outcome in range(np.uint64(n_outcomes)):
                        gradient[start + outcome] += row[outcome]
                else:
                    for at in range(start, stop):
                        gradient[at] += row[outcomes[at]]
