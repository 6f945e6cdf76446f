"""Digests of the code, libraries and files that a result depends on."""

import hashlib
import json
import platform
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import reltask
from reltask.study.config.experiment import Experiment
from reltask.study.problems.kinds import module_of
from reltask.support.files import file_digest
from reltask.support.sources import dependencies

# Any estimator may reach these through another library.
_ALWAYS_USED = frozenset({"numpy", "scipy", "sklearn"})
# Looking these up by their import names would read the file list of every installed package.
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "yaml": "PyYAML", "rattler": "py-rattler"}


class Code(NamedTuple):
    """Every rule of ours has one as its parameter `code`."""

    sources: dict[str, str]  # module -> digest
    packages: dict[str, str]  # library -> version
    digest: str


def digest(*parts: Any) -> str:
    """What is not plain data does not count, as in Snakemake's own tracking of `params`."""
    return hashlib.sha256(json.dumps(parts, default=lambda _: None).encode()).hexdigest()[:24]


def job_key(params: Mapping[str, Any], inputs: Iterable[str]) -> str:
    """Stands for all that a job's outputs depend on. No path enters it, so a results folder can be moved."""
    return digest(dict(params.items()), [input_digest(Path(path)) for path in inputs])


def input_digest(path: Path) -> str | None:
    """Many jobs may have one large table as input, so it is read again only if it has been written to."""
    return _digest_as_of(path, path.stat().st_ctime_ns, path.stat().st_size) if path.is_file() else None


@cache
def _digest_as_of(path: Path, changed: int, size: int) -> str:
    return file_digest(path)


@cache
def code(*modules: str) -> Code:
    """`modules`, all that they import, and the files in any `templates/` beside them."""
    found = dependencies(modules)
    installed = sorted(entry for top in found.packages | _ALWAYS_USED for entry in _installed(top))
    root = Path(reltask.__file__).parents[1]
    folders = {root.joinpath(*name.split(".")[:-1], "templates") for name in found.sources}
    templates = [file_digest(file) for folder in sorted(folders) for file in sorted(folder.glob("*.*"))]
    return Code(
        dict(sorted(found.sources.items())),
        {name: version for name, version, _ in installed},
        digest(found.digest, templates, installed, platform.python_version()),
    )


def generator_code(experiment: Experiment) -> Code:
    return code("reltask.study.problems.kinds", module_of(experiment["kind"]))


def scoring_code(experiment: Experiment, *methods: str) -> Code:
    modules = ["reltask.study.fitting.methods", f"reltask.study.fitting.{experiment['scoring']}"]
    for name in methods:
        module, _, estimator = experiment["methods"][name]["estimator"].rpartition(".")
        # `reltask` itself names every estimator, and an edit to one must not refit the others.
        modules.append(reltask._HOMES.get(estimator, module) if module == "reltask" else module)
    return code(*modules)


def code_of(experiment: Experiment, *modules: str) -> Code:
    """Everything that the experiment's scores depend on, and `modules`."""
    parts = [
        code("reltask.study.fitting.score_cache", *modules),
        generator_code(experiment),
        scoring_code(experiment, *experiment["methods"]),
    ]
    return Code(
        dict(sorted(entry for part in parts for entry in part.sources.items())),
        dict(sorted(entry for part in parts for entry in part.packages.items())),
        digest([part.digest for part in parts]),
    )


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
