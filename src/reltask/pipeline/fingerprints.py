"""Digests of the code, libraries and files that a result depends on."""

import hashlib
import json
import platform
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import reltask
from reltask.support.sources import dependencies

# Any estimator may reach these through another library.
_ALWAYS_USED = frozenset({"numpy", "scipy", "sklearn"})
# Looking these up by their import names would read the file list of every installed package.
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "yaml": "PyYAML", "rattler": "py-rattler"}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Code:
    sources: dict[str, str]  # module -> digest
    packages: dict[str, str]  # library -> version
    digest: str


@cache
def code(*modules: str) -> Code:
    """`modules` and everything that they import."""
    found = dependencies(modules)
    installed = sorted(entry for top in found.packages | _ALWAYS_USED for entry in _installed(top))
    return Code(
        dict(sorted(found.sources.items())),
        {name: version for name, version, _ in installed},
        digest(found.sources, installed, platform.python_version()),
    )


def template_files(module: str) -> list[Path]:
    """The files in `templates/` beside one of our modules, which no import leads to."""
    return sorted(
        Path(reltask.__file__).parent.parent.joinpath(*module.split(".")[:-1]).glob("templates/*.*")
    )


def estimator_module(path: str) -> str:
    """The narrowest module that is known to define an estimator, without importing it."""
    module, _, name = path.rpartition(".")
    return reltask._HOMES.get(name, module) if module == "reltask" else module


def commit() -> str | None:
    """The commit of the checkout or git URL that reltask runs from; None for a wheel."""
    checkout = Path(reltask.__file__).parents[2]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(checkout), "rev-parse", "--verify", "--quiet", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("reltask").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


@cache
def _installed(top: str) -> list[tuple[str, str, str]]:
    """Name, version and a digest of the file list, which tells two builds of one version apart."""
    found = list(metadata.distributions(name=_DISTRIBUTIONS.get(top, top)))[:1]
    found = found or [metadata.distribution(name) for name in metadata.packages_distributions().get(top, [])]
    return [(package.name, package.version, digest(_library_files(package))) for package in found]


def _library_files(package: metadata.Distribution) -> list[str]:
    """Without scripts, bytecode and the installer's notes, which differ between installs of one build."""
    lines = (package.read_text("RECORD") or "").splitlines()
    return sorted(
        line for line in lines if not (line.startswith("..") or ".pyc," in line or ".dist-info/" in line)
    )
