"""Finds code by its name, and what it depends on by reading its imports without running them."""

import ast
import hashlib
import site
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from reltask.support.errors import UserError, suggest
from reltask.support.files import file_digest


@dataclass(frozen=True)
class Dependencies:
    """`sources` maps our modules and the user's to their digests; `packages` names installed libraries."""

    sources: dict[str, str]
    packages: frozenset[str]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.sources.items())).encode()).hexdigest()


def dependencies(modules: Iterable[str]) -> Dependencies:
    """Follows `import` statements from `modules`, wherever in a file they stand."""
    sources: dict[str, str] = {}
    packages: set[str] = set()
    pending = list(modules)
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if not top.isidentifier() or name in sources or top in sys.stdlib_module_names:
            continue
        if _is_installed_library(top):
            packages.add(top)
        elif path := _locate(name)[0]:
            sources[name], imported = _read(name, path)
            pending += imported
            # A user's package may act when it is imported. Ours only name their contents.
            if top != "reltask" and "." in name:
                pending.append(name.rpartition(".")[0])
    return Dependencies(sources, frozenset(packages))


def import_named(path: str, what: str) -> Any:
    """The class or function that a user named as MODULE.NAME."""
    module_name, _, name = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        raise UserError(f"{path!r} is not an import path, such as sklearn.linear_model.LogisticRegression.")
    try:
        module = import_module(module_name)
    except Exception as error:  # the module may be the user's, with any mistake in it
        raise UserError(f"{module_name} cannot be imported: {type(error).__name__}: {error}") from error
    found = getattr(module, name, None)
    if not (isinstance(found, type) if what == "class" else callable(found)):
        raise UserError(f"{module_name} has no {what} {name!r}. {suggest(name, dir(module))}")
    return found


def source_path(module: str) -> Path | None:
    return _locate(module)[0]


def source_digest(module: str) -> str | None:
    """The digest of a module's file as it is now."""
    path = source_path(module)
    return file_digest(path) if path and path.exists() else None


@cache
def _is_installed_library(top: str) -> bool:
    path, folders = _locate(top)
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    places = [path] if path else map(Path, folders)
    return top != "reltask" and any(place.is_relative_to(folder) for place in places for folder in libraries)


@cache
def _locate(name: str) -> tuple[Path | None, list[str]]:
    """A module's file and the folders of its submodules, without importing its parents."""
    parent, _, last = name.rpartition(".")
    spec = PathFinder.find_spec(last, _locate(parent)[1]) if parent else find_spec(name)
    if spec is None:
        return None, []
    path = Path(spec.origin) if spec.origin and spec.has_location else None
    return path, list(spec.submodule_search_locations or [])


@cache
def _read(name: str, path: Path) -> tuple[str, list[str]]:
    content = path.read_bytes()
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    try:
        imported = list(_imports(ast.parse(content, path), package)) if path.suffix == ".py" else []
    except SyntaxError:  # importing it will tell the user where
        imported = []
    return hashlib.sha256(content).hexdigest(), imported


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)
        elif not isinstance(node, ast.expr):  # most nodes are, and none of those holds an import
            yield from _imports(node, package)
