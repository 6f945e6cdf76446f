"""One method on one problem."""

import copy
import random
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from reltask.experiments.batches import Method
from reltask.experiments.methods import build, estimator_class
from reltask.problems.base import Problem
from reltask.problems.seeds import Seeds

Scores = dict[str, Any]


def fit(score: Callable[..., Scores], method: Method, problem: Problem, seeds: Seeds) -> tuple[Any, Scores]:
    """The fitted estimator and its scores, with the `seconds` taken apart from loading or compiling code."""
    random_state = seeds.random_state("fit")
    # An estimator that draws from a global generator, or writes to its input, must not affect the next one.
    random.seed(random_state)
    np.random.seed(random_state)  # noqa: NPY002
    own_copy = {name: array.copy() for name, array in problem.items()}
    params = copy.deepcopy(method.params)
    estimator = build(estimator_class(method.estimator), params, method.defaults, random_state)

    compiling: list[float] = []
    events = sys.modules.get("numba.core.event")
    timer = events.install_timer("numba:compiler_lock", compiling.append) if events else nullcontext()
    with warnings.catch_warnings(record=True) as caught, timer:
        warnings.simplefilter("always")
        started = time.perf_counter()
        scores = score(estimator, own_copy, method.rows)
        seconds = time.perf_counter() - started
    if any(warning.category.__name__ == "ConvergenceWarning" for warning in caught):
        scores["converged"] = False
    plain = {name: np.asarray(value).tolist() for name, value in scores.items()}
    return estimator, plain | {"seconds": seconds - sum(compiling)}
