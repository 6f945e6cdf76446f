"""From a method's entry in the config to an estimator."""

import inspect
from importlib import import_module
from typing import Any

from reltask.support.errors import UserError, suggest

TARGET = 0  # the target's number in every problem


def estimator_class(path: str) -> type:
    module_name, _, name = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        raise UserError(f"{path!r} is not an import path, such as sklearn.linear_model.LogisticRegression.")
    try:
        module = import_module(module_name)
    except Exception as error:  # the module may be the user's, with any mistake in it
        raise UserError(f"{module_name} cannot be imported: {type(error).__name__}: {error}") from error
    found = getattr(module, name, None)
    if not inspect.isclass(found):
        raise UserError(f"{module_name} has no class {name!r}. {suggest(name, dir(module))}")
    return found


def build(estimator: type, params: dict[str, Any], domain_defaults: dict[str, Any], random_state: int) -> Any:
    defaults = {"target": TARGET, "random_state": random_state}
    if any(base.__module__.startswith("reltask.") for base in estimator.__mro__):
        defaults |= domain_defaults
    accepted = inspect.signature(estimator).parameters
    chosen = {name: value for name, value in defaults.items() if name in accepted} | params
    if "random_state" in chosen and chosen["random_state"] is None:
        chosen["random_state"] = random_state
    return estimator(**chosen)
