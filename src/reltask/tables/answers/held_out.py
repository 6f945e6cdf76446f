"""Labels beside what models that had not seen them predicted. In every figure, an item counts once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from reltask.support.arrays import Array, Floats, Ints
from reltask.tables.answers.borrowing import Mean, Tally

OURS, TARGET_ONLY, POOLED, GUESS = "ours", "target only", "pooled", "guess"
LEAST_ITEMS = 10


@dataclass(frozen=True)
class HeldOut(ABC):
    """A subclass knows what the labels and predictions are."""

    headline_score: ClassVar[str]
    labels: Array
    items: Ints
    tasks: Ints
    by_model: dict[str, Floats]  # (repeats, rows, columns)
    folds: Ints | None = None  # (repeats, rows); None if one model predicted all rows in each repeat

    @staticmethod
    @abstractmethod
    def fit_of(predicted: Floats, labels: Array) -> Floats:
        """(..., rows): higher for a better prediction."""

    @staticmethod
    @abstractmethod
    def expected_gain(ours: Floats, other: Floats) -> Floats:
        """(...): over the other predictions (..., rows, columns), if ours were the truth."""

    @abstractmethod
    def gain(self, baseline: str) -> Floats:
        """(repeats, rows): terms whose mean is our gain over it."""

    @abstractmethod
    def beyond_shuffled(self) -> Floats:
        """(1, rows): how much better each label is predicted than it would be if the labels were shuffled.

        A wrong level of all predictions changes both alike, so this judges only the rule.
        """

    @abstractmethod
    def signal(self) -> float:
        """In total log-likelihood, over a guess that knows the usual label of each task."""

    @abstractmethod
    def score_of(self, model: str, rows: Ints | slice = slice(None)) -> float:
        """The `headline_score` of some of the rows."""

    @cached_property
    def is_enough(self) -> bool:
        """For an interval from these rows alone."""
        return self.n_items >= LEAST_ITEMS

    @property
    def n_folds(self) -> int:
        return 1 if self.folds is None else int(self.folds.max()) + 1

    @cached_property
    def n_items(self) -> int:
        return len(np.unique(self.items))

    def mean(self, by_row: Floats) -> Mean:
        """Of values (repeats, rows).

        Folds share training rows, so the plain variance is too small. Nadeau and Bengio (2003) correct it.
        """
        values = by_row.mean(axis=0)
        totals = np.bincount(self._item_numbers, values - values.mean())
        variance = (totals**2).sum() / len(values) ** 2 * self.n_items / max(self.n_items - 1, 1)
        inflation = 1.0 if self.folds is None else 1 + self.n_folds / (self.n_folds - 1)
        draws = by_row.mean(axis=1) if self.folds is None else np.array([values.mean()])
        return Mean(draws, float(variance), inflation, self.n_items, self.is_enough)

    def tally(self, hits: Array, among: Array | float = 1.0) -> Tally:
        """How many of the rows `among` are `hits`. Both broadcast to (..., models, rows).

        An item's m rows count as one in all, since they may be one outcome told m times.
        """
        hits, among = np.broadcast_arrays(hits * among, np.asarray(among, dtype=float))
        rows_per_item = among @ self.item_sizes / np.maximum(among.sum(axis=-1), 1e-300)
        worth = 1 / np.maximum(rows_per_item, 1)
        return Tally(worth * hits.sum(axis=-1), worth * among.sum(axis=-1))

    @cached_property
    def _item_numbers(self) -> Ints:
        return np.unique(self.items, return_inverse=True)[1]

    @cached_property
    def item_sizes(self) -> Floats:
        """Of each row's item."""
        return np.bincount(self._item_numbers)[self._item_numbers].astype(float)


def item_count(items: Ints) -> float:
    """How many draws these rows are worth, if an item's rows are one (Kish, 1965)."""
    sizes = np.unique(items, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes**2).sum())
