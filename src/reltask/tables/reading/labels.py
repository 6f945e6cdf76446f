"""The labels: their classes, which is positive, and which rows have none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.codes import far_codes
from reltask.tables.reading.levels import Values, match_levels, missing_keys, read_levels, values_like_missing
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.rules import BOOLEANS, MISSING_AMONG_NUMBERS, POLARITY
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import counted, fold_value, listed, quoted

UNLABELLED = -1
_RARE_ROWS = 2


def read_classes(cells: pd.Series, options: TableOptions, notes: list[str]) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class or UNLABELLED, and the classes as the table spells them."""
    values = _classes(cells, options, notes)
    order = [at for at, key in enumerate(values.keys) if key]
    if all(values.keys[at].removeprefix("-").isdecimal() for at in order):
        order.sort(key=lambda at: int(values.keys[at]))
    names = tuple(values.names[at] for at in order)
    subject = f"The label column {cells.name!r}"
    if not names:
        raise UserError(f"{subject} has no labels.")
    if len(names) == 1:
        raise UserError(
            f"{subject} has only one class, {listed(names)}, and two are needed. An empty cell means that a "
            "row has no label."
        )
    if options.positive is None:
        limits.check(len(names), limits.CLASSES, "classes", f"Is {cells.name!r} really the label column?")
    number = np.full(len(values.keys), UNLABELLED)
    number[order] = np.arange(len(order))
    return number[values.codes], names


def class_notes(labels: Ints, names: Sequence[str], sheet: Sheet) -> list[str]:
    """On three classes or more, of which one may be a slip."""
    counts = np.bincount(labels[labels != UNLABELLED])
    notes = [
        f"The class {quoted(names[rare])} has only {counted(counts[rare], 'row')}, first on "
        f"{sheet.place(int(np.argmax(labels == rare)) % len(sheet))}. If that is a slip, correct it."
        for rare in np.flatnonzero(counts <= _RARE_ROWS)[:3]
    ]
    if names[-1] == "9" and names[-2] in ("1", "2", "3", "4", "5"):
        notes.append("The label 9 was read as a class. If it means no label, name it with --missing.")
    return notes


def as_two_classes(labels: Ints, names: Sequence[str], named: str | None) -> tuple[Ints, tuple[str, ...]]:
    """The positive class comes second, and the first is all the rest."""
    positive = _positive(names, named)
    negative = names[1 - positive] if len(names) == 2 else f"not {names[positive]}"
    return np.where(labels == UNLABELLED, UNLABELLED, labels == positive), (negative, names[positive])


def match_labels(sheet: Sheet, column: str, classes: Sequence[str], codes: Sequence[str], rows: Ints) -> Ints:
    """The labels of some `rows`, as positions in a model's classes or UNLABELLED."""
    numbers, spellings = pd.factorize(sheet.column(column).text.iloc[rows])
    found = match_levels(classes, spellings.tolist())
    missing = missing_keys(codes) | MISSING_AMONG_NUMBERS
    is_unknown = (found < 0) & np.array([fold_value(own) not in missing for own in spellings])
    if classes[0] == f"not {classes[1]}":
        found[is_unknown] = 0
    elif is_unknown.any():
        first = int(is_unknown[numbers].argmax())
        raise UserError(
            f"The label {quoted(spellings[numbers[first]])} on {sheet.place(rows[first])} is none of the "
            f"model's classes, {listed(classes)}. Spell it as they are, or name it with --missing."
        )
    return found[numbers]


def _classes(cells: pd.Series, options: TableOptions, notes: list[str]) -> Values:
    named = [] if options.positive is None else [fold_value(options.positive)]
    missing = missing_keys(options.missing, [*values_like_missing(cells), *named])
    keys = {fold_value(own) for own in cells.unique().tolist()} - missing
    sure = keys - MISSING_AMONG_NUMBERS.difference(named)
    if len(sure) > 1 and all(key in POLARITY or key.removeprefix("-").isdecimal() for key in sure):
        missing |= keys - sure
        numbers = np.array([float(POLARITY.get(key, key)) for key in sure])
        codes = [f"{code:.0f}" for part in far_codes(numbers) for code in part]
        if far := sorted(set(codes) - set(named)):
            notes.append(f"In the label column, {listed(far)} was read as no label.")
        missing |= set(far)
    if {BOOLEANS.get(key) for key in keys - missing} == {0, 1}:
        return Values.of(cells, lambda own: "" if (key := fold_value(own)) in missing else str(BOOLEANS[key]))
    return read_levels(cells, missing, as_spelled=True)


def _positive(names: Sequence[str], named: str | None) -> int:
    shown = f"{quoted(names[0])} and {quoted(names[1])}" if len(names) == 2 else listed(names)
    if named is not None:
        if (found := int(match_levels(names, [named])[0])) < 0:
            raise UserError(f"The positive class {named!r} does not occur: the labels are {shown}.")
        return found
    signs = [POLARITY.get(fold_value(name)) for name in names]
    if set(signs) != {0, 1}:
        raise UserError(f"The labels are {shown}. Say which is the positive class with --positive.")
    return signs.index(1)
