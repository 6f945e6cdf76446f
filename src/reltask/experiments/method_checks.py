"""Finds mistakes in a method's entry before any job starts."""

import inspect
from importlib import import_module

from reltask.experiments.experiment import Experiment
from reltask.experiments.methods import build, estimator_class
from reltask.experiments.schema import ConfigError
from reltask.support.errors import UserError, suggest


def check_method(experiment: Experiment, name: str) -> None:
    """Raises for anything that would fail in every fit. Slow, since it imports the estimator."""
    method = experiment.methods[name]
    try:
        estimator = estimator_class(method.estimator)
    except UserError as error:
        raise ConfigError(f"methods.{name}.estimator", str(error)) from None
    scoring = import_module(f"reltask.experiments.scoring.{experiment.scoring}")
    if problem := scoring.unsuitable(estimator, method.rows):
        raise ConfigError(f"methods.{name}", f"{method.estimator} cannot run in {experiment.name}: {problem}")

    accepted = inspect.signature(estimator).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    distinct = {
        repr((own.params[name], own.settings.method_defaults())): own for own in experiment.domains.values()
    }
    for domain in distinct.values():
        params, places = domain.params[name], domain.param_paths[name]
        for key in params:
            if key == "target":
                raise ConfigError(f"{places[key]}.{key}", "the pipeline names the target itself.")
            if key not in accepted and not takes_any:
                raise ConfigError(
                    f"{places[key]}.{key}",
                    f"{estimator.__name__} takes no such parameter. {suggest(key, accepted)}",
                )
        try:
            built = build(estimator, params, domain.settings.method_defaults(), 0)
            if hasattr(built, "_parameter_constraints"):
                built._validate_params()
        except (TypeError, ValueError) as error:
            culprits = [f"{places[key]}.{key}" for key in params if f"The {key!r} parameter" in str(error)]
            raise ConfigError(culprits[0] if culprits else f"methods.{name}.params", str(error)) from None
        if experiment.scoring == "classification" and not hasattr(built, "predict_proba"):
            raise ConfigError(
                f"methods.{name}.params", f"with these, {estimator.__name__} has no predict_proba."
            )
