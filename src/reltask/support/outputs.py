"""Writes a command's files without ever replacing an input, or a file that reltask did not write.

A hidden ledger beside the files lists the digest of each one written. A file may be replaced only while it
still has such a digest, so one that the user has edited since is safe too.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from reltask.support.errors import UserError
from reltask.support.files import atomic_path, file_digest

LEDGER = ".reltask-written"


def check_outputs(folder: Path, names: Iterable[str], inputs: Sequence[Path]) -> None:
    existing = next(place for place in [folder, *folder.absolute().parents] if os.path.lexists(place))
    if not existing.is_dir():
        raise UserError(f"{existing} is not a folder. Choose another --out.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UserError(f"You may not write to {existing}. Choose another --out.")
    written = _ledger(folder)
    for path in (folder / name for name in names):
        if not os.path.lexists(path):
            continue
        if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
            raise UserError(f"{path} is an input, and would be overwritten. Choose another --out.")
        if path.is_symlink() or not path.is_file() or _entry(path.name, path) not in written:
            raise UserError(
                f"{path} exists, and reltask did not write it or it has changed since. Move it away, or "
                "choose another --out."
            )


def write_outputs(
    folder: Path, writers: Mapping[str, Callable[[Path], None]], inputs: Sequence[Path]
) -> None:
    """No file is replaced until all have been written, so a failure leaves the earlier set whole."""
    with ExitStack() as stack:
        entries = set()
        for name, write in writers.items():
            scratch = stack.enter_context(atomic_path(folder / name))
            write(scratch)
            entries.add(_entry(name, scratch))
        check_outputs(folder, writers, inputs)
        # Appending keeps the old files' entries, in case we are stopped before replacing them.
        new_entries = b"".join(entry + b"\n" for entry in sorted(entries - _ledger(folder)))
        with (folder / LEDGER).open("ab") as ledger:
            ledger.write(new_entries)


def _entry(name: str, path: Path) -> bytes:
    return os.fsencode(f"{file_digest(path)}  {name}")


def _ledger(folder: Path) -> set[bytes]:
    return set((folder / LEDGER).read_bytes().splitlines()) if (folder / LEDGER).is_file() else set()
