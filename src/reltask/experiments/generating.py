"""Generates and stores one batch of a domain's replicates."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from reltask.experiments.storage import write_problems
from reltask.problems.base import Problem
from reltask.problems.seeds import Seeds
from reltask.support.errors import UserError


def generate_problems(
    batch: Mapping[str, Any], corpora: Mapping[str, str], output: str, check_unchanged: Callable[[], None]
) -> None:
    kind = import_module(f"reltask.problems.{batch['kind']}")
    replicates = range(*batch["replicates"])
    seeds = [
        Seeds(batch["seed"], batch["experiment"], batch["domain"], replicate) for replicate in replicates
    ]
    settings = kind.Settings.model_validate(batch["settings"], strict=False)

    def problems() -> Iterator[tuple[int, Problem]]:
        archives = {name: Path(path) for name, path in corpora.items()}
        yield from zip(replicates, kind.generate(settings, seeds, archives), strict=True)
        check_unchanged()

    try:
        write_problems(problems(), Path(output))
    except UserError as error:
        raise UserError(f"Experiment {batch['experiment']}, domain {batch['domain']}: {error}") from None
    # Problems are large and quick to make again, so a batch keeps only its newest version.
    for older in Path(output).parent.glob("*.npz"):
        if older != Path(output):
            older.unlink(missing_ok=True)
