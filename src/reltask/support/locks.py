"""File locks that the operating system releases when their holder dies, so none is ever stale."""

import fcntl
from pathlib import Path
from typing import IO


def lock(path: Path, *, shared: bool = False, wait: bool = True) -> IO[str]:
    """Holds the lock until the returned file is closed. Without `wait`, may raise BlockingIOError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        file.close()
        raise
    return file
