"""The schema of the feature columns: their units, codes and spellings, and the table's decimal mark."""

import re
from collections.abc import Mapping

import numpy as np

from reltask.support.errors import UserError
from reltask.tables.reading.columns import ColumnReader
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.schema import Column, Kind, Schema
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.spelling import fold, listed
from reltask.tables.reading.values import conversion
from reltask.tables.reading.values.codes import are_among, far_codes, suspected_codes
from reltask.tables.reading.values.levels import missing_keys, spellings_that_matter, values_like_missing
from reltask.tables.reading.values.numbers import Mark, Written, magnitude, matches, present, shown_mark

_ADVICE = ". If its values are codes, name the column with --categorical, or leave it out with --ignore"
_MOST_BOXES = 20  # of a question; 1,75 is a height


def infer_schema(reader: ColumnReader, kinds: Mapping[str, Kind], options: TableOptions) -> Schema:
    """A column about which a question is open is left out. It also settles the reader's decimal mark."""
    questions = reader.questions
    numeric = set(map(fold, options.numeric))
    labels = set(map(fold, options.task_columns or [options.label]))
    categorical = set(map(fold, options.categorical))
    kinds, decimal = _settle_commas(reader, kinds, numeric | labels)

    columns = []
    for name, kind in kinds.items():
        with questions.gathered():
            if kind == "number" and fold(name) in labels:
                columns.append(_numeric_label(reader, name))
            elif kind == "number":
                columns.append(_number(reader, name, as_is=fold(name) in numeric))
            elif kind == "category":
                columns.append(_category(reader, name, as_is=fold(name) in categorical))
            else:
                columns.append(_other(reader, name, kind))
    if not columns:
        questions.ask()
    if decimal == "." and options.decimal is None and reader.sheet.separator != ";":
        decimal = None  # nothing to remember, so a file and its DataFrame give the same model
    return Schema(
        columns=columns,
        missing=options.missing,
        decimal=decimal,
        separator=reader.sheet.separator if decimal else None,
        encoding=options.encoding,
    )


def _settle_commas(
    reader: ColumnReader, kinds: Mapping[str, Kind], numeric: set[str]
) -> tuple[dict[str, Kind], Mark | None]:
    """A cell such as 1,3 is a number or two ticked boxes. Returns the kinds, and the mark if it is known."""
    numbers: dict[str, Written] = {}
    for name in (name for name in kinds if kinds[name] == "number"):
        with reader.questions.gathered():
            numbers[name] = reader.written(Column(name=name, kind="number"))
    doubted = {name: _tick_lists(written) for name, written in numbers.items() if fold(name) not in numeric}
    doubted = {name: lists for name, lists in doubted.items() if lists}

    # The other columns must first show the decimal mark.
    decimal = reader.decimal or shown_mark([numbers[name] for name in numbers if name not in doubted])
    ticked = set()
    for name, lists in doubted.items():
        written = numbers.pop(name)
        with reader.questions.gathered():
            if _are_ticks(written.cells, lists, decimal, reader.sheet.separator):
                ticked.add(name)
            else:
                numbers[name] = written
    decimal = reader.decimal = decimal or shown_mark(list(numbers.values()))
    if decimal is None:
        reader.settle_decimal(list(numbers.values()))

    settled: dict[str, Kind] = {name: "category" if name in ticked else kind for name, kind in kinds.items()}
    return {name: kind for name, kind in settled.items() if kind != "number" or name in numbers}, decimal


def _tick_lists(written: Written) -> list[list[int]]:
    """The distinct cells such as 1,3, if all could be the boxes that someone ticked, in rising order."""
    if written.cells.plain is not None or not written.text.str.contains(",", regex=False).any():
        return []
    if not matches(written.text, r"[1-9]\d?(, ?[1-9]\d?)*").all():
        return []
    lists = [list(map(int, re.split(", ?", cell))) for cell in written.text.unique() if "," in cell]
    rising = all(boxes == sorted(set(boxes)) and boxes[-1] <= _MOST_BOXES for boxes in lists)
    return lists if rising or max(map(len, lists)) > 2 else []


