"""CPU time and peak memory of the adaptive and the hierarchical classifier, with RSM's time for scale.

python benchmarks/adaptive_speed.py [SIZE ...]
"""

import argparse
import resource
import time

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier, RelevantSubtaskClassifier
from reltask.problems.seeds import Seeds
from reltask.problems.synthetic import Settings, generate

# In order of memory, since a process's peak only rises.
SIZES = {
    "paper": {},
    "sources": {"tasks": 101},
    "features": {"features": 50},
    "wide": {"features": 300, "tasks": 11, "source_rows": 1000, "target_rows": 50},
    "million": {"features": 20, "tasks": 101, "source_rows": 10_000},
}
MODELS = {
    "adaptive": AdaptiveTransferClassifier(0, random_state=0),
    "hierarchical": HierarchicalClassifier(0),
    "RSM": RelevantSubtaskClassifier(0, random_state=0),
}


def seconds(size):
    problem = next(generate(Settings(spread=1.0, **SIZES[size]), [Seeds(0, "speed", size, 0)], {}))
    taken = {}
    for name, model in MODELS.items():
        started = time.process_time()
        model.fit(problem["X"], problem["y"], problem["tasks"])
        taken[name] = time.process_time() - started
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", help=f"any of {', '.join(SIZES)}; by default all")
    sizes = parser.parse_args().sizes or SIZES
    seconds("paper")  # compiles
    for size in sizes:
        taken = seconds(size)
        times = ", ".join(f"{name} {value:.3f} s" for name, value in taken.items())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{size}: {times}; adaptive / RSM {taken['adaptive'] / taken['RSM']:.1f}; peak {peak:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
