"""A user's table with its tasks, labels, items and typed features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError, suggest
from reltask.tables.reading import limits, plausibility, rules
from reltask.tables.reading.columns import learn_columns
from reltask.tables.reading.copies import copy_groups, item_numbers, joined
from reltask.tables.reading.files import Table, read_sheet
from reltask.tables.reading.labels import UNLABELLED, as_two_classes, class_notes, read_classes
from reltask.tables.reading.levels import Values
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.ranges import check_new_rows, with_ranges
from reltask.tables.reading.recognition import Unused
from reltask.tables.reading.roles import Roles, assign_roles, describe
from reltask.tables.reading.schema import Schema
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed

_MOST_EMPTY_CELLS = 200_000


@dataclass(frozen=True)
class Dataset:
    """One row for each label. With `task_columns`, a row of the table gives several."""

    features: pd.DataFrame  # see `reading.columns`
    schema: Schema
    labels: Ints  # an index into `classes`, or UNLABELLED
    classes: tuple[str, ...]  # of two, the second is the positive one
    tasks: Ints  # each row's index into `task_names`
    task_names: list[str]
    items: Ints  # rows that share a number stay on one side of a split
    item_names: pd.Series | None  # the item column, under its name
    rows: Ints  # each row's number in the table, from 1
    label_column: str
    columns: pd.DataFrame  # how each column of the table was read
    notes: list[str]  # what else the user should know of that

    def task_number(self, name: str) -> int:
        return task_number(self.task_names, name)

    def has_every_class(self, rows: Ints) -> bool:
        return len(np.unique(self.labels[rows])) == len(self.classes)

    def labelled_rows(self, task: int | None = None) -> Ints:
        labelled = self.labels != UNLABELLED
        return np.flatnonzero(labelled if task is None else labelled & (self.tasks == task))


def find_task(names: Sequence[str], name: str) -> int | None:
    """The task that is spelled so, or else the one whole number that it stands for: 1.0 for 1."""
    for key in (fold, _whole_number):
        found = [at for at, own in enumerate(names) if key(own) == key(name)]
        if len(found) == 1:
            return found[0]
    return None


def _whole_number(name: str) -> str:
    return fold(name).removesuffix(".0")


def task_number(names: Sequence[str], name: str) -> int:
    if (found := find_task(names, name)) is None:
        raise UserError(
            f"No row belongs to the task {name!r}. {suggest(name, names)} The tasks are {listed(names)}."
        )
    return found


def read_dataset(
    table: Table, options: TableOptions, target: str | None = None, all_tasks: bool = False
) -> Dataset:
    """`target` must be one of the tasks. With `task_columns`, only its empty cells become rows, or those of
    `all_tasks` if they are not too many.
    """
    sheet = read_sheet(table, options.task_columns or [options.task, options.label], options)
    options = _with_target_column(sheet, options, target)
    questions, notes = Questions(options.trust), list(sheet.notes)
    roles = assign_roles(sheet, options, questions)
    if options.item is None and roles.item:
        notes.append("Column 'item' was taken as --item. If it is a feature, name it with --categorical.")

    # A step that raises a question leaves its result out, and the others go on to find theirs.
    tasks, wanted = None, -1
    with questions.gathered():
        tasks = _tasks(sheet, options, notes)
        wanted = -1 if target is None else task_number(tasks.names, target)
    labels, classes = _labels(sheet, options, tasks, questions, notes)
    features, schema = learn_columns(sheet, roles.kinds, options, questions, notes)
    if tasks and labels is not None:
        labelled = _labelled(sheet, labels, classes, tasks)
        schema = _checked_against_labels(sheet, roles, features, schema, labelled, questions)
        if not options.task_columns:
            plausibility.check_zeros(features, tasks.codes, tasks.names, questions)
        to_predict = (labels == UNLABELLED) & ((tasks.codes == wanted) | all_tasks)
        notes += check_new_rows(schema, features[to_predict.reshape(-1, len(sheet)).any(axis=0)], questions)
    questions.ask()
    assert tasks is not None and labels is not None

    item_names = None if roles.item is None else sheet.column(roles.item).text
    dataset = Dataset(
        features=features,
        schema=schema,
        labels=labels,
        classes=classes,
        tasks=tasks.codes,
        task_names=tasks.names,
        items=_items(sheet, roles, features, tasks.codes[: len(sheet)], item_names, notes),
        item_names=item_names,
        rows=np.arange(len(sheet)) + 1,
        label_column="label" if options.task_columns else sheet.column(options.label).name,
        columns=describe(sheet, roles, schema, features),
        notes=notes,
    )
    return _with_a_row_for_each_cell(dataset, wanted, all_tasks) if options.task_columns else dataset


def _with_a_row_for_each_cell(wide: Dataset, target: int, all_tasks: bool) -> Dataset:
    """The labels and tasks of `wide` run down one task's column after another."""
    n_rows, keeps_empty = len(wide.rows), all_tasks and len(wide.labels) <= _MOST_EMPTY_CELLS
    cells = np.flatnonzero((wide.labels != UNLABELLED) | (wide.tasks == target) | keeps_empty)
    limits.check_shape(len(cells), wide.features.shape[1])
    cells = cells[np.argsort(cells % n_rows, kind="stable")]
    rows = cells % n_rows
    return replace(
        wide,
        features=wide.features.iloc[rows].reset_index(drop=True),
        labels=wide.labels[cells],
        tasks=wide.tasks[cells],
        items=wide.items[rows],
        item_names=None if wide.item_names is None else wide.item_names.iloc[rows].reset_index(drop=True),
        rows=rows + 1,
    )


