"""A table for a model that is already fitted. It is read by the model's schema, and nothing is inferred."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.model import Model
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.columns import ColumnReader
from reltask.tables.reading.features import Features
from reltask.tables.reading.inference.items import infer_items
from reltask.tables.reading.labels import UNLABELLED, LabelCells, check_label_codes, in_quarters, read_labels
from reltask.tables.reading.options import NewRowOptions, TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.sheets.files import Table, read_sheet
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold


@dataclass(frozen=True)
class NewRows:
    sheet: Sheet
    features: Features
    tasks: Coded | None  # None if the table has no such column
    missing: list[str]  # the codes that the user named, now or for the fit
    questions: Questions  # none is open yet
    numbers: Floats | None  # the labels, if they were asked for and are numbers

    @classmethod
    def read(cls, model: Model, table: Table, options: NewRowOptions, label: str | None = None) -> "NewRows":
        """With `label`, the table must have that column."""
        schema = model.reading
        options = options.model_copy(update={"missing": [*schema.missing, *options.missing]})
        sheet = read_sheet(table, [column.name for column in schema.columns], options, schema.encoding)
        if label is not None and not sheet.has(label):
            raise UserError(f"The table has no column {label!r}. Name the column of labels with --label.")
        # A numeric label is read along with the features, since it may show the decimal mark.
        numeric = [] if label is None or model.labels.number is None else [label]
        if numeric and model.labels.number:
            columns = [*schema.columns, model.labels.number.model_copy(update={"name": label})]
            schema = schema.model_copy(update={"columns": columns})
        questions = Questions(options.trust, sheet.notes)
        features = ColumnReader(sheet, options, questions).read(schema)
        questions.ask()
        tasks = sheet.column(model.task_column).coded if sheet.has(model.task_column) else None
        numbers = features[numeric[0]] if numeric else None
        return cls(sheet, features.without(numeric), tasks, options.missing, questions, numbers)

    def labelled(self, model: Model, rows: Ints, label: str) -> Labelled:
        """Those of `rows` that have a label in that column. They count as one task."""
        sheet, numbers = self.sheet, None
        if self.numbers is None:
            cells = LabelCells.of(sheet, TableOptions(label=label, missing=self.missing)).take(rows)
            labels, classes = read_labels(cells, model.classes, model.labels, self.questions), model.classes
        else:
            numbers = self.numbers[rows]
            check_label_codes(label, numbers, self.questions)
            labels, classes = in_quarters(numbers)

        item = sheet.column(model.item_column) if model.item_column and sheet.has(model.item_column) else None
        tasks = np.zeros(len(sheet), dtype=np.int64) if self.tasks is None else self.tasks.codes
        items = infer_items(self.features, tasks, item, [], self.questions)
        labelled = Labelled(rows, labels, np.zeros_like(rows), items[rows], classes, numbers)
        return labelled.take(np.flatnonzero(labels != UNLABELLED))

    def identifiers(self, model: Model, taken: Sequence[str], keep: Sequence[str] = ()) -> dict[str, Any]:
        """Each row's number, task and item, and the columns to `keep`, under names that are not `taken`."""
        copied: dict[str, Any] = {"row": np.arange(len(self.sheet)) + 1}
        names = [name for name in (model.task_column, model.item_column) if name and self.sheet.has(name)]
        for cells in map(self.sheet.column, [*names, *keep]):
            name = f"input {cells.name}" if fold(cells.name) in ("row", *taken) else cells.name
            copied[name] = cells.text_array
        return copied
