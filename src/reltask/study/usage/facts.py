"""The things that a job can use, and the state that each is in now.

A fact is "KIND:NAME". Its state is None if there is no such thing.

reltask  A file of this package, by its path within it.
file     Any other file. A path within the working directory is relative, so that a study can be moved.
listing  The names in a folder.
tree     The names and contents of all files below a folder.
import   What a top-level import finds: a library's version, or a file.
process  The version of Python, or the working directory.
"""

import hashlib
import json
import os
import platform
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from reltask.study.usage import libraries
from reltask.support.files import file_digest

PACKAGE = Path(__file__).parents[2]
PYTHON, WORKING_DIRECTORY = "process:python", "process:folder"
_LIBRARY = "library "  # starts the state of an import that finds one

Usage = dict[str, str | None]  # each fact with the state that it was used in


def state_of(fact: str, folder: Path | None = None) -> str | None:
    """`folder` stands for the working directory, which a job's code may have left."""
    kind, _, name = fact.partition(":")
    folder = folder or Path.cwd()
    if kind == "reltask":
        return content_digest(PACKAGE / name)
    if kind == "file":
        return content_digest(folder / name)
    if kind == "listing":
        return digest(sorted(path.name for path in _visible(folder / name)))
    if kind == "tree":
        root = folder / name
        return digest(
            sorted((str(path.relative_to(root)), content_digest(path)) for path in _files_below(root))
        )
    if kind == "import":
        return _found_by_import(name, folder)
    return platform.python_version() if fact == PYTHON else str(folder)


def is_current(usage: Usage) -> bool:
    folder = Path.cwd()
    return all(state_of(fact, folder) == state for fact, state in usage.items())


def digest(*parts: Any) -> str:
    """What is not plain data does not count, as in Snakemake's own tracking of `params`."""
    return hashlib.sha256(json.dumps(parts, default=lambda _: None).encode()).hexdigest()[:24]


def content_digest(path: Path) -> str | None:
    """Many jobs may read one large table, so it is read again only if it has been written to."""
    try:
        status = path.stat()
        return _digest_as_of(path, status.st_ctime_ns, status.st_size) if path.is_file() else None
    except OSError:
        return None


def named_paths(values: Any) -> list[Path]:
    """The files and folders that exist, of all the text among nested settings or parameters."""
    if isinstance(values, dict | list):
        return [
            path
            for value in (values.values() if isinstance(values, dict) else values)
            for path in named_paths(value)
        ]
    path = os.path.expanduser(values) if isinstance(values, str) else ""  # noqa: PTH111
    return [Path(path)] if os.path.exists(path) else []  # noqa: PTH110, unlike Path's, it takes any text


def for_provenance(usage: Usage) -> dict[str, dict[str, str]]:
    """The `packages` with their versions, and the digests of the `sources` by module and of other `files`."""
    found: dict[str, dict[str, str]] = {"packages": {}, "sources": {}, "files": {}}
    for fact, state in usage.items():
        kind, _, name = fact.partition(":")
        if state is None:
            continue
        if kind == "import" and state.startswith(_LIBRARY):
            for identity in state.removeprefix(_LIBRARY).split(", "):
                library, version, _ = identity.rsplit(" ", 2)
                found["packages"][library] = version
        elif kind in ("reltask", "file") and name.endswith(".py"):
            found["sources"][_module_name(f"reltask/{name}" if kind == "reltask" else name)] = state
        elif kind in ("file", "tree"):
            found["files"][name] = state
    return {section: dict(sorted(entries.items())) for section, entries in found.items()}


def _module_name(path: str) -> str:
    if Path(path).is_absolute() or ".." in path:
        return path
    return ".".join(Path(path).with_suffix("").parts).removesuffix(".__init__")


@cache
def _digest_as_of(path: Path, changed: int, size: int) -> str:
    return file_digest(path)


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.glob("[!.]*") if path.name != "__pycache__"]


def _files_below(folder: Path) -> Iterator[Path]:
    for path in _visible(folder):
        yield from _files_below(path) if path.is_dir() and not path.is_symlink() else [path]


@cache
def _found_by_import(name: str, folder: Path) -> str | None:
    spec = PathFinder.find_spec(name, [str(folder), *libraries.search_path()])
    if spec is None:
        return None
    places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or [])
    if installed := [found for place in places for found in libraries.distributions_of(place)]:
        return _LIBRARY + ", ".join(sorted(map(libraries.identity, installed)))
    return content_digest(Path(spec.origin)) if spec.origin else None
