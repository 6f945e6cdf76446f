"""What a kind of problem provides.

`kind: NAME` in the config means the module `reltask.study.problems.NAME`, which defines

    class NameSettings(ProblemSettings)
    def generate(settings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]) -> Iterator[Problem]

`generate` yields one problem per entry of `seeds`, each a function of its own seeds alone. Reading the
config imports the module, so it imports slow libraries only inside functions.
"""

import hashlib
import json
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict

from reltask.support.plain_data import PlainData

# Named arrays, or lists of sentences. `notes`, if there are any, go into the report.
Problem = dict[str, Any]
_ONLY_DESCRIBE_IT = {"notes", "weights", "intercept", "flipped", "true_logits", "feature_documents"}
PAPER_CELLS = 15_000  # the numbers in one of the paper's problems


@dataclass(frozen=True)
class Seeds:
    """A replicate's random streams, one for each purpose. They depend on names, never on order."""

    seed: int
    experiment: str
    domain: str
    replicate: int
    # On a learning curve, the sizes of the largest problem that has these seeds. Smaller ones nest in it.
    largest: Mapping[str, int] = field(default_factory=dict)

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(self._digest(purpose)))

    def random_state(self, purpose: str) -> int:
        """A seed in the range that scikit-learn takes."""
        return int.from_bytes(self._digest(purpose)[:4]) >> 1

    def set_global(self, purpose: str) -> None:
        random.seed(self.random_state(purpose))
        np.random.seed(self.random_state(purpose))  # noqa: NPY002

    def _digest(self, purpose: str) -> bytes:
        names = json.dumps([self.seed, self.experiment, self.domain, self.replicate, purpose])
        return hashlib.sha256(names.encode()).digest()


def problem_digest(problem: Problem) -> str:
    """Of all that a method sees of it, or is scored against."""
    digest = hashlib.sha256()
    for name in sorted(problem.keys() - _ONLY_DESCRIBE_IT):
        value = problem[name]
        if isinstance(value, list):  # of sentences
            value = np.frombuffer(json.dumps(value).encode(), np.uint8)
        is_sparse = hasattr(value, "indptr")
        digest.update(f"{name} {value.shape}".encode())
        for array in (value.indptr, value.indices, value.data) if is_sparse else [value]:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:24]


class ProblemSettings(PlainData):
    """One domain's settings. config/README.md explains each."""

    model_config = ConfigDict(serialize_by_alias=True)

    scoring: ClassVar[str] = "classification"  # a module of reltask.study.fitting
    default_replicates: ClassVar[int] = 40
    replicates_per_job: ClassVar[int] = 50  # 1 gives every problem a job of its own
    generation_cost: ClassVar[float] = 0  # of one problem, in fits of the paper's size
    # The settings that make a learning curve, and those whose largest value shapes every problem on it.
    sizes: ClassVar[tuple[str, ...]] = ()
    sizes_drawn_whole: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def scoring_of(cls, settings: Mapping[str, Any]) -> str:
        """For a domain with these settings."""
        return cls.scoring

    def corpora(self) -> list[str]:
        """The public corpora that `generate` reads."""
        return []

    def files(self) -> list[Path]:
        """The user's files that `generate` reads. They may not exist yet when the config is read."""
        return []

    def paths(self) -> list[Path]:
        """Those, and any folders that it reads."""
        return self.files()

    def cells(self) -> int:
        """Roughly how many numbers one problem holds, to size jobs and refuse a config far too large."""
        return PAPER_CELLS

    def method_defaults(self) -> dict[str, Any]:
        """Parameters that our estimators take from the domain unless the config sets them."""
        return {}
