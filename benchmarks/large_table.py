"""Time and peak memory of `reltask fit` and `reltask predict` on a large generated CSV file.

python benchmarks/large_table.py [--rows N] [options of reltask fit, such as --folds 0]
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

FEATURES, SOURCES, TARGET_ROWS = 20, 100, 100
ROWS_PER_BATCH = 20_000


def write_table(path: Path, rows: int) -> None:
    """Half of each source's rows follow the target. In batches, since a child inherits our peak memory."""
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((1 + SOURCES, FEATURES))
    with path.open("wb") as file:
        for first in range(0, rows, ROWS_PER_BATCH):
            row = np.arange(first, min(rows, first + ROWS_PER_BATCH))
            tasks = np.where(row < TARGET_ROWS, 0, 1 + row % SOURCES)
            X = rng.standard_normal((len(row), FEATURES))
            logits = np.einsum("ij,ij->i", X, weights[tasks * rng.integers(2, size=len(row))])
            columns = {"task": tasks, "label": logits > rng.logistic(size=len(row))}
            columns |= {f"x{number}": column for number, column in enumerate(X.T)}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=first == 0))


def measure(*arguments: str) -> None:
    command = [sys.executable, "-c", "import sys; from reltask.cli.main import main; sys.exit(main())"]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, [*command, *arguments], os.environ), 0)
    if status:
        sys.exit(f"reltask {arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{arguments[0]}: {time.perf_counter() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-s, "
        f"peak memory {peak / 1e9:.2f} GB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments, fit_options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        write_table(table, arguments.rows)
        print(
            f"{arguments.rows:,} rows x {FEATURES} features, {table.stat().st_size / 1e6:.0f} MB", flush=True
        )
        measure("fit", str(table), "--target", "0", "--out", folder, *fit_options)
        measure("predict", f"{folder}/model.json", str(table), "--out", f"{folder}/predicted.csv")
