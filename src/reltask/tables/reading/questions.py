"""What a user is told about a table. One message asks for all that it leaves open, and the rest are notes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from reltask.support.errors import UserError
from reltask.tables.reading.spelling import fold

_MOST_SHOWN = 12


class QuotingNote(str):
    """A note that shows a cell. A report, which is passed on, gets its `unquoted` form."""

    unquoted: str

    @classmethod
    def of(cls, unquoted: str, quotation: str) -> Self:
        note = cls(f"{unquoted} {quotation}".strip())
        note.unquoted = unquoted
        return note


def without_cells(notes: Iterable[str]) -> list[str]:
    return [note.unquoted if isinstance(note, QuotingNote) else note for note in notes]


class Questions:
    def __init__(self, trusted: Sequence[str] = (), notes: Iterable[str] = ()) -> None:
        self.notes = list(notes)
        self._open: list[str] = []
        self._trusted = set(map(fold, trusted))
        self._doubted: set[str] = set()

    def note(self, note: str) -> None:
        self.notes.append(note)

    def add(self, question: str) -> None:
        self._open.append(question)

    def trusts(self, column: str) -> bool:
        return not self._trusted.isdisjoint([fold(column), "*"])

    def about(self, column: str, doubt: str) -> None:
        """A doubt about a column, which the user may settle with --trust. Only the first is asked."""
        if not self.trusts(column) and column not in self._doubted:
            self._doubted.add(column)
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