def _labels(
    sheet: Sheet, options: TableOptions, tasks: Values | None, questions: Questions, notes: list[str]
) -> tuple[Ints | None, tuple[str, ...]]:
    """Each row's class, and the classes. With `task_columns`, one column follows another."""
    labels: Ints | None = None
    classes: tuple[str, ...] = ()
    with questions.gathered():
        cells = [sheet.column(name).text for name in options.task_columns or [options.label]]
        stacked = pd.concat(cells, ignore_index=True).rename(", ".join(str(own.name) for own in cells[:3]))
        labels, classes = read_classes(stacked, options, notes)
        if tasks and len(classes) <= limits.CLASSES:
            column = "label" if options.task_columns else str(stacked.name)
            labelled = _labelled(sheet, labels, classes, tasks)
            plausibility.check_classes(column, labelled, tasks.names, questions)
        if options.positive is None and len(classes) > 2:
            notes += class_notes(labels, classes, sheet)
        else:
            labels, classes = as_two_classes(labels, classes, options.positive)
    return labels, classes


def _labelled(sheet: Sheet, labels: Ints, classes: tuple[str, ...], tasks: Values) -> plausibility.Labelled:
    known = np.flatnonzero(labels != UNLABELLED)
    return plausibility.Labelled(known % len(sheet), labels[known], tasks.codes[known], classes)


def _checked_against_labels(
    sheet: Sheet,
    roles: Roles,
    features: pd.DataFrame,
    schema: Schema,
    labelled: plausibility.Labelled,
    questions: Questions,
) -> Schema:
    """Asks about leaks, and adds to the schema what new rows will be checked against."""
    plausibility.check_gaps(features, labelled, questions)
    for cells in (sheet.columns[at] for at, why in roles.unused.items() if why == Unused.ROW_NUMBERS):
        is_named = rules.ROW_NUMBERS.fullmatch(fold(cells.name)) or rules.IDENTIFIER.fullmatch(cells.name)
        if cells.plain is not None and not is_named:
            plausibility.check_order(cells.name, cells.plain, labelled, questions)
    decisive = plausibility.decisive_columns(features, labelled)
    columns = [own.model_copy(update={"decisive": own.name in decisive}) for own in schema.columns]
    is_labelled = np.bincount(labelled.rows, minlength=len(sheet)) > 0
    return with_ranges(schema.model_copy(update={"columns": columns}), features, is_labelled)


def _with_target_column(sheet: Sheet, options: TableOptions, target: str | None) -> TableOptions:
    is_column = target is not None and sheet.has(target)
    if options.task_columns:
        names = {fold(name): name for name in [*options.task_columns, *([str(target)] if is_column else [])]}
        return options.model_copy(update={"task_columns": list(names.values())})
    roles, first = {fold(options.task), fold(options.label)}, sheet.columns[0]
    if not all(map(sheet.has, roles)) and roles <= {fold(first.name), *first.text.str.casefold()}:
        raise UserError(
            f"{options.task!r} and {options.label!r} name rows of the table, so its examples seem to stand "
            "in columns. Transpose it, to give each example a row."
        )
    if not sheet.has(options.task) and (is_column or not sheet.has(options.label)):
        hint = f"{target!r} is a column, though." if is_column else suggest(options.task, sheet.names)
        raise UserError(
            f"The table has no column {options.task!r}. {hint} If each task has a column of labels, name "
            "those with --task-columns; if not, name the columns of tasks and labels with --task and "
            f"--label. The table has {listed(sheet.names, most=12)}."
        )
    return options


def _tasks(sheet: Sheet, options: TableOptions, notes: list[str]) -> Values:
    if options.task_columns:
        limits.check_shape(len(sheet), len(options.task_columns))
        tasks = Values.of(pd.Series([sheet.column(name).name for name in options.task_columns]), fold)
        return Values(np.repeat(tasks.codes, len(sheet)), tasks.keys, tasks.names, [])
    cells = sheet.column(options.task).text
    tasks = Values.of(cells, fold)
    if (nameless := tasks.rows_of("")).size:
        where = sheet.place(nameless[0])
        raise UserError(f"The task column {cells.name!r} is empty on {where}. Every row needs a task.")
    limits.check(len(tasks.names), limits.TASKS, "tasks", f"Is {cells.name!r} really the task column?")
    if tasks.respelled:
        notes.append(f"Tasks that differ only in letter case count as one: {listed(tasks.respelled)}.")
    keys = set(tasks.keys)
    if alike := [name for name in tasks.names if name[-1] in ".,;:" and fold(name[:-1]) in keys]:
        notes.append(f"Tasks that differ from another only by their last mark stay apart: {listed(alike)}.")
    return tasks


def _items(
    sheet: Sheet, roles: Roles, features: pd.DataFrame, tasks: Ints, names: pd.Series | None, notes: list[str]
) -> Ints:
    """A row with no item and no copy is an item of its own."""
    named, identifiers = [], []
    if names is not None:
        named = [item_numbers(names)]
    else:
        identifiers = [sheet.columns[at].text for at, why in roles.unused.items() if why == Unused.IDENTIFIER]
    items = joined(named, len(sheet))
    if copies := copy_groups(features, tasks, identifiers):
        apart, items = items.max(), joined([*named, *copies], len(sheet))
        if items.max() < apart:
            notes.append(
                f"{np.count_nonzero(np.max(copies, axis=0) >= 0):,} rows have a copy elsewhere in the table. "
                "Whenever a row is held out to test a model, so are its copies, in every task."
            )
    for cells in identifiers:
        filled = cells[cells != ""]
        is_split = pd.Series(items[filled.index]).groupby(filled.to_numpy()).nunique() > 1
        if is_split.mean() > 0.1:
            notes.append(
                f"The identifier {cells.name!r} repeats. If such rows are one person or thing, name the "
                "column with --item, or the held-out scores may be too good."
            )
    return items
