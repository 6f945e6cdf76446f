"""Which files under results_dir a run may replace, and their removal once they are out of date."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reltask.study.jobs.files import OPTIONAL_FILES, STORE
from reltask.support.files import file_digest, read_json, remove_partial_files
from reltask.support.outputs import adopt, check_outputs, remove_outputs, was_ever_written

_COPIES = "_replaced"  # under results_dir

# Version 1 of a results folder has receipts, and no ledger. Once those are gone, only these marks are left.
_VERSION_1_MODULE = "reltask.experiments.storage"
_NOT_IN_VERSION_1 = ("ranking.csv", "summary.tex", "heatmap.", "overall.")
_VERSION_1_MARKS = {
    "claims.csv": b"claim,statement,evidence,verdict,experiment,test,evidence_with_prior,",
    "report.html": b"<title>Learning from relevant tasks only: results</title>",
}


def check(results: Path, to_make: set[Path], inputs: Sequence[Path]) -> None:
    """Raises if the run would replace a file that it did not write. Only reads."""
    vouched = {*_as_on_receipts(results), *_unverifiable(results, to_make)}
    for path in sorted(to_make):
        check_outputs(path.parent, [path.name], inputs, "results_dir", vouched)


def retract(
    results: Path,
    to_make: set[Path],
    readers: Iterable[tuple[list[Path], list[Path]]],
    inputs: Sequence[Path],
) -> list[Path]:
    """Done first, so that a run that fails or is killed leaves no outdated number to be read.

    `readers` are the inputs and outputs of rules, in the order in which they run. Returns the copies that
    were kept of files that may have been edited.
    """
    outdated = set(to_make)
    for path in to_make:
        if path.name == "summary.csv":  # an earlier config may have had more, such as a schematic
            outdated.update(path.with_name(name) for name in OPTIONAL_FILES)
    for read, written in readers:
        if any(path in outdated and path.exists() for path in read):
            outdated.update(written)
    copies = _migrate_version_1(results, outdated)
    remove_outputs(outdated, inputs)
    for folder in {path.parent for path in outdated}:
        remove_partial_files(folder)
    return copies


def _migrate_version_1(results: Path, outdated: set[Path]) -> list[Path]:
    copies = []
    for path in list(_unverifiable(results, outdated)):
        folder = results / _COPIES / path.parent.relative_to(results)
        folder.mkdir(parents=True, exist_ok=True)
        copies.append(Path(shutil.copy2(path, folder / f"{path.stem}-{file_digest(path)[:8]}{path.suffix}")))
        adopt(path)
    for path in _as_on_receipts(results):
        adopt(path)
    return copies


def _receipts(results: Path) -> dict[Path, str]:
    receipts = (read_json(path) or {} for path in (results / STORE / "receipts").rglob("*.json"))
    return {results / name: digest for own in receipts for name, digest in own.get("outputs", {}).items()}


def _as_on_receipts(results: Path) -> Iterator[Path]:
    for path, expected in _receipts(results).items():
        if path.is_file() and not path.is_symlink() and file_digest(path) == expected:
            yield path


def _unverifiable(results: Path, paths: set[Path]) -> Iterator[Path]:
    """Files of version 1, of which nothing says whether they were edited since."""
    for path in sorted(paths - _receipts(results).keys()):
        if path.is_file() and not was_ever_written(path) and _is_of_version_1(results, path):
            yield path


def _is_of_version_1(results: Path, path: Path) -> bool:
    if path.parent == results:
        return path.name in _VERSION_1_MARKS and _VERSION_1_MARKS[path.name] in path.read_bytes()[:4096]
    provenance = read_json(path.with_name("provenance.json"))
    sources = provenance.get("sources", {}) if isinstance(provenance, dict) else {}
    return _VERSION_1_MODULE in sources and not path.name.startswith(_NOT_IN_VERSION_1)
