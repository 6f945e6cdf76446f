"""What every script of the workflow wraps its work in."""

import gc
import logging
import os
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from reltask.pipeline.jobs import JOBS_LOCK, STORE, Job, Publication
from reltask.support.errors import UserError
from reltask.support.files import file_digest
from reltask.support.locks import lock
from reltask.support.outputs import write_outputs
from reltask.support.sources import source_digest

# Sums split over threads round differently, and results must not depend on the number of cores.
_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


@contextmanager
def running(job: Job, log: str) -> Iterator[Callable[[], None]]:
    """Sends all output to `log`, and only reltask's warnings and a failure's cause to the terminal too.

    Import numpy inside the block, where its threads are limited. Call what this yields before storing a
    result: it raises if the job's code or input has been edited since the run was planned.
    """
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    sys.path.insert(0, str(Path.cwd()))  # where a user's own methods are
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    with Path(log).open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    logging.getLogger("reltask").handlers = [logging.StreamHandler(terminal), logging.StreamHandler()]
    try:
        with lock(job.results / STORE / JOBS_LOCK, shared=True):
            _check_unchanged(job)
            yield partial(_check_unchanged, job)
    except Exception as error:
        traceback.print_exc()
        cause = error if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {error}"
        print(f"Error: {cause}", file=terminal)
        sys.exit(1)
    gc.freeze()  # else Python spends half a second collecting the libraries' objects on its way out


@contextmanager
def publishing(job: Publication, log: str) -> Iterator[Path]:
    """Yields an empty folder that stands for the outputs' own. They move once all have been written."""
    folder = job.outputs[0].parent
    with running(job, log) as check_unchanged, tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        check_unchanged()
        writers = {path.name: partial(shutil.copyfile, Path(scratch, path.name)) for path in job.outputs}
        write_outputs(folder, writers, [], "results_dir")
        job.write_receipt()


def _check_unchanged(job: Job) -> None:
    """A result must not be stored under the digest of code or data that it was not made from."""
    edited = [module for module, expected in job.sources.items() if source_digest(module) != expected]
    edited += [file for file, expected in job.files.items() if file_digest(Path(file)) != expected]
    if edited:
        raise UserError(f"{', '.join(edited)} changed while the workflow was running. Run it again.")
