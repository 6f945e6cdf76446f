"""From a recipe to its problems. They are quicker to make again than to store."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from reltask.experiments.batches import Recipe
from reltask.problems.base import Problem, ProblemSettings
from reltask.problems.seeds import Seeds
from reltask.support.errors import UserError


def settings_of(recipe: Recipe) -> ProblemSettings:
    return import_module(f"reltask.problems.{recipe.kind}").Settings.model_validate(
        recipe.settings, strict=False
    )


def generate(
    recipe: Recipe, replicates: Sequence[int], corpora: Mapping[str, Path]
) -> Iterator[tuple[Seeds, Problem]]:
    kind = import_module(f"reltask.problems.{recipe.kind}")
    seeds = [Seeds(recipe.seed, recipe.experiment, recipe.name, replicate) for replicate in replicates]
    try:
        yield from zip(seeds, kind.generate(settings_of(recipe), seeds, corpora), strict=True)
    except UserError as error:
        domain = f", domain {recipe.name}" if recipe.name else ""
        raise UserError(f"Experiment {recipe.experiment}{domain}: {error}") from None
