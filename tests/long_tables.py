"""Generated tables for tests of `fit_table`."""

import numpy as np
import pandas as pd

WEIGHTS = np.array([2.0, -2.0, 1.5, 1.0, -1.0, 0.0, 1.0, -1.5])


def long_table(target_rows, signs, source_rows=150, repeats=1):
    """Task 0 is the target, and each source's weights are its weights times one of `signs`."""
    rng, weights = np.random.default_rng(1), np.tile(WEIGHTS, repeats)
    tasks = np.repeat(np.arange(1 + len(signs)), [target_rows] + [source_rows] * len(signs))
    X = rng.standard_normal((len(tasks), len(weights)))
    labels = X @ weights * np.array([1, *signs])[tasks] > rng.logistic(size=len(tasks))
    return pd.DataFrame(X).add_prefix("x").assign(task=tasks, label=labels)


def three_classes(target_rows=40, sources=3, unlabelled=5):
    table = long_table(target_rows, [1] * sources, source_rows=80)
    noise = np.random.default_rng(2).gumbel(size=(len(table), 3))
    labels = np.array(["cat", "Dog", "eel"], dtype=object)[
        (3 * table[["x0", "x1", "x2"]].to_numpy() + noise).argmax(1)
    ]
    labels[:unlabelled] = None
    return table.assign(label=labels).drop(columns=["x5", "x6", "x7"])
