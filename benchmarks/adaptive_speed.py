"""CPU time and peak memory of the adaptive and the hierarchical classifier.

    python benchmarks/adaptive_speed.py [SIZE ...] [--against CHECKOUT]

Each size runs in a process of its own. With --against, the size `paper` also runs on the code of another
checkout, such as a `git worktree` of an earlier commit, and the ratio is printed.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier
from reltask.study.problems.base import Seeds
from reltask.study.problems.synthetic import SyntheticSettings, generate

WORLDS = {
    "sources": {"tasks": 101},
    "features": {"features": 50},
    "classes": {"classes": 10, "features": 20, "source_rows": 300},
    "wide": {"features": 300, "tasks": 11, "source_rows": 1000, "target_rows": 50},
    "million": {"features": 20, "tasks": 101, "source_rows": 10_000},
}
SIZES = ["paper", *WORLDS, "texts"]
TURNS = 4  # of each checkout, whose fastest counts: a shared machine slows single runs by half


def timed(function, *arguments, **keywords):
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def rows(replicate=0, **settings):
    problem = next(generate(SyntheticSettings(**settings), [Seeds(0, "speed", "", replicate)], {}))
    return problem["X"], problem["y"], problem["tasks"]


def adaptive():
    return AdaptiveTransferClassifier(0, random_state=0)


def paper():
    """Ten points along each of the paper's two continua, twice, with 910 rows of 5 features in 10 tasks."""
    points = [{key: float(value)} for key in ("spread", "drift") for value in np.linspace(0, 1, 10)] * 2
    problems = [rows(replicate, **point) for replicate, point in enumerate(points)]
    seconds = [timed(adaptive().fit, *problem)[1] for problem in problems]
    return {"mean": np.mean(seconds), "median": np.median(seconds)}


def world(size):
    problem = rows(spread=1.0, **WORLDS[size])
    model, first = timed(adaptive().fit, *problem)
    further = np.mean([timed(model.for_task, task)[1] for task in (1, 2, 3)])
    del model
    return {
        "adaptive": first,
        "further task": further,
        "hierarchical": timed(HierarchicalClassifier(0).fit, *problem)[1],
    }


def texts(n_texts=100_000, n_words=50_000, length=60, n_tasks=20):
    """From raw texts, with words as frequent as Zipf's law says, to a saved model."""
    from reltask import fit_table

    rng = np.random.default_rng(0)
    frequency = 1 / (10 + np.arange(n_words))
    words = rng.choice(n_words, (n_texts, length), p=frequency / frequency.sum()).astype(np.int32)
    logits = rng.normal(0, 3 / length**0.5, n_words)[words].sum(axis=1)
    names = np.array([f"w{word}" for word in range(n_words)], dtype=object)
    table = pd.DataFrame(
        {
            "task": np.where(np.arange(n_texts) < 20, 0, rng.integers(1, n_tasks, size=n_texts)),
            "label": logits > rng.logistic(size=n_texts),
            "text": [" ".join(names[text]) for text in words],
        }
    )
    del words
    return {"fit_table": timed(fit_table, table, target="0", text=["text"], folds=0)[1]}


def measure(size):
    adaptive().fit(*rows())  # compiles
    HierarchicalClassifier(0).fit(*rows())
    seconds = world(size) if size in WORLDS else {"paper": paper, "texts": texts}[size]()
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_own_process(size, checkout=None):
    environment = os.environ | ({"PYTHONPATH": str(checkout / "src")} if checkout else {})
    return json.loads(subprocess.check_output([sys.executable, __file__, size, "--here"], env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", help=f"any of {', '.join(SIZES)}; by default all")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        print(json.dumps(measure(arguments.sizes[0])))
        return
    for size in arguments.sizes or SIZES:
        seconds, peak = in_own_process(size)
        times = ", ".join(f"{name} {value:.3f} s" for name, value in seconds.items())
        print(f"{size}: {times}; peak {peak:.2f} GB", flush=True)
        if size == "paper" and arguments.against:
            pairs = [
                [in_own_process(size, own)[0] for own in (None, arguments.against)] for _ in range(TURNS)
            ]
            ours, theirs = (pd.DataFrame(runs).min() for runs in zip(*pairs, strict=True))
            print(
                "  against", ", ".join(f"{name} {ratio:.2f} times" for name, ratio in (ours / theirs).items())
            )


if __name__ == "__main__":
    main()
