"""Where the target has too few labels to tell: does transfer help the other tasks, cut to its size?"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from reltask.support.arrays import Bools, Floats, Ints
from reltask.tables.answers.baselines import TARGET_ONLY, Baseline, best_strength
from reltask.tables.answers.verdicts import Gain, signal
from reltask.tables.fitting import Fitted
from reltask.tables.progress import Progress
from reltask.tables.reading.dataset import Dataset

STAND_IN_COLUMNS = ["task", "training_rows", "test_rows", "accuracy", "accuracy_alone", "gain"]
LEAST_TASKS = 3
_MOST_TASKS = 24
_MOST_SOURCES = 500
_POOLS = 4  # each lacks a quarter of the stand-ins, so that it has never seen their labels
_TESTED_SHARE = 0.3
_MOST_TEST_ROWS = 200
_LEAST_TEST_ROWS = 3
_LEAST_SIZE = 0.6  # of the target's, for a stand-in's training rows
_DRAWS = 3


@dataclass(frozen=True)
class StandIns:
    table: pd.DataFrame  # a row for each
    gain: Gain  # over target-only; each stand-in is one draw


@dataclass(frozen=True)
class _StandIn:
    task: int
    draws: list[Ints]  # of training rows
    test: Ints


class _Outcome(NamedTuple):
    """A stand-in's test rows, once for each draw."""

    trial: _StandIn
    labels: Ints
    with_others: Floats  # log-probabilities (rows, classes)
    alone: Floats  # the baseline's, at each strength


def try_stand_ins(whole: Fitted, target: int, baseline: Baseline, progress: Progress) -> StandIns | None:
    """None unless enough tasks are large enough."""
    dataset, rng = whole.dataset, np.random.default_rng([whole.options.seed, 1])
    is_test = (rng.random(dataset.items.max() + 1) < _TESTED_SHARE)[dataset.items]
    trials = _trials(dataset, target, is_test, rng)
    if len(trials) < LEAST_TASKS:
        return None
    labelled = whole.rows[rng.permutation(len(dataset.task_names))[whole.tasks] < _MOST_SOURCES]
    steps = []
    for group in filter(None, (trials[first::_POOLS] for first in range(_POOLS))):
        tested_items = dataset.items[np.concatenate([trial.test for trial in group])]
        others = ~np.isin(dataset.tasks[labelled], [trial.task for trial in group])
        sources = labelled[others & ~np.isin(dataset.items[labelled], tested_items)]
        if not dataset.has_every_class(sources):
            return None
        steps.append(partial(_try_group, whole, baseline, group, sources))
    by_group = progress.run("Trying stand-ins", steps)
    return _summary(dataset, [outcome for outcomes in by_group for outcome in outcomes])


def _try_group(whole: Fitted, baseline: Baseline, group: list[_StandIn], sources: Ints) -> list[_Outcome]:
    drawn = np.concatenate([rows for trial in group for rows in trial.draws])
    predict = whole.adapting(sources, drawn, np.concatenate([trial.test for trial in group]))
    found = []
    for trial in group:
        ours = np.concatenate([predict(rows, trial.test) for rows in trial.draws])
        alone = np.concatenate([baseline.log_proba(rows, trial.test) for rows in trial.draws], axis=1)
        labels = np.tile(whole.dataset.labels[trial.test], len(trial.draws))
        found.append(_Outcome(trial, labels, ours, alone))
    return found


def _trials(dataset: Dataset, target: int, is_test: Bools, rng: np.random.Generator) -> list[_StandIn]:
    size, trials = len(dataset.labelled_rows(target)), []
    n_draws = -(-_DRAWS // (len(dataset.classes) - 1))
    for task in rng.permutation(len(dataset.task_names)).tolist():
        rows = dataset.labelled_rows(task)
        spare, test = rows[~is_test[rows]], rng.permutation(rows[is_test[rows]])[:_MOST_TEST_ROWS]
        if task != target and len(spare) >= _LEAST_SIZE * size and len(test) >= _LEAST_TEST_ROWS:
            draws = [rng.permutation(spare)[:size] for _ in range(n_draws if len(spare) > size > 0 else 1)]
            trials.append(_StandIn(task, draws, test))
        if len(trials) == _MOST_TASKS:
            break
    return trials


def _summary(dataset: Dataset, outcomes: list[_Outcome]) -> StandIns:
    alone = np.concatenate([outcome.alone for outcome in outcomes], axis=1)
    strength = best_strength(alone, np.concatenate([outcome.labels for outcome in outcomes]))
    rows, total_signal = [], 0.0
    for trial, truth, with_others, without in outcomes:
        both = np.array([with_others, without[strength]])
        likelihood = both[:, np.arange(len(truth)), truth]
        total_signal += signal(likelihood[0], truth, np.zeros_like(truth))
        sizes = (dataset.task_names[trial.task], len(trial.draws[0]), len(trial.test))
        accuracies = (both.argmax(axis=2) == truth).mean(axis=1)
        rows.append((*sizes, *accuracies, (likelihood[0] - likelihood[1]).mean()))
    table = pd.DataFrame(rows, columns=STAND_IN_COLUMNS)
    table = table.sort_values("gain", ascending=False, ignore_index=True)
    gains = table["gain"].to_numpy()
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return StandIns(table, Gain.of(TARGET_ONLY, float(gains.mean()), error, len(gains), total_signal > 0))
