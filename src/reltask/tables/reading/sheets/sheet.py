"""A table as named columns of cells, whatever it came from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reltask.support.arrays import Array, Bools, Floats, Ints
from reltask.support.errors import UserError, suggest
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.spelling import counted, fold, listed, quoted

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Sheet:
    columns: list[Cells]
    lines: Ints | None = None  # where each row stands in the file, if that has lines
    separator: str | None = None  # None for files that store numbers as numbers
    notes: list[str] = field(default_factory=list)
    titles: Array | None = None  # of each row's worksheet, if several were stacked

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def names(self) -> list[str]:
        return [cells.name for cells in self.columns if cells.name]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, cells in enumerate(self.columns):
            positions.setdefault(fold(cells.name), []).append(position)
        return positions

    def has(self, name: str) -> bool:
        return fold(name) in self._positions

    def matches(self, name: str) -> list[int]:
        """The positions of the columns called `name`, of which there must be at least one."""
        if not self.has(name):
            names = self.names
            raise UserError(
                f"The table has no column {quoted(name)}. {suggest(name, names)} It has {listed(names)}."
            )
        return self._positions[fold(name)]

    def column(self, name: str) -> Cells:
        first, *others = self.matches(name)
        if others:
            shown = quoted(self.columns[first].name)
            raise UserError(f"Columns {first + 1} and {others[0] + 1} are both called {shown}. Rename one.")
        if fault := self.columns[first].fault:
            raise UserError(fault)
        return self.columns[first]

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"row {row + 1}"
        title = "" if self.titles is None else f" of sheet {self.titles[row]!r}"
        return f"line {self.lines[row]}{title} (data row {row + 1})"

    def cells_with(self, values: Floats, where: Bools) -> str:
        """Such as "has -999 in 2 cells (lines 4, 9)"."""
        rows = np.flatnonzero(where)
        shown = " or ".join(f"{value:.7g}" for value in np.unique(values[rows])[:_MOST_SHOWN])
        lines = rows + 1 if self.lines is None else self.lines[rows]
        places = ", ".join(map(str, lines[:_MOST_SHOWN])) + (", ..." if len(rows) > _MOST_SHOWN else "")
        unit = "row" if self.lines is None else "line"
        return f"has {shown} in {counted(len(rows), 'cell')} ({unit}{'s' if len(rows) > 1 else ''} {places})"


def stacked(worksheets: dict[str, Sheet]) -> Sheet:
    """One table from worksheets that have the same named columns, in any order."""
    first, *others = sheets = list(worksheets.values())
    if not others:
        return first
    columns = [Cells.stacked([sheet.column(name) for sheet in sheets]) for name in first.names]
    notes = [f"The sheets {listed(list(worksheets))} have the same columns, and were read as one table."]
    notes += [note for sheet in sheets for note in sheet.notes]
    lines = np.concatenate([sheet.lines for sheet in sheets])
    titles = np.repeat(np.array(list(worksheets), dtype=object), list(map(len, sheets)))
    return Sheet(columns, lines, None, notes, titles)
