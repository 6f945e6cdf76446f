"""The tasks of a table: the values of one column, or a column of labels for each."""

import numpy as np

from reltask.support.errors import UserError, suggest
from reltask.tables.reading import limits
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold, listed, tidy


def with_target_column(sheet: Sheet, options: TableOptions, target: str | None) -> TableOptions:
    """Adds the target to any `task_columns`. Without those, it says why the task column may be lacking."""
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


def infer_tasks(sheet: Sheet, options: TableOptions, questions: Questions) -> Coded:
    """The task of each label. With `task_columns`, one column's rows follow another's."""
    if options.task_columns:
        names = [sheet.column(name).name for name in options.task_columns]
        limits.check_shape(len(sheet), len(names))
        return Coded(np.repeat(np.arange(len(names)), len(sheet)), names).merged(fold)

    cells = sheet.column(options.task)
    tasks = cells.coded.merged(fold)
    if "" in tasks.names:
        where = sheet.place(int(tasks.where(lambda name: not name).argmax()))
        raise UserError(f"The task column {cells.name!r} is empty on {where}. Every row needs a task.")
    limits.check(len(tasks.names), limits.TASKS, "tasks", f"Is {cells.name!r} really the task column?")
    if respelled := sorted(set(map(tidy, cells.coded.names)) - set(tasks.names)):
        questions.note(f"Tasks that differ only in letter case count as one: {listed(respelled)}.")
    keys = set(map(fold, tasks.names))
    if alike := [name for name in tasks.names if name[-1] in ".,;:" and fold(name[:-1]) in keys]:
        questions.note(f"Tasks that differ from another only by their last mark stay apart: {listed(alike)}.")
    return tasks
