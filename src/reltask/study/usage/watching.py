"""Uses of files and modules that raise no audit event, and so need a wrapper around Python's own function."""

import builtins
import importlib
import os
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

# The caller, the module's name, the package that a relative name is in, and the names imported from it.
OnImport = Callable[[FrameType, str, str | None, Iterable[str]], None]

_PATH_MODULES = {"genericpath", "posixpath", "ntpath", "pathlib"}


def watch_import_module(on_import: OnImport) -> None:
    """A module that is loaded already opens no file, so only its import shows that it is used."""
    import_module = importlib.import_module

    def watched(name: str, package: str | None = None) -> Any:
        try:
            return import_module(name, package)
        finally:
            on_import(sys._getframe(1), name, package, ())

    importlib.import_module = watched


def watch_import_statements(on_import: OnImport) -> None:
    import_statement = builtins.__import__

    def watched(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            return import_statement(name, globals, locals, fromlist, level)
        finally:
            on_import(sys._getframe(1), "." * level + name, None, fromlist or ())

    builtins.__import__ = watched


def watch_stat(on_stat: Callable[[FrameType, Any], None]) -> None:
    """Code that asks whether a file exists, or how old it is, depends on it as much as code that reads it."""
    stat = os.stat

    def watched(path: Any, **options: Any) -> os.stat_result:
        caller = sys._getframe(1)
        while caller.f_back and caller.f_globals.get("__name__", "").partition(".")[0] in _PATH_MODULES:
            caller = caller.f_back
        if isinstance(path, str | bytes | os.PathLike):
            on_stat(caller, path)
        return stat(path, **options)

    for capable in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if stat in capable:
            capable.add(watched)
    os.stat = watched
