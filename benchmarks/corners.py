"""Time and memory of `reltask fit` with default options, on tables at the edge of the stated limits.

python benchmarks/corners.py [CORNER ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

CORNERS = {  # rows, tasks, columns, classes
    "classes": (1000, 5, 10, 100),
    "classes_in_tiny_tasks": (10_000, 2000, 10, 100),
    "columns": (60, 3, 30_000 - 2, 2),
    "tiny_tasks": (50_000, 10_000, 10, 2),
}


def table(n_rows, n_tasks, n_columns, n_classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns)).round(3)
    logits = X[:, :10] @ rng.standard_normal((10, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return (
        pd.DataFrame(X).add_prefix("x").assign(task=np.arange(n_rows) % n_tasks, label=logits.argmax(axis=1))
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or CORNERS:
        with tempfile.TemporaryDirectory() as folder:
            table(*CORNERS[name]).to_csv(path := Path(folder, "table.csv"), index=False)
            command = [Path(sys.executable).with_name("reltask"), "fit", path, "--out", folder]
            command += ["--target", "0", "--outcome", "class", "--quiet"]
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            seconds = time.perf_counter() - started
            print(
                f"{name}: {seconds:.0f} s, {usage.ru_maxrss / 2**20:.1f} GB, exit status {status}", flush=True
            )
