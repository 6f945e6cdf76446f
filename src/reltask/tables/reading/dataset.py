"""A table to fit: its schema is inferred, its rows are read by that schema, and the result is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reltask.support.arrays import Array, Floats, Ints
from reltask.support.errors import UserError
from reltask.support.items import items_per_value
from reltask.tables.reading import limits
from reltask.tables.reading.checks import coding, leaks
from reltask.tables.reading.checks.examples import check_examples
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.columns import ColumnReader
from reltask.tables.reading.features import Features
from reltask.tables.reading.inference.classes import as_two_classes, infer_labels, note_rare_classes
from reltask.tables.reading.inference.columns import infer_schema
from reltask.tables.reading.inference.description import describe
from reltask.tables.reading.inference.items import infer_items, with_visits
from reltask.tables.reading.inference.outcomes import numeric_label_kinds
from reltask.tables.reading.inference.ranges import with_decisive_columns, with_ranges
from reltask.tables.reading.inference.roles import Roles, assign_roles
from reltask.tables.reading.inference.tasks import infer_tasks, with_target_column
from reltask.tables.reading.labels import UNLABELLED, LabelCells, in_quarters, read_labels
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.schema import LabelSchema, Schema
from reltask.tables.reading.sheets.files import Table, read_sheet
from reltask.tables.reading.spelling import listed
from reltask.tables.reading.tasks import task_number
from reltask.tables.reading.values.levels import Levels
from reltask.tables.reading.values.numbers import unit_key

_MOST_EMPTY_CELLS = 200_000


@dataclass(frozen=True)
class Dataset:
    """One row for each label. With `task_columns`, a row of the table gives several."""

    features: Features
    schema: Schema
    labels: Ints  # an index into `classes`, or UNLABELLED. For numbers, each one's quarter
    classes: tuple[str, ...]  # of two, the second is the positive one. Numbers have none
    numbers: Floats | None  # the labels, if they are numbers
    label_schema: LabelSchema
    tasks: Ints  # each row's index into `task_names`
    task_names: list[str]
    items: Ints  # rows that share a number stay on one side of a split
    item_names: pd.Series | None  # the item column, under its name
    rows: Ints  # each row's number in the table, from 1
    label_column: str
    columns: pd.DataFrame  # how each column of the table was read
    notes: list[str]  # what else the user should know of that

    @property
    def outcomes(self) -> Array:
        """What a model learns from."""
        return self.labels if self.numbers is None else self.numbers

    @property
    def outcome(self) -> str:
        return "class" if self.numbers is None else "number"

    @property
    def n_logits(self) -> int:
        return max(len(self.classes) - 1, 1)

    def task_number(self, name: str) -> int:
        return task_number(self.task_names, name)

    def has_every_class(self, rows: Ints) -> bool:
        return len(np.unique(self.labels[rows])) >= max(len(self.classes), 1)

    def labelled_rows(self, task: int | None = None) -> Ints:
        labelled = self.labels != UNLABELLED
        return np.flatnonzero(labelled if task is None else labelled & (self.tasks == task))


@dataclass(frozen=True)
class _Labels:
    cells: LabelCells
    codes: Ints
    classes: Sequence[str]
    schema: LabelSchema
    numbers: Floats | None = None


def read_dataset(
    table: Table, options: TableOptions, target: str | None = None, all_tasks: bool = False
) -> Dataset:
    """`target` must be one of the tasks.

    With `task_columns`, only its empty cells become rows, or those of `all_tasks` if they are not too many.
    """
    sheet = read_sheet(table, options.task_columns or [options.task, options.label], options)
    options = with_target_column(sheet, options, target)
    questions = Questions(options.trust, sheet.notes)
    roles = assign_roles(sheet, options, questions)

    # A step that raises a question leaves its result out, and the others go on to find theirs.
    tasks, labels, target_number = None, None, -1
    with questions.gathered():
        tasks = infer_tasks(sheet, options, questions)
        target_number = -1 if target is None else task_number(tasks.names, target)
    label_cells, numeric_labels = LabelCells.of(sheet, options), {}
    with questions.gathered():
        if not (numeric_labels := numeric_label_kinds(label_cells, options)):
            labels = _read_labels(label_cells, tasks, options.positive, questions)
    # Numeric labels are read along with the features, since any of them may show the decimal mark.
    reader = ColumnReader(sheet, options, questions)
    schema = infer_schema(reader, {**roles.kinds, **numeric_labels}, options)
    features = reader.read(schema)
    if numeric_labels and all(name in features.columns for name in numeric_labels):
        with questions.gathered():
            labels = _numeric_labels(label_cells, [features[name] for name in numeric_labels], schema)
    schema, features = schema.without(numeric_labels), features.without(numeric_labels)
    if tasks is not None and not options.task_columns:
        coding.check_features(features, tasks, questions)
    if tasks is None or labels is None or not features.width:
        questions.ask()
    assert tasks is not None and labels is not None

    row_tasks = tasks.codes[: len(sheet)]
    items = infer_items(features, row_tasks, roles.item, roles.identifiers, questions)
    known = np.flatnonzero(labels.codes != UNLABELLED)
    rows = labels.cells.rows
    labelled = Labelled(rows, labels.codes, tasks.codes, items[rows], labels.classes, labels.numbers).take(
        known
    )
    _check(labels.cells.name, roles, features, labelled, questions)
    questions.ask()
    for identifier in roles.identifiers:
        items = with_visits(items, row_tasks, identifier, questions)
    labelled = replace(labelled, items=items[labelled.rows])

    dataset = Dataset(
        features=features,
        schema=with_ranges(with_decisive_columns(schema, features, labelled), features, labelled),
        labels=labels.codes,
        classes=tuple(labels.classes) if labels.numbers is None else (),
        numbers=labels.numbers,
        label_schema=_without_rare_labels(labels, items),
        tasks=tasks.codes,
        task_names=tasks.names,
        items=items,
        item_names=None if roles.item is None else roles.item.text,
        rows=np.arange(len(sheet)) + 1,
        label_column=labels.cells.name,
        columns=describe(sheet, roles, schema, features),
        notes=questions.notes,
    )
    return _with_a_row_for_each_cell(dataset, target_number, all_tasks) if options.task_columns else dataset


def _read_labels(
    cells: LabelCells, tasks: Coded | None, positive: str | None, questions: Questions
) -> _Labels:
    names, schema = infer_labels(cells, positive, questions)
    numbers = read_labels(cells, names, schema, questions)
    if tasks is not None and len(names) <= limits.CLASSES:
        known = np.flatnonzero(numbers != UNLABELLED)
        coding.check_classes(cells.name, Coded(numbers[known], names), tasks.take(known), questions)
    if positive is None and len(names) > 2:
        note_rare_classes(cells, numbers, names, questions)
        return _Labels(cells, numbers, names, schema)
    classes, schema = as_two_classes(names, schema, positive)
    return _Labels(cells, read_labels(cells, classes, schema, questions), classes, schema)


def _numeric_labels(cells: LabelCells, by_column: list[Floats], schema: Schema) -> _Labels:
    """The labels' columns are the last of the schema's."""
    numbers = np.concatenate(by_column)
    columns = schema.columns[-len(by_column) :]
    if len(units := {unit_key(column.unit) for column in columns if column.unit}) > 1:
        raise UserError(f"The columns of labels are in several units: {listed(sorted(units))}. Convert them.")
    if len(np.unique(numbers[~np.isnan(numbers)])) < 2:
        raise UserError(f"The label column {cells.name!r} needs at least two different numbers.")
    codes = sorted({code for column in columns for code in column.codes})
    column = columns[0].model_copy(update={"name": cells.name, "codes": codes})
    return _Labels(cells, *in_quarters(numbers), LabelSchema(values=[], number=column), numbers)


def _check(label: str, roles: Roles, features: Features, labelled: Labelled, questions: Questions) -> None:
    check_examples(label, features, labelled, questions)
    for cells in roles.counters:
        assert cells.plain is not None
        leaks.check_order(cells.name, cells.plain, labelled, questions)
    if roles.item is None:
        for name in roles.guessed.intersection(features.columns):
            leaks.check_people(name, features[name], labelled, questions)
        leaks.check_identifiers(roles.identifiers, labelled, questions)
    leaks.check_leaks(features, labelled, questions)


def _without_rare_labels(labels: _Labels, items: Ints) -> LabelSchema:
    """A model keeps the labels that made up the rest, but none that only one item has."""
    if (rest := labels.schema.rest) is None:
        return labels.schema
    spellings = labels.cells.spellings
    found = Levels(rest).find(spellings.names)[spellings.codes]
    counts = items_per_value(found[found >= 0], items[labels.cells.rows[found >= 0]], len(rest))
    common = [name for name, count in zip(rest, counts, strict=True) if count > 1]
    return labels.schema.model_copy(update={"rest": common})


def _with_a_row_for_each_cell(wide: Dataset, target: int, all_tasks: bool) -> Dataset:
    """The labels and tasks of `wide` run down one task's column after another."""
    n_rows = len(wide.rows)
    keeps_empty = all_tasks and len(wide.labels) <= _MOST_EMPTY_CELLS
    cells = np.flatnonzero((wide.labels != UNLABELLED) | (wide.tasks == target) | keeps_empty)
    limits.check_shape(len(cells), wide.features.width)
    cells = cells[np.argsort(cells % n_rows, kind="stable")]
    rows = cells % n_rows
    return replace(
        wide,
        features=wide.features.take(rows),
        labels=wide.labels[cells],
        numbers=None if wide.numbers is None else wide.numbers[cells],
        tasks=wide.tasks[cells],
        items=wide.items[rows],
        item_names=None if wide.item_names is None else wide.item_names.iloc[rows].reset_index(drop=True),
        rows=rows + 1,
    )
