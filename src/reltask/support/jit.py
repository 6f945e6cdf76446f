"""Numba compilation, in two ways: as fast as it can be, or the same on every machine."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from reltask.support.compile_cache import CompileCache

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
        compiled._cache = CompileCache(function)
        return cast(Function, compiled)

    return compile_function
