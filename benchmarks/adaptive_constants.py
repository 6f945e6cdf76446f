"""What each part and each constant of the adaptive classifier earns, on generated worlds and real tables.

    python benchmarks/adaptive_constants.py [TABLE ...] [--only PATTERN] [--replicates N] [--seed N]

A part is switched off, and a constant is halved and doubled. Each row gives the change in mean test
log-likelihood, in thousandths, and the ratio of CPU times. A part earns its place if it is missed somewhere.

Constants are found by their names, so a new one needs no line here. Those in compiled code cost a minute of
compiling each, and those that only limit time or memory seldom bind here. Both are tried only with --all.
TABLEs are as for real_tables.py. Use another seed than that of the published results. Prints Markdown.
"""

import argparse
import dataclasses
import importlib
import multiprocessing
import pkgutil
import re
import time
import warnings
from pathlib import Path

import numpy as np
import yaml
from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher
from real_tables import table_problems
from sklearn.base import clone

import reltask.models.adaptive
from reltask import AdaptiveTransferClassifier
from reltask.models.adaptive import candidates, experts
from reltask.models.adaptive.features import scores, space
from reltask.models.adaptive.pool import search
from reltask.models.adaptive.pool.posterior import PoolPosterior
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.study.fitting.classification import score
from reltask.study.problems import synthetic
from reltask.study.problems.base import Seeds

WORLDS = (
    *("exp1_right", "exp2_right", "relevance_10", "nothing_relevant", "flipped_third", "near_wholly"),
    *("target_002", "one_relevant", "spoiled_sources", "sparse_width", "curved"),
)
LIMITS = re.compile(
    "MOST|MAX|FEW|LEAST_(ROWS|SAMPLE|GAPS|CURVED_ROWS|LOG|ITEMS)|SAMPLE|CHUNK|CELLS|_ROWS$|WORK"
)
NOT_SETTINGS = {"NOBODY", "NO_STRUCTURE", "LABEL", "STANDING_OPTIONS", "N_CELLS", "LEAST_ITEMS"}
MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(reltask.models.adaptive.__path__, "reltask.models.adaptive.")
]
COMPILED = [value for module in MODULES for value in vars(module).values() if isinstance(value, Dispatcher)]


def without_start(name):
    return search, "STARTS", tuple(start for start in search.STARTS if start.prepare.__name__ != name)


# Each is an object, its attribute, and what takes its place.
PARTS = {
    "the kernel": (space, "_MOST_KERNEL_COLUMNS", 0),
    "all trees": (space, "_MOST_TREE_COLUMNS", 0),
    "trees that see the task": (experts, "fit_task_trees", lambda *_: None),
    "scores for groups of tasks": (scores, "_departures", lambda *_: None),
    "more variance for features that matter": (scores, "_importances", lambda *_: []),
    "stacking": (experts, "usual_blend", lambda held_out, has_pool: np.eye(len(held_out))[0]),
    "the target alone": (candidates, "fit_alone", lambda *_: None),
    "the common mixture": (PoolPosterior, "common_mixture", lambda *_: None),
    "the design effect": (space.FeatureSpace, "design_effect", 1.0),
    "the bonus for whole tasks' experts": (PRIORS, "whole_bonus", 0.0),
    "an even chance for whole tasks' experts": (PRIORS, "any_expert", 0.0),
    **{
        f"the start `{start.prepare.__name__}`": without_start(start.prepare.__name__)
        for start in search.STARTS[1:]
    },
}


def is_number(value):
    return type(value) in (int, float)


def is_compiled(module, name):
    return any(
        one.py_func.__module__ == module.__name__ and name in one.py_func.__code__.co_names
        for one in COMPILED
    )


def constants(everything):
    """Each one's name, and the object and attribute that hold it."""
    for field in dataclasses.fields(PRIORS):
        if is_number(getattr(PRIORS, field.name)):
            yield f"PRIORS.{field.name}", PRIORS, field.name
    for module in MODULES:
        defined = " ".join(
            re.findall(r"^([A-Z_][A-Z_, ]*) = ", Path(module.__file__).read_text(), re.MULTILINE)
        )
        for name in re.findall(r"\w+", defined):
            is_costly = LIMITS.search(name) or is_compiled(module, name)
            if (
                is_number(getattr(module, name))
                and name not in NOT_SETTINGS
                and (everything or not is_costly)
            ):
                yield f"{module.__name__.rpartition('.')[2]}.{name}", module, name


def trials(everything):
    yield from ((f"without {name}", change) for name, change in PARTS.items())
    for label, holder, name in constants(everything):
        value = getattr(holder, name)
        for changed in (value / 2, value * 2):
            if isinstance(value, float) and value < 1 <= changed:  # it may be a share
                changed = (1 + value) / 2
            if "FOLDS" in name:
                changed = max(changed, 2)
            yield f"`{label}` {value:g} to {type(value)(changed):g}", (holder, name, type(value)(changed))


def problems(arguments):
    transfer = yaml.safe_load((Path(__file__).parents[1] / "config/beyond.yaml").read_text())["experiments"][
        "transfer"
    ]
    worlds = {}
    for name in WORLDS:
        settings = synthetic.SyntheticSettings(**transfer["settings"] | transfer["domains"][name])
        seeds = [Seeds(arguments.seed, "constants", name, number) for number in range(arguments.replicates)]
        worlds[name] = list(synthetic.generate(settings, seeds, {}))
    tables = {
        path.name.split(".")[0]: list(table_problems(path, arguments.splits, arguments.seed))
        for path in arguments.tables
    }
    return worlds, tables


def apply(holder, name, value):
    """Also where other modules have imported the name."""
    if holder is PRIORS:
        vars(PRIORS)[name] = value
        return
    importers = (
        [] if name.startswith("_") or holder not in MODULES else [one for one in MODULES if name in vars(one)]
    )
    for place in (holder, *importers):
        setattr(place, name, value)
    if holder in MODULES and is_compiled(holder, name):
        for function in COMPILED:
            function._cache = NullCache()
            function._reset_overloads()


def measure(trial):
    """In a process of its own, so that no change outlives its trial."""
    if trial is not None:
        apply(*TRIALS[trial][1])
    mean_score(SUITES[0]["curved"][:1])  # loads or compiles the code
    started = time.process_time()
    found = [{name: mean_score(group) for name, group in suite.items()} for suite in SUITES]
    return found, time.process_time() - started


def mean_score(group):
    model = AdaptiveTransferClassifier(0, random_state=0)
    return np.mean([score(clone(model), problem, None)["log_likelihood"] for problem in group])


def cells(found, usual):
    """The mean change, and the largest loss with its name."""
    if not usual:
        return ["", ""]
    changes = {name: 1000 * (found[name] - usual[name]) for name in usual}
    worst = min(changes, key=changes.get)
    return [
        f"{np.mean(list(changes.values())):+.1f}",
        f"{changes[worst]:+.0f} {worst}" if changes[worst] < -1 else "",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--replicates", type=int, default=6)
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    SUITES = problems(arguments)
    TRIALS = [trial for trial in trials(arguments.all) if re.search(arguments.only, trial[0])]

    print("| Trial | Worlds | Worst | Tables | Worst | Time |\n|---|---|---|---|---|---|")
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        results = pool.imap(measure, [None, *range(len(TRIALS))])
        usual, usual_time = next(results)
        for (label, _), (found, seconds) in zip(TRIALS, results, strict=True):
            row = [
                label,
                *cells(found[0], usual[0]),
                *cells(found[1], usual[1]),
                f"{seconds / usual_time:.2f}",
            ]
            print("|", " | ".join(row), "|", flush=True)
