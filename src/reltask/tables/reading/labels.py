"""Reads a sheet's labels as the classes of a schema. Every command's labels take this path."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.rules import MISSING_AMONG_NUMBERS
from reltask.tables.reading.schema import LabelSchema
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold_value, listed, quoted
from reltask.tables.reading.values.codes import codes_for, far_codes
from reltask.tables.reading.values.levels import Levels

UNLABELLED = -1


@dataclass(frozen=True)
class LabelCells:
    """Some rows of the label column, or all rows of one task's column after another."""

    name: str
    sheet: Sheet
    rows: Ints  # of the sheet
    spellings: Coded  # "" where the cell has one of the user's codes
    are_strings: bool  # by the type of their column, whatever they look like

    @classmethod
    def of(cls, sheet: Sheet, options: TableOptions) -> "LabelCells":
        columns = [sheet.column(name) for name in options.task_columns or [options.label]]
        name = "label" if options.task_columns else columns[0].name
        parts = []
        for cells in columns:
            codes = set(
                map(fold_value, codes_for(cells.name, options.missing) + codes_for(name, options.missing))
            )
            spellings = ["" if fold_value(spelling) in codes else spelling for spelling in cells.coded.names]
            parts.append(Coded(cells.coded.codes, spellings))
        rows = np.tile(np.arange(len(sheet)), len(columns))
        return cls(name, sheet, rows, Coded.stacked(parts), all(cells.is_string for cells in columns))

    def take(self, rows: Ints) -> "LabelCells":
        return LabelCells(self.name, self.sheet, self.rows[rows], self.spellings.take(rows), self.are_strings)

    def place(self, cell: int) -> str:
        return self.sheet.place(self.rows[cell])


def in_quarters(numbers: Floats) -> tuple[Ints, list[str]]:
    """Numbers as up to four classes, and their names. So the checks on classes serve numbers too."""
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return np.full(len(numbers), UNLABELLED), []
    tops = np.unique(np.quantile(known, [0.25, 0.5, 0.75, 1], method="lower"))
    bottoms = [known[known > below].min() for below in (-np.inf, *tops[:-1])]
    names = [
        f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in zip(bottoms, tops, strict=True)
    ]
    return np.where(np.isnan(numbers), UNLABELLED, tops.searchsorted(numbers)), names


def check_label_codes(column: str, numbers: Floats, questions: Questions) -> None:
    """Of new rows, for a code that the fitted table did not have."""
    sure, doubtful = far_codes(numbers)
    for code in [*sure, *doubtful][:1]:
        answer = f"{column}={code:g}"
        questions.about(
            column,
            f"has {code:g}, far from its other values. If it means no label, say --missing {answer!r}.",
        )


def read_labels(cells: LabelCells, classes: Sequence[str], schema: LabelSchema, questions: Questions) -> Ints:
    """Each cell's position in `classes`, or UNLABELLED."""
    spellings = cells.spellings
    found = Levels([*classes, *(schema.rest or [])]).find(spellings.names)
    labels = np.where(found >= len(classes), 0, found)[spellings.codes]

    no_label = MISSING_AMONG_NUMBERS.union(schema.codes)
    is_unknown = (labels < 0) & spellings.where(lambda spelling: fold_value(spelling) not in no_label)
    if not is_unknown.any():
        return labels
    first = int(is_unknown.argmax())
    if schema.rest is None:
        raise UserError(
            f"The label {quoted(spellings.names[spellings.codes[first]])} on {cells.place(first)} is none of "
            f"the model's classes, {listed(classes)}. Spell it as they are, or name it with --missing."
        )
    questions.about(
        cells.name,
        f"has labels that the model does not know, first on {cells.place(first)}: "
        f"{listed(spellings.names_in(is_unknown), most=5)}. They would count as {classes[0]!r}. If one means "
        f"{classes[1]!r}, spell it so, and if it means no label, name it with --missing.",
    )
    return np.where(is_unknown, 0, labels)