def _are_ticks(cells: Cells, lists: list[list[int]], decimal: Mark | None, separator: str | None) -> bool:
    if max(map(len, lists)) > 2:
        return True
    seconds = {str(boxes[1]) for boxes in lists}
    are_ticked_alone = len(lists) > 2 and seconds <= set(cells.coded.names)
    if (decimal != "." and seconds == {"5"}) or (decimal == "," and not are_ticked_alone):
        return False
    if len(lists) > 1 and (decimal == "." or (decimal is None and separator == ",")):
        return True
    raise UserError(
        f"Column {cells.name!r} has '{lists[0][0]},{lists[0][1]}', which is either a number or two "
        "ticked boxes. Name the column with --numeric or with --categorical."
    )


def _numeric_label(reader: ColumnReader, name: str) -> Column:
    """It is read as any column of numbers, but other options settle what is asked about it."""
    reader.numbers(Column(name=name, kind="number"), ". If the labels are classes, say --outcome class")
    column = _number(reader, name, as_is=False, is_label=True)
    return column.model_copy(update={"kind": "number"})


def _number(reader: ColumnReader, name: str, as_is: bool, is_label: bool = False) -> Column:
    """Unless it is taken `as_is`, it may have codes for a missing value, or turn out to be yes or no."""
    column = Column(name=name, kind="number")
    unit = reader.written(column).unit
    values = reader.numbers(column, _ADVICE)
    if as_is:
        return Column(name=name, kind="number", unit=unit, magnitude=round(magnitude(values)))

    codes, doubtful = far_codes(values)
    if codes:
        values = np.where(are_among(values, codes), np.nan, values)
    is_doubtful = are_among(values, doubtful)
    is_suspect = suspected_codes(values)
    if is_suspect.any() and conversion.are_booleans(values[~is_suspect]) and (values[is_suspect] > 1).all():
        is_doubtful |= is_suspect  # 9 beside 0 and 1
    is_stray_count = np.count_nonzero(is_doubtful) <= 2 and all(0 < code < 100 for code in doubtful)
    is_kept = is_label and reader.questions.trusts(name)
    if is_doubtful.any() and not is_stray_count and not is_kept:
        answers = " ".join(repr(f"{name}={code:.7g}") for code in np.unique(values[is_doubtful]))
        raise UserError(
            f"Column {name!r} {reader.sheet.cells_with(values, is_doubtful)}, apart from its other values. "
            f"If that stands for a missing value, say so with --missing {answers}. If it is a true value, "
            f"name the column with {'--trust' if is_label else '--numeric'}."
        )
    if unit is None and conversion.are_booleans(values):
        return Column(name=name, kind="boolean")
    if is_suspect.any():
        reader.questions.note(
            f"Column {name!r} {reader.sheet.cells_with(values, is_suspect)}, apart from its other values. If "
            "that stands for a missing value, name it with --missing."
        )
    return Column(name=name, kind="number", unit=unit, codes=codes, magnitude=round(magnitude(values)))


def _category(reader: ColumnReader, name: str, as_is: bool) -> Column:
    cells = reader.sheet.column(name).coded
    not_missing = values_like_missing(cells.names)
    apart, doubtful = spellings_that_matter(cells, missing_keys(reader.codes(name), not_missing))
    if doubtful and not as_is:
        raise UserError(
            f"Column {name!r} has {listed(doubtful[0])}, which may be one value or several. Spell them alike "
            "if they are one, or name the column with --categorical."
        )
    return Column(name=name, kind="category", not_missing=not_missing, as_spelled=bool(apart))


def _other(reader: ColumnReader, name: str, kind: Kind) -> Column:
    cells, codes = reader.sheet.column(name), reader.codes(name)
    if kind == "vector":
        return Column(name=name, kind=kind, width=conversion.usual_width(reader.sheet, cells, codes))
    if kind == "boolean" and cells.plain is None:
        words = conversion.boolean_words(cells, present(cells, codes))
        return Column(name=name, kind=kind, words=None if words == ["0", "1"] else words)
    return Column(name=name, kind=kind)
