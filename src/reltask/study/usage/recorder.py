"""Watches a job, through Python's audit events and its import statements.

reltask's own files and the libraries count for everything that the job does. The user's files count only for
the parts of it that reach them, such as one method, so that an edit to one method refits no other. A part
reaches what it opens or imports, and all that those modules have opened or imported for any part.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from threading import get_ident, main_thread
from traceback import walk_stack
from types import FrameType
from typing import Any

from reltask.study.usage import libraries, watching
from reltask.study.usage.bytecode import source_of
from reltask.study.usage.facts import PACKAGE, PYTHON, WORKING_DIRECTORY, Usage, state_of
from reltask.study.usage.workers import WorkerReports
from reltask.support.errors import UserError
from reltask.support.imports import import_named

_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect", "subprocess.Popen"})
_WRITES = os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_CREAT
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/")  # they differ between a cluster's nodes
_COMPILED = (".pyc", ".nbi", ".nbc")
_OURS = str(PACKAGE) + os.sep


class Recorder:
    def __init__(self, store: Path, scratch: Path) -> None:
        """`store` is the workflow's own folder, whose files are declared inputs. `scratch` is the job's."""
        self._scratch = scratch
        self._store, self._folder, self._started = store.absolute(), Path.cwd(), time.time_ns()
        self._states: Usage = {}  # each as it was when first used
        self._uses: dict[str, set[str]] = defaultdict(set)  # by a part's name, or by the fact of a module
        self._part = ""
        self._written: set[str] = set()
        self._maybe_written: set[str] = set()  # what the job may change by means that raise no event
        self._loaded_before = set(sys.modules) - {"numpy"}
        self._imports_seen: set[Any] = set()
        self._workers: WorkerReports | None = None
        self._looking_threads: set[int] = set()  # the recorder opens files too

    def start(self) -> None:
        """For the rest of the process, since an audit hook cannot be removed."""
        libraries.read_index()
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "reltask" and module.__file__:
                self._on_read(module.__file__)

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS:
                self._on_event(event, arguments)

        watching.watch_import_module(self._on_import)
        sys.addaudithook(on_event)

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        outer, self._part = self._part, name
        try:
            yield
        finally:
            self._part = outer

    def note(self, paths: Iterable[Path], may_be_outputs: bool = False) -> None:
        """Files and folders that the present part may read by any means, such as those its settings name.

        With `may_be_outputs`, a folder that the job writes to does not count as a whole.
        """
        with self._looking():
            for path in paths:
                holds_the_run = any(
                    own.resolve().is_relative_to(path.resolve()) for own in (self._store, self._folder)
                )
                if not holds_the_run:
                    fact = self._fact("tree" if path.is_dir() else "file", path)
                    self._add(fact, [self._part])
                    if may_be_outputs and path.is_dir():
                        self._maybe_written.add(fact)

    def include(self, usage: Usage) -> None:
        """What went into a result that this job takes over."""
        for fact, state in usage.items():
            if self._states.setdefault(fact, state) != state and not _is_of_a_folder(fact):
                raise _changed([fact])

    def common(self) -> Usage:
        """Python, reltask and the libraries, as far as they have been loaded."""
        self._take_workers_reports()
        loaded = {name for name in sys.modules.keys() - self._loaded_before if "." not in name}
        with self._looking():
            installed = [f"import:{name}" for name in loaded if _is_installed(sys.modules[name])]
            for fact in [PYTHON, *installed]:
                self._add(fact, ["common"])
        return self._reached_from("common")

    def of_part(self, name: str) -> Usage:
        """Beyond what is common."""
        return self._reached_from(name)

    def everything(self) -> Usage:
        self.common()
        return dict(sorted(self._states.items()))

    def check_unchanged(self) -> None:
        """A result must not be stored beside the digest of code or data that did not make it."""
        self._take_workers_reports()
        with self._looking():
            now = {fact: state_of(fact, self._folder) for fact in list(self._states)}
        edited = []
        for fact in (fact for fact, state in now.items() if state != self._states[fact]):
            if _is_of_a_folder(fact):  # a job's own files may land in it
                self._states[fact] = now[fact]
            elif fact in self._maybe_written:
                self._forget(fact)
            else:
                edited.append(fact)
        if edited:
            raise _changed(edited)

    def _watch_the_users_code(self) -> None:
        """Not before any of it is read, since the wrappers slow the libraries."""
        if self._workers is None:
            self._workers = WorkerReports(self._scratch / ".opened by workers")
            watching.watch_import_statements(self._on_import)
            watching.watch_stat(self._on_stat)

    def _take_workers_reports(self) -> None:
        """A worker may serve one part after another, so what it opens counts for all."""
        with self._looking():
            for opened, flags in self._workers.new() if self._workers else []:
                path = source_of(opened)
                if flags & _WRITES:
                    self._forget(self._fact("file", opened))
                elif not (path.startswith(_OURS) or self._is_ignored(path)) and Path(path).is_file():
                    self._add_read(path, "file", ["common"], may_write=bool(flags & os.O_RDWR))

    def _on_stat(self, caller: FrameType, path: Any) -> None:
        if _is_users(caller.f_code.co_filename) and not os.path.isdir(path):  # noqa: PTH112
            self._on_read(path, may_write=True)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            command = arguments[1] if isinstance(arguments[1], list | tuple) else [arguments[1]]
            for word in (word for part in command for word in [part, *os.fsdecode(part).split()]):
                if os.path.isfile(word):  # noqa: PTH113, unlike Path's, it takes any text
                    self._on_read(word, may_write=True)
        elif event == "os.rename":
            self._forget(self._fact("file", arguments[1]))
        elif isinstance(arguments[0], int):  # a file that is open already
            return
        elif event == "sqlite3.connect":
            self._on_read(arguments[0], may_write=True)
        elif event != "open":
            self._on_read(arguments[0] or ".", kind="listing")
        elif arguments[2] & _WRITES:
            self._forget(self._fact("file", arguments[0]))
        else:
            self._on_read(arguments[0], may_write=bool(arguments[2] & os.O_RDWR))

    def _on_read(self, given: Any, kind: str = "file", may_write: bool = False) -> None:
        if get_ident() in self._looking_threads:
            return
        with self._looking():
            path = os.path.join(os.getcwd(), os.fsdecode(given))  # noqa: PTH109, PTH118, for speed
            if not path.startswith(_OURS) and libraries.is_library(path):
                return
            path = source_of(path)
            if path.startswith(_OURS):
                if kind == "file":
                    self._add(f"reltask:{Path(path).relative_to(PACKAGE).as_posix()}", ["common"])
            elif not self._is_ignored(path) and (owners := self._owners(kind)):
                self._add_read(path, kind, owners, may_write)
                self._watch_the_users_code()

    def _add_read(self, path: str, kind: str, owners: list[str], may_write: bool) -> None:
        fact = self._fact(kind, path)
        if fact not in self._states and (may_write or _changed_at(path) > self._started):
            self._maybe_written.add(fact)
        self._add(fact, owners)

    def _on_import(self, caller: FrameType, name: str, package: str | None, fromlist: Iterable[str]) -> None:
        importer = caller.f_code.co_filename
        is_users = _is_users(importer)
        if get_ident() in self._looking_threads or not (is_users or caller.f_code is import_named.__code__):
            return
        owner = self._fact("file", importer) if is_users else self._part
        if (key := (owner, name, package, *fromlist)) in self._imports_seen:
            return
        self._imports_seen.add(key)
        with self._looking():
            parts = resolve_name(name, package or caller.f_globals.get("__package__") or "top").split(".")
            if parts[0] in sys.stdlib_module_names or parts[0] == "reltask":
                return
            self._add(f"import:{parts[0]}", [owner])
            names = [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
            for module in map(sys.modules.get, [*names, *(f"{names[-1]}.{member}" for member in fromlist)]):
                if _is_users(file := getattr(module, "__file__", None) or "<none>"):
                    self._add(self._fact("file", file), [owner])

    def _owners(self, kind: str) -> list[str]:
        """The present part, and the user's modules that are running. None if none of those asked."""
        frames = [frame for frame, _ in walk_stack(sys._getframe())]
        if (main := main_thread().ident) and main != get_ident():  # a thread works for the main one
            frames += [frame for frame, _ in walk_stack(sys._current_frames()[main])]
        modules: list[str] = []
        for frame in frames:
            file = frame.f_code.co_filename
            if _is_users(file):
                modules.append(self._fact("file", file))
            elif not modules and _looks_around_for_itself(frame, kind):
                return []
            elif not modules and frame.f_code is import_named.__code__:
                return [self._part]
        return [self._part, *modules] if modules else []

    def _is_ignored(self, path: str) -> bool:
        if libraries.is_library(path) or path.startswith(_SYSTEM_FOLDERS) or path.endswith(_COMPILED):
            return True
        return Path(path).is_relative_to(self._store)

    def _fact(self, kind: str, given: Any) -> str:
        path = Path(os.fsdecode(given)).absolute()
        return f"{kind}:{path.relative_to(self._folder) if path.is_relative_to(self._folder) else path}"

    def _add(self, fact: str, owners: Iterable[str]) -> None:
        if fact in self._written:
            return
        if fact not in self._states:
            self._states[fact] = state_of(fact, self._folder)
        for owner in owners:
            self._uses[owner].add(fact)
        # In a copy of the study, the same code may arrive at another absolute path.
        if Path(fact.partition(":")[2]).is_absolute():
            self._add(WORKING_DIRECTORY, [fact])

    def _forget(self, fact: str) -> None:
        """A file that the job writes is none of its inputs."""
        folders = {f"tree:{folder}" for folder in Path(fact.partition(":")[2]).parents}
        for written in [fact, *(folders & self._maybe_written)]:
            self._written.add(written)
            self._states.pop(written, None)

    def _reached_from(self, owner: str) -> Usage:
        reached: set[str] = set()
        pending = [owner]
        while pending:
            new = self._uses[pending.pop()] - reached
            reached |= new
            pending += new
        return {fact: self._states[fact] for fact in sorted(reached) if fact in self._states}

    @contextmanager
    def _looking(self) -> Iterator[None]:
        newly = {get_ident()} - self._looking_threads
        self._looking_threads |= newly
        try:
            yield
        finally:
            self._looking_threads -= newly


@cache
def _is_users(file: str) -> bool:
    """The job's own script is a copy that Snakemake makes, and whose `__file__` it changes."""
    is_script = file == getattr(sys.modules["__main__"].__loader__, "path", None)
    return not (file.startswith(("<", _OURS)) or is_script or libraries.is_library(file))


def _is_installed(module: Any) -> bool:
    return bool(libraries.distributions_of(getattr(module, "__file__", None) or ""))


def _looks_around_for_itself(frame: FrameType, kind: str) -> bool:
    """As a library does while it is imported, and Python when it searches for a module or its version."""
    code = frame.f_code
    searches = "importlib" in code.co_filename and (kind == "listing" or "metadata" in code.co_filename)
    return searches or code.co_name == "<module>"


def _is_of_a_folder(fact: str) -> bool:
    return fact.startswith(("listing:", "tree:"))


def _changed_at(path: str) -> int:
    try:
        return Path(path).stat().st_ctime_ns
    except OSError:
        return time.time_ns()  # whoever makes it from now on may be the job


def _changed(facts: list[str]) -> UserError:
    names = ", ".join(fact.partition(":")[2] for fact in facts)
    return UserError(f"{names} changed while the workflow was running. Run it again.")
