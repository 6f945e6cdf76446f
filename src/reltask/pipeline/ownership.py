"""Which files under results_dir a run may replace, and their removal once they are out of date."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from reltask.pipeline.jobs import Publication, read_receipt
from reltask.pipeline.plan import EXPERIMENT_FILES, Plan
from reltask.support.files import file_digest, read_json
from reltask.support.outputs import adopt, check_outputs, remove_outputs, was_ever_written

_COPIES = "_replaced"  # under results_dir

# Version 1 of a results folder has no ledger. Once its receipts are gone too, only these marks are left.
_VERSION_1_MODULE = "reltask.experiments.storage"
_VERSION_1_FILES = {*EXPERIMENT_FILES} - {"ranking.csv", "summary.tex", "heatmap.png", "heatmap.pdf"}
_VERSION_1_MARKS = {
    "claims.csv": b"claim,statement,evidence,verdict,experiment,test,evidence_with_prior,",
    "report.html": b"<title>Learning from relevant tasks only: results</title>",
}


def check_ownership(plan: Plan, inputs: Sequence[Path]) -> None:
    """Raises if the run would replace a file that it did not write. Only reads."""
    vouched = {*_as_on_receipts(plan), *_unverifiable(plan)}
    for job in plan.publications:
        names = [path.name for path in job.outputs]
        check_outputs(job.outputs[0].parent, names, inputs, "results_dir", vouched)


def adopt_earlier_results(plan: Plan) -> list[Path]:
    """Enters in the ledger what is ours by other evidence. Returns the copies kept of doubtful files."""
    copies = []
    for path in list(_unverifiable(plan)):
        folder = plan.results / _COPIES / path.parent.relative_to(plan.results)
        folder.mkdir(parents=True, exist_ok=True)
        copies.append(Path(shutil.copy2(path, folder / f"{path.stem}-{file_digest(path)[:8]}{path.suffix}")))
        adopt(path)
    for path in _as_on_receipts(plan):
        adopt(path)
    return copies


def retract(plan: Plan, to_make: Collection[Path], inputs: Sequence[Path]) -> None:
    """Done first, so that a run that fails or is killed leaves no outdated number to be read."""
    outdated: set[Path] = set()
    for job in plan.publications:
        if job.outputs[0] in to_make:
            outdated.update(job.outputs)
    for job in plan.analyses.values():
        if job.outputs[0] in to_make:  # and what an earlier config had, such as a schematic
            outdated.update(job.outputs[0].with_name(name) for name in EXPERIMENT_FILES)
    for job in filter(None, [plan.robustness, plan.claims, plan.report]):
        if any(plan.results / name in outdated for name in read_receipt(job.receipt)["inputs"]):
            outdated.update(job.outputs)
    remove_outputs(outdated, inputs)


def _as_on_receipts(plan: Plan) -> Iterator[Path]:
    for receipt in (plan.store / "receipts").rglob("*.json"):
        for name, expected in read_receipt(receipt)["outputs"].items():
            path = plan.results / name
            if path.is_file() and not path.is_symlink() and file_digest(path) == expected:
                yield path


def _unverifiable(plan: Plan) -> Iterator[Path]:
    """Files of version 1, of which nothing says whether they were edited since."""
    for job in plan.publications:
        if read_receipt(job.receipt)["key"] is None:
            for path in job.outputs:
                if path.is_file() and not was_ever_written(path) and _is_of_version_1(job, path):
                    yield path


def _is_of_version_1(job: Publication, path: Path) -> bool:
    if path.parent == job.results:
        return path.name in _VERSION_1_MARKS and _VERSION_1_MARKS[path.name] in path.read_bytes()[:4096]
    provenance = read_json(path.with_name("provenance.json"))
    sources = provenance.get("sources", {}) if isinstance(provenance, dict) else {}
    return path.name in _VERSION_1_FILES and _VERSION_1_MODULE in sources
