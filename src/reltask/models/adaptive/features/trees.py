"""Gradient-boosted trees on the numbers, grown by LightGBM (Ke et al., 2017) and kept as plain arrays.

    logit of class k = an offset + the sum of the leaves that the row reaches in k's trees

Each fold's trees are grown without its rows, and all stop when the held-out loss no longer falls. New rows
get the mean over the folds.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from reltask.models.adaptive.features.blocks import best_line, select
from reltask.models.adaptive.rows import TaskRows, dense
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.jit import jit

_N_FOLDS = 3
_MOST_TREES = 600  # in a fold, for all classes together
_MOST_ROWS = 30_000  # that a fold's trees are grown or stopped on
_PATIENCE = 10
_PLUMBING = {
    "max_bin": 63,
    "zero_as_missing": False,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


class Growth(NamedTuple):
    learning_rate: float
    leaves: int
    columns: float  # that a tree may use, in roots of their number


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
        nodes = (self.features, self.thresholds, self.children)
        _add_leaves(values, self.roots, self.outputs, nodes, self.leaves, sums)
        return sums

    def slopes(self, weights: Floats, X: Matrix) -> Floats:
        return best_line(self.columns, self.transform(X) @ weights, X)


class TaskSplits(NamedTuple):
    """The nodes that ask for a row's task. A task is known to the trees by a code."""

    nodes: Ints
    first_codes: list[list[int]]  # for each, the tasks that go to the first child

    def applied(self, trees: TreeBlock, code: int) -> TreeBlock:
        """One task's trees, in which those nodes send every row the same way."""
        thresholds = trees.thresholds.copy()
        thresholds[self.nodes] = [np.inf if code in codes else -np.inf for codes in self.first_codes]
        return replace(trees, thresholds=thresholds)


class Grown(NamedTuple):
    trees: TreeBlock
    splits: TaskSplits
    held_out: Floats  # (n, outputs): from the fold that did not see each row


