"""Tells installed libraries, which count by version, from the user's code, which counts file by file."""

import hashlib
import os
import re
import site
import sys
import sysconfig
from functools import cache
from importlib import metadata
from pathlib import Path

_TOP_LEVEL = re.compile(r"^[^/,\n]+", re.MULTILINE)  # of a path in a wheel's RECORD
_NAME_AND_VERSION = re.compile(r"^(Name|Version): *(\S+)", re.MULTILINE)
_STANDARD_LIBRARY = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))


@cache
def search_path() -> list[str]:
    """Where the workflow and each of its jobs alike look for a module, after the working directory.

    A cluster's module system may add folders of libraries by other means than PYTHONPATH.
    """
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    with_libraries = [folder for folder in sys.path if any(Path(folder).glob("*.dist-info"))]
    return list(dict.fromkeys(map(os.path.abspath, [*given, *with_libraries, *_site_folders()])))


def read_index() -> None:
    """Before a hook on `open` asks for it, since reading it opens files too."""
    for folder in search_path():
        _installed_in(folder)


def distributions_of(path: str) -> list[metadata.Distribution]:
    """Those that installed the file or folder at this absolute path. An editable install has only links."""
    for folder in search_path():
        if path.startswith(folder + os.sep):
            top_level = path[len(folder) + 1 :].partition(os.sep)[0]
            if found := _installed_in(folder).get(top_level):
                return found
    return []


def is_library(path: str) -> bool:
    if distributions_of(path):
        return True
    return path.startswith(_STANDARD_LIBRARY) and "site-packages" not in path


def identity(distribution: metadata.Distribution) -> str:
    """Its name, its version, and a digest of its files, which tells two builds of one version apart."""
    lines = (distribution.read_text("RECORD") or "").splitlines()
    # Scripts, bytecode and the installer's notes differ between installs of one build.
    files = [
        line for line in lines if not (line.startswith("..") or ".pyc," in line or ".dist-info/" in line)
    ]
    about = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    # A full parse would take most of the time.
    fields = dict(reversed(_NAME_AND_VERSION.findall(about[:2000])))
    build = hashlib.sha256(repr(sorted(files)).encode()).hexdigest()[:16]
    return f"{fields.get('Name')} {fields.get('Version')} {build}"


def _site_folders() -> list[str]:
    return [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()


@cache
def _installed_in(folder: str) -> dict[str, list[metadata.Distribution]]:
    """By the files and folders that they put directly into `folder`."""
    found: dict[str, list[metadata.Distribution]] = {}
    for distribution in metadata.distributions(path=[folder]):
        names = set(_TOP_LEVEL.findall(distribution.read_text("RECORD") or ""))
        # A system's packages may have no RECORD. Anywhere else, that marks a project's own source.
        if not names and Path(folder) in map(Path, _site_folders()):
            modules = (distribution.read_text("top_level.txt") or "").split()
            names = {module + suffix for module in modules for suffix in ("", ".py")}
        for name in names:
            found.setdefault(name, []).append(distribution)
    return found
