"""The machine that a fit ran on, as provenance.json names it."""

import os
import platform
from collections.abc import Iterable
from functools import cache

import numpy as np
from threadpoolctl import threadpool_info

MACHINE_KEYS = ("processor", "system", "blas")

Machine = dict[str, str]


@cache
def this_machine() -> Machine:
    from llvmlite.binding import get_host_cpu_name  # slow to import

    processor = os.environ.get("NUMBA_CPU_NAME") or get_host_cpu_name()
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    kernels = sorted({library["architecture"] for library in threadpool_info() if "architecture" in library})
    return {
        "processor": f"{platform.machine()} {processor}",
        "system": platform.platform(),
        "blas": " ".join([blas["name"], blas.get("version", ""), *kernels]),
    }


def described(machines: Iterable[Machine]) -> Machine:
    """On a cluster, or in a folder that has moved, one table may have been fitted on several."""
    machines = list(machines)
    return {key: "; ".join(sorted({machine[key] for machine in machines})) for key in MACHINE_KEYS}
