"""Other tasks stand in for the target: each is cut to its size, and tested on its other rows.

No fit that serves a stand-in has seen that task's labels, the target's, or any label of its test items.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.tables.answers.baselines import (
    Baseline,
    held_out_kind,
    held_out_of,
    totals_by_strength,
    with_best_strength,
)
from reltask.tables.answers.held_out import OURS, POOLED, TARGET_ONLY, HeldOut
from reltask.tables.fitting import Fitted
from reltask.tables.progress import Progress
from reltask.tables.reading.dataset import Dataset

_MOST_SOURCES = 500
_FITS = 4  # each lacks a quarter of the stand-ins
_MOST_PER_FIT = 5
_MOST_CURVES = 10  # stand-ins that are also tried at other sizes
_TESTED_SHARE = 0.3
_MOST_TEST_ROWS = 150
_LEAST_TEST_ROWS = 3
_LEAST_SIZE = 0.6  # of the target's, for a stand-in's training rows
_DRAWS = 3
_SMALLEST_OTHER_SIZE, _LARGEST_OTHER_SIZE = 5, 2000
_DOUBLINGS, _LEAST_GROWTH = 3, 1.3
_NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class StandIn:
    task: int
    training_rows: int
    held_out: HeldOut  # with a repeat for each draw of its training rows
    expected_gains: Floats  # by the model itself, for each draw
    at_other_sizes: dict[int, HeldOut]
    as_new_task: HeldOut  # predicted with none of its labels


@dataclass(frozen=True)
class StandIns:
    tried: Sequence[StandIn] = ()
    target_as_new_task: HeldOut | None = None  # its labels, predicted by the same fits with none of them
    targets_expected_gain: float = np.nan  # from its labels, on the stand-ins' other items


class _Group(NamedTuple):
    """What one fit found."""

    tried: list[StandIn]
    target_as_new_task: Floats
    targets_expected_gain: float


class _Plan(NamedTuple):
    task: int
    draws: list[Ints]  # each is an order of its spare rows, of which the first are for training
    test: Ints
    other_sizes: list[int]


class _Trial(NamedTuple):
    test: Ints
    ours: Floats  # (draws, rows, columns)
    alone: Floats  # the baseline's, at each strength

    def expected_gains(self, dataset: Dataset) -> Floats:
        """Under each draw."""
        return held_out_kind(dataset).expected_gain(self.ours, self.alone).min(axis=0)


def try_stand_ins(
    whole: Fitted, target: int, baseline: Baseline, progress: Progress, is_settled: bool
) -> StandIns:
    """If the target's own labels have settled the verdict, the stand-ins get one fit and not four."""
    dataset = whole.dataset
    rng = np.random.default_rng([whole.options.seed, 1])
    own = dataset.labelled_rows(target)
    # Tasks that share items are tested on the same ones, so that the sources lose few.
    turn = rng.random(dataset.items.max() + 1)[dataset.items]
    plans = _plans(dataset, target, turn, rng)
    is_kept = rng.permutation(len(dataset.task_names)) < _MOST_SOURCES
    is_kept[target] = False
    others = whole.rows[is_kept[whole.tasks]]
    is_shared = np.isin(dataset.items[own], dataset.items[others])
    own_test = own[~is_shared | (turn[own] < _TESTED_SHARE)]
    others = others[~np.isin(dataset.items[others], dataset.items[own_test])]

    groups = [plans[::3]] if is_settled else [plans[first::_FITS] for first in range(_FITS)]
    steps = []
    for group in filter(None, (group[:_MOST_PER_FIT] for group in groups)):
        tested_items = dataset.items[np.concatenate([plan.test for plan in group])]
        stands_in = np.isin(dataset.tasks[others], [plan.task for plan in group])
        sources = others[~stands_in & ~np.isin(dataset.items[others], tested_items)]
        if dataset.has_every_class(sources):
            steps.append(partial(_try_group, whole, baseline, group, sources, own, own_test))
    if not steps:
        return StandIns()
    found = progress.run("Trying stand-ins", steps)
    as_new_task = {OURS: np.array([group.target_as_new_task for group in found])}
    return StandIns(
        tried=[stand_in for group in found for stand_in in group.tried],
        target_as_new_task=held_out_of(dataset, own_test, as_new_task) if len(own_test) else None,
        targets_expected_gain=float(np.mean([group.targets_expected_gain for group in found])),
    )


