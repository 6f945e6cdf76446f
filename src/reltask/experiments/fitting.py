"""Fits and scores every method on one batch of a domain's replicates, skipping what was scored before."""

import json
import random
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from reltask.experiments.methods import build, estimator_class
from reltask.experiments.storage import read_problem
from reltask.problems.base import Problem
from reltask.problems.seeds import Seeds
from reltask.support.errors import UserError
from reltask.support.files import write_text

_SECONDS_BETWEEN_SAVES = 10

Scores = dict[str, Any]


def fit_methods(
    batch: Mapping[str, Any],
    methods: Mapping[str, Mapping[str, Any]],
    problems: str,
    output: str,
    check_unchanged: Callable[[], None],
) -> None:
    """Each method names its `cache`, a file of scores by replicate whose path hashes all they depend on."""
    scoring = import_module(f"reltask.experiments.scoring.{batch['scoring']}")
    caches = {method["cache"]: _read_cache(Path(method["cache"])) for method in methods.values()}
    unsaved: set[str] = set()

    def save() -> None:
        check_unchanged()
        while unsaved:
            cache = unsaved.pop()
            write_text(Path(cache), json.dumps(caches[cache]))

    where = f"experiment {batch['experiment']}, domain {batch['domain']}"
    replicates = range(*batch["replicates"])
    rows: list[Scores] = []
    fitted, last_save = 0, time.monotonic()
    try:
        for replicate in replicates:
            problem = read_problem(Path(problems), replicate)
            seeds = Seeds(batch["seed"], batch["experiment"], batch["domain"], replicate)
            scores = scoring.reference_scores(problem)
            for name, method in methods.items():
                cache = caches[method["cache"]]
                if str(replicate) not in cache:
                    try:
                        cache[str(replicate)] = _fit(scoring.score, method, problem, seeds)
                    except Exception as error:  # the estimator may be anyone's
                        traceback.print_exc()
                        raise UserError(
                            f"A fit failed in {where}, replicate {replicate}, method {name}: "
                            f"{type(error).__name__}: {error}"
                        ) from None
                    unsaved.add(method["cache"])
                    fitted += 1
                scores[name] = cache[str(replicate)]
                if time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                    save()
                    last_save = time.monotonic()
                    print(
                        f"{where}: at replicate {replicate} of {replicates[0]}-{replicates[-1]}",
                        file=sys.stderr,
                    )
            rows += [{"replicate": replicate, "method": name, **values} for name, values in scores.items()]
    finally:
        save()
    write_text(Path(output), json.dumps(rows))
    print(f"{where}: {fitted} fits made, {len(replicates) * len(methods) - fitted} reused", file=sys.stderr)


def _read_cache(path: Path) -> dict[str, Scores]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _fit(score: Callable[..., Scores], method: Mapping[str, Any], problem: Problem, seeds: Seeds) -> Scores:
    random_state = seeds.random_state("fit")
    # An estimator that draws from a global generator, or writes to its input, must not affect the next one.
    random.seed(random_state)
    np.random.seed(random_state)  # noqa: NPY002
    own_copy = {name: array.copy() for name, array in problem.items()}
    params = json.loads(json.dumps(method["params"]))
    estimator = build(estimator_class(method["estimator"]), params, method["defaults"], random_state)
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = score(estimator, own_copy, method["rows"])
    if any(warning.category.__name__ == "ConvergenceWarning" for warning in caught):
        scores["converged"] = False
    plain = {name: np.asarray(value).tolist() for name, value in scores.items()}
    return plain | {"seconds": time.perf_counter() - started}
