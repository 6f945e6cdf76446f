"""Finds a class or function by the name that a user gave."""

import importlib
from typing import Any

from reltask.support.errors import UserError, suggest


def import_named(path: str, what: str) -> Any:
    """`path` is MODULE.NAME, and `what` is "class" or "function"."""
    module_name, _, name = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        raise UserError(f"{path!r} is not an import path, such as sklearn.linear_model.LogisticRegression.")
    try:
        module = importlib.import_module(module_name)  # looked up now, since a job watches that function
    except Exception as error:  # the module may be the user's, with any mistake in it
        raise UserError(f"{module_name} cannot be imported: {type(error).__name__}: {error}") from error
    found = getattr(module, name, None)
    if not (isinstance(found, type) if what == "class" else callable(found)):
        raise UserError(f"{module_name} has no {what} {name!r}. {suggest(name, dir(module))}")
    return found
