"""All that differs in a results folder of an earlier format version.

Version 1 has receipts where later ones have a ledger. The config in versions 1 and 2 knows no grids, `tune`
or colours. Up to version 3, provenance names neither the machine nor the versions of reltask and Snakemake,
and each size in a grid has a world of its own.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reltask.study.jobs.files import STORE
from reltask.support.errors import UserError
from reltask.support.files import file_digest, read_json
from reltask.support.outputs import adopt, was_ever_written

_COPIES = "_replaced"  # under results_dir

# Once the receipts of version 1 are gone, only these marks are left.
_VERSION_1_MODULE = "reltask.experiments.storage"
_NOT_IN_VERSION_1 = ("ranking.csv", "summary.tex", "heatmap.", "overall.")
_VERSION_1_MARKS = {
    "claims.csv": b"claim,statement,evidence,verdict,experiment,test,evidence_with_prior,",
    "report.html": b"<title>Learning from relevant tasks only: results</title>",
}


def read_provenance(folder: Path) -> dict[str, Any]:
    """An experiment's provenance.json, with its config in today's form."""
    path = folder / "provenance.json"
    provenance = read_json(path)
    try:
        config = provenance["config"]
        for look, method in enumerate(config["methods"].values()):
            method.setdefault("tune", {})
            method.setdefault("look", look)
        for name, domain in config["domains"].items():
            problems = domain.get("problems", name)
            defaults = {"base": name, "point": {}, "problems": problems, "world": problems, "largest": {}}
            config["domains"][name] = defaults | domain
    except (AttributeError, KeyError, TypeError):
        raise UserError(f"{path} is missing or damaged.") from None
    return {"reltask": "older than 0.4.0"} | provenance


def files_of_version_1(results: Path, to_make: set[Path]) -> set[Path]:
    """Those that count as ours although no ledger lists them. Only reads."""
    return {*_as_on_receipts(results), *_unverifiable(results, to_make)}


def adopt_version_1(results: Path, outdated: set[Path]) -> list[Path]:
    """Enters them in the ledgers. Returns the copies that it kept of files that may have been edited."""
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
