"""`kind: MODULE.FUNCTION`: problems from a function of the user's, whose keywords are the settings."""

import copy
import inspect
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, create_model

from reltask.study.problems.base import Problem, ProblemSettings, Seeds
from reltask.study.problems.nesting import with_fewer_rows
from reltask.study.usage.facts import named_paths
from reltask.support.errors import UserError, suggest
from reltask.support.imports import import_named

_REQUIRED, _OPTIONAL = ("X", "y", "tasks", "X_test", "y_test"), ("relevant", "true_logits")


class _UsersSettings(ProblemSettings):
    sizes: ClassVar[tuple[str, ...]] = ("target_rows", "source_rows")
    sizes_drawn_whole: ClassVar[tuple[str, ...]] = sizes

    def files(self) -> list[Path]:
        return list(filter(Path.is_file, self.paths()))

    def paths(self) -> list[Path]:
        return named_paths(self.model_dump())


@cache
def settings_model(kind: str) -> type[ProblemSettings]:
    parameters = list(inspect.signature(import_named(kind, "function")).parameters.values())
    if not parameters or parameters[0].kind is parameters[0].KEYWORD_ONLY:
        raise UserError(f"{kind} must take a random generator first, as in `def world(rng, *, noise=0.1)`.")
    fields: dict[str, Any] = {}
    for number, keyword in enumerate(parameters[1:]):
        if keyword.kind in (keyword.POSITIONAL_OR_KEYWORD, keyword.KEYWORD_ONLY):
            # A default that is no plain value stays in the function, and None stands for it.
            plain = keyword.default if type(keyword.default) in (bool, int, float, str) else None
            default = ... if keyword.default is keyword.empty else plain
            # Under an alias, since a keyword may have the name of one of the model's methods.
            field = Field(default, alias=keyword.name)
            fields[f"setting_{number}"] = (str if isinstance(plain, str) else object, field)
    return create_model("Settings", __base__=_UsersSettings, **fields)


def generate(kind: str, settings: dict[str, Any], seeds: Seeds) -> Problem:
    # A function that draws from a global generator still gives each replicate its own problem.
    seeds.set_global("world")
    keywords = {name: copy.deepcopy(value) for name, value in settings.items() if value is not None}
    try:
        returned = import_named(kind, "function")(seeds.rng("world"), **(keywords | dict(seeds.largest)))
    except Exception as error:
        raise UserError(
            f"{kind} failed in replicate {seeds.replicate}: {type(error).__name__}: {error}"
        ) from error
    try:
        return with_fewer_rows(_checked(returned), settings, seeds)
    except ValueError as error:
        raise UserError(f"{kind} returned a problem that cannot be used: {error}") from None


def _checked(returned: Any) -> Problem:
    from scipy import sparse  # reading the config does not need it

    if not isinstance(returned, dict):
        raise ValueError(f"it is a {type(returned).__name__}, and not a dict of {', '.join(_REQUIRED)}.")
    for name in returned:
        if name not in _REQUIRED + _OPTIONAL:
            raise ValueError(f"{name!r} is an unknown key. {suggest(name, _REQUIRED + _OPTIONAL)}")
    if missing := [name for name in _REQUIRED if name not in returned]:
        raise ValueError(f"it lacks {', '.join(missing)}.")
    problem: Problem = {}
    for name, values in returned.items():
        try:
            problem[name] = (sparse.csr_array if sparse.issparse(values) else np.asarray)(values, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"{name} must be an array of numbers.") from None

    for name in ("X", "X_test"):
        if problem[name].ndim != 2 or 0 in problem[name].shape:
            raise ValueError(f"{name} must have rows and columns, but its shape is {problem[name].shape}.")
    for name in ("y", "y_test", "tasks"):
        values = problem[name]
        if not (np.isfinite(values) & (values >= 0) & (values == values.round())).all():
            raise ValueError(f"{name} must hold the numbers 0, 1 and so on.")
        problem[name] = values.astype(np.int64)
    _check_shapes(problem)
    if len(np.unique(problem["tasks"])) <= problem["tasks"].max():
        raise ValueError("tasks must be numbered 0 (the target), 1 and so on, with rows of each.")
    return problem


def _check_shapes(problem: Problem) -> None:
    (rows, columns), test_rows = problem["X"].shape, problem["X_test"].shape[0]
    classes = 1 + max(problem["y"].max(initial=1), problem["y_test"].max(initial=1))
    expected = {"y": (rows,), "tasks": (rows,), "relevant": (rows,), "X_test": (test_rows, columns)}
    shapes = {name: [shape] for name, shape in (expected | {"y_test": (test_rows,)}).items()}
    shapes["true_logits"] = [(test_rows,), (test_rows, 2)] if classes == 2 else [(test_rows, int(classes))]
    for name, allowed in shapes.items():
        if name in problem and problem[name].shape not in allowed:
            raise ValueError(f"{name} has the shape {problem[name].shape}, where {allowed[0]} is needed.")
