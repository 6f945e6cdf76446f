"""`reltask init`."""

import os
import shlex
from pathlib import Path

from reltask.support.errors import UserError
from reltask.support.files import atomic_path

# pyproject.toml puts the same paths into the wheel, under reltask/starter.
STARTER = ("Snakefile", "config", "examples", "profiles", "requirements.txt", "workflow")


def init(folder: str) -> None:
    missing = {}
    for name, content in _starter_files().items():
        path = Path(folder, name)
        if blocking := [up for up in path.parents if os.path.lexists(up) and not up.is_dir()]:
            raise UserError(f"{blocking[0]} is not a folder. Nothing was written; choose another folder.")
        if not os.path.lexists(path):
            missing[path] = content
        elif not path.is_file() or path.read_bytes() != content:
            raise UserError(
                f"{path} exists and differs from reltask's. Nothing was written; choose another folder."
            )
    for path, content in missing.items():
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
    print(f"The workflow is in {folder}, and config/README.md there explains every setting.")
    print("requirements.txt pins the versions that made the published results. To run it:")
    print(f"  cd {shlex.quote(folder)}\n  snakemake --cores 2")


def _starter_files() -> dict[Path, bytes]:
    package = Path(__file__).resolve().parents[1]
    root = package / "starter" if (package / "starter").is_dir() else package.parents[1]  # as in a clone
    if not all((root / name).exists() for name in STARTER):
        raise UserError("This installation lacks the workflow's files. Install reltask again.")
    paths = (path for name in STARTER for path in [root / name, *sorted((root / name).rglob("*"))])
    names = (path.relative_to(root) for path in paths if path.is_file())
    return {
        name: (root / name).read_bytes()
        for name in names
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }
