"""Scores of a sequence labeller on the test sentences, in percent."""

import math
from collections.abc import Iterator
from itertools import chain, compress
from typing import Any

import numpy as np

from reltask.evaluation.folds import deal_folds
from reltask.sequences.spans import span_f1
from reltask.study.problems.base import Problem
from reltask.study.problems.sequences import Sentence

TUNED_BY = ("np_f1",)


def unsuitable(estimator: type, rows: str | None) -> str | None:
    """Why this class cannot be scored, if so."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        return "it needs the methods fit and predict."
    if any(base.__name__ in ("ClassifierMixin", "RegressorMixin") for base in estimator.__mro__):
        return "it predicts rows of a table; this needs a labeller of sentences, as in reltask.sequences."
    if rows is not None:
        return "`rows` does not apply to sentences."
    return None


def score(estimator: Any, problem: Problem, rows: str | None) -> dict[str, Any]:
    """`np_f1` is of the last task and `pos_accuracy` of the first. A labeller that predicts only some tasks,
    the last among them, lists their positions in `tasks_`.
    """
    estimator.fit(*words_and_labels(problem["train"]))
    words, truth = words_and_labels(problem["test"])
    predicted = [
        [(labels,) if isinstance(labels, str) else tuple(labels) for labels in sentence]
        for sentence in estimator.predict(words)
    ]
    last = len(truth[0][0]) - 1
    tasks = list(getattr(estimator, "tasks_", range(last + 1)))
    shape = [[len(labels) for labels in sentence] for sentence in predicted]
    if tasks[-1] != last or shape != [[len(tasks)] * len(sentence) for sentence in words]:
        raise ValueError("the predictions are not one label per word and task, ending with the last task")

    right = np.array(list(chain(*predicted))) == np.array(list(chain(*truth)))[:, tasks]
    chunks = ([[labels[-1] for labels in sentence] for sentence in part] for part in (truth, predicted))
    return {
        "pos_accuracy": 100 * right[:, 0].mean() if tasks[0] == 0 < last else math.nan,
        "np_f1": span_f1(*chunks),
        "joint_accuracy": 100 * right.all(axis=1).mean() if len(tasks) > last else math.nan,
        "converged": bool(getattr(estimator, "converged_", True)),
    }


def training_folds(problem: Problem, n_folds: int, rng: np.random.Generator) -> Iterator[tuple[Problem, int]]:
    """Problems that test on some of the training sentences, each with their number. For tuning."""
    sentences = problem["train"]
    fold_of = deal_folds(np.arange(len(sentences)), np.full(len(sentences), True), n_folds, rng)
    for fold in np.unique(fold_of) if len(sentences) > 1 else []:
        test = list(compress(sentences, fold_of == fold))
        yield {"train": list(compress(sentences, fold_of != fold)), "test": test}, len(test)


def words_and_labels(sentences: list[Sentence]) -> tuple[list[list[str]], list[list[tuple[str, ...]]]]:
    words = [[token[0] for token in sentence] for sentence in sentences]
    return words, [[token[1:] for token in sentence] for sentence in sentences]


def reference_scores(problem: Problem) -> dict[str, dict[str, Any]]:
    return {}
