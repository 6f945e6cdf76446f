"""How often the interval of `reltask fit` holds the gain that the folds' models have on fresh rows.

python benchmarks/interval_coverage.py [--method NAME] [--problems N] [--target-rows N ...]
"""

import argparse

import numpy as np

import reltask
from reltask.problems.seeds import Seeds
from reltask.problems.synthetic import Settings, generate
from reltask.tables.methods import METHODS
from reltask.tables.validation import HELPED, HURT, TARGET_ONLY, gain

FOLDS = 5
WORLDS = {
    "nothing relevant": {"relevance": 0.0, "spread": 1.0},
    "half relevant": {"relevance": 0.5, "spread": 1.0},
    "near, and noisy": {"relevance": 1.0, "deviation": 0.5, "weight_norm": 1.5},
}


def check(problem: dict[str, np.ndarray], method: str) -> tuple[bool, bool] | None:
    """Whether the interval holds the truth, and whether the verdict is wrong. None with no interval."""
    X, y, tasks = problem["X"], problem["y"], problem["tasks"]
    own = np.flatnonzero(tasks == 0)
    held_out, fresh = [], []
    for fold in np.array_split(own, FOLDS):
        train, own_train = np.delete(np.arange(len(y)), fold), np.delete(own, fold)
        scored, labels = np.r_[X[fold], problem["X_test"]], np.r_[y[fold], problem["y_test"]]
        ratios = (
            getattr(reltask, METHODS[method])(0)
            .fit(X[train], y[train], tasks[train])
            .predict_log_proba(scored)
        )
        ratios -= reltask.HierarchicalClassifier().fit(X[own_train], y[own_train]).predict_log_proba(scored)
        gains = ratios[np.arange(len(labels)), labels]
        held_out.append(gains[: len(fold)])
        fresh.append(gains[len(fold) :].mean())
    found, truth = gain(TARGET_ONLY, np.concatenate(held_out), own, y[own], FOLDS), np.mean(fresh)
    if np.isnan(found.low):
        return None
    return found.low <= truth <= found.high, found.verdict == (HURT if truth > 0 else HELPED)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=METHODS, default="adaptive")
    parser.add_argument("--problems", type=int, default=50, help="for each world and size")
    parser.add_argument("--target-rows", type=int, nargs="+", default=[15, 50])
    arguments = parser.parse_args()
    outcomes = []
    for world, changes in WORLDS.items():
        for rows in arguments.target_rows:
            settings = Settings(target_rows=rows, tasks=6, source_rows=50, **changes)
            seeds = [Seeds(31, world, str(rows), number) for number in range(arguments.problems)]
            checks = (check(problem, arguments.method) for problem in generate(settings, seeds, {}))
            outcomes += (found := [outcome for outcome in checks if outcome])
            print(f"{world}, {rows} target rows: covered {np.mean(found, axis=0)[0]:.0%}", flush=True)
    covered, wrong = np.mean(outcomes, axis=0)
    print(f"All {len(outcomes)} problems: covered {covered:.1%}, wrong verdicts {wrong:.1%}")
