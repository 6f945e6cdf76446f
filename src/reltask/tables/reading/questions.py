"""Gathers all that a table leaves open, so that one message asks for it."""

from collections.abc import Iterator
from contextlib import contextmanager

from reltask.support.errors import UserError

_MOST_SHOWN = 12


class Questions:
    def __init__(self) -> None:
        self._open: list[str] = []

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """A `UserError` ends the block, and is kept for `ask`."""
        try:
            yield
        except UserError as error:
            self._open.append(str(error))

    def ask(self) -> None:
        distinct = list(dict.fromkeys(self._open))
        if len(distinct) == 1:
            raise UserError(distinct[0])
        if distinct:
            more = [f"And {len(distinct) - _MOST_SHOWN:,} more."] if len(distinct) > _MOST_SHOWN else []
            lines = [f"{len(distinct):,} things need an answer:", *distinct[:_MOST_SHOWN], *more]
            raise UserError("\n- ".join(lines))
