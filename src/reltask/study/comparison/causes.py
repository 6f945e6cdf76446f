"""Why two runs of an experiment may differ, going by their provenance."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from reltask.study.comparison.folder import RecordedExperiment
from reltask.study.config.experiment import ROBUSTNESS, SETTING, Experiment
from reltask.study.config.grids import spelled
from reltask.study.fitting.machine import MACHINE_KEYS
from reltask.support.outputs import was_edited

_MOST_NAMED = 3


def likely_causes(ours: RecordedExperiment, theirs: RecordedExperiment) -> list[str]:
    """Another config or input explains any difference, so then nothing else is named."""
    here, there = ours.provenance, theirs.provenance
    tables = [run.folder / name for run in (ours, theirs) for name in ("replicates.csv", "summary.csv")]
    certain = [
        *_named("the config", config_differences(here["config"], there["config"])),
        *_named("the input", _other_digests(here, there, "files") + _other_digests(here, there, "corpora")),
        *(f"{path} was edited after the run" for path in tables if was_edited(path)),
    ]
    if certain:
        return certain
    code = _changes(here, there, ["reltask"]) or _other_digests(here, there, "sources")
    libraries = _changes(here.get("packages", {}), there.get("packages", {})) + _changes(
        here, there, ["python"]
    )
    possible = [
        *_named("the code", code),
        *_named("the libraries", libraries),
        *_named(
            "the machine, which moves only methods other than the paper's",
            _changes(here, there, MACHINE_KEYS),
        ),
    ]
    return possible or ["nothing that both runs record; reltask's source may have been edited"]


def config_differences(ours: Experiment, theirs: Experiment) -> list[str]:
    """In all that decides the scores which both have. Labels, figures and further domains do not."""
    return list(dict.fromkeys(_config_differences(ours, theirs)))


def _config_differences(ours: Experiment, theirs: Experiment) -> Iterator[str]:
    yield from _changes(ours, theirs, ["seed", "name", "kind", "replicates"])
    yield from _changes(_size_of_sweep(ours), _size_of_sweep(theirs))
    methods = [name for name in ours["methods"] if name in theirs["methods"]]
    for name in methods:
        keys = ["estimator", "rows", "tune"]
        yield from _changes(ours["methods"][name], theirs["methods"][name], keys, f"{name}.")
    for name, domain in ours["domains"].items():
        if other := theirs["domains"].get(name):
            yield from _changes(domain["settings"], other["settings"])
            yield from _changes(domain, other, ["world", "largest"], "a learning curve's ")
            for method in methods:
                here, there = domain["method_params"][method], other["method_params"][method]
                unset = dict.fromkeys([*here, *there], "unset")
                yield from _changes(unset | here, unset | there, prefix=f"{method}.")


def _size_of_sweep(experiment: Experiment) -> dict[str, int]:
    if not experiment["name"].startswith(f"{ROBUSTNESS}/"):
        return {}
    return {"robustness.settings": max(domain["point"][SETTING] for domain in experiment["domains"].values())}


def _changes(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], keys: Iterable[str] = (), prefix: str = ""
) -> list[str]:
    """For those of `keys`, by default all, that both record."""
    return [
        f"{prefix}{key} is {spelled(ours[key])} against {spelled(theirs[key])}"
        for key in keys or ours
        if key in ours and key in theirs and ours[key] != theirs[key]
    ]


def _other_digests(ours: Mapping[str, Any], theirs: Mapping[str, Any], section: str) -> list[str]:
    here, there = ours.get(section, {}), theirs.get(section, {})
    return [f"{name} has changed" for name in here if here[name] != there.get(name, here[name])]


def _named(cause: str, details: list[str]) -> list[str]:
    more = [f"{len(details) - _MOST_NAMED} more"] if len(details) > _MOST_NAMED else []
    return [f"{cause} ({', '.join(details[:_MOST_NAMED] + more)})"] if details else []
