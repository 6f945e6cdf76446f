"""What a kind of problem provides.

`kind: NAME` in the config means the module `reltask.problems.NAME`, which defines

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


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class ProblemSettings(StrictModel):
    """One domain's settings. Each field's description goes into the config's manual."""

    scoring: ClassVar[str] = "classification"  # a module of reltask.experiments.scoring
    default_replicates: ClassVar[int] = 40
    replicates_per_job: ClassVar[int] = 50  # 1 gives every problem a job of its own
    generation_cost: ClassVar[float] = 0  # of one problem, in fits of the paper's size

    def corpora(self) -> list[str]:
        """The public corpora that `generate` reads."""
        return []

    def files(self) -> dict[str, Path]:
        """The user's files that `generate` reads, by setting. An edit to one regenerates the domain."""
        return {}

    def cells(self) -> int:
        """Roughly how many numbers one problem holds, to size jobs and refuse a config far too large."""
        raise NotImplementedError

    def method_defaults(self) -> dict[str, Any]:
        """Parameters that our estimators take from the domain unless the config sets them."""
        return {}


def kinds() -> list[str]:
    """Found by reading, since importing every module here would take seconds."""
    modules = Path(__file__).parent.glob("*.py")
    return sorted(
        module.stem for module in modules if "\nclass Settings(" in module.read_text(encoding="utf-8")
    )
