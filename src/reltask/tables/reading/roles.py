"""Which columns are the task, the label, the item and the features, and which are left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.reading import rules
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.recognition import (
    Unused,
    bookkeeping_columns,
    is_empty,
    kind_of,
    reason_to_leave_out,
)
from reltask.tables.reading.schema import Column, Kind, Schema
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import counted, fold, listed

_NAMED_KINDS: dict[str, Kind] = {"text": "text", "categorical": "category", "numeric": "number"}
_ROLES = {"task": "the task", "label": "the label", "task-columns": "a task's labels", "item": "the item"}
_HEADINGS = {
    "number": "Numbers",
    "boolean": "Yes or no",
    "duration": "Durations",
    "date": "Dates",
    "vector": "Vectors",
    "category": "Categories",
    "text": "Free text",
}


@dataclass(frozen=True)
class Roles:
    named: dict[int, str]  # the option that names each column, by its position
    item: str | None
    kinds: dict[str, Kind]  # sorted by name, so that the order of the columns cannot change a result
    unused: dict[int, Unused]


def assign_roles(sheet: Sheet, options: TableOptions, questions: Questions) -> Roles:
    named = _named_columns(sheet, options, questions)
    chosen = set()
    for name in options.features:
        with questions.gathered():
            for position in sheet.matches(name):
                if named.get(position, "text") not in _NAMED_KINDS:
                    raise UserError(f"Column {name!r} is named by both --{named[position]} and --features.")
                chosen.add(position)
    for name in set(options.trust) - {"*", "label"}:
        with questions.gathered():
            sheet.matches(name)
    item = options.item
    if item is None and sheet.has("item") and sheet.matches("item")[0] not in {*named, *chosen}:
        item = "item"
    # An item is no feature, unless it is also named as one: a sentence can be its own identifier.
    with questions.gathered():
        for position in [] if item is None else sheet.matches(item):
            if position not in chosen and named.setdefault(position, "item") in ("task", "label"):
                raise UserError(f"Column {item!r} is named by both --{named[position]} and --item.")
    questions.ask()  # a misspelt column would be taken for a feature, and raise questions of its own

    kinds: dict[str, Kind] = {}
    unused = {}
    bookkeeping = bookkeeping_columns(sheet)
    by_task = [] if options.task_columns else _rows_by_task(sheet.column(options.task).text)
    for position, cells in enumerate(sheet.columns):
        role = named.get(position)
        if role in _NAMED_KINDS:
            kinds[cells.name] = _NAMED_KINDS[role]
        elif role == "ignore":
            unused[position] = Unused.IGNORED
        elif role is not None:
            continue
        elif chosen and position not in chosen:
            unused[position] = Unused.NOT_CHOSEN
        elif is_empty(cells, options.missing):
            unused[position] = Unused.EMPTY
        elif chosen or cells.fault:
            kinds[cells.name] = kind_of(cells, options.missing)
        elif rules.NAMELESS.fullmatch(fold(cells.name)):
            unused[position] = Unused.NAMELESS
        elif cells.name in bookkeeping:
            unused[position] = Unused.BOOKKEEPING
        elif reason := reason_to_leave_out(cells, kind := kind_of(cells, options.missing), by_task):
            unused[position] = reason
        else:
            is_code = kind == "number" and rules.IDENTIFIER.fullmatch(cells.name)
            kinds[cells.name] = "category" if is_code else kind
    if not kinds:
        reasons = [f"{sheet.columns[at].name!r} ({reason})" for at, reason in unused.items()][:8]
        left_out = f" Left out: {', '.join(reasons)}. Choose columns with --features." if reasons else ""
        raise UserError(f"The table has no feature columns besides the task, label and item.{left_out}")
    return Roles(named, item, {name: kinds[name] for name in sorted(kinds, key=fold)}, unused)


def _rows_by_task(cells: pd.Series) -> list[Ints]:
    tasks = pd.factorize(cells)[0]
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


def describe(sheet: Sheet, roles: Roles, schema: Schema, features: pd.DataFrame) -> pd.DataFrame:
    """A row for each column of the sheet: its name, what it was `read_as`, and any `detail`."""
    columns = {column.name: column for column in schema.columns}
    rows = []
    for position, cells in enumerate(sheet.columns):
        if position in roles.unused:
            if cells.name or roles.unused[position] != Unused.EMPTY:
                rows.append((cells.name or f"column {position + 1}", "left out", str(roles.unused[position])))
        elif roles.named.get(position) in _ROLES:
            rows.append((cells.name, _ROLES[roles.named[position]], ""))
        else:
            column = columns[cells.name]
            rows.append((cells.name, column.kind, _detail(column, features[column.feature_names()[0]])))
    return pd.DataFrame(rows, columns=["column", "read_as", "detail"])


def summary(columns: pd.DataFrame, most: int = 12) -> list[tuple[str, str]]:
    """The table of `describe`, with a line for each kind of feature and each reason to leave columns out."""
    lines: dict[str, list[str]] = {heading: [] for heading in _HEADINGS.values()}
    for name, kind, detail in columns.itertuples(index=False):
        if kind == "left out":
            lines.setdefault(f"Left out ({detail})", []).append(name)
        elif kind in _HEADINGS:
            lines[_HEADINGS[kind]].append(f"{name} ({detail})" if detail else name)
    return [
        (heading, ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most))
        for heading, names in lines.items()
        if names
    ]


def _detail(column: Column, values: pd.Series) -> str:
    facts = {"duration": ["in seconds"], "date": ["in days"], "vector": [f"{column.width} numbers"]}.get(
        column.kind, [f"in {column.unit}"] if column.unit else []
    )
    if column.words:
        facts.append(f"{listed(column.words[1:])} is 1")
    if column.kind == "category":
        facts.append(counted(sum(map(bool, values.cat.categories)), "value"))
    gaps = int((values == "").sum() if column.kind in ("category", "text") else values.isna().sum())
    return ", ".join([*facts, f"{gaps:,} missing"] if gaps else facts)
