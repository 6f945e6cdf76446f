"""What code a module depends on, found by reading its imports without running them."""

import ast
import hashlib
import site
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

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


def source_digest(module: str) -> str | None:
    """The digest of a module's file as it is now."""
    path = _locate(module)[0]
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
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)
