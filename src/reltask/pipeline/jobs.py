"""A job, and whether its outputs can be trusted.

Files in the store carry a digest of all they depend on in their path, so one that is whole is current.
A published file has a fixed name, and is current only if its receipt says so.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reltask.support.files import file_digest, read_json, write_text

STORE = "_store"  # under results_dir
JOBS_LOCK = "jobs.lock"  # in the store; every running job holds a share of it


@dataclass(frozen=True)
class Job:
    key: str  # a digest of everything that the outputs depend on
    results: Path
    inputs: list[Path]
    outputs: list[Path]
    sources: dict[str, str] = field(default_factory=dict)  # module -> digest, to notice an edit meanwhile
    files: dict[str, str] = field(default_factory=dict)  # likewise, by path


@dataclass(frozen=True, kw_only=True)
class Publication(Job):
    """A job whose outputs the user reads."""

    receipt: Path

    def is_current(self) -> bool:
        if not all(output.is_file() for output in self.outputs):
            return False
        receipt = read_receipt(self.receipt)
        return receipt["key"] == self.key and receipt["outputs"] == self._digests()

    def write_receipt(self) -> None:
        receipt = {"key": self.key, "inputs": list(map(self.name, self.inputs)), "outputs": self._digests()}
        write_text(self.receipt, json.dumps(receipt))

    def name(self, path: Path) -> str:
        """Relative to the results folder, which can therefore be moved."""
        return path.relative_to(self.results).as_posix()

    def _digests(self) -> dict[str, str]:
        return {self.name(path): file_digest(path) for path in self.outputs}


def read_receipt(path: Path) -> dict[str, Any]:
    """One that is missing or damaged vouches for nothing."""
    return {"key": None, "inputs": [], "outputs": {}} | (read_json(path) or {})
