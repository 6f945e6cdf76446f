"""Writes results without ever replacing or removing an input, or a file that reltask did not write.

A hidden ledger beside the files lists the digest of each one written. A file may be replaced only while it
still has such a digest, so one that the user has edited since is safe too. The workflow also enters the key
of the job that wrote a file, by which it knows whether the file is current.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from reltask.support.errors import UserError
from reltask.support.files import atomic_path, file_digest, lock

LEDGER = ".reltask-written"


class _Entry(NamedTuple):
    """A line of the ledger is "DIGEST  NAME", or "DIGEST KEY  NAME"."""

    digest: str
    key: str
    name: str

    def line(self) -> bytes:
        return os.fsencode(f"{self.digest} {self.key}".strip() + f"  {self.name}\n")


def check_outputs(
    folder: Path,
    names: Iterable[str],
    inputs: Sequence[Path],
    option: str = "--out",
    vouched: Collection[Path] = (),
) -> None:
    """`option` is what chooses the folder. `vouched` files count as ours although the ledger lacks them."""
    existing = next(place for place in [folder, *folder.absolute().parents] if os.path.lexists(place))
    if not existing.is_dir():
        raise UserError(f"{existing} is not a folder. Choose another {option}.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UserError(f"You may not write to {existing}. Choose another {option}.")
    for path in (folder / name for name in names):
        if _is_input(path, inputs):
            raise UserError(f"{path} is an input, and would be overwritten. Choose another {option}.")
        if os.path.lexists(path) and path not in vouched and not _keys_of(path):
            raise UserError(
                f"{path} exists, and reltask did not write it or it has changed since. Move it away, or "
                f"choose another {option}."
            )


def write_outputs(
    folder: Path,
    contents: Mapping[str, str | bytes],
    inputs: Sequence[Path] = (),
    option: str = "--out",
    key: str = "",
) -> None:
    """No file is replaced until all have been written, so a failure leaves the earlier set whole."""
    check_outputs(folder, contents, inputs, option)
    with ExitStack() as stack:
        entries = set()
        for name, content in contents.items():
            scratch = stack.enter_context(atomic_path(folder / name))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
            entries.add(_Entry(file_digest(scratch), key, name))
        _record(folder, entries)


def remove_outputs(paths: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Passes over any file that is not ours to remove."""
    for path in paths:
        if _keys_of(path) and not _is_input(path, inputs):
            path.unlink()


def is_current(paths: Iterable[Path], key: str) -> bool:
    return all(key in _keys_of(path) for path in paths)


def adopt(path: Path) -> None:
    """Enters a file as ours, as it is now."""
    _record(path.parent, {_Entry(file_digest(path), "", path.name)})


def was_ever_written(path: Path) -> bool:
    return any(entry.name == path.name for entry in _ledger(path.parent))


def written_files(folder: Path) -> set[Path]:
    """Those that are still as we wrote them."""
    return {path for path in {folder / entry.name for entry in _ledger(folder)} if _keys_of(path)}


def was_edited(path: Path) -> bool:
    return path.is_file() and was_ever_written(path) and not _keys_of(path)


def has_lost_a_file(folder: Path) -> bool:
    return any(entry.name and not (folder / entry.name).exists() for entry in _ledger(folder))


def forget_missing(folder: Path) -> None:
    lines = sorted(entry.line() for entry in _ledger(folder) if (folder / entry.name).is_file())
    with atomic_path(folder / LEDGER) as scratch:
        scratch.write_bytes(b"".join(lines))


def _is_input(path: Path, inputs: Sequence[Path]) -> bool:
    return path.exists() and any(given.exists() and path.samefile(given) for given in inputs)


def _keys_of(path: Path) -> set[str]:
    """Those under which we wrote the file as it is now. Empty if it is not ours."""
    if path.is_symlink() or not path.is_file():
        return set()
    digest = file_digest(path)
    return {entry.key for entry in _ledger(path.parent) if (entry.digest, entry.name) == (digest, path.name)}


def _ledger(folder: Path) -> set[_Entry]:
    lines = (folder / LEDGER).read_bytes().split(b"\n")[:-1] if (folder / LEDGER).is_file() else []
    entries = set()
    for line in map(os.fsdecode, lines):
        head, _, name = line.partition("  ")
        digest, _, key = head.partition(" ")
        entries.add(_Entry(digest, key, name))
    return entries


def _record(folder: Path, entries: set[_Entry]) -> None:
    # Appending keeps the old files' entries, in case we are stopped before replacing them.
    lines = b"".join(entry.line() for entry in sorted(entries - _ledger(folder)))
    with lock(folder / LEDGER) as ledger:
        os.write(ledger.fileno(), lines)
