"""The weights that score outcomes (labels, or pairs of them) from a token's features."""

import numpy as np

from reltask.sequences.features import Features
from reltask.support.arrays import Array, Floats, Ints
from reltask.support.jit import jit

_UNSEEN_COUNT = 0.02  # how often a feature counts as having met each outcome, per occurrence
_LANES = 4


class InputWeights:
    """Which (feature, outcome) pairs have a weight: feature f has `outcomes[bounds[f]:bounds[f + 1]]`.

    A feature has one for each outcome that it was seen with. It has one for every outcome, so that it can
    speak against a label too, if that takes at most `density` weights for each time it occurs.
    Features that occur fewer than `min_count` times have none.
    """

    def __init__(self, features: Features, seen: Ints, n_outcomes: int, density: int, min_count: int = 1):
        self.n_outcomes = n_outcomes
        width = _padded(n_outcomes)
        occurrences = np.bincount(features[features >= 0])
        kept = np.append(occurrences >= min_count, False)[features]
        met = (features.astype(np.int64) * width + seen[:, None])[kept]
        met_all = np.bincount(np.unique(met) // width, minlength=len(occurrences)) == n_outcomes
        dense = np.flatnonzero(met_all | (occurrences * density >= n_outcomes) & (occurrences >= min_count))
        every = (dense[:, None] * width + np.arange(width)).ravel()
        pairs, counts = np.unique(np.concatenate([met, every]), return_counts=True)
        feature, outcome = np.divmod(pairs, width)
        self._bounds = np.searchsorted(feature, np.arange(len(occurrences) + 1)).astype(np.uint32)
        self._outcomes = outcome.astype(np.uint32)
        # Roughly how many tokens bear on each weight, by which the optimiser scales its steps.
        self.evidence = counts - np.isin(feature, dense) + _UNSEEN_COUNT * occurrences[feature]

    def scores(self, weights: Floats, features: Features) -> Floats:
        """(outcomes, tokens)."""
        return _scores(self._bounds, self._outcomes, weights, features, self.n_outcomes)

    def add_gradient(self, gradient: Floats, features: Features, of_scores: Floats) -> None:
        _add_gradient(self._bounds, self._outcomes, gradient, features, np.ascontiguousarray(of_scores))


@jit()
def _padded(n_outcomes: int) -> int:
    """A feature that has every outcome is padded to whole vectors, with weights that stay zero."""
    return (n_outcomes + _LANES - 1) // _LANES * _LANES


# Indices are unsigned below, which spares them the test for a negative one and lets the loops vectorise.


@jit()
def _scores(bounds: Array, outcomes: Array, weights: Floats, features: Features, n_outcomes: int) -> Floats:
    width = _padded(n_outcomes)
    scores, row = np.empty((n_outcomes, len(features))), np.zeros(width)
    for token in range(len(features)):
        for template in range(features.shape[1]):
            feature = features[token, template]
            if 0 <= feature < len(bounds) - 1:
                start, stop = bounds[feature], bounds[feature + 1]
                if stop - start == width:
                    for outcome in range(np.uint64(width)):
                        row[outcome] += weights[start + outcome]
                else:
                    for at in range(start, stop):
                        row[outcomes[at]] += weights[at]
        for outcome in range(n_outcomes):
            scores[outcome, token], row[outcome] = row[outcome], 0.0
    return scores


@jit()
def _add_gradient(
    bounds: Array, outcomes: Array, gradient: Floats, features: Features, of_scores: Floats
) -> None:
    width = _padded(len(of_scores))
    row = np.zeros(width)
    for token in range(len(features)):
        for outcome in range(len(of_scores)):
            row[outcome] = of_scores[outcome, token]
        for template in range(features.shape[1]):
            feature = features[token, template]
            if 0 <= feature < len(bounds) - 1:
                start, stop = bounds[feature], bounds[feature + 1]
                if stop - start == width:
                    for outcome in range(np.uint64(width)):
                        gradient[start + outcome] += row[outcome]
                else:
                    for at in range(start, stop):
                        gradient[at] += row[outcomes[at]]
