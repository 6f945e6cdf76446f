"""The gain in test log-likelihood from labelling 10 rows by `priority`, over labelling 10 at random.

python benchmarks/next_labels.py [--trials N] [--seed N] [TABLE ...]

With no table, it uses the generated worlds of `transfer` that start with few labels. A table has the columns
task and label. Each trial fits the sources once, and adapts to the target.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from reltask import AdaptiveTransferClassifier
from reltask.evaluation.metrics import log_likelihood
from reltask.study.problems.seeds import Seeds
from reltask.study.problems.synthetic import Settings, generate
from reltask.tables.fitting import fit_rows
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions

ASKED, RANDOM_DRAWS = 10, 5
KNOWN, CANDIDATES, TEST_ROWS, SOURCE_ROWS = 10, 200, 300, 3000
STARTS_PER_FIT = 2


def gain(pool: Any, X: Any, y: np.ndarray, known: int, candidates: int, rng: np.random.Generator) -> float:
    """The rows of X are the labelled ones, the candidates and the test rows, in this order."""
    test = np.arange(known + candidates, len(y))

    def score(asked: np.ndarray) -> float:
        rows = np.r_[:known, known + asked]
        return log_likelihood(pool.adapt(X[rows], y[rows]).predict_log_proba(X[test]), y[test])

    priority = pool.adapt(X[:known], y[:known]).priority(X[known : known + candidates])
    random = [score(rng.permutation(candidates)[:ASKED]) for _ in range(RANDOM_DRAWS)]
    return score(np.argsort(-priority, kind="stable")[:ASKED]) - float(np.mean(random))


def on_worlds(trials: int, seed: int) -> Iterator[tuple[str, float]]:
    config = yaml.safe_load((Path(__file__).parents[1] / "config/beyond.yaml").read_text(encoding="utf-8"))
    transfer, rng = config["experiments"]["transfer"], np.random.default_rng(seed)
    for name, changes in transfer["domains"].items():
        settings = Settings(**transfer["settings"] | changes)
        if settings.target_rows > 20:
            continue
        for problem in generate(settings, [Seeds(seed, "priority", name, own) for own in range(trials)], {}):
            X, y, tasks = problem["X"], problem["y"], problem["tasks"]
            known, sources = settings.target_rows, np.flatnonzero(tasks != 0)
            pool = AdaptiveTransferClassifier(target=1).fit(X[sources], y[sources], tasks=tasks[sources])
            # The target's test rows are as good as its training rows, and there are enough of them.
            yield name, gain(pool, problem["X_test"], problem["y_test"], known, CANDIDATES, rng)


def on_table(path: Path, trials: int, seed: int) -> Iterator[tuple[str, float]]:
    classes = pd.read_csv(path, usecols=["label"], dtype=str)["label"].dropna().unique()
    dataset = read_dataset(path, TableOptions(positive=classes[0] if len(classes) == 2 else None))
    labelled, rng = dataset.labelled_rows(), np.random.default_rng(seed)
    sizes = np.bincount(dataset.tasks[labelled])
    large = np.flatnonzero(sizes >= min(60, sizes.max()))
    for _ in range(trials):
        target = rng.choice(large)
        own = rng.permutation(dataset.labelled_rows(target))
        own = own[np.sort(np.unique(dataset.items[own], return_index=True)[1])]
        known = min(KNOWN, len(own) // 10)
        candidates = min(CANDIDATES, max(ASKED + 3, (len(own) - known) // 2))
        own = own[: known + candidates + TEST_ROWS]
        unseen = ~np.isin(dataset.items[labelled], dataset.items[own[known + candidates :]])
        sources = np.sort(
            rng.permutation(labelled[unseen & (dataset.tasks[labelled] != target)])[:SOURCE_ROWS]
        )
        given = (dataset.features, sources, dataset.labels[sources], dataset.tasks[sources], None)
        fitted = fit_rows("adaptive", *given, seed=0, items=dataset.items[sources])
        X, y = fitted.encode(dataset.features, own), dataset.labels[own]
        found = []
        for _ in range(STARTS_PER_FIT):  # other labelled rows to start from, and the same test rows
            order = np.r_[rng.permutation(known + candidates), known + candidates : len(own)]
            found.append(gain(fitted.estimator, X[order], y[order], known, candidates, rng))
        yield path.name.split(".")[0], float(np.mean(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    runs = [on_table(path, arguments.trials, arguments.seed) for path in arguments.tables]
    found = [own for run in runs or [on_worlds(arguments.trials, arguments.seed)] for own in run]
    gains = pd.DataFrame(found, columns=["on", "gain"]).groupby("on", sort=False)["gain"].agg(["mean", "sem"])
    print(gains.round(3))
    error = np.sqrt((gains["sem"] ** 2).sum()) / len(gains)
    ahead = f"ahead on {(gains['mean'] > 0).sum()} of {len(gains)}"
    print(f"Mean gain {gains['mean'].mean():.3f}, standard error {error:.3f}; {ahead}.")
