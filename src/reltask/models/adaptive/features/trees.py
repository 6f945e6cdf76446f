"""Gradient-boosted trees on the numbers, grown by LightGBM (Ke et al., 2017) and kept as plain arrays.

    logit of class k = the task's intercept + the sum of the leaves that the row reaches in k's trees

Each fold's trees are grown without its rows, and all stop when the held-out loss no longer falls.
"""

import re
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from reltask.models.adaptive.features.blocks import best_line, select
from reltask.models.adaptive.rows import TaskRows, dense
from reltask.support.arrays import Floats, Ints, Matrix
from reltask.support.jit import jit

_N_FOLDS = 3
_MOST_TREES = 600  # in a fold, for all classes together
_MOST_ROWS = 30_000  # that a fold's trees are grown or stopped on
_PATIENCE = 10
_OPTIONS = {
    "learning_rate": 0.12,
    "num_leaves": 10,
    "max_bin": 63,
    "lambda_l2": 1,
    "zero_as_missing": False,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class TreeBlock:
    """Nodes of all trees, end to end. A negative child or root c is the leaf -1 - c."""

    kind: ClassVar[str] = "trees"
    is_linear: ClassVar[bool] = False
    columns: Ints
    width: int  # outputs: one for two classes, and else one for each
    roots: Ints
    outputs: Ints  # to which each tree adds
    features: Ints  # by node: a position in `columns`
    thresholds: Floats  # by node: a value up to it goes to the first child
    children: Ints  # (nodes, 2)
    leaves: Floats

    def transform(self, X: Matrix) -> Floats:
        sums = np.zeros((X.shape[0], self.width))
        values = np.ascontiguousarray(dense(select(X, self.columns)))
        _add_leaves(
            values, self.roots, self.outputs, self.features, self.thresholds, self.children, self.leaves, sums
        )
        return sums

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        return best_line(self.columns, self.transform(X) @ weights, X)


def grow_trees(rows: TaskRows, columns: Ints, intercepts: Floats) -> tuple[TreeBlock, Floats]:
    """All folds' trees, averaged, and each row's held-out outputs. `intercepts` (n, C) are free logits."""
    import lightgbm  # predicting does not need it

    X, folds = dense(select(rows.X, columns)), rows.folds(_N_FOLDS)
    offsets = rows.likelihood.outputs_of(intercepts)
    n_outputs = offsets.shape[1]
    used = np.arange(0, len(X), 1 + len(X) // (2 * _MOST_ROWS))
    options = _OPTIONS | {
        **rows.likelihood.objective,
        "feature_fraction": max(0.2, min(1.0, 2 / np.sqrt(len(columns)))),
    }
    boosters = lightgbm.cv(
        options,
        lightgbm.Dataset(X[used], rows.labels[used], init_score=offsets[used].squeeze()),
        _MOST_TREES // max(n_outputs, 2),
        folds=[
            (np.flatnonzero(folds[used] != own), np.flatnonzero(folds[used] == own))
            for own in range(_N_FOLDS)
        ],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )["cvbooster"]
    assert isinstance(boosters, lightgbm.CVBooster)
    texts = [own.model_to_string(num_iteration=boosters.best_iteration) for own in boosters.boosters]
    held_out = np.empty((len(X), n_outputs))
    for fold, text in enumerate(texts):
        held_out[folds == fold] = _parsed([text], np.arange(len(columns)), n_outputs).transform(
            X[folds == fold]
        )
    return _with_coarse_thresholds(_parsed(texts, columns, n_outputs), X[used]), held_out


def _with_coarse_thresholds(trees: TreeBlock, X: Floats) -> TreeBlock:
    """LightGBM splits halfway between two rows' values, so whoever knows one could work out the other.

    This moves each threshold to a grid, in the column's own deviations, that is nearly as coarse as that gap.
    """
    thresholds = trees.thresholds.copy()
    for feature in np.unique(trees.features):
        nodes, values = trees.features == feature, np.unique(X[:, feature])
        above = np.searchsorted(values, thresholds[nodes], side="right").clip(1, len(values) - 1)
        low, high = values[above - 1], values[above]
        center, deviation = X[:, feature].mean(), X[:, feature].std()
        step = deviation * 2 ** np.floor(np.log2(0.9 * (high - low) / deviation))
        thresholds[nodes] = center + step * np.round(((low + high) / 2 - center) / step)
    return replace(trees, thresholds=thresholds)


def _parsed(models: list[str], columns: Ints, n_outputs: int) -> TreeBlock:
    """The mean of models in LightGBM's text format."""

    def field(name: str, dtype: type) -> list[np.ndarray]:
        lines = re.findall(rf"^{name}=(.*)$", "\n".join(models), re.MULTILINE)
        return [np.array(line.split(), dtype=dtype) for line in lines]

    leaves, roots, children = field("leaf_value", float), [], []
    first_node = first_leaf = 0
    for pair in map(np.column_stack, zip(field("left_child", int), field("right_child", int), strict=True)):
        roots.append(first_node if len(pair) else -1 - first_leaf)
        children.append(np.where(pair < 0, pair - first_leaf, pair + first_node))
        first_node, first_leaf = first_node + len(pair), first_leaf + len(pair) + 1
    return TreeBlock(
        columns,
        n_outputs,
        np.array(roots),
        np.arange(len(roots)) % n_outputs,
        np.concatenate(field("split_feature", int)),
        np.concatenate(field("threshold", float)),
        np.concatenate(children),
        np.concatenate(leaves) / len(models),
    )


@jit()
def _add_leaves(
    X: Floats,
    roots: Ints,
    outputs: Ints,
    features: Ints,
    thresholds: Floats,
    children: Ints,
    leaves: Floats,
    sums: Floats,
) -> None:
    for row in range(len(X)):
        for tree in range(len(roots)):
            node = roots[tree]
            while node >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            sums[row, outputs[tree]] += leaves[-1 - node]
