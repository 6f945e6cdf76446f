"""Files that several processes share: a reader sees all of one or nothing, and no lock is ever stale."""

import hashlib
import json
import math
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_SECONDS_BETWEEN_TRIES = 0.02


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path beside `path` that replaces it when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_partial_files(folder: Path, *, recursive: bool = False) -> None:
    """Removes what `atomic_path` left behind in a process that was killed."""
    for path in (folder.rglob if recursive else folder.glob)(".*.partial"):
        if re.fullmatch(r"\..+\.[0-9a-f]{32}\.partial", path.name):
            path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_json(path: Path) -> Any:
    """None for a file that is missing or damaged, of the kind that can be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lock(path: Path, *, shared: bool = False, timeout: float = math.inf) -> IO[str]:
    """Held until the file is closed or its holder dies. Raises BlockingIOError after `timeout` seconds."""
    import portalocker  # slow to import, and reading needs no lock

    path.parent.mkdir(parents=True, exist_ok=True)
    flags = (portalocker.LOCK_SH if shared else portalocker.LOCK_EX) | portalocker.LOCK_NB
    file, deadline = path.open("a+"), time.monotonic() + timeout
    while True:
        try:
            portalocker.lock(file, flags)
            return file
        except portalocker.LockException as error:
            is_held = isinstance(error, portalocker.AlreadyLocked)
            if not is_held or time.monotonic() >= deadline:
                file.close()
                raise (BlockingIOError if is_held else OSError)(
                    f"{path} cannot be locked: {error}"
                ) from error
        time.sleep(_SECONDS_BETWEEN_TRIES)
