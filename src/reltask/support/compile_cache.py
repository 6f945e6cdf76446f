"""Compiled code on disk. No run depends on it, and no damage to it can make the wrong code run.

Numba writes a function's index and its data files apart, and reuses their numbers. After a crash or a full
disk, an index can thus name the code of another signature. So each signature has a folder to itself, named by
all that its code depends on.
"""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import numba
from numba.core.caching import FunctionCache, NullCache
from platformdirs import user_cache_path

from reltask.support.files import lock

_PACKAGE = Path(__file__).parents[1]
_SHARED_FOLDERS = ("support", "evaluation")
_LONGEST_WAIT = 120  # seconds, for another process that is compiling the same


class CompileCache(NullCache):
    """Touches the disk only once the function is called, and goes without where it cannot write."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Taken now, since the files may be edited while this process still runs their old code.
        self._sources = _digest_of_sources(Path(function.__code__.co_filename))
        self._on_disk: Any = NullCache()  # of the signature that is being loaded or compiled
        self._compiling: IO[str] | None = None

    def load_overload(self, signature: Any, context: Any) -> Any:
        """If this finds nothing, Numba compiles and then saves. Until then, other processes wait."""
        self._release()
        self._on_disk = self._cache_of(signature, context)
        found = self._load(signature, context)
        if found is None and self._on_disk.cache_path:
            with suppress(OSError):
                self._compiling = lock(Path(self._on_disk.cache_path, "lock"), timeout=_LONGEST_WAIT)
            found = self._load(signature, context)
        if found is not None:
            self._release()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            self._on_disk.save_overload(signature, compiled)
        self._release()

    def _load(self, signature: Any, context: Any) -> Any:
        try:
            return self._on_disk.load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self._on_disk.flush()
            return None

    def _release(self) -> None:
        if self._compiling:
            self._compiling.close()
        self._compiling = None

    def _cache_of(self, signature: Any, context: Any) -> Any:
        function, users_setting = self._function, numba.config.CACHE_DIR
        names = function.__qualname__, str(signature), context.codegen().magic_tuple(), numba.__version__
        own_folder = hashlib.sha256(repr(names).encode()).hexdigest()[:20]
        try:
            root = Path(users_setting or user_cache_path("reltask") / "compiled")
            folder = root / self._sources / own_folder
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            numba.config.CACHE_DIR = str(folder)
            return FunctionCache(function)
        except OSError:
            return NullCache()
        finally:
            numba.config.CACHE_DIR = users_setting


@cache
def _digest_of_sources(source: Path) -> str:
    """Numba checks only the date of the function's own file, and would keep a stale callee or constant.

    Those lie in the function's folder of the package, or in one that all folders share.
    """
    own = _PACKAGE / source.relative_to(_PACKAGE).parts[0] if source.is_relative_to(_PACKAGE) else source
    places = {own, *(_PACKAGE / folder for folder in _SHARED_FOLDERS)}
    return hashlib.sha256(b"".join(sorted(map(_digest_of, places)))).hexdigest()[:20]


@cache
def _digest_of(place: Path) -> bytes:
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).digest()
