"""Training rows, dense or sparse, grouped by task in an order that depends on their contents alone.

Folds, samples and the search all follow that order. So the same rows give the same model, however they were
sorted and whatever the tasks are called.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reltask.evaluation.folds import deal_folds
from reltask.models.adaptive.likelihood import Likelihood
from reltask.support.arrays import Array, Floats, Ints, Matrix

_CHUNK = 10_000


@dataclass(frozen=True)
class TaskRows:
    """No task is the target."""

    X: Matrix
    labels: Array  # (n,): positions in `classes_`, or numbers on the likelihood's scale
    likelihood: Likelihood
    bounds: Ints  # (T + 1,): task t holds rows bounds[t]:bounds[t + 1]
    items: Ints  # (n,): rows that describe the same thing share a number
    order: Ints  # (n,): row i here is row order[i] of the caller's X

    @classmethod
    def of(
        cls, X: Matrix, labels: Array, likelihood: Likelihood, tasks: Ints, items: Array | None = None
    ) -> Self:
        """Without `items`, equal rows of different tasks are one item.

        Equal rows within a task are a value that recurs, as it will in new rows, so they stay apart.
        """
        patterns = _pattern_numbers(X)
        ranks = np.unique(labels, return_inverse=True)[1]
        contents = patterns * (ranks.max() + 1) + ranks
        tasks = _numbered_by_contents(tasks, contents)
        named = np.zeros_like(tasks) if items is None else np.unique(items, return_inverse=True)[1]
        named = _numbered_by_contents(named, contents * (tasks.max() + 1) + tasks)
        order = np.lexsort((named, contents, tasks))
        tasks, patterns, named = tasks[order], patterns[order], named[order]
        if items is None:
            runs = tasks * len(tasks) + patterns
            occurrence = np.arange(len(runs)) - np.searchsorted(runs, runs)
            named = np.unique(patterns * len(tasks) + occurrence, return_inverse=True)[1]
        return cls(
            X[order], labels[order], likelihood, np.append(0, np.bincount(tasks).cumsum()), named, order
        )

    @classmethod
    def none(cls, X: Matrix, likelihood: Likelihood) -> Self:
        """One task that has no labels yet. X has no rows."""
        nothing = np.empty(0, dtype=np.int64)
        return cls(X, nothing, likelihood, np.zeros(2, dtype=np.int64), nothing, nothing)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def tasks(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def places(self) -> Ints:
        """Where each of the caller's rows stands here."""
        return np.argsort(self.order)

    def folds(self, n_folds: int) -> Ints:
        """By item. Small tasks are dealt first, so that each of their classes reaches every fold."""
        classes = self.likelihood.strata(self.labels)
        by_size = self.sizes[self.tasks] * len(self.sizes) + self.tasks
        strata = by_size * (classes.max() + 1) + classes
        every_row = np.full(len(self.labels), True)
        return deal_folds(self.items, every_row, n_folds, np.random.default_rng(0), strata)

    def log_likelihood(self, logits: Floats) -> Floats:
        """Of each label."""
        return self.likelihood.log_likelihood(logits, self.labels, self.tasks)

    def noise(self, logits: Floats) -> Floats:
        """(T + 1,): of each task about these logits, and last the usual one."""
        return self.likelihood.noise(logits, self.labels, self.tasks)

    def span(self, task: int) -> slice:
        return slice(self.bounds[task], self.bounds[task + 1])

    def of_task(self, task: int) -> "TaskRows":
        own, size = self.span(task), self.sizes[task]
        return TaskRows(
            self.X[own],
            self.labels[own],
            self.likelihood,
            np.array([0, size]),
            self.items[own],
            np.arange(size),
        )

    def take(self, rows: Ints) -> "TaskRows":
        """Some of the rows, rising, with at least one of every task."""
        if len(rows) == len(self):
            return self
        bounds = rows.searchsorted(self.bounds)
        return TaskRows(
            self.X[rows], self.labels[rows], self.likelihood, bounds, self.items[rows], self.order[rows]
        )

    def in_callers_order(self, per_row: Array) -> Array:
        return per_row[self.places]


def dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def side_by_side(parts: list[Matrix]) -> Matrix:
    """A CSR array if any part is sparse."""
    if any(map(sparse.issparse, parts)):
        return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def items_in_columns(X: Matrix, items: Ints) -> Ints:
    """For each column of a sparse X, how many items have a row that is not zero there."""
    rows_of_items = sparse.csr_array((np.ones(len(items)), (items, np.arange(len(items)))))
    return np.bincount((rows_of_items @ sparse.csr_array(abs(X))).indices, minlength=X.shape[1])


def spread_rows(n_rows: int, most: int) -> Ints:
    """At most so many rows, evenly spaced."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(np.int64)


def _pattern_numbers(X: Matrix) -> Ints:
    """Equal rows share a number. It is their rank along a fixed direction, which no change of units moves."""
    ranges = dense(X.max(axis=0) - X.min(axis=0))
    direction = np.random.default_rng(0).standard_normal(X.shape[1]) / np.where(ranges > 0, ranges, np.inf)
    # A sparse product adds column by column, so equal rows round alike wherever they stand.
    chunks = (sparse.csr_array(X[first : first + _CHUNK]) for first in range(0, X.shape[0], _CHUNK))
    positions = np.concatenate([chunk.sorted_indices() @ direction for chunk in chunks])
    return np.unique(positions, return_inverse=True)[1]


def _numbered_by_contents(groups: Ints, contents: Ints) -> Ints:
    """Renumbers groups of rows by a hash of what they hold."""
    distinct, content = np.unique(contents, return_inverse=True)
    hashes = np.zeros(groups.max() + 1, dtype=np.uint64)
    np.add.at(
        hashes, groups, np.random.default_rng(0).integers(2**63, size=len(distinct), dtype=np.uint64)[content]
    )
    return np.argsort(np.argsort(hashes, kind="stable"))[groups]
