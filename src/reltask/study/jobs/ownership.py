"""Which files under results_dir a run may replace, and their removal once they are out of date."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from reltask.study.jobs.files import OPTIONAL_FILES, PAPER_FIGURES
from reltask.study.upgrade import adopt_version_1, files_of_version_1
from reltask.support.files import remove_partial_files
from reltask.support.outputs import check_outputs, remove_outputs


def check(results: Path, to_make: set[Path], inputs: Sequence[Path]) -> None:
    """Raises if the run would replace a file that it did not write. Only reads."""
    vouched = files_of_version_1(results, to_make)
    for path in sorted(to_make):
        check_outputs(path.parent, [path.name], inputs, "results_dir", vouched)


def retract(
    results: Path,
    outdated: set[Path],
    readers: Iterable[tuple[list[Path], list[Path]]],
    inputs: Sequence[Path],
    retired: Sequence[str] = (),
) -> list[Path]:
    """Done first, so that a run that fails or is killed leaves no outdated number to be read.

    `readers` are the inputs and outputs of rules, in the order in which they run. Returns the copies that
    were kept of files that may have been edited. What showed the `retired` experiments goes too.
    """
    outdated = set(outdated)
    if retired:
        outdated.update(results / name for name in ("claims.csv", "comparisons.csv", "report.html"))
    for path in list(outdated):
        if path.name == "summary.csv":  # an earlier config may have had more, such as a schematic
            outdated.update(path.with_name(name) for name in OPTIONAL_FILES)
    # A figure outlives its rule if the config leaves out one of its experiments.
    figures = [
        (
            [results / name / "summary.csv" for name in names],
            [results / f"paper/{figure}.{kind}" for kind in ("png", "pdf")],
        )
        for figure, names in PAPER_FIGURES.items()
    ]
    for read, written in [*figures, *readers]:
        if any(path.parent.name in retired or (path in outdated and path.exists()) for path in read):
            outdated.update(written)
    copies = adopt_version_1(results, outdated)
    remove_outputs(outdated, inputs)
    for folder in {path.parent for path in outdated}:
        remove_partial_files(folder)
    return copies
