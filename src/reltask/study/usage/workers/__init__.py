"""Has the Python processes that a job starts, such as joblib's workers, report the files that they open."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from reltask.study.usage.workers.sitecustomize import REPORT_VARIABLE, report_to


class WorkerReports:
    def __init__(self, path: Path) -> None:
        """Holds for every process that is started or forked from now on."""
        self._path, self._bytes_taken = path, 0
        path.touch()
        os.environ[REPORT_VARIABLE] = str(path)
        search_path = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=partial(report_to, str(path)))

    def new(self) -> Iterator[tuple[str, int]]:
        """Each path that was opened since the last call, with the flags of `os.open`."""
        with self._path.open("rb") as file:
            file.seek(self._bytes_taken)
            *reports, _ = file.read().split(b"\0")
        for report in reports:
            self._bytes_taken += len(report) + 1
            flags, _, path = os.fsdecode(report).partition(" ")
            yield path, int(flags)
