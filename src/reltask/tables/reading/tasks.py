"""Which task a name stands for."""

import hashlib
from collections.abc import Sequence

from reltask.support.errors import UserError, suggest
from reltask.tables.reading.spelling import fold, listed, plain_number, tidy
from reltask.tables.reading.values.levels import Levels


def task_finder(names: Sequence[str]) -> Levels:
    """It finds the task that is spelled so, or else the only one that is the same number: 2 or 2.0 for 02."""
    return Levels(names, keys=(tidy, fold, _as_number))


def task_digest(name: str) -> str:
    """By which a model knows a task again, without holding its name."""
    return hashlib.sha256(_as_number(name).encode(errors="replace")).hexdigest()[:12]


def task_number(names: Sequence[str], name: str) -> int:
    if (found := int(task_finder(names).find([name])[0])) < 0:
        raise UserError(
            f"No row belongs to the task {name!r}. {suggest(name, names)} The tasks are {listed(names)}."
        )
    return found


def _as_number(name: str) -> str:
    return plain_number(fold(name))
