"""How each column reaches the pool: with slopes of its own, or through cross-fitted scores.

logits = design(x) w,    design(x) = [a few scaled numbers,  the scores of all other columns,  1]
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reltask.models.adaptive.features.blocks import NUMBERS, SPARSE, DenseBlock, SparseBlock, linear_blocks
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.scores import (
    CrossFit,
    adds_to,
    regression_scores,
    tree_scores,
)
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.likelihood.student import StudentT
from reltask.models.adaptive.pool.scales import WeightLayout
from reltask.models.adaptive.predictive import FeatureMap, design_of
from reltask.models.adaptive.rows import TaskRows, spread_rows
from reltask.support.arrays import Array, Floats, Ints

_LANDMARKS, _MOST_KERNEL_COLUMNS, _MOST_TREE_COLUMNS = 400, 400, 1000
_KERNEL_CELLS = 2**25  # a larger table gets fewer landmarks
_LEAST_CURVED_ROWS = 50
_MOST_CURVED_WORK = 5e7  # rows times classes squared
_LEAST_CURVED_GAIN = 0.002  # in held-out log-likelihood per row


@dataclass(frozen=True)
class FeatureSpace:
    """The training rows, with all that turns them into the pool's design."""

    rows: TaskRows
    groups: Array  # of each column
    narrow: DenseBlock | None  # the numbers, if they have slopes of their own
    fits: tuple[CrossFit, ...]  # one for each block. The numbers' is first, and no score if narrow
    whole: "FeatureSpace | None" = None  # with all rows, if these are only some

    @classmethod
    def of(cls, rows: TaskRows, groups: Array, has_room: Callable[[int], bool]) -> Self:
        """`has_room` says whether the pool can afford slopes for so many numbers."""
        blocks = linear_blocks(rows, groups)
        numbers = blocks.get(NUMBERS)
        narrow = numbers if isinstance(numbers, DenseBlock) and has_room(numbers.width) else None
        fits = [regression_scores(block, rows, by_group=block is not narrow) for block in blocks.values()]
        return cls(rows, groups, narrow, tuple(fits))

    def with_curves(self) -> Self:
        """Adds the scores of a kernel and of boosted trees, each if it predicts held-out labels better."""
        if (linear := self.numeric_fit) is None:
            return self
        rows, curved = self.rows, []
        numbers = self.fits[0].scores.block
        if self.group_of(self.fits[0]) == NUMBERS and numbers.width <= _MOST_KERNEL_COLUMNS:
            assert isinstance(numbers, DenseBlock)
            most = int(np.clip(_KERNEL_CELLS // len(rows), 32, _LANDMARKS))
            curved.append(regression_scores(KernelBlock.of(rows.X, rows.items, numbers, most), rows))
        if len(self.tree_columns):
            curved.append(tree_scores(self.tree_columns, rows, linear))
        useful = [
            fit
            for fit in curved
            if fit.held_out.shape[2] > 1 or adds_to(linear, fit, rows, _LEAST_CURVED_GAIN)
        ]
        return replace(self, fits=(*self.fits, *useful)) if useful else self

    def take(self, rows: Ints) -> Self:
        """The same features, with only some of the rows."""
        if len(rows) == len(self.rows):
            return self
        part = replace(self, rows=self.rows.take(rows), fits=tuple(fit.take(rows) for fit in self.fits))
        return replace(part, whole=self)

    @cached_property
    def numeric_fit(self) -> CrossFit | None:
        """The best regression on numbers or counts. None if there are too few rows or too many for curves."""
        is_too_costly = len(self.rows) * (self.rows.likelihood.n_logits + 1) ** 2 > _MOST_CURVED_WORK
        if not self._numeric_fits or self.rows.items.max() < _LEAST_CURVED_ROWS or is_too_costly:
            return None
        return self._best_of(self._numeric_fits)

    @cached_property
    def tree_columns(self) -> Ints:
        """Empty if trees cannot be grown."""
        columns = [fit.scores.block.columns for fit in self._numeric_fits]
        if self.numeric_fit is None or sum(map(len, columns)) > _MOST_TREE_COLUMNS:
            return np.empty(0, dtype=np.int64)
        return np.unique(np.concatenate(columns))

    @property
    def _numeric_fits(self) -> list[CrossFit]:
        fits = [fit for fit in self.fits if isinstance(fit.scores.block, DenseBlock | SparseBlock)]
        return [fit for fit in fits if self.group_of(fit) in (NUMBERS, SPARSE)]

    @property
    def scored(self) -> tuple[CrossFit, ...]:
        return self.fits[bool(self.narrow) :]

    def design(self, rows: slice | Ints = slice(None)) -> Floats:
        """(n, C, D) of training rows, with their held-out scores."""
        scores = [fit.held_out[rows] for fit in self.scored]
        return design_of(
            self.feature_map.slope_features(self.rows.X[rows]), scores, self.rows.likelihood.n_logits
        )

    def observed(self) -> Observed:
        """Until the pool learns better, it expects of a task the noise of the best pooled model."""
        rows = self.rows
        logits = self._best_of(list(self.fits)).logits if self.fits else np.zeros((len(rows), 1))
        return rows.likelihood.observed(self.design(), rows.labels)._replace(
            noise=float(rows.noise(logits)[-1])
        )

    @cached_property
    def feature_map(self) -> FeatureMap:
        if self.whole:
            return self.whole.feature_map
        return FeatureMap(self.rows.likelihood, self.narrow, tuple(fit.scores for fit in self.scored))

    @cached_property
    def layout(self) -> WeightLayout:
        features = self.feature_map.slope_features(self.rows.X[spread_rows(len(self.rows.labels), 20_000)])
        n_logits = self.rows.likelihood.n_logits
        n_scores = sum(fit.held_out.shape[2] for fit in self.scored)
        variance = float(features.var(axis=0).sum())
        is_numeric = isinstance(self.rows.likelihood, StudentT)
        return WeightLayout(features.shape[1] * n_logits, n_scores, n_logits, variance, is_numeric)

    @cached_property
    def design_effect(self) -> float:
        """How many times too sure it would be to count each of an item's labels in full (Kish, 1965).

        It is the variance of the sum of the residuals, taken by item, over the same taken by row.
        """
        if not self.fits:
            return 1.0
        residuals = self.rows.likelihood.residuals(self._best_of(list(self.fits)).logits, self.rows.labels)
        by_item = sum((np.bincount(self.rows.items, column) ** 2).sum() for column in residuals.T)
        return float(np.clip(by_item / (residuals**2).sum(), 1, self._mean_item_size))

    def fresh_share(self, task: int) -> float:
        """The share of the other tasks' evidence that a task's own labels do not repeat.

        Their labels on its items repeat its own as far as two labels of an item correlate. This is how the
        pool holds out by item.
        """
        counts, own = self._item_sizes, self.rows.items[self.rows.span(task)]
        if self.design_effect == 1 or len(own) == len(self.rows.items):
            return 1.0
        correlation = (self.design_effect - 1) / max(self._mean_item_size - 1, 1e-12)
        on_its_items = (counts[np.unique(own)].sum() - len(own)) / (len(self.rows.items) - len(own))
        return 1 - min(correlation, 1.0) * on_its_items

    def pooled_weights(self, task: int | None) -> Floats:
        """(fits, D): the weights that give each fit's pooled model, for a task or a new one."""
        weights, first = np.zeros((len(self.fits), self.feature_map.n_weights)), self.layout.n_slopes
        for own, fit in zip(weights, self.fits, strict=True):
            own[self.layout.intercepts] = fit.intercepts[-1 if task is None else task]
            if fit.scores.block is self.narrow:
                own[:first] = fit.scores.weights.ravel()
                own[self.layout.intercepts] -= fit.scores.means[0]
            else:
                own[first], first = 1.0, first + fit.held_out.shape[2]
        return weights

    @cached_property
    def pooled_log_likelihoods(self) -> Floats:
        """(fits, n): of each held-out label under each pooled model."""
        return np.array([self.rows.log_likelihood(fit.logits) for fit in self.fits])

    @cached_property
    def pooled_noises(self) -> Floats:
        """(fits, T + 1): of each task under each pooled model, and last of a new task."""
        return np.array([self.rows.noise(fit.logits) for fit in self.fits])

    @cached_property
    def _item_sizes(self) -> Ints:
        return np.bincount(self.rows.items)

    @cached_property
    def _mean_item_size(self) -> float:
        return float(self._item_sizes[self.rows.items].mean())

    def group_of(self, fit: CrossFit) -> str:
        return self.groups[fit.scores.block.columns[0]]

    def _best_of(self, fits: list[CrossFit]) -> CrossFit:
        return max(fits, key=lambda fit: self.rows.log_likelihood(fit.logits).sum())
