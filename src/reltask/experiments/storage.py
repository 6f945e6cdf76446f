"""A batch of problems on disk: an .npz file whose arrays are named `replicate/name`."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from reltask.problems.base import Problem
from reltask.support.files import atomic_path


def write_problems(problems: Iterable[tuple[int, Problem]], path: Path) -> None:
    """Holds one problem in memory at a time."""
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for replicate, problem in problems:
            for name, array in problem.items():
                member = zipfile.ZipInfo(f"{replicate}/{name}.npy")
                member.compress_type = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
                with archive.open(member, "w", force_zip64=True) as file:
                    np.lib.format.write_array(file, array, allow_pickle=False)


def read_problem(path: Path, replicate: int) -> Problem:
    prefix = f"{replicate}/"
    with np.load(path) as arrays:
        return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
