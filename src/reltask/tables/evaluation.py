"""Scores a saved model on fresh labelled rows."""

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.support.errors import UserError
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import OURS, HeldOut
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.held_out_numbers import HeldOutNumbers
from reltask.tables.answers.scores import evaluation_table
from reltask.tables.model import NEW_TASK, Model
from reltask.tables.new_rows import NewRows
from reltask.tables.odd_values import check_new_rows
from reltask.tables.prediction import task_notes
from reltask.tables.reading.options import EvaluateOptions
from reltask.tables.reading.sheets.files import Table
from reltask.tables.reading.spelling import counted, fold
from reltask.tables.reading.tasks import task_number


def evaluate_model(model: Model, table: Table, options: EvaluateOptions) -> tuple[pd.DataFrame, list[str]]:
    """A row of scores for the model and one for a guess, and notes."""
    threshold = model.threshold_or(options.threshold)
    label = options.label or model.label_column
    rows = NewRows.read(model, table, options, label)
    chosen = _chosen_rows(model, rows, options.target)
    labelled = rows.labelled(model, chosen, label)
    if not len(labelled.rows):
        raise UserError(f"No row has a label in column {label!r}, so there is nothing to score.")

    features = rows.features.take(labelled.rows)
    tasks = None if rows.tasks is None else rows.tasks.take(labelled.rows)
    check_new_rows(model, features, tasks, rows.questions)
    rows.questions.ask()
    predicted = model.predict(features, tasks)[None]
    known = labelled.outcomes, labelled.items, labelled.tasks if tasks is None else tasks.merged(fold).codes
    held_out: HeldOut
    if model.scale:
        held_out = HeldOutNumbers(*known, {OURS: predicted})
    else:
        held_out = HeldOutClasses(*known, {OURS: np.log(predicted + 1e-300)}, threshold=threshold)

    notes = rows.questions.notes + task_notes(model, tasks)
    if others := len(rows.sheet) - len(chosen):
        notes.append(f"Left out: {counted(others, 'row')} of other tasks.")
    if unlabelled := len(chosen) - len(labelled.rows):
        notes.append(f"Left out: {counted(unlabelled, 'row')} with no label.")
    return evaluation_table(Evidence(held_out), model.method), notes


def _chosen_rows(model: Model, rows: NewRows, target: str | None) -> Ints:
    """Those of the task that is named, or of a model's only task. Failing both, all."""
    if rows.tasks is None:
        if target is not None:
            raise UserError(f"--target needs the column {model.task_column!r}, which the table lacks.")
        return np.arange(len(rows.sheet))
    if target is not None:
        tasks = rows.tasks.merged(fold)
        return np.flatnonzero(tasks.codes == task_number(tasks.names, target))
    is_known = model.task_numbers(rows.tasks) != NEW_TASK
    return (
        np.arange(len(rows.sheet)) if model.follows_tasks or not is_known.any() else np.flatnonzero(is_known)
    )
