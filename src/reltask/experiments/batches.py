"""What a fitting job is told. Nothing here is slow to import, since a job may find all its scores cached."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Method:
    estimator: str  # an import path
    params: dict[str, Any]
    defaults: dict[str, Any]  # the domain's, which `params` override
    rows: str | None


@dataclass(frozen=True)
class Recipe:
    """All that a domain's problems follow from."""

    seed: int
    experiment: str
    name: str
    kind: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, config: Mapping[str, Any], domain: str) -> Self:
        """From the config in an experiment's provenance."""
        own = config["domains"][domain]
        return cls(
            config["seed"], config["name"], own.get("problems", domain), config["kind"], own["settings"]
        )


@dataclass(frozen=True)
class Batch:
    """Some replicates of one recipe, and every method to be scored on them."""

    recipe: Recipe
    replicates: range
    scoring: str
    scoring_key: str  # a digest of the scoring code
    methods: dict[str, Method]  # by a digest of all that its scores depend on, apart from the problem
    domains: dict[str, dict[str, str]]  # domain -> method's name -> that digest
    cache: Path  # its name is a digest of all that the problems depend on
