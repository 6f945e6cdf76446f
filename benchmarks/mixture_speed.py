"""RSM and TCM beside the textbook version: `python benchmarks/mixture_speed.py [--scales 1 10 100]`.

Both get the same problems, number of starts and iteration cap. Ours is timed through the whole of `fit`.
"""

import argparse
import time

import numpy as np
import textbook
from threadpoolctl import threadpool_limits

from reltask import RelevantSubtaskClassifier, TaskClusteringClassifier
from reltask.study.problems import synthetic
from reltask.study.problems.base import Seeds

# Each model in the world of its own assumptions, where an optimum is worth finding.
MODELS = {
    "RSM": (RelevantSubtaskClassifier, textbook.rsm, {"spread": 1.0}),
    "TCM": (TaskClusteringClassifier, textbook.tcm, {"drift": 1.0}),
}
SAME_OBJECTIVE = 1e-6  # relative


def compare(name: str, scale: int, options: argparse.Namespace) -> str:
    estimator, plain, world = MODELS[name]
    alpha = options.alpha if scale == 1 else 0.0
    settings = synthetic.SyntheticSettings(
        target_rows=10 * scale, source_rows=100 * scale, test_rows=1, **world
    )
    seeds = [Seeds(options.seed, "speed", name, replicate) for replicate in range(options.problems)]
    measured = []
    for replicate, problem in enumerate(synthetic.generate(settings, seeds, {})):
        data = problem["X"], problem["y"], problem["tasks"]
        model = estimator(
            0, alpha=alpha, n_init=options.starts, max_iter=options.max_iter, random_state=replicate
        )
        if not replicate:
            model.fit(*data)  # loads the compiled code
        started = time.process_time()
        ours = model.fit(*data).objective_
        between = time.process_time()
        theirs = textbook.fit(plain(*data, alpha), options.starts, options.max_iter, replicate)
        measured.append((between - started, time.process_time() - between, (ours - theirs) / theirs))
    our_time, their_time, excess = np.array(measured).T
    # A fit that ends worse than the textbook's has not reached it, however fast it was.
    reached = excess <= SAME_OBJECTIVE
    return (
        f"| {name} | {len(data[1]):,} | {alpha:g} | {1e3 * np.median(their_time):,.0f} ms "
        f"| {1e3 * np.median(our_time):,.1f} ms | {np.median(their_time / our_time * reached):.0f}x "
        f"| {reached.sum()} of {len(reached)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10, 100], help="times the paper's rows")
    parser.add_argument("--problems", type=int, default=20)
    parser.add_argument("--starts", type=int, default=2)
    parser.add_argument("--max-iter", type=int, default=500)
    parser.add_argument("--alpha", type=float, default=0.1, help="the prior at the paper's size")
    parser.add_argument("--seed", type=int, default=11)
    options = parser.parse_args()
    print("| Model | Rows | alpha | Textbook | reltask | Median ratio | Objective as good or better |")
    print("|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for scale in options.scales:
            for name in MODELS:
                print(compare(name, scale, options), flush=True)


if __name__ == "__main__":
    main()
