"""The comparison itself: of all that both folders hold, what differs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from reltask.study.comparison.causes import config_differences, likely_causes
from reltask.study.comparison.folder import Key, RecordedExperiment, ResultsFolder, Values

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Compared:
    """One kind of value, such as the scores."""

    kind: str
    count: int
    differing: dict[Key, tuple[Any, Any]]

    @classmethod
    def of(cls, kind: str, ours: Values, theirs: Values) -> "Compared":
        both = {key: (value, theirs[key]) for key, value in ours.items() if key in theirs}
        return cls(kind, len(both), {key: pair for key, pair in both.items() if _distance(*pair) > TOLERANCE})

    def __str__(self) -> str:
        if not self.differing:
            return f"All {self.count:,} {self.kind} agree."
        key = max(self.differing, key=lambda key: _distance(*self.differing[key]))
        ours, theirs = (
            f"{value:.10g}" if isinstance(value, float) else value for value in self.differing[key]
        )
        counts = f"{len(self.differing):,} of {self.count:,} {self.kind} differ"
        return f"{counts}, such as {', '.join(key)}: {ours} against {theirs}."


class Outcome(NamedTuple):
    """Of one experiment."""

    compared: list[Compared]  # its numbers, and then its claims
    causes: list[str]

    @property
    def differs(self) -> bool:
        return any(part.differing for part in self.compared)

    def __str__(self) -> str:
        lines = list(map(str, self.compared))
        lines += [f"Likely cause: {cause}." for cause in self.causes[:1]]
        lines += [f"Also possible: {cause}." for cause in self.causes[1:]]
        return ("\n  " if self.differs else " ").join(lines)


def compare_folders(ours: ResultsFolder, theirs: ResultsFolder) -> dict[str, Outcome]:
    """For each experiment of which both hold any value."""
    outcomes = {}
    for name, experiment in ours.experiments.items():
        if name not in theirs.experiments:
            continue
        other = theirs.experiments[name]
        compared = [part for part in (_numbers(experiment, other), _claims(name, ours, theirs)) if part.count]
        if any(part.differing for part in compared):
            outcomes[name] = Outcome(compared, likely_causes(experiment, other))
        elif compared:
            outcomes[name] = Outcome(compared, [])
    return outcomes


def have_one_config(ours: ResultsFolder, theirs: ResultsFolder) -> bool:
    """Whether all that both hold ought to agree."""
    return not any(
        config_differences(experiment.provenance["config"], theirs.experiments[name].provenance["config"])
        for name, experiment in ours.experiments.items()
        if name in theirs.experiments
    )


def _numbers(ours: RecordedExperiment, theirs: RecordedExperiment) -> Compared:
    """The first kind of number that differs, or else the finest that both hold."""
    kinds = [part for part in _kinds_of_number(ours, theirs) if part.count] or [Compared("scores", 0, {})]
    return next((part for part in kinds if part.differing), kinds[0])


def _kinds_of_number(ours: RecordedExperiment, theirs: RecordedExperiment) -> Iterator[Compared]:
    if ours.has_scores and theirs.has_scores:
        yield Compared.of("scores", ours.scores, theirs.scores)
        if ours.provenance["config"]["replicates"] != theirs.provenance["config"]["replicates"]:
            return  # their means are of other replicates
    else:
        yield Compared.of("means", ours.means_of_scores, theirs.means_of_scores)
    yield Compared.of("means", ours.means, theirs.means)


def _claims(name: str, ours: ResultsFolder, theirs: ResultsFolder) -> Compared:
    folder, _, experiment = name.rpartition("/")
    kind, both = (
        ("shares", (ours.shares, theirs.shares)) if folder else ("verdicts", (ours.verdicts, theirs.verdicts))
    )
    here, there = (
        {key[1:]: value for key, value in values.items() if key[0] == experiment} for values in both
    )
    return Compared.of(kind, here, there)


def _distance(ours: Any, theirs: Any) -> float:
    """A score that is missing or infinite on both sides agrees."""
    if ours == theirs:
        return 0.0
    if isinstance(ours, str) or math.isnan(ours) != math.isnan(theirs):
        return math.inf
    return 0.0 if math.isnan(ours) else abs(ours - theirs)
