"""Which columns are the task, the label, the item and the features, and which are left out."""

from dataclasses import dataclass

import numpy as np

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.reading import rules
from reltask.tables.reading.inference.recognition import (
    Unused,
    bookkeeping_columns,
    check_pairs,
    is_empty,
    kind_of,
    reason_to_leave_out,
)
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.schema import Kind
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold
from reltask.tables.reading.values.codes import codes_for

_NAMED_KINDS: dict[str, Kind] = {"text": "text", "categorical": "category", "numeric": "number"}


@dataclass(frozen=True)
class Roles:
    named: dict[int, str]  # the option that names each column, by its position
    item: Cells | None
    kinds: dict[str, Kind]  # of the features. Sorted by name, so that the columns' order changes no result
    guessed: set[str]  # the features that no option names
    unused: dict[int, Unused]
    identifiers: list[Cells]  # left out, and may say which rows are one item. Empty if there is an `item`
    counters: list[Cells]  # left out since they count the rows, though their names do not say so


def assign_roles(sheet: Sheet, options: TableOptions, questions: Questions) -> Roles:
    named = _named_columns(sheet, options, questions)
    chosen = _chosen_columns(sheet, options, named, questions)
    item = _item_column(sheet, options, named, chosen, questions)
    for name in set(options.trust) - {"*", "label"}:
        with questions.gathered():
            sheet.matches(name)
    questions.ask()  # a misspelt column would be taken for a feature, and raise questions of its own

    kinds: dict[str, Kind] = {}
    guessed, unused = set(), {}
    bookkeeping = bookkeeping_columns(sheet)
    by_task = [] if options.task_columns else _rows_by_task(sheet.column(options.task).coded.codes)
    for position, cells in enumerate(sheet.columns):
        role = named.get(position)
        codes = codes_for(cells.name, options.missing)
        if role in _NAMED_KINDS:
            kinds[cells.name] = _named_kind(role, cells)
        elif role == "ignore":
            unused[position] = Unused.IGNORED
        elif role is not None:
            continue
        elif chosen and position not in chosen:
            unused[position] = Unused.NOT_CHOSEN
        elif is_empty(cells, codes):
            unused[position] = Unused.EMPTY
        elif chosen or cells.fault:
            kinds[cells.name] = kind_of(cells, codes)
        elif rules.NAMELESS.fullmatch(fold(cells.name)):
            unused[position] = Unused.NAMELESS
        elif cells.name in bookkeeping:
            unused[position] = Unused.BOOKKEEPING
        else:
            kind = kind_of(cells, codes)
            if kind == "category":
                check_pairs(cells, codes, questions)
            if reason := reason_to_leave_out(cells, kind, by_task):
                unused[position] = reason
                continue
            is_code = kind == "number" and rules.IDENTIFIER.fullmatch(cells.name)
            kinds[cells.name] = "category" if is_code else kind
            guessed.add(cells.name)
    if not kinds:
        questions.ask()
        reasons = [f"{sheet.columns[at].name!r} ({reason})" for at, reason in unused.items()][:8]
        left_out = f" Left out: {', '.join(reasons)}. Choose columns with --features." if reasons else ""
        raise UserError(f"The table has no feature columns besides the task, label and item.{left_out}")

    left_out_as = [(sheet.columns[at], reason) for at, reason in unused.items()]
    return Roles(
        named=named,
        item=None if item is None else sheet.column(item),
        kinds={name: kinds[name] for name in sorted(kinds, key=fold)},
        guessed=guessed,
        unused=unused,
        identifiers=[cells for cells, reason in left_out_as if item is None and _identifies(cells, reason)],
        counters=[cells for cells, reason in left_out_as if _is_unnamed_counter(cells, reason)],
    )


def _named_kind(role: str, cells: Cells) -> Kind:
    """Durations and vectors are numbers already."""
    return cells.stored if role == "numeric" and cells.stored != "text" else _NAMED_KINDS[role]


def _identifies(cells: Cells, reason: Unused) -> bool:
    is_named = rules.PERSON.fullmatch(cells.name) is not None
    return reason == Unused.IDENTIFIER or (reason == Unused.ROW_NUMBERS and is_named)


def _is_unnamed_counter(cells: Cells, reason: Unused) -> bool:
    is_named = rules.ROW_NUMBERS.fullmatch(fold(cells.name)) or rules.IDENTIFIER.fullmatch(cells.name)
    return reason == Unused.ROW_NUMBERS and not is_named


def _rows_by_task(tasks: Ints) -> list[Ints]:
    parts = np.split(np.argsort(tasks, kind="stable"), np.cumsum(np.bincount(tasks))[:-1])
    return sorted(parts, key=len, reverse=True)


def _named_columns(sheet: Sheet, options: TableOptions, questions: Questions) -> dict[int, str]:
    pairs = [("task-columns", name) for name in options.task_columns]
    pairs = pairs or [("task", options.task), ("label", options.label)]
    pairs += [(role, name) for role in ("ignore", *_NAMED_KINDS) for name in getattr(options, role)]
    named: dict[int, str] = {}
    for role, name in pairs:
        with questions.gathered():
            for position in sheet.matches(name):
                if named.setdefault(position, role) != role:
                    raise UserError(f"Column {name!r} is named by both --{named[position]} and --{role}.")
    return named


def _chosen_columns(
    sheet: Sheet, options: TableOptions, named: dict[int, str], questions: Questions
) -> set[int]:
    chosen = set()
    for name in options.features:
        with questions.gathered():
            for position in sheet.matches(name):
                if position in named and named[position] not in _NAMED_KINDS:
                    raise UserError(f"Column {name!r} is named by both --{named[position]} and --features.")
                chosen.add(position)
    return chosen


def _item_column(
    sheet: Sheet, options: TableOptions, named: dict[int, str], chosen: set[int], questions: Questions
) -> str | None:
    """Adds it to `named`, unless it is also named as a feature: a sentence can be its own identifier."""
    item = options.item
    if item is None and sheet.has("item") and sheet.matches("item")[0] not in {*named, *chosen}:
        item = "item"
        questions.note("Column 'item' was taken as --item. If it is a feature, name it with --categorical.")
    if item is not None:
        with questions.gathered():
            for position in set(sheet.matches(item)) - chosen:
                if named.setdefault(position, "item") in ("task", "label"):
                    raise UserError(f"Column {item!r} is named by both --{named[position]} and --item.")
    return item
