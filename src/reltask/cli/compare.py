"""`reltask compare`."""

from pathlib import Path

from reltask.study.comparison import PUBLISHED
from reltask.study.comparison.differences import compare_folders
from reltask.study.comparison.folder import ResultsFolder
from reltask.support.errors import UserError


def compare(results: str, other: str | None = None) -> int:
    """Returns the exit status."""
    ours, theirs = ResultsFolder(Path(results)), ResultsFolder(Path(other) if other else PUBLISHED)
    their_name = other or "the published reference"
    outcomes = compare_folders(ours, theirs)
    if not outcomes:
        raise UserError(
            f"{results} and {their_name} have no score in common. The one has {', '.join(ours.experiments)}, "
            f"and the other {', '.join(theirs.experiments)}."
        )
    for name, outcome in outcomes.items():
        print(f"{name}: {outcome}")
    for folder, owner in ((ours, results), (theirs, their_name)):
        if alone := [name for name in folder.experiments if name not in outcomes]:
            print(f"Not compared, since only {owner} has their numbers: {', '.join(alone)}.")
    if differing := [name for name, outcome in outcomes.items() if outcome.differs]:
        print(f"{results} differs from {their_name} in {', '.join(differing)}.")
        return 1
    print(f"{results} matches {their_name} in all that both hold.")
    return 0
