"""The files that a domain's problems are written to, and what they depend on."""

import hashlib
import re
from pathlib import Path
from typing import Any

from reltask.study.config.experiment import Experiment
from reltask.study.jobs.files import corpus_files, users_files
from reltask.study.jobs.keys import OURS
from reltask.support.errors import UserError, suggest

_UNSAFE = re.compile(r"^[.-]|[^\w .,=+-]")  # in a file's name, on any system or in a shell
_LONGEST_NAME = 160  # bytes


def export_suffixes(experiment: Experiment) -> list[str]:
    return [".csv.gz", ".weights.csv"] if experiment["kind"] == "synthetic" else [".csv.gz"]


def export_files(experiment: Experiment, domain: str) -> list[str]:
    return [file_stem(domain) + suffix for suffix in export_suffixes(experiment)]


def file_stem(domain: str) -> str:
    """The domain's name, with a character such as / written as %2F."""
    stem = _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), domain)
    if len(stem.encode()) <= _LONGEST_NAME:
        return stem
    start = stem.encode()[:_LONGEST_NAME].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(domain.encode()).hexdigest()[:8]}"


def exported_domain(experiment: Experiment, stem: str) -> str:
    domains = {file_stem(name): name for name in experiment["domains"]}
    if stem not in domains:
        raise UserError(f"{experiment['name']} has no domain {stem!r}. {suggest(stem, domains)}")
    return domains[stem]


def export_params(experiment: Experiment, domain: str) -> dict[str, Any]:
    return {"marker": OURS, "experiment": _problems_alone(experiment, domain)}


def export_inputs(results: Path, experiment: Experiment, domain: str) -> list[Path]:
    alone = _problems_alone(experiment, domain)
    return [*corpus_files(results, alone).values(), *users_files(alone)]


def _problems_alone(experiment: Experiment, name: str) -> Experiment:
    """So that another method or label leaves the files as they are."""
    domain = experiment["domains"][name] | {"method_params": {}}
    return experiment | {
        "domains": {name: domain},
        "methods": {},
        "reference": "",
        "description": "",
        "figure": {},
    }
