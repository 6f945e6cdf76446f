"""Growth with rows and tasks, and RSM on a million rows: `python benchmarks/mixture_scaling.py`."""

import resource
import time
import tracemalloc

from threadpoolctl import threadpool_limits

from reltask import RelevantSubtaskClassifier, TaskClusteringClassifier
from reltask.study.problems import synthetic
from reltask.study.problems.base import Seeds
from reltask.support.arrays import Array

ITERATIONS = 20


def rows(**settings: int) -> tuple[Array, Array, Array]:
    world = synthetic.SyntheticSettings(spread=1.0, test_rows=1, **settings)
    problem = next(synthetic.generate(world, [Seeds(11, "scaling", "", 0)], {}))
    return problem["X"], problem["y"], problem["tasks"]


def cost(estimator: type, data: tuple[Array, Array, Array]) -> tuple[float, int]:
    """Seconds per iteration, with the set-up shared out over them, and the peak of allocated bytes."""
    model = estimator(0, alpha=0.1, n_init=1, max_iter=ITERATIONS, tol=0, random_state=0)
    seconds = []
    for _ in range(5):
        started = time.process_time()
        model.fit(*data)
        seconds.append((time.process_time() - started) / model.n_iter_)
    tracemalloc.start()
    model.fit(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main() -> None:
    base = rows(tasks=10, source_rows=1000)
    larger = {"rows": rows(tasks=10, source_rows=10_000), "tasks": rows(tasks=91, source_rows=1000)}
    for estimator in (RelevantSubtaskClassifier, TaskClusteringClassifier):
        seconds, memory = cost(estimator, base)
        for what, data in larger.items():
            more_seconds, more_memory = cost(estimator, data)
            print(
                f"{estimator.__name__}, ten times the {what}: {more_seconds / seconds:.1f}x the time per "
                f"iteration, {more_memory / memory:.1f}x the memory"
            )

    data = rows(tasks=100, features=20, target_rows=10_000, source_rows=10_000)
    started = time.process_time()
    RelevantSubtaskClassifier(0, random_state=0).fit(*data)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    print(f"RSM, defaults, 1,000,000 x 20 x 100 tasks: {time.process_time() - started:.0f} s, {peak:.1f} GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