def grow_trees(
    rows: TaskRows, columns: Ints, offsets: Floats, growth: Growth, codes: Ints | None = None
) -> Grown:
    """`offsets` (n, C) are logits to start from. Trees may split on any `codes` of the rows' tasks."""
    import lightgbm  # predicting does not need it

    numbers = dense(select(rows.X, columns))
    X = numbers if codes is None else np.column_stack([numbers, codes])
    start = rows.likelihood.outputs_of(offsets)
    n_outputs = start.shape[1]
    folds = rows.folds(_N_FOLDS)
    used = np.arange(0, len(X), 1 + len(X) // (2 * _MOST_ROWS))
    boosters = lightgbm.cv(
        _options(growth, X.shape[1]) | rows.likelihood.objective,
        lightgbm.Dataset(
            X[used],
            rows.labels[used],
            init_score=start[used].squeeze(),
            categorical_feature=[] if codes is None else [len(columns)],
        ),
        _MOST_TREES // max(n_outputs, 2),
        folds=[(np.flatnonzero(folds[used] != k), np.flatnonzero(folds[used] == k)) for k in range(_N_FOLDS)],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )["cvbooster"]
    assert isinstance(boosters, lightgbm.CVBooster)

    best = boosters.best_iteration
    held_out = np.empty((len(X), n_outputs))
    for fold, booster in enumerate(boosters.boosters):
        outputs = booster.predict(X[folds == fold], num_iteration=best, raw_score=True, num_threads=1)
        held_out[folds == fold] = np.reshape(outputs, (-1, n_outputs))
    texts = [booster.model_to_string(num_iteration=best) for booster in boosters.boosters]
    trees, splits = _parsed(texts, columns, n_outputs)
    return Grown(_with_coarse_thresholds(trees, splits, numbers[used]), splits, held_out)


def _options(growth: Growth, n_columns: int) -> dict[str, Any]:
    return _PLUMBING | {
        "learning_rate": growth.learning_rate,
        "num_leaves": growth.leaves,
        "feature_fraction": float(np.clip(growth.columns / np.sqrt(n_columns), 0.2, 1.0)),
        "lambda_l2": 1,
        # A task may be small, and is still worth a split.
        "min_data_per_group": 10,
        "cat_smooth": 5,
        "cat_l2": 2,
        "max_cat_to_onehot": 1,
    }


def _parsed(models: list[str], columns: Ints, n_outputs: int) -> tuple[TreeBlock, TaskSplits]:
    """The mean of models in LightGBM's text format."""
    roots, children, features, thresholds, leaves = [], [], [], [], []
    task_nodes, first_codes = [], []
    first_node = first_leaf = 0
    for text in re.findall(r"^Tree=\d+\n(.*?)\n\n", "\n".join(models), re.MULTILINE | re.DOTALL):
        tree = dict(line.split("=") for line in text.split("\n"))
        pairs = np.column_stack([_numbers(tree["left_child"], int), _numbers(tree["right_child"], int)])
        roots.append(first_node if len(pairs) else -1 - first_leaf)
        children.append(np.where(pairs < 0, pairs - first_leaf, pairs + first_node))
        leaves.append(_numbers(tree["leaf_value"], float))
        features.append(_numbers(tree["split_feature"], int))
        thresholds.append(_numbers(tree["threshold"], float))
        for node in np.flatnonzero(features[-1] == len(columns)):
            task_nodes.append(first_node + node)
            first_codes.append(_codes_in_set(tree, int(thresholds[-1][node])))
            features[-1][node] = thresholds[-1][node] = 0
        first_node += len(pairs)
        first_leaf += len(pairs) + 1
    trees = TreeBlock(
        columns=columns,
        width=n_outputs,
        roots=np.array(roots),
        outputs=np.arange(len(roots)) % n_outputs,
        features=np.concatenate(features),
        thresholds=np.concatenate(thresholds),
        children=np.concatenate(children),
        leaves=np.concatenate(leaves) / len(models),
    )
    return trees, TaskSplits(np.array(task_nodes, dtype=np.int64), first_codes)


def _numbers(line: str, dtype: type) -> Array:
    return np.array(line.split(), dtype=dtype)


def _codes_in_set(tree: dict[str, str], number: int) -> list[int]:
    """A tree's sets of categories are bits, in words of 32."""
    start, end = map(int, tree["cat_boundaries"].split()[number : number + 2])
    bits = sum(int(word) << 32 * at for at, word in enumerate(tree["cat_threshold"].split()[start:end]))
    return [code for code in range(bits.bit_length()) if bits >> code & 1]


def _with_coarse_thresholds(trees: TreeBlock, splits: TaskSplits, X: Floats) -> TreeBlock:
    """LightGBM splits halfway between two rows' values, so whoever knows one could work out the other.

    This moves each threshold to a grid, in the column's own deviations, that is nearly as coarse as that gap.
    """
    thresholds = trees.thresholds.copy()
    on_numbers = ~np.isin(np.arange(len(thresholds)), splits.nodes)
    for feature in np.unique(trees.features[on_numbers]):
        nodes = on_numbers & (trees.features == feature)
        values = np.unique(X[:, feature])
        above = np.searchsorted(values, thresholds[nodes], side="right").clip(1, len(values) - 1)
        low, high = values[above - 1], values[above]
        center, deviation = X[:, feature].mean(), X[:, feature].std()
        step = deviation * 2 ** np.floor(np.log2(0.9 * (high - low) / deviation))
        thresholds[nodes] = center + step * np.round(((low + high) / 2 - center) / step)
    return replace(trees, thresholds=thresholds)


@jit()
def _add_leaves(
    X: Floats, roots: Ints, outputs: Ints, nodes: tuple[Ints, Floats, Ints], leaves: Floats, sums: Floats
) -> None:
    features, thresholds, children = nodes
    for row in range(len(X)):
        for tree in range(len(roots)):
            node = roots[tree]
            while node >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            sums[row, outputs[tree]] += leaves[-1 - node]
