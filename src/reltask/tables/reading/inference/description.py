"""How each column of a table was read, for the user to check."""

from typing import Any

import pandas as pd

from reltask.tables.reading.features import Features, gaps_of
from reltask.tables.reading.inference.recognition import Unused
from reltask.tables.reading.inference.roles import Roles
from reltask.tables.reading.schema import Column, Schema
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import counted, listed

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


def describe(sheet: Sheet, roles: Roles, schema: Schema, features: Features) -> pd.DataFrame:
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
    groups: dict[str, list[str]] = {heading: [] for heading in _HEADINGS.values()}
    for name, kind, detail in columns.itertuples(index=False):
        if kind == "left out":
            groups.setdefault(f"Left out ({detail})", []).append(name)
        elif kind in _HEADINGS:
            groups[_HEADINGS[kind]].append(f"{name} ({detail})" if detail else name)
    lines = []
    for heading, names in groups.items():
        more = f" and {len(names) - most:,} more" if len(names) > most else ""
        if names:
            lines.append((heading, ", ".join(names[:most]) + more))
    return lines


def _detail(column: Column, values: Any) -> str:
    facts = []
    if unit := column.shown_unit:
        facts.append(f"in {unit}")
    if column.width:
        facts.append(f"{column.width} numbers")
    if column.words:
        facts.append(f"{listed(column.words[1:])} is 1")
    if column.kind == "category":
        facts.append(counted(sum(map(bool, values.names)), "value"))
    if n_gaps := gaps_of(values).sum():
        facts.append(f"{n_gaps:,} missing")
    return ", ".join(facts)