def _plans(dataset: Dataset, target: int, turn: Floats, rng: np.random.Generator) -> list[_Plan]:
    """`turn` is a number from 0 to 1 for each row's item. The lowest are tested."""
    size = len(dataset.labelled_rows(target))
    n_draws = -(-_DRAWS // dataset.n_logits)
    plans: list[_Plan] = []
    for task in rng.permutation(len(dataset.task_names)).tolist():
        rows = dataset.labelled_rows(task)
        rows = rows[np.argsort(turn[rows], kind="stable")]
        test, spare = rows[turn[rows] < _TESTED_SHARE][:_MOST_TEST_ROWS], rows[turn[rows] >= _TESTED_SHARE]
        if task != target and len(spare) >= _LEAST_SIZE * size and len(test) >= _LEAST_TEST_ROWS:
            count = n_draws if len(spare) > size > 0 else 1
            plans.append(_Plan(task, [_shuffled(spare, dataset.items, rng) for _ in range(count)], test, []))
        if len(plans) == _FITS * _MOST_PER_FIT:
            break

    curves = plans[:_MOST_CURVES]
    sizes = _other_sizes(size, [len(plan.draws[0]) for plan in curves]) if curves else []
    for plan in curves:
        plan.other_sizes.extend(other for other in sizes if other <= len(plan.draws[0]))
    return plans


def _other_sizes(size: int, spare_rows: list[int]) -> list[int]:
    """Half the target's labels, and then twice, four and eight times as many, as far as most stand-ins go."""
    reach = min(int(np.quantile(spare_rows, 0.25)) // 10 * 10, _LARGEST_OTHER_SIZE)
    sizes = [size // 2] if size // 2 >= _SMALLEST_OTHER_SIZE else []
    last = max(size, _SMALLEST_OTHER_SIZE)
    for _ in range(_DOUBLINGS):
        if reach >= _LEAST_GROWTH * last:
            last = min(2 * last, reach)
            sizes.append(last)
    return sizes


def _shuffled(rows: Ints, items: Ints, rng: np.random.Generator) -> Ints:
    """An item's rows stay side by side, so that the first rows are of as few items as the target's."""
    distinct, item = np.unique(items[rows], return_inverse=True)
    return rows[np.argsort(rng.permutation(len(distinct))[item], kind="stable")]


def _try_group(
    whole: Fitted, baseline: Baseline, group: list[_Plan], sources: Ints, own: Ints, own_test: Ints
) -> _Group:
    """`own` are the target's labelled rows, and `own_test` those of them whose items the sources lack."""
    dataset, size = whole.dataset, len(own)
    drawn = [rows[:size] for plan in group for rows in plan.draws]
    drawn += [plan.draws[0][: max(plan.other_sizes, default=0)] for plan in group]
    tests = np.concatenate([plan.test for plan in group])
    predict = whole.adapting(sources, np.concatenate([own, *drawn]), tests)

    def trial(draws: list[Ints], test: Ints) -> _Trial:
        ours = np.array([predict(rows, test) for rows in draws])
        return _Trial(test, ours, np.stack([baseline.predict(rows, test) for rows in draws], axis=1))

    trials = [trial([rows[:size] for rows in plan.draws], plan.test) for plan in group]
    pooled = baseline.predict(np.concatenate([sources, *(plan.draws[0][:size] for plan in group)]), tests)
    pooled = with_best_strength(dataset, pooled, tests)
    at_other_sizes: dict[int, dict[int, HeldOut]] = {plan.task: {} for plan in group}
    for other in {other for plan in group for other in plan.other_sizes}:
        large = [plan for plan in group if other in plan.other_sizes]
        scored = _scored(dataset, [trial([plan.draws[0][:other]], plan.test) for plan in large])
        for plan, held_out in zip(large, scored, strict=True):
            at_other_sizes[plan.task][other] = held_out

    tried = []
    for plan, at_size, held_out in zip(group, trials, _scored(dataset, trials), strict=True):
        by_model = held_out.by_model | {POOLED: pooled[None, dataset.tasks[tests] == plan.task]}
        stand_in = StandIn(
            task=plan.task,
            training_rows=len(plan.draws[0][:size]),
            held_out=held_out_of(dataset, plan.test, by_model),
            expected_gains=at_size.expected_gains(dataset),
            at_other_sizes=at_other_sizes[plan.task],
            as_new_task=held_out_of(dataset, plan.test, {OURS: predict(_NO_ROWS, plan.test)[None]}),
        )
        tried.append(stand_in)
    new_to_target = tests[~np.isin(dataset.items[tests], dataset.items[own])]
    return _Group(
        tried=tried,
        target_as_new_task=predict(_NO_ROWS, own_test) if len(own_test) else np.empty(0),
        targets_expected_gain=trial([own], new_to_target).expected_gains(dataset)[0]
        if len(new_to_target)
        else np.nan,
    )


def _scored(dataset: Dataset, trials: list[_Trial]) -> list[HeldOut]:
    """With one penalty for all. One stand-in's test rows are so few that hindsight would fit their noise."""
    best = np.argmax(sum(totals_by_strength(dataset, trial.alone, trial.test) for trial in trials))
    return [
        held_out_of(dataset, test, {OURS: ours, TARGET_ONLY: alone[best]}) for test, ours, alone in trials
    ]
