"""Python trusts a .pyc whose source has the same size and date. An edit can keep both, so we do not."""

import py_compile
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import cache_from_source, source_from_cache
from pathlib import Path
from typing import Any

from reltask.study.usage.facts import PACKAGE
from reltask.study.usage.libraries import is_library, read_index

_CHECKED_BY_CONTENT = (0b11).to_bytes(4, "little")  # the second word of such a .pyc (PEP 552)

_blocks_entered: list[None] = []


def source_of(path: str) -> str:
    """The file that a .pyc stands for. Any other stands for itself."""
    with suppress(ValueError):
        return source_from_cache(path) if path.endswith(".pyc") else path
    return path


@contextmanager
def users_code_from_source() -> Iterator[None]:
    """Within it, a user's module is compiled from its source."""
    _install_hook()
    _blocks_entered.append(None)
    try:
        yield
    finally:
        _blocks_entered.pop()


def check_ours_by_content() -> None:
    """reltask has too many modules to compile for each job. Python keeps this kind of .pyc up to date."""
    for source in PACKAGE.rglob("*.py"):
        with suppress(OSError, py_compile.PyCompileError):  # it has none yet, or is not ours to write
            with Path(cache_from_source(str(source))).open("rb") as compiled:
                is_checked = compiled.read(8)[4:] == _CHECKED_BY_CONTENT
            if not is_checked:
                mode = py_compile.PycInvalidationMode.CHECKED_HASH
                py_compile.compile(str(source), doraise=True, invalidation_mode=mode)


@cache
def _install_hook() -> None:
    read_index()
    sys.addaudithook(_refuse_users_bytecode)


def _refuse_users_bytecode(event: str, arguments: tuple[Any, ...]) -> None:
    """Python reads the source if it cannot open the .pyc."""
    if event != "open" or not _blocks_entered:
        return
    path = arguments[0]
    if isinstance(path, str) and path.endswith(".pyc") and not is_library(path):
        source = source_of(path)
        if source != path and not is_library(source) and not Path(source).is_relative_to(PACKAGE):
            raise FileNotFoundError(path)
