"""The CPU time of --all-tasks over that of one target, and the groups that it finds on several seeds.

python benchmarks/all_tasks.py TABLE --target NAME [--positive CLASS] [--folds N ...] [--seeds N]
"""

import argparse
import tempfile
import time
from typing import Any

from reltask import fit_table


def seconds(table: str, **options: Any) -> float:
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        fit_table(table, quiet=True, **options).save(folder)
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--target", required=True)
    parser.add_argument("--positive")
    parser.add_argument("--folds", type=int, nargs="*", default=[0, 5])
    parser.add_argument("--seeds", type=int, default=0)
    arguments = parser.parse_args()
    table, positive = arguments.table, arguments.positive
    seconds(table, target=arguments.target, positive=positive, folds=0)  # imports and compiles
    for folds in arguments.folds:
        one = seconds(table, target=arguments.target, positive=positive, folds=folds)
        every = seconds(table, all_tasks=True, positive=positive, folds=folds)
        print(f"--folds {folds}: one target {one:.1f} CPU-s, all tasks {every:.1f}, ratio {every / one:.2f}")
    for seed in range(arguments.seeds):
        tasks = fit_table(table, all_tasks=True, positive=positive, folds=0, seed=seed, quiet=True).tasks
        print(f"Seed {seed}: groups", tasks.groupby("group")["task"].agg(list).tolist(), flush=True)
