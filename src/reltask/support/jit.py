"""Numba compilation with a cache that notices edits to imported modules."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

from reltask.support.sources import dependencies

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(*, reorder_sums: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compiles a function on first use. `reorder_sums` lets a reduction run in vector lanes."""

    def compile_function(function: Function) -> Function:
        # Numba checks only the function's own file, and would keep a stale copy of a callee from another.
        digest = dependencies([function.__module__]).digest[:20]
        users_setting = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = f"{users_setting or user_cache_path('reltask') / 'compiled'}/{digest}"
        try:
            compiled = numba.njit(
                function,
                cache=True,
                error_model="numpy",
                # Else a call goes to whichever copy of the callee was loaded first. The copies are optimised
                # differently, so the last digits would depend on the cache and on what ran before.
                forceinline=True,
                fastmath={"contract", "reassoc", "nsz"} if reorder_sums else {"contract"},
                inline="always" if inline else "never",
            )
        finally:
            numba.config.CACHE_DIR = users_setting
        return cast(Function, compiled)

    return compile_function
