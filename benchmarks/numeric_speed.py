"""CPU time of the regressor over that of the classifier, on one table whose labels are cut at their median.

python benchmarks/numeric_speed.py
"""

import time

import numpy as np
from planted_numbers import paper_world

from reltask import AdaptiveTransferClassifier, AdaptiveTransferRegressor

SIZES = [(10, 100), (100, 60), (10, 5000)]  # sources, and the rows of each
NEW_ROWS = 100_000


def seconds(function, *arguments):
    """The least of three, which also leaves out any compiling."""
    times = []
    for _ in range(3):
        started = time.process_time()
        function(*arguments)
        times.append(time.process_time() - started)
    return min(times)


if __name__ == "__main__":
    print("| Sources | Rows | Fit | Predict |\n|---|---|---|---|")
    for n_sources, source_rows in SIZES:
        rng = np.random.default_rng(0)
        X, y, tasks, *_ = paper_world(
            rng, "partly relevant", 20, n_sources=n_sources, source_rows=source_rows
        )
        new = rng.standard_normal((NEW_ROWS, X.shape[1]))
        regressor, classifier = (
            AdaptiveTransferRegressor(0, random_state=0),
            AdaptiveTransferClassifier(0, random_state=0),
        )
        fit = seconds(regressor.fit, X, y, tasks) / seconds(classifier.fit, X, y > np.median(y), tasks)
        predict = seconds(regressor.predict, new) / seconds(classifier.predict, new)
        print(f"| {n_sources} | {len(y):,} | {fit:.2f} | {predict:.2f} |", flush=True)
