"""Keeps linear algebra on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS rounds differently on different numbers of threads, and threads only slow small matrices."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield
