"""Whether a job's outputs are current.

The ledger holds each output under a key. The key stands for the job's parameters, its inputs, and all that it
was recorded to use.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from reltask.study.jobs.files import STORE
from reltask.study.usage.facts import Usage, content_digest, digest, is_current
from reltask.support import outputs
from reltask.support.files import read_json, write_text

OURS = "a rule of reltask's"  # each has this as its parameter `marker`


class JobFiles(NamedTuple):
    results: Path
    params: Mapping[str, Any]
    inputs: Sequence[Path]
    outputs: Sequence[Path]

    @classmethod
    def of(cls, job: Any) -> Self:
        """From Snakemake's job, or from what it hands to a script."""
        store = next(folder for folder in Path(job.log[0]).parents if folder.name == STORE)
        return cls(
            store.parent, dict(job.params.items()), list(map(Path, job.input)), list(map(Path, job.output))
        )

    def key(self, usage: Usage) -> str:
        """No path of the results enters it, so their folder can be moved."""
        return digest(self.params, list(map(content_digest, self.inputs)), usage)

    def record(self, usage: Usage) -> None:
        write_text(_record_of(self.results, self.outputs[0]), json.dumps(usage))

    def is_current(self) -> bool:
        usage = recorded_usage(self.results, self.outputs[0])
        return usage is not None and is_current(usage) and outputs.is_current(self.outputs, self.key(usage))


def recorded_usage(results: Path, first_output: Path) -> Usage | None:
    usage = read_json(_record_of(results, first_output))
    return usage if isinstance(usage, dict) else None


def forget(results: Path, first_outputs: Iterable[Path]) -> None:
    for path in first_outputs:
        _record_of(results, path).unlink(missing_ok=True)


def _record_of(results: Path, first_output: Path) -> Path:
    return results / STORE / "used" / f"{first_output.relative_to(results)}.json"
