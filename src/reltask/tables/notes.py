"""What a user should know of a fit, beside its findings."""

import numpy as np

from reltask.support.arrays import Ints
from reltask.support.items import LEAST_ITEMS
from reltask.tables.answers.similarity import MOST_TASKS
from reltask.tables.answers.validation import MOST_TESTED_TASKS
from reltask.tables.encoding.encoders import CategoryEncoder, NumberEncoder
from reltask.tables.fitting import Fitted
from reltask.tables.reading.labels import UNLABELLED
from reltask.tables.reading.spelling import listed


def fit_notes(fitted: Fitted, open_rows: Ints) -> list[str]:
    """`open_rows` have no label, and get predicted."""
    dataset, options = fitted.dataset, fitted.options
    notes = list(dataset.notes)
    if unused := np.count_nonzero(dataset.labels == UNLABELLED) - len(open_rows):
        notes.append(f"Source rows with no label were left out: {unused:,}.")
    notes += _on_columns(fitted)
    if options.target is None and options.folds and len(dataset.task_names) > MOST_TESTED_TASKS:
        notes.append(f"The verdict is on {MOST_TESTED_TASKS} of the tasks, drawn at random.")
    if len(dataset.task_names) > MOST_TASKS:
        notes.append(f"Only the {MOST_TASKS:,} largest tasks are compared with each other.")
    return notes


def _on_columns(fitted: Fitted) -> list[str]:
    notes = []
    if idle := [encoder.column for encoder in fitted.encoders if not encoder.width]:
        notes.append(f"Columns that are constant, or where nothing repeats, have no effect: {listed(idle)}.")
    numbers = [encoder for encoder in fitted.encoders if isinstance(encoder, NumberEncoder)]
    if muted := [encoder.column for encoder in numbers if encoder.muted]:
        notes.append(
            f"Columns in which fewer than {LEAST_ITEMS} items differ from the rest are not used, since the "
            f"model would show their values: {listed(muted)}."
        )
    for encoder in fitted.encoders:
        if isinstance(encoder, CategoryEncoder) and encoder.width:
            cells = fitted.dataset.features[encoder.column].take(fitted.rows)
            if rare := np.count_nonzero(encoder.level_numbers(cells) < 0):
                notes.append(
                    f"Column {encoder.column!r} has a value too rare to learn in {rare:,} of the rows. "
                    "It counts as an average value."
                )
    return notes
