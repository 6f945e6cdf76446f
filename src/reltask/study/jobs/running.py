"""What every script of the workflow wraps its work in."""

import gc
import logging
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from reltask.study.jobs.files import JOBS_LOCK, STORE
from reltask.study.jobs.fingerprints import input_digest, job_key
from reltask.support.errors import UserError
from reltask.support.files import lock
from reltask.support.outputs import write_outputs
from reltask.support.sources import source_digest

_inputs_at_start: dict[str, str | None] = {}


@contextmanager
def running(snakemake: Any) -> Iterator[Path]:
    """Yields an empty folder to write the outputs to. They move to their own once all have been written.

    All that is printed goes to the log, and only reltask's warnings and a failure's cause to the terminal.
    Import slow libraries inside the block.
    """
    # Ctrl-C ends the job at once. As an exception, Numba's compiler would turn it into a failed fit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(200_000)  # the libraries' imports would spend a fifth of their time collecting
    # Once glibc has freed a block this large, it reuses smaller ones and stops asking the system for each.
    bytes(30_000_000)
    sys.path.insert(0, str(Path.cwd()))  # where a user's own methods and worlds are
    # Sums split over threads round differently, and results must not depend on the number of cores.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM"):
        os.environ[f"{library}_THREADS"] = "1"
    threadpool_limits(1)  # for numpy, which is loaded already
    log, outputs = Path(snakemake.log[0]), list(map(Path, snakemake.output))
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    logging.getLogger("reltask").handlers = [logging.StreamHandler(terminal), logging.StreamHandler()]
    try:
        with lock(store_of(snakemake) / JOBS_LOCK, shared=True), tempfile.TemporaryDirectory() as scratch:
            check_unchanged(snakemake)
            yield Path(scratch)
            contents = {path.name: Path(scratch, path.name).read_bytes() for path in outputs}
            write_outputs(outputs[0].parent, contents, option="results_dir", key=check_unchanged(snakemake))
    except Exception as error:
        traceback.print_exc()
        cause = error if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {error}"
        print(f"Error: {cause}", file=terminal)
        sys.exit(1)
    gc.freeze()  # else Python spends half a second collecting the libraries' objects on its way out


def store_of(snakemake: Any) -> Path:
    return next(folder for folder in Path(snakemake.log[0]).parents if folder.name == STORE)


def check_unchanged(snakemake: Any) -> str:
    """Returns the job's key. A result must not be stored under that of code or data that did not make it."""
    sources = snakemake.params.code.sources
    edited = [module for module, expected in sources.items() if source_digest(module) != expected]
    inputs = {file: input_digest(Path(file)) for file in snakemake.input}
    edited = edited or [file for file, now in inputs.items() if _inputs_at_start.setdefault(file, now) != now]
    if edited:
        raise UserError(f"{', '.join(edited)} changed while the workflow was running. Run it again.")
    return job_key(snakemake.params, snakemake.input)
