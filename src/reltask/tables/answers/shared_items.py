"""Cohen's (1960) kappa of two tasks' labels, on the items that both have labelled.

    kappa = 1 - (disagreements + w (1 - guess)) / (disagreements by chance + w)

A pair with few shared items leans on the guess, which is the agreement of the two tasks' models. Labels are
noisier than models, so that agreement is first scaled to the level of all pairs' labels.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse, stats

from reltask.support.arrays import Floats, Ints

_GUESS_WORTH = 2.0  # w, in disagreements
_LEAST_SHARED = 0.25  # of the labels in question
_LEAST_ITEMS = 5  # that two tasks share, for an interval
_NO_LABEL = -1


@dataclass(frozen=True)
class SharedItems:
    by_class: list[Any]  # sparse (tasks, items): 1 where a task gave an item that class

    @classmethod
    def of(cls, labels: Ints, tasks: Ints, items: Ints, compared: Ints, target: int | None) -> Self | None:
        """Of the `compared` tasks, which are sorted. None if they, or the target, share few items.

        An item with several rows in one task, such as a patient, has no one label there, and is left out.
        """
        _, cell, sizes = np.unique(items * (tasks.max() + 1) + tasks, return_inverse=True, return_counts=True)
        is_single = (sizes[cell] == 1) & np.isin(tasks, compared)
        is_shared = is_single & (np.bincount(items, is_single)[items] > 1)
        in_question = np.isin(tasks, compared if target is None else target)
        if is_shared[in_question].mean() < _LEAST_SHARED:
            return None
        shape = len(compared), items.max() + 1
        by_class = []
        for label in np.unique(labels):
            rows = np.flatnonzero(is_shared & (labels == label))
            places = compared.searchsorted(tasks[rows]), items[rows]
            by_class.append(sparse.csr_array((np.ones(len(rows)), places), shape))
        return cls(by_class)

    def agreement(self, of_models: Floats) -> Floats:
        """(tasks, tasks)."""
        labelled: Any = sum(self.by_class)
        shared = (labelled @ labelled.T).toarray()
        disagreements, by_chance = shared.copy(), shared.copy()
        for given in self.by_class:
            disagreements -= (given @ given.T).toarray()
            counts = (given @ labelled.T).toarray()  # of this class, by the first task on the pair's items
            by_chance -= counts * counts.T / np.maximum(shared, 1)
        np.fill_diagonal(by_chance, 0)

        beyond_chance = by_chance - disagreements
        level = (beyond_chance * of_models).sum() / max((by_chance * of_models**2).sum(), 1e-12)
        guess = np.clip(level, 0, 1) * of_models
        kappa = (beyond_chance + _GUESS_WORTH * guess) / (by_chance + _GUESS_WORTH)
        np.fill_diagonal(kappa, 1)
        return kappa.clip(-1, 1)

    def intervals(self, task: int, others: Ints) -> Floats:
        """(others, 2): the 95% interval of each one's kappa with `task`. All are positions in `compared`."""
        coded: Any = sum(number * given for number, given in enumerate(self.by_class, 1))
        own = coded[[task]].toarray()[0].astype(np.int64) - 1
        items = np.flatnonzero(own != _NO_LABEL)
        on_its_items = coded[:, items]
        found = []
        for other in others:
            theirs = on_its_items[[other]].toarray()[0].astype(np.int64) - 1
            both = theirs != _NO_LABEL
            found.append(kappa_interval(own[items][both], theirs[both], len(self.by_class)))
        return np.array(found).reshape(-1, 2)


def kappa_interval(first: Ints, second: Ints, n_classes: int) -> tuple[float, float]:
    """By the delta method (Fleiss, Cohen and Everitt, 1969), from the table of the two's labels.

    Two more items are spread over that table, so that a few items with no surprise give no false certainty.
    """
    if len(first) < _LEAST_ITEMS:
        return -1.0, 1.0
    table = np.full((n_classes, n_classes), 2 / n_classes**2)
    np.add.at(table, (first, second), 1)
    shares = table / table.sum()
    of_first, of_second = shares.sum(axis=1), shares.sum(axis=0)
    by_chance = 1 - of_first @ of_second
    kappa = 1 - (1 - np.trace(shares)) / by_chance

    influence = (np.eye(n_classes) - (1 - kappa) * (of_second[:, None] + of_first)) / by_chance
    variance = (shares * influence**2).sum() - (shares * influence).sum() ** 2
    reach = stats.t.ppf(0.975, len(first) - 1) * np.sqrt(variance / len(first))
    return kappa - reach, kappa + reach
