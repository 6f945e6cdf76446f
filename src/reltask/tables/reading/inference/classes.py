"""The classes of a table: which spellings are one, which mean no label, and which class is positive."""

import re
from collections.abc import Sequence

import numpy as np

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.labels import UNLABELLED, LabelCells
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.rules import BOOLEANS, MISSING_AMONG_NUMBERS, POLARITY
from reltask.tables.reading.schema import LabelSchema
from reltask.tables.reading.spelling import counted, fold_value, listed, quoted, tidy
from reltask.tables.reading.values.codes import far_codes
from reltask.tables.reading.values.levels import (
    Levels,
    missing_keys,
    spellings_that_matter,
    values_like_missing,
)

_RARE_ROWS = 2


def infer_labels(
    cells: LabelCells, positive: str | None, questions: Questions
) -> tuple[list[str], LabelSchema]:
    """Every label that occurs, as the table spells it, and a schema in which each is a class."""
    named = [] if positive is None else [fold_value(positive)]
    missing = missing_keys([], [*values_like_missing(cells.spellings.names), *named])
    keys = {fold_value(spelling) for spelling in cells.spellings.names} - missing
    plain = keys - MISSING_AMONG_NUMBERS.difference(named)
    codes = []
    if len(plain) > 1 and all(key in POLARITY or _is_whole(key) for key in plain):
        codes = _codes_among(cells.name, plain, named, questions)
        missing |= (keys - plain).union(codes)

    names = [name for name in _merged(cells.spellings, missing).names if name]
    if all(_is_whole(fold_value(name)) for name in names):
        names.sort(key=lambda name: int(fold_value(name)))
    _check_number(cells.name, names, positive)
    _ask_about_codes(
        cells.name, [key for key in map(fold_value, names) if key not in named], names, questions
    )
    return names, LabelSchema(values=list(names) if cells.are_strings else _typed(names), codes=codes)


def as_two_classes(
    names: Sequence[str], schema: LabelSchema, positive: str | None
) -> tuple[list[str], LabelSchema]:
    """The positive class comes second, and the first is all the rest."""
    at = _positive(names, positive)
    if len(names) == 2:
        values = [schema.values[1 - at], schema.values[at]]
        return [names[1 - at], names[at]], schema.model_copy(update={"values": values})
    negative = f"not {names[at]}"
    changes = {"values": [negative, schema.values[at]], "rest": [*names[:at], *names[at + 1 :]]}
    return [negative, names[at]], schema.model_copy(update=changes)


def note_rare_classes(cells: LabelCells, labels: Ints, names: Sequence[str], questions: Questions) -> None:
    """Of three classes or more, one may be a slip."""
    counts = np.bincount(labels[labels != UNLABELLED])
    for rare in np.flatnonzero(counts <= _RARE_ROWS)[:3]:
        questions.note(
            f"The class {quoted(names[rare])} has only {counted(counts[rare], 'row')}, first on "
            f"{cells.place(int(np.argmax(labels == rare)))}. If that is a slip, correct it."
        )


def _is_whole(key: str) -> bool:
    return key.removeprefix("-").isdecimal()


def _merged(spellings: Coded, missing: frozenset[str]) -> Coded:
    keys = {fold_value(spelling) for spelling in spellings.names} - missing
    are_yes_or_no = {BOOLEANS.get(key) for key in keys} == {0, 1}
    apart, _ = spellings_that_matter(spellings, missing)

    def class_of(spelling: str) -> str:
        key = fold_value(spelling)
        if key in missing:
            return ""
        if are_yes_or_no:
            return str(BOOLEANS[key])
        return f"{key}\0{tidy(spelling)}" if key in apart else key

    return spellings.merged(class_of)


def _codes_among(column: str, keys: set[str], named: Sequence[str], questions: Questions) -> list[str]:
    """Labels such as -999 or 99 beside a few small numbers. Nobody numbers a class so."""
    sure, far = far_codes(np.array([float(POLARITY.get(key, key)) for key in keys]))
    codes = sorted({f"{code:.0f}" for code in sure + far}.difference(named))
    if codes:
        questions.note(f"In column {column!r}, {listed(codes)} was read as no label.")
    return codes


def _ask_about_codes(column: str, keys: Sequence[str], names: Sequence[str], questions: Questions) -> None:
    """-1 and 9 are often written for "did not label", and are often a class too."""
    for code in {"-1", "9"}.intersection(keys):
        others = [key for key in map(fold_value, names) if key != code]
        numbers = [int(key) for key in others if _is_whole(key)]
        if (
            len(others) > 1
            and min(numbers, default=0) >= 0
            and (code == "-1" or max(numbers, default=0) <= 5)
        ):
            questions.about(
                column,
                f"has {code} beside {listed(others, most=5)}. If {code} means that no label was given, say "
                f"so with --missing {f'{column}={code}'!r}.",
            )


def _check_number(column: str, names: Sequence[str], positive: str | None) -> None:
    if not names:
        raise UserError(f"The label column {column!r} has no labels.")
    if len(names) == 1:
        raise UserError(
            f"The label column {column!r} has only one class, {listed(names)}, and two are needed. An empty "
            "cell means that a row has no label."
        )
    if positive is None:
        limits.check(len(names), limits.CLASSES, "classes", f"Is {column!r} really the label column?")


def _typed(names: Sequence[str]) -> list[str | bool | int | float]:
    """As a DataFrame of the table holds them. So `prediction == label` works for a model of a file too."""
    keys = [fold_value(name) for name in names]
    typed: list[str | bool | int | float] = list(names)
    if set(keys) == {"false", "true"}:
        typed = [key == "true" for key in keys]
    elif all(re.fullmatch(r"-?[0-9]{1,18}", key) for key in keys):
        typed = [int(key) for key in keys]
    elif all(re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", key) for key in keys):
        typed = [float(key) for key in keys]
    return typed if len(set(typed)) == len(names) else list(names)


def _positive(names: Sequence[str], named: str | None) -> int:
    shown = f"{quoted(names[0])} and {quoted(names[1])}" if len(names) == 2 else listed(names)
    if named is not None:
        if (found := int(Levels(names).find([named])[0])) < 0:
            raise UserError(f"The positive class {named!r} does not occur: the labels are {shown}.")
        return found
    signs = [POLARITY.get(fold_value(name)) for name in names]
    if set(signs) != {0, 1}:
        raise UserError(f"The labels are {shown}. Say which is the positive class with --positive.")
    return signs.index(1)
