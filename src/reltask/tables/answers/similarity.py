"""Do the tasks fall into groups that label alike?

Tasks are clustered by their agreement. A cut counts only if it is clear, if its groups are not alike, and if
held-out labels show that the tasks differ at all: a clustering finds groups in noise too.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score

from reltask.models.adaptive.agreement import kappa
from reltask.models.adaptive.likelihood.scale import noise_by_task
from reltask.models.adaptive.likelihood.student_sites import FREEDOM, log_density
from reltask.support.arrays import Array, Floats, Ints
from reltask.tables.answers.held_out_classes import signal
from reltask.tables.answers.shared_items import SharedItems
from reltask.tables.fitting import Fitted

ALIKE_FROM = 0.75
MOST_TASKS = 1000  # their pairs are a million rows
_MOST_GROUPS = 8
_MOST_ORDERED = 300  # tasks, for which the best order of the tree's leaves is affordable
_LEAST_SILHOUETTE = 0.4
_LEAST_LEVEL = 0.25
_LEAST_SIGNAL = 1.0  # in total log-likelihood; with less, the models are fitted to noise
_CENTRING_STEPS = 10
_SIGNIFICANT = 2.0  # standard errors


@dataclass(frozen=True)
class Similarity:
    """Tasks are in the order of a clustering, so that like ones are neighbours."""

    tasks: Ints
    names: list[str]
    agreement: Floats  # of their labels if they share items, and else of their models
    of_models: Floats
    shared_items: SharedItems | None  # with the tasks sorted
    groups: Ints  # from 1, in that order
    has_signal: bool  # whether the labels can be predicted at all

    @classmethod
    def of(cls, pool: Fitted, label_probability: Floats, target: int | None) -> Self:
        estimator, labels = pool.estimator, pool.coded_labels
        sizes = np.where(estimator.tasks_ == target, np.inf, np.bincount(pool.tasks)[estimator.tasks_])
        chosen = np.sort(estimator.tasks_[np.argsort(-sizes, kind="stable")[:MOST_TASKS]])
        rows = estimator.all_tasks().compared_rows(len(chosen))
        rules = np.array(list(pool.rules((task, rows) for task in chosen)))
        of_models = kappa(rules)
        items = pool.dataset.items[pool.rows]
        shared = None if pool.scale else SharedItems.of(labels, pool.tasks, items, chosen, target)
        agreement = shared.agreement(of_models) if shared else of_models

        likelihoods = np.log(label_probability + 1e-300)
        counted = estimator.all_tasks().counted_rows
        beyond_guess = _signal_of_numbers if pool.scale else signal
        has_signal = beyond_guess(likelihoods[counted], labels[counted], pool.tasks[counted]) > _LEAST_SIGNAL
        likelihood = estimator.all_tasks().likelihood
        if_alike = likelihood.under_rule(rules.mean(axis=0), labels[rows], pool.tasks[rows])
        gains = likelihoods[rows] - np.log(if_alike + 1e-300)
        tasks_differ = gains.mean() > _SIGNIFICANT * gains.std() / np.sqrt(len(gains))
        order, groups = cluster(_relative(agreement) if shared else agreement, has_signal and tasks_differ)
        names = [pool.dataset.task_names[task] for task in chosen[order]]
        in_order = np.ix_(order, order)
        return cls(chosen[order], names, agreement[in_order], of_models[in_order], shared, groups, has_signal)

    def keeping_together(self, tasks: Ints) -> Self:
        """Groups that would part these tasks are not clear."""
        if len(np.unique(self.groups[np.isin(self.tasks, tasks)])) < 2:
            return self
        return replace(self, groups=np.ones_like(self.groups))

    def table(self) -> pd.DataFrame:
        names = np.array(self.names, dtype=object)
        pairs = {"task_a": np.repeat(names, len(names)), "task_b": np.tile(names, len(names))}
        return pd.DataFrame(pairs).assign(agreement=self.agreement.ravel())

    def members(self) -> list[list[str]]:
        """Of each group, the largest first."""
        names = np.array(self.names, dtype=object)
        groups = [sorted(names[self.groups == group]) for group in np.unique(self.groups)]
        return sorted(groups, key=lambda own: (-len(own), own))


def _signal_of_numbers(log_densities: Floats, labels: Array, tasks: Ints) -> float:
    """How much better, in total, they were predicted than by a t with their own task's centre and noise."""
    weights = np.ones(len(labels))
    for _ in range(_CENTRING_STEPS):
        centres = np.bincount(tasks, weights * labels) / np.maximum(np.bincount(tasks, weights), 1e-300)
        errors = labels - centres[tasks]
        noise = noise_by_task(errors, tasks)[tasks]
        weights = 1 / (FREEDOM + errors**2 / noise)
    return float((log_densities - log_density(errors, noise)).sum())


def _relative(agreement: Floats) -> Floats:
    """Labels are noisy, so even like tasks agree only in part. This takes the closest pair's level for 1."""
    closest = agreement[np.triu_indices(len(agreement), 1)].max(initial=_LEAST_LEVEL)
    return np.minimum(agreement / closest, 1)


def cluster(agreement: Floats, may_split: bool) -> tuple[Ints, Ints]:
    """An order by average linkage, and in that order the groups of the cut with the best silhouette."""
    n_tasks = len(agreement)
    groups = np.zeros(n_tasks, dtype=np.int64)
    if n_tasks < 3:
        return np.arange(n_tasks), groups + 1
    distances = np.maximum(1 - (agreement + agreement.T) / 2, 0)
    tree = hierarchy.linkage(squareform(distances), "average", optimal_ordering=n_tasks <= _MOST_ORDERED)
    best = _LEAST_SILHOUETTE
    for count in range(2, min(_MOST_GROUPS, n_tasks - 1) + 1):
        closest_groups = 1 - tree[1 - count, 2]  # their mean agreement
        if not may_split or closest_groups >= ALIKE_FROM:
            break
        cut = hierarchy.cut_tree(tree, count)[:, 0]
        if (score := silhouette_score(distances, cut, metric="precomputed")) > best:
            best, groups = score, cut
    order = hierarchy.leaves_list(tree)
    return order, pd.factorize(groups[order])[0] + 1
