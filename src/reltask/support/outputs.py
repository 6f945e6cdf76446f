"""Writes results without ever replacing or removing an input, or a file that reltask did not write.

A hidden ledger beside the files lists the digest of each one written. A file may be replaced only while it
still has such a digest, so one that the user has edited since is safe too.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from reltask.support.errors import UserError
from reltask.support.files import atomic_path, file_digest

LEDGER = ".reltask-written"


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
    written = _ledger(folder)
    for path in (folder / name for name in names):
        if _is_input(path, inputs):
            raise UserError(f"{path} is an input, and would be overwritten. Choose another {option}.")
        if os.path.lexists(path) and path not in vouched and not _is_ours(path, written):
            raise UserError(
                f"{path} exists, and reltask did not write it or it has changed since. Move it away, or "
                f"choose another {option}."
            )


def write_outputs(
    folder: Path,
    writers: Mapping[str, Callable[[Path], object]],
    inputs: Sequence[Path],
    option: str = "--out",
) -> None:
    """No file is replaced until all have been written, so a failure leaves the earlier set whole."""
    with ExitStack() as stack:
        entries = set()
        for name, write in writers.items():
            scratch = stack.enter_context(atomic_path(folder / name))
            write(scratch)
            entries.add(_entry(name, scratch))
        check_outputs(folder, writers, inputs, option)
        _record(folder, entries)


def remove_outputs(paths: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Passes over any file that is not ours to remove."""
    for path in paths:
        if _is_ours(path, _ledger(path.parent)) and not _is_input(path, inputs):
            path.unlink()


def adopt(path: Path) -> None:
    """Enters a file as ours, as it is now."""
    _record(path.parent, {_entry(path.name, path)})


def was_ever_written(path: Path) -> bool:
    return any(entry.partition(b"  ")[2] == os.fsencode(path.name) for entry in _ledger(path.parent))


def _is_input(path: Path, inputs: Sequence[Path]) -> bool:
    return path.exists() and any(given.exists() and path.samefile(given) for given in inputs)


def _is_ours(path: Path, written: set[bytes]) -> bool:
    return not path.is_symlink() and path.is_file() and _entry(path.name, path) in written


def _entry(name: str, path: Path) -> bytes:
    return os.fsencode(f"{file_digest(path)}  {name}")


def _ledger(folder: Path) -> set[bytes]:
    return set((folder / LEDGER).read_bytes().splitlines()) if (folder / LEDGER).is_file() else set()


def _record(folder: Path, entries: set[bytes]) -> None:
    # Appending keeps the old files' entries, in case we are stopped before replacing them.
    new_entries = b"".join(entry + b"\n" for entry in sorted(entries - _ledger(folder)))
    with (folder / LEDGER).open("ab") as ledger:
        ledger.write(new_entries)
