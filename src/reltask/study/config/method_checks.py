"""Finds mistakes in a method's entry before any job starts."""

import inspect
from collections.abc import Mapping

from reltask.study.config.domains import Places
from reltask.study.config.experiment import Experiment, Params
from reltask.study.config.grids import spelled
from reltask.study.config.schema import ConfigError
from reltask.study.fitting.methods import build, scoring_module
from reltask.study.fitting.tuning import candidates
from reltask.support.errors import UserError, suggest
from reltask.support.imports import import_named


def method_entry(experiment: Experiment, name: str) -> object:
    """All that `check_method` looks at."""
    params = {spelled(domain["method_params"].get(name)) for domain in experiment["domains"].values()}
    return experiment["scoring"], experiment["methods"].get(name), params


def check_method(experiment: Experiment, name: str, places: Places) -> None:
    """Raises for anything that would fail in every fit. Slow, since it imports the estimator."""
    method, path = experiment["methods"][name], f"methods.{name}"
    try:
        estimator = import_named(method["estimator"], "class")
    except UserError as error:
        raise ConfigError(f"{path}.estimator", str(error)) from None
    if problem := scoring_module(experiment).unsuitable(estimator, method["rows"]):
        raise ConfigError(path, f"{method['estimator']} cannot run in {experiment['name']}: {problem}")

    fixed = (domain["method_params"][name] for domain in experiment["domains"].values())
    for params in {spelled(own): own for own in fixed}.values():
        where = {
            key: places.get((name, key, spelled(value)), f"{path}.params.{key}")
            for key, value in params.items()
        }
        where |= {key: f"{path}.tune.{key}" for key in method["tune"]}
        for tuned in candidates(method):
            built = _built(estimator, params | tuned, where, path)
            if experiment["scoring"] == "classification" and not hasattr(built, "predict_proba"):
                raise ConfigError(f"{path}.params", f"with these, {estimator.__name__} has no predict_proba.")


def _built(estimator: type, params: Params, where: Mapping[str, str], path: str) -> object:
    accepted = inspect.signature(estimator).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    for key in params:
        if key == "target":
            raise ConfigError(where[key], "the pipeline names the target itself.")
        if key not in accepted and not takes_any:
            hint = suggest(key, accepted)
            raise ConfigError(where[key], f"{estimator.__name__} takes no such parameter. {hint}")
    try:
        built = build(estimator, params, {}, 0)
        if hasattr(built, "_parameter_constraints"):
            built._validate_params()
    except (TypeError, ValueError) as error:
        culprits = [where[key] for key in params if f"The {key!r} parameter" in str(error)]
        raise ConfigError(culprits[0] if culprits else f"{path}.params", str(error)) from None
    return built
