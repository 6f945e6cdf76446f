"""Gathers all that a table leaves open, so that one message asks for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reltask.support.errors import UserError
from reltask.tables.reading.spelling import fold

_MOST_SHOWN = 12


class Questions:
    def __init__(self, trusted: Sequence[str] = ()) -> None:
        self._open: list[str] = []
        self._trusted = set(map(fold, trusted))

    def add(self, question: str) -> None:
        self._open.append(question)

    def about(self, column: str, doubt: str) -> None:
        """A doubt about a column, which the user may settle with --trust."""
        if self._trusted.isdisjoint([fold(column), "*"]):
            self.add(f"Column {column!r} {doubt} If it is right as it is, name it with --trust.")

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """A `UserError` ends the block, and is kept for `ask`."""
        try:
            yield
        except UserError as error:
            self.add(str(error))

    def ask(self) -> None:
        distinct = list(dict.fromkeys(self._open))
        if len(distinct) == 1:
            raise UserError(distinct[0])
        if distinct:
            more = [f"And {len(distinct) - _MOST_SHOWN:,} more."] if len(distinct) > _MOST_SHOWN else []
            lines = [f"{len(distinct):,} things need an answer:", *distinct[:_MOST_SHOWN], *more]
            raise UserError("\n- ".join(lines))
