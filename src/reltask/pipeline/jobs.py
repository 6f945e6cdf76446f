"""A job and its ticket, the JSON file that tells `reltask.cli.jobs` what to do.

Files in the store carry a digest of all they depend on in their path, so one that exists is current.
A published file has a fixed name, and is current only if its receipt says so.
"""

import json
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reltask.support.files import file_digest, write_text

JOBS_LOCK = "jobs.lock"  # in the store; every running job holds a share of it
_LONG_AGO = 10**9  # seconds since 1970


@dataclass(frozen=True)
class Job:
    stage: str
    key: str  # a digest of everything that the outputs depend on
    store: Path
    arguments: dict[str, Any]
    inputs: list[Path]
    outputs: list[Path]
    sources: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    receipt: Path | None = None  # of a job that publishes

    @property
    def ticket(self) -> Path:
        return self.store / "tickets" / f"{self.key}.json"

    def is_current(self) -> bool:
        if not all(output.exists() for output in self.outputs):
            return False
        if self.receipt is None:
            return True
        receipt = read_receipt(self.receipt)
        return receipt.get("key") == self.key and receipt["outputs"] == _digests(self.store, self.outputs)

    def write_ticket(self) -> None:
        """Snakemake redoes a published file whose ticket is newer, so the date marks it as outdated."""
        outdated = self.receipt is not None and not self.is_current()
        # Snakemake overlooks a newer file whose content it has seen before.
        text = json.dumps(vars(self) | {"outdated_at": time.time_ns() if outdated else None}, default=str)
        if not (self.ticket.exists() and self.ticket.read_text(encoding="utf-8") == text):
            write_text(self.ticket, text)
        if self.receipt and not outdated:
            os.utime(self.ticket, (_LONG_AGO, _LONG_AGO))


def read_receipt(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def write_receipt(ticket: dict[str, Any]) -> None:
    store = Path(ticket["store"])
    receipt = {
        "key": ticket["key"],
        "inputs": [_published_name(store, Path(path)) for path in ticket["inputs"]],
        "outputs": _digests(store, map(Path, ticket["outputs"])),
    }
    write_text(Path(ticket["receipt"]), json.dumps(receipt))


def _published_name(store: Path, path: Path) -> str:
    """Relative to the results folder, which can therefore be moved."""
    return path.relative_to(store.parent).as_posix()


def _digests(store: Path, paths: Iterable[Path]) -> dict[str, str]:
    return {_published_name(store, path): file_digest(path) for path in paths}
