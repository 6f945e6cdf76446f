"""Boosted trees that see the task, for tasks that bend the rule in different ways.

    logits = half of the pooled regression's score + trees(x, task)

They start from one intercept for all tasks. From each task's own, no first split on the task would gain, and
the splits below it would never be found. They stay outside the pool, since a score that is right for every
task would hide how the tasks differ.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reltask.models.adaptive.features.scores import CrossFit
from reltask.models.adaptive.features.trees import Growth, TaskSplits, TreeBlock, grow_trees
from reltask.models.adaptive.likelihood import Likelihood
from reltask.models.adaptive.predictive import Candidate, Components, FeatureMap, Scores
from reltask.models.adaptive.rows import TaskRows
from reltask.support.arrays import Floats, Ints

_GROWTH = Growth(learning_rate=0.1, leaves=15, columns=3.0)
_LINEAR_SHARE = 0.5
_MOST_CODES = 200  # the smaller tasks beyond them share one


@dataclass(frozen=True)
class TaskTrees:
    """They hold no row. All tasks share them."""

    likelihood: Likelihood
    start: Scores  # what the trees add to, with the intercept
    trees: TreeBlock
    splits: TaskSplits
    _by_code: dict[int, FeatureMap] = field(default_factory=dict, repr=False)

    def candidate(self, code: int, noise: float) -> Candidate:
        nothing = np.zeros((1, self.likelihood.n_logits))
        if code not in self._by_code:
            to_logits = self.likelihood.logits_per_output[:, None]
            leaves = Scores(self.splits.applied(self.trees, code), to_logits, nothing)
            self._by_code[code] = FeatureMap(self.likelihood, None, (self.start, leaves))
        return Candidate(self._by_code[code], Components.point(np.append([1, 1], nothing), noise), code)


class TaskTreesFit(NamedTuple):
    model: TaskTrees
    codes: Ints  # of each task
    log_likelihood: Floats  # (n,): of each label, held out
    noises: Floats  # of each task


def fit_task_trees(rows: TaskRows, columns: Ints, linear: CrossFit, counted: Ints) -> TaskTreesFit:
    """They are grown on all rows, and judged on the `counted` ones."""
    codes = np.minimum(np.argsort(np.argsort(-rows.sizes, kind="stable")), _MOST_CODES)
    intercept = linear.intercepts[-1]
    offsets = intercept + _LINEAR_SHARE * linear.held_out[:, :, 0]
    grown = grow_trees(rows, columns, offsets, _GROWTH, codes[rows.tasks])
    logits = offsets + grown.held_out @ rows.likelihood.logits_per_output

    block, weights, means = linear.scores
    start = Scores(block, _LINEAR_SHARE * weights[:, :1], _LINEAR_SHARE * means[:1] - intercept)
    model = TaskTrees(rows.likelihood, start, grown.trees, grown.splits)
    return TaskTreesFit(model, codes, rows.log_likelihood(logits)[counted], rows.noise(logits))
