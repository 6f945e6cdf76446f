"""Numba compilation, with a cache that notices edits to imported modules and that no run depends on."""

import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from platformdirs import user_cache_path

from reltask.support.files import lock
from reltask.support.sources import dependencies

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(*, reorder_sums: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compiles a function on first use. `reorder_sums` lets a reduction run in vector lanes."""
    return _compiler(
        # Else a call goes to whichever copy of the callee was loaded first. The copies are optimised
        # differently, so the last digits would depend on the cache and on what ran before.
        forceinline=True,
        fastmath={"contract", "reassoc", "nsz"} if reorder_sums else {"contract"},
        inline="always" if inline else "never",
    )


def portable(*, inline: bool = False, allocates: bool = False) -> Callable[[Function], Function]:
    """Likewise, but each operation is rounded as it is written. See `reltask.support.portable`.

    Unless it `allocates` arrays, it counts no references to them, which is much of a small kernel's time.
    Such a function must not return an array to Python or to one that allocates, which would free it twice.
    """
    return _compiler(forceinline=inline, fastmath=False, no_cfunc_wrapper=True, _nrt=allocates)


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_function(function: Function) -> Function:
        # Without the GIL, folds can be fitted in threads.
        compiled = numba.njit(function, error_model="numpy", nogil=True, **options)
        compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return compile_function


class _Cache(NullCache):
    """Touches the disk only once the function is called, and goes without where it cannot write."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Numba checks only the function's own file, and would keep a stale copy of a callee from another.
        self._digest = dependencies([function.__module__]).digest[:20]

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            with self._lock():
                return self._on_disk.load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self._on_disk.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError), self._lock():
            self._on_disk.save_overload(signature, compiled)

    def _lock(self) -> AbstractContextManager:
        """Numba writes index and data apart, so two processes could cross them and run the wrong code."""
        path = self._on_disk.cache_path
        return lock(Path(path, "lock")) if path else nullcontext()

    @cached_property
    def _on_disk(self) -> Any:
        users_setting = numba.config.CACHE_DIR
        folder = Path(users_setting or user_cache_path("reltask") / "compiled", self._digest)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            numba.config.CACHE_DIR = str(folder)
            return FunctionCache(self._function)
        except OSError:
            return NullCache()
        finally:
            numba.config.CACHE_DIR = users_setting
