"""What every script of the workflow wraps its work in."""

import gc
import logging
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from threadpoolctl import threadpool_limits

from reltask.study.jobs.files import JOBS_LOCK, STORE
from reltask.study.jobs.keys import JobFiles, recorded_usage
from reltask.study.usage.bytecode import users_code_from_source
from reltask.study.usage.facts import content_digest
from reltask.study.usage.recorder import Recorder
from reltask.support.errors import UserError
from reltask.support.files import lock
from reltask.support.outputs import write_outputs


@dataclass(frozen=True)
class Job:
    results: Path
    folder: Path  # empty, to write the outputs to; they move to their own once all have been written
    recorder: Recorder

    def inherit(self, inputs: Iterable[str]) -> None:
        """Counts what other jobs used to make these files as used by this one, for its provenance."""
        for path in inputs:
            self.recorder.include(recorded_usage(self.results, Path(path)) or {})


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """All that is printed goes to the log, and only reltask's warnings and a failure's cause to the terminal.

    Import slow libraries inside the block.
    """
    _prepare_process()
    terminal = _print_to(Path(snakemake.log[0]))
    files = JobFiles.of(snakemake)
    store = files.results / STORE
    try:
        with lock(store / JOBS_LOCK, shared=True), tempfile.TemporaryDirectory() as scratch:
            # The recorder sees to the user's files.
            inputs = {
                path: content_digest(path) for path in files.inputs if path.is_relative_to(files.results)
            }
            recorder = Recorder(store, Path(scratch))
            recorder.start()
            with users_code_from_source():
                yield Job(files.results, Path(scratch), recorder)
            recorder.check_unchanged()
            if edited := [str(path) for path, before in inputs.items() if content_digest(path) != before]:
                raise UserError(f"{', '.join(edited)} changed while the workflow was running. Run it again.")
            usage = recorder.everything()
            files.record(usage)
            contents = {path.name: Path(scratch, path.name).read_bytes() for path in files.outputs}
            write_outputs(files.outputs[0].parent, contents, option="results_dir", key=files.key(usage))
    except Exception as error:
        traceback.print_exc()
        cause = error if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {error}"
        print(f"Error: {cause}", file=terminal)
        sys.exit(1)
    gc.freeze()  # else Python spends half a second collecting the libraries' objects on its way out


def _prepare_process() -> None:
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


def _print_to(log: Path) -> IO[str]:
    """Returns the terminal."""
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    logging.getLogger("reltask").handlers = [logging.StreamHandler(terminal), logging.StreamHandler()]
    return terminal
