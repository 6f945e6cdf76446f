"""Folds that test on the target's rows only."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from reltask.evaluation.folds import deal_folds
from reltask.support.arrays import Ints
from reltask.support.errors import suggest


class TargetKFold(BaseCrossValidator):
    """K-fold cross-validation that tests only on the target's rows, and trains on all the others.

    scikit-learn's own splitters would score a model for the target on the sources' rows. Pass each row's
    task as `groups`.

    Parameters
    ----------
    n_splits : int, default=5
        Folds, at least 2.
    target : str or int
        The task to test on.
    items : array-like of shape (n_rows,), optional
        What each row describes, where several rows share a patient or a sentence. Holding an item out
        removes its rows from the training rows of every task.
    random_state : int, default=0
        Seed with which the target's rows are dealt into folds.

    Examples
    --------
    >>> tasks = ["new"] * 4 + ["old"] * 6
    >>> [len(test) for _, test in TargetKFold(2, target="new").split(tasks, groups=tasks)]
    [2, 2]
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self, n_splits: int = 5, *, target: Any, items: ArrayLike | None = None, random_state: int = 0
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be a whole number of at least 2, not {n_splits!r}.")
        self.n_splits, self.target, self.items, self.random_state = n_splits, target, items, random_state

    def split(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Iterator[tuple[Ints, Ints]]:
        """Yields the positions of each fold's training and test rows. `groups` names each row's task."""
        if groups is None:
            raise ValueError("TargetKFold needs each row's task: pass groups=tasks.")
        tasks, rows = np.asarray(groups), X.shape[0] if hasattr(X, "shape") else len(X)
        items = np.arange(rows) if self.items is None else np.asarray(self.items)
        if not tasks.shape == items.shape == (rows,):
            raise ValueError(f"groups, and items if given, must have one entry for each of the {rows} rows.")
        own = np.flatnonzero(tasks.astype(object) == self.target)
        if not len(own):
            raise ValueError(
                f"No row belongs to the target {self.target!r}. {suggest(self.target, set(tasks))}"
            )
        items = pd.factorize(items)[0]
        items = np.where(items < 0, -1 - np.arange(rows), items)  # a row with no item is one of its own
        if (count := len(np.unique(items[own]))) < self.n_splits:
            raise ValueError(f"The target has {count} rows or items, too few for {self.n_splits} folds.")
        is_own = np.isin(np.arange(rows), own)
        folds = deal_folds(items, is_own, self.n_splits, np.random.default_rng(self.random_state))
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), own[folds[own] == fold]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits
