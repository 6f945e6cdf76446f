"""From an experiment's `kind` to its settings and its problems. They are quicker to make than to store."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from reltask.study.config.experiment import Domain, Experiment
from reltask.study.problems import own_worlds
from reltask.study.problems.base import Problem, ProblemSettings, Seeds
from reltask.support.errors import UserError, suggest

KINDS = ("reuters", "sequences", "synthetic", "table")


def module_of(kind: str) -> str:
    return f"reltask.study.problems.{kind}" if kind in KINDS else kind.rpartition(".")[0]


def settings_model(kind: str) -> type[ProblemSettings]:
    if kind in KINDS:
        return getattr(import_module(module_of(kind)), f"{kind.title()}Settings")
    if "." not in kind:
        raise UserError(f"there is no kind {kind!r}. {suggest(kind, KINDS)} Yours is named MODULE.FUNCTION.")
    return own_worlds.settings_model(kind)


def settings_of(experiment: Experiment, domain: Domain) -> ProblemSettings:
    return settings_model(experiment["kind"]).model_validate(domain["settings"], strict=False)


def problem_source(experiment: Experiment, domain: Domain) -> list[object]:
    """All of the config that a domain's problems depend on."""
    of_experiment = [experiment["seed"], experiment["name"], experiment["kind"]]
    return [*of_experiment, domain["world"], domain["largest"], domain["settings"]]


def generate(
    experiment: Experiment, domain: Domain, replicates: Sequence[int], corpora: Mapping[str, Path]
) -> Iterator[tuple[Seeds, Problem]]:
    kind, name = experiment["kind"], domain["problems"]
    names = experiment["seed"], experiment["name"], domain["world"]
    seeds = [Seeds(*names, replicate, domain["largest"]) for replicate in replicates]
    try:
        if kind in KINDS:
            settings = settings_of(experiment, domain)
            problems = import_module(module_of(kind)).generate(settings, seeds, corpora)
        else:
            problems = (own_worlds.generate(kind, domain["settings"], own) for own in seeds)
        yield from zip(seeds, problems, strict=True)
    except UserError as error:
        where = f", domain {name}" if name else ""
        raise UserError(f"Experiment {experiment['name']}{where}: {error}") from error
