"""Whether the labels are classes or numbers."""

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.inference.recognition import kind_of
from reltask.tables.reading.labels import LabelCells
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.rules import MISSING_AMONG_NUMBERS
from reltask.tables.reading.schema import Kind
from reltask.tables.reading.spelling import fold_value
from reltask.tables.reading.values.codes import codes_for

_SURELY_CLASSES = 20  # values at most


def numeric_label_kinds(labels: LabelCells, options: TableOptions) -> dict[str, Kind]:
    """The kind of each column of labels if they are numbers, and else nothing."""
    if options.outcome == "number" and options.positive is not None:
        raise UserError("--positive names a class, and with --outcome number there are none.")
    if options.outcome == "class" or options.positive is not None:
        return {}
    if options.outcome is None and len(labels.spellings.names) <= _SURELY_CLASSES:
        return {}

    columns = [labels.sheet.column(name) for name in options.task_columns or [options.label]]
    kinds = {cells.name: kind_of(cells, codes_for(cells.name, options.missing)) for cells in columns}
    as_numbers: dict[str, Kind] = {
        name: "duration" if kinds[name] == "duration" else "number" for name in kinds
    }
    if options.outcome == "number":
        return as_numbers
    if not {"number", "duration"} & set(kinds.values()):
        return {}
    some = labels.spellings.names[: 100 * limits.CLASSES]  # enough to tell
    n_values = len(set(map(fold_value, some)) - MISSING_AMONG_NUMBERS - {""})
    if _SURELY_CLASSES < n_values <= limits.CLASSES:
        raise UserError(
            f"The label column {labels.name!r} has {n_values} different numbers. If it is an amount, such as "
            "days or a score, say --outcome number. If they are codes, say --outcome class."
        )
    return as_numbers if n_values > limits.CLASSES else {}
