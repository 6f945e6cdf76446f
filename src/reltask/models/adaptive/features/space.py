"""Decides how each column reaches the pool: with slopes of its own, or through learned scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reltask.models.adaptive.data import TaskData, spread_rows
from reltask.models.adaptive.features.blocks import Block, DenseBlock, KernelBlock, SparseBlock
from reltask.models.adaptive.features.folds import N_FOLDS, Folds
from reltask.models.adaptive.features.groups import (
    EMBEDDING,
    GROUPS,
    LEVELS,
    NUMBERS,
    SPARSE,
    WORDS,
    guess_groups,
)
from reltask.models.adaptive.features.regression import Rows
from reltask.models.adaptive.features.scores import (
    Coordinates,
    Scorer,
    held_out_scores,
    improves,
    learn_scores,
)
from reltask.models.adaptive.features.units import Units, UsualUnits
from reltask.models.adaptive.pool.scales import Layout
from reltask.models.adaptive.predictive import FeatureMap, design_of
from reltask.models.logits import margins_of
from reltask.support.arrays import Array, Floats, Ints, Matrix

_LANDMARKS, _MOST_KERNEL_FEATURES = 400, 400
_ROWS_PER_PROBING_LANDMARK = 24
_LEAST_CURVED_ROWS = 50
_LEAST_CURVED_GAIN = 0.002  # in held-out log-likelihood per row
_CELLS = 2**25  # of a kernel's features: a larger table gets fewer landmarks


@dataclass(frozen=True)
class FeatureSpace:
    """The training rows, in the usual units, with all that turns them into the pool's design."""

    data: TaskData
    usual_units: UsualUnits
    units: list[Units]  # each task's
    folds: Folds
    numbers: DenseBlock
    narrow: bool  # whether the numbers have slopes of their own
    scorers: tuple[Scorer, ...] = ()

    @classmethod
    def of(
        cls, data: TaskData, groups: Array | None, items: Array | None, has_room: Callable[[int], bool]
    ) -> Self:
        """`has_room` says whether the pool can afford slopes for so many features."""
        groups = guess_groups(data.X, np.arange(data.X.shape[1])) if groups is None else groups
        columns = {group: np.flatnonzero(groups == group) for group in GROUPS}
        usual, units = UsualUnits.of(data, columns[NUMBERS])
        if any(len(own.columns) for own in units):
            parts = [own.convert(data.X[data.rows(task)]) for task, own in enumerate(units)]
            data = replace(
                data, X=sparse.vstack(parts, format="csr") if sparse.issparse(data.X) else np.vstack(parts)
            )
        numbers = DenseBlock.of(data.X, columns[NUMBERS])
        space = cls(data, usual, units, Folds.of(data, items), numbers, has_room(numbers.width))
        blocks: list[Block] = [] if space.narrow else [numbers]
        blocks += [SparseBlock.of(data.X, columns[SPARSE])] if len(columns[SPARSE]) else []
        blocks += [SparseBlock(columns[WORDS]), SparseBlock(columns[LEVELS])]
        blocks.append(DenseBlock.of(data.X, columns[EMBEDDING], one_scale=True))
        return replace(space, scorers=tuple(space._learn(block) for block in blocks if block.width))

    def with_curvature(self, logits: Floats | None = None) -> Self:
        """Adds a kernel's scores if they predict held-out labels better, and is otherwise itself.

        Narrow numbers are judged against `logits` (n, C), the best that linear experts can do, since a
        mixture of them bends too. Wide ones are judged against their linear score.
        """
        n_rows = len(self.data.labels)
        if n_rows < _LEAST_CURVED_ROWS or not 0 < self.numbers.width <= _MOST_KERNEL_FEATURES:
            return self
        most = int(np.clip(_CELLS // n_rows, 32, _LANDMARKS))
        if logits is None:
            scorer, linear = self._learn(self._kernel(most)), self.scorers[0].held_out
            curved = (scorer.held_out - linear).mean() > _LEAST_CURVED_GAIN
            return replace(self, scorers=(*self.scorers, scorer)) if curved else self
        offsets = np.repeat(logits.T[:, None], N_FOLDS, axis=1)
        probe = self._learn(
            self._kernel(min(max(n_rows // _ROWS_PER_PROBING_LANDMARK, 16), most // 2)), offsets
        )
        if not improves(probe.held_out, self._rows.held_out(offsets), self.folds.items, _LEAST_CURVED_GAIN):
            return self
        return replace(self, scorers=(*self.scorers, self._learn(self._kernel(most))))

    def design(self, X: Matrix, scores: list[Array], folds: Ints) -> Floats:
        """(n, C, D) of rows in the usual units, with each scorer's `by_fold` scores held out by `folds`."""
        held_out = [held_out_scores(by_fold, folds) for by_fold in scores]
        return design_of(self.feature_map.slope_features(X), held_out, self.data.n_classes)

    def training_design(self, rows: slice | Ints = slice(None)) -> Floats:
        return self.design(
            self.data.X[rows], [scores[rows] for scores in self._scores], self.folds.of_rows[rows]
        )

    def margins(self, rows: slice | Ints = slice(None)) -> Floats:
        return margins_of(self.training_design(rows), self.data.labels[rows])

    @cached_property
    def feature_map(self) -> FeatureMap:
        """For new rows, a score is the mean of the folds' fits."""
        return FeatureMap(
            self.data.n_classes,
            self.numbers if self.narrow else None,
            tuple(scorer.coordinates.block for scorer in self.scorers),
            tuple(scorer.coordinates.on_block(scorer.weights.mean(axis=3)) for scorer in self.scorers),
            tuple(scorer.means.mean(axis=2).astype(float) for scorer in self.scorers),
        )

    @cached_property
    def layout(self) -> Layout:
        features = self.feature_map.slope_features(self.data.X[spread_rows(len(self.data.labels), 20_000)])
        n_logits, n_scores = self.data.n_classes - 1, sum(len(scorer.means) for scorer in self.scorers)
        return Layout(features.shape[1] * n_logits, n_scores, n_logits, float(features.var(axis=0).sum()))

    @cached_property
    def _scores(self) -> list[Array]:
        return [scorer.by_fold(scorer.coordinates.features(self.data.X)) for scorer in self.scorers]

    @property
    def _rows(self) -> Rows:
        return Rows(self.data.labels, self.data.n_classes, self.folds.of_rows, self.data.bounds)

    def _kernel(self, most_landmarks: int) -> KernelBlock:
        return KernelBlock.of(self.data.X, self.numbers, most_landmarks)

    def _learn(self, block: Block, offsets: Array | None = None) -> Scorer:
        coordinates = Coordinates.of(block, self.data.X)
        return learn_scores(
            coordinates, coordinates.features(self.data.X), self._rows, self.folds.items, offsets
        )
