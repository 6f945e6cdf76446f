"""Folds for cross-fitting. An item that several tasks label stays in one fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from reltask.models.adaptive.data import TaskData
from reltask.support.arrays import Array, Floats, Ints, Matrix

N_FOLDS = 5
UNSEEN = -1


@dataclass(frozen=True)
class Folds:
    """They depend on no seed, so that the search is the only random part of a fit."""

    of_rows: Ints
    items: Ints
    _fingerprints: Floats  # sorted
    _fold_of_fingerprint: Ints

    @classmethod
    def of(cls, data: TaskData, items: Array | None) -> Self:
        """Without `items`, equal rows of different tasks are one item.

        Equal rows within a task are a value that recurs, as it will in new rows, so they are dealt apart.
        """
        fingerprints, first, pattern = np.unique(
            _fingerprints(data.X), return_index=True, return_inverse=True
        )
        if items is None:
            items = pattern * len(pattern) + _occurrence(pattern * len(data.sizes) + data.tasks)
        # Each item is dealt out with the smallest task that has it, so that small tasks reach every fold.
        shuffled = np.random.default_rng(0).permutation(len(pattern))
        order = np.lexsort((shuffled, data.labels, data.tasks, data.sizes[data.tasks]))
        _, leader, item = np.unique(items[order], return_index=True, return_inverse=True)
        numbers = np.empty(len(order), dtype=np.int64)
        numbers[order] = np.argsort(np.argsort(leader))[item]
        return cls(numbers % N_FOLDS, numbers, fingerprints, numbers[first] % N_FOLDS)

    def seen_in(self, X: Matrix) -> Ints:
        """The fold that holds each of these rows, or UNSEEN."""
        fingerprints = _fingerprints(X)
        nearest = np.minimum(np.searchsorted(self._fingerprints, fingerprints), len(self._fingerprints) - 1)
        return np.where(
            self._fingerprints[nearest] == fingerprints, self._fold_of_fingerprint[nearest], UNSEEN
        )


def _fingerprints(X: Matrix) -> Floats:
    """Summed column by column, so that equal rows round alike wherever they stand, dense or sparse."""
    probe = np.random.default_rng(0).standard_normal(X.shape[1])
    chunks = (sparse.csr_array(X[first : first + 10_000]) for first in range(0, X.shape[0], 10_000))
    return np.concatenate([chunk.sorted_indices() @ probe for chunk in chunks])


def _occurrence(keys: Ints) -> Ints:
    """How many earlier entries have the same key."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty(len(keys), dtype=np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts
