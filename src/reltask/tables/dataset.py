"""A user's table with its tasks, labels, items and typed features."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError, suggest
from reltask.tables import limits
from reltask.tables.columns import Kind, Values, fold_value, infer_kind, typed_columns
from reltask.tables.labels import UNLABELLED, read_labels
from reltask.tables.numbers import has_no_values
from reltask.tables.options import TableOptions
from reltask.tables.reading import read_sheet
from reltask.tables.sheet import Sheet, fold, listed, quoted

# What pandas and R call the row numbers that they save along with a table.
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_IDENTIFIER = re.compile(r"(.*[ _.])?id|index|row")


@dataclass(frozen=True)
class Dataset:
    features: pd.DataFrame  # see `typed_columns`
    labels: Ints  # 0, 1 or UNLABELLED
    classes: tuple[str, str]  # negative, positive
    tasks: Ints  # each row's index into `task_names`
    task_names: list[str]
    items: Ints  # rows that share a number stay on one side of a split
    item_names: pd.Series | None  # the item column, under its name
    notes: list[str]  # what the reader should know about how the file was understood

    def task_number(self, name: str) -> int:
        keys = [fold(own) for own in self.task_names]
        if fold(name) not in keys:
            raise UserError(
                f"No row belongs to the task {name!r}. {suggest(name, self.task_names)} "
                f"The tasks are {listed(self.task_names)}."
            )
        return keys.index(fold(name))

    def labelled_rows(self, task: int | None = None) -> Ints:
        labelled = self.labels != UNLABELLED
        return np.flatnonzero(labelled if task is None else labelled & (self.tasks == task))


def read_dataset(path: Path, options: TableOptions) -> Dataset:
    sheet = read_sheet(path, [options.task, options.label], options)
    roles = _roles(sheet, options)
    notes: list[str] = []
    if options.item is None and sheet.has("item") and sheet.matches("item")[0] not in roles:
        options = options.model_copy(update={"item": "item"})
        roles = _roles(sheet, options)
        notes.append("Column 'item' was taken as --item. If it is a feature, name it with --categorical.")
    tasks = _tasks(sheet, sheet.column(options.task), notes)
    labels, classes = read_labels(sheet, sheet.column(options.label), options.positive)
    kinds = _feature_kinds(sheet, roles, notes)
    features = typed_columns(
        sheet, kinds, options.decimal, ", or name the column with --categorical or --ignore"
    )
    item_names = None if options.item is None else sheet.column(options.item)
    items = np.arange(len(sheet)) if item_names is None else _items(item_names)
    return Dataset(features, labels, classes, tasks.codes, tasks.names, items, item_names, notes)


def _roles(sheet: Sheet, options: TableOptions) -> dict[int, str]:
    """The option that names each column, by the column's position."""
    named = [("task", options.task), ("label", options.label)]
    named += [(role, name) for role in ("ignore", "text", "categorical") for name in getattr(options, role)]
    roles: dict[int, str] = {}
    for role, name in named:
        for position in sheet.matches(name):
            if roles.setdefault(position, role) != role:
                raise UserError(f"Column {name!r} is named by both --{roles[position]} and --{role}.")
    # An item is no feature, unless it is also named as one: a sentence can be its own identifier.
    for position in [] if options.item is None else sheet.matches(options.item):
        if roles.setdefault(position, "item") in ("task", "label"):
            raise UserError(f"Column {options.item!r} is named by both --{roles[position]} and --item.")
    return roles


def _tasks(sheet: Sheet, cells: pd.Series, notes: list[str]) -> Values:
    tasks = Values.of(cells, fold)
    if (nameless := tasks.rows_of("")).size:
        raise UserError(
            f"The task column {cells.name!r} is empty on {sheet.place(nameless[0])}. Every row needs a task."
        )
    limits.check(len(tasks.names), limits.TASKS, "tasks", f"Is {cells.name!r} really the task column?")
    if tasks.respelled:
        notes.append(f"Tasks that differ only in letter case count as one: {listed(tasks.respelled)}.")
    keys = set(tasks.keys)
    if alike := [name for name in tasks.names if name[-1] in ".,;:" and fold(name[:-1]) in keys]:
        notes.append(f"Tasks that differ from another only by their last mark stay apart: {listed(alike)}.")
    return tasks


def _items(cells: pd.Series) -> Ints:
    """A row without an item is an item of its own."""
    codes = Values.of(cells, fold_value).codes
    return pd.factorize(np.where(cells == "", -1 - np.arange(len(cells)), codes))[0]


def _feature_kinds(sheet: Sheet, roles: dict[int, str], notes: list[str]) -> dict[str, Kind]:
    """Sorted by name, so that the order of the columns cannot change a result."""
    kinds: dict[str, Kind] = {}
    for position, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        role = roles.get(position)
        if role == "text":
            kinds[name] = "text"
        elif role == "categorical":
            kinds[name] = "category"
        elif role is not None:
            continue
        elif has_no_values(cells):
            notes += [f"Column {quoted(name)} has no values and was left out."] if name else []
        elif _ROW_NUMBERS.fullmatch(name):
            notes.append(f"Column {position + 1} has no name and was left out.")
        else:
            kinds[name] = infer_kind(cells.rename(name))
            if kinds[name] == "number" and _IDENTIFIER.fullmatch(fold(name)):
                notes.append(f"Column {name!r} is used as a number. If it is an identifier, --ignore it.")
    if not kinds:
        raise UserError(
            "The table has no feature columns besides those named as task, label, item or ignored."
        )
    limits.check(len(kinds), limits.FEATURES, "feature columns", "Leave some out with --ignore.")
    return {name: kinds[name] for name in sorted(kinds, key=fold)}
