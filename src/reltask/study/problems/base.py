"""What a kind of problem provides.

`kind: NAME` in the config means the module `reltask.study.problems.NAME`, which defines

    class Settings(ProblemSettings)
    def generate(settings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]) -> Iterator[Problem]

`generate` yields one problem per entry of `seeds`, each a function of its own seeds alone. Reading the
config imports the module, so it imports slow libraries only inside functions.
"""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

# Named arrays, dense or sparse. `notes`, if there are any, are sentences for the report.
Problem = dict[str, Any]
PAPER_CELLS = 15_000  # the numbers in one of the paper's problems


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class ProblemSettings(StrictModel):
    """One domain's settings. Each field's description goes into the config's manual."""

    model_config = ConfigDict(serialize_by_alias=True)

    scoring: ClassVar[str] = "classification"  # a module of reltask.study.fitting
    default_replicates: ClassVar[int] = 40
    replicates_per_job: ClassVar[int] = 50  # 1 gives every problem a job of its own
    generation_cost: ClassVar[float] = 0  # of one problem, in fits of the paper's size

    def corpora(self) -> list[str]:
        """The public corpora that `generate` reads."""
        return []

    def files(self) -> list[Path]:
        """The user's files that `generate` reads. They may not exist yet when the config is read."""
        return []

    def cells(self) -> int:
        """Roughly how many numbers one problem holds, to size jobs and refuse a config far too large."""
        return PAPER_CELLS

    def method_defaults(self) -> dict[str, Any]:
        """Parameters that our estimators take from the domain unless the config sets them."""
        return {}
