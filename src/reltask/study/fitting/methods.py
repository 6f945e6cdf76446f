"""One method on one problem: building its estimator, tuning it, and the fit itself."""

import copy
import inspect
import sys
import time
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from reltask.study.config.experiment import Domain, Experiment, Params
from reltask.study.fitting.metrics import METRICS, TUNED, UNDECIDED
from reltask.study.fitting.tuning import choose
from reltask.study.problems.base import Problem, Seeds
from reltask.study.problems.kinds import settings_of
from reltask.support.imports import import_named

TARGET = 0  # the target's number in every problem
_TUNING_FOLDS = 5

Record = dict[str, Any]


def scoring_module(experiment: Experiment) -> ModuleType:
    return import_module(f"reltask.study.fitting.{experiment['scoring']}")


def build(estimator: type, params: Params, domain_defaults: Params, random_state: int) -> Any:
    defaults = {"target": TARGET, "random_state": random_state}
    if is_ours(estimator):
        defaults |= domain_defaults
    chosen = {name: value for name, value in defaults.items() if name in parameters_of(estimator)} | params
    if "random_state" in chosen and chosen["random_state"] is None:
        chosen["random_state"] = random_state
    return estimator(**copy.deepcopy(chosen))


def is_ours(estimator: type) -> bool:
    return any(base.__module__.startswith("reltask.") for base in estimator.__mro__)


def _unchecked(estimator: type) -> AbstractContextManager[Any]:
    """Our estimators' parameters were checked before the run, and doing so again would slow small fits."""
    if is_ours(estimator):
        return sys.modules["sklearn"].config_context(skip_parameter_validation=True)
    return nullcontext()


@cache
def parameters_of(function: Any) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def fit(
    experiment: Experiment, domain: Domain, name: str, problem: Problem, seeds: Seeds
) -> tuple[Any, Record]:
    """The fitted estimator and its scores, with the `seconds` taken apart from loading or compiling code."""
    method, scoring = experiment["methods"][name], scoring_module(experiment)
    estimator_class, random_state = import_named(method["estimator"], "class"), seeds.random_state("fit")
    defaults = settings_of(experiment, domain).method_defaults()

    def fit_and_score(tuned: Params, problem: Problem) -> tuple[Any, Record]:
        # An estimator that draws from a global generator, or writes to its input, must not affect the next.
        if not estimator_class.__module__.startswith("reltask."):  # ours have a generator of their own
            seeds.set_global("fit")
        own_copy = {name: array.copy() for name, array in problem.items()}
        estimator = build(estimator_class, domain["method_params"][name] | tuned, defaults, random_state)
        with warnings.catch_warnings(record=True, action="always") as caught, _unchecked(estimator_class):
            scores = scoring.score(estimator, own_copy, method["rows"])
        if any(warning.category.__name__ == "ConvergenceWarning" for warning in caught):
            scores["converged"] = False
        return estimator, scores

    def held_out_scores(tuned: Params) -> list[float]:
        """The headline score, and one that stays finite after a certain, wrong prediction."""
        folds = scoring.training_folds(problem, _TUNING_FOLDS, seeds.rng("tuning"))
        scored = [(fit_and_score(tuned, fold)[1], size) for fold, size in folds]
        metrics = METRICS[experiment["scoring"]]
        signs = {name: 1 if metrics[name].higher_is_better else -1 for name in scoring.TUNED_BY}
        return [sum(sign * size * scores[name] for scores, size in scored) for name, sign in signs.items()]

    compiling: list[float] = []
    events = sys.modules.get("numba.core.event")
    with events.install_timer("numba:compiler_lock", compiling.append) if events else nullcontext():
        started = time.perf_counter()
        tuned, is_clear = choose(method, held_out_scores) if method["tune"] else ({}, True)
        estimator, scores = fit_and_score(tuned, problem)
        seconds = time.perf_counter() - started
    plain = {name: np.asarray(value).tolist() for name, value in scores.items()}
    chosen = {f"{TUNED}{key}": value for key, value in tuned.items()}
    if tuned:
        chosen[UNDECIDED] = not is_clear
    return estimator, plain | chosen | {"seconds": seconds - sum(compiling)}
