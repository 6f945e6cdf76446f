"""From YAML files to experiments in which nothing is left to default."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from reltask.experiments.domains import DomainMaker, natural_order
from reltask.experiments.experiment import Experiment
from reltask.experiments.grids import Point, grid_points, space_filling
from reltask.experiments.layout import layout
from reltask.experiments.schema import (
    ConfigError,
    ExperimentSection,
    Params,
    TopSection,
    require,
    validate,
    without_nulls,
)
from reltask.experiments.scoring.metrics import BOUND
from reltask.experiments.yaml_files import read_yaml
from reltask.problems.base import kinds
from reltask.support.errors import UserError, suggest

MAX_CELLS = 5 * 10**9
MAX_FITS = 10**6
ROBUSTNESS = "robustness"  # its key in the config, and its folder


@dataclass(frozen=True)
class Robustness:
    ranges: dict[str, Params]
    settings: list[Params]  # a value from each range; numbered from 1
    experiments: dict[str, Experiment]  # by the name of the experiment that each repeats
    ranges_used: dict[str, list[str]]  # likewise


@dataclass(frozen=True)
class Config:
    seed: int
    results_dir: Path
    corpus_source: str
    experiments: dict[str, Experiment]
    jobs: dict[str, int | None]  # by experiment; no result depends on it
    robustness: Robustness | None

    @property
    def all_experiments(self) -> list[Experiment]:
        return [
            *self.experiments.values(),
            *(self.robustness.experiments.values() if self.robustness else []),
        ]


def load_config(files: Iterable[Path], last_overlay: Mapping[str, Any] | None = None) -> Config:
    """Each file overlays those before it. The result does not depend on the order of any keys."""
    tree: dict[str, Any] = {}
    for layer in [*map(read_yaml, files), last_overlay or {}]:
        tree = _overlay(tree, layer, ())
    removed_methods = _drop_nulls(tree, "methods")
    removed_experiments = _drop_nulls(tree, "experiments")
    _drop_nulls(tree, "presets")
    if isinstance(tree.get(ROBUSTNESS), dict):
        _drop_nulls(tree[ROBUSTNESS], "experiments")
    top = validate(TopSection, tree)
    if re.search("[{}]", top.results_dir):
        raise ConfigError("results_dir", "Snakemake cannot write to a path with braces.")
    if BOUND in top.methods:
        raise ConfigError(f"methods.{BOUND}", "this name is taken by the generating model.")
    for name, method in top.methods.items():
        if method.preset is not None:
            require(method.preset, top.presets, f"methods.{name}.preset", "preset")
    _check_folder_names(top)
    experiments = {
        name: _experiment(name, top.experiments[name], top, removed_methods)
        for name in natural_order(top.experiments)
    }
    config = Config(
        top.seed,
        Path(top.results_dir).expanduser(),
        top.corpora.source,
        experiments,
        {name: section.jobs for name, section in top.experiments.items()},
        _robustness(top, removed_experiments, removed_methods),
    )
    _check_total_size(config.all_experiments)
    return config


def _overlay(base: Any, layer: Any, path: tuple[str, ...]) -> Any:
    if not isinstance(layer, dict):
        return layer
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in layer.items():
        # `name:` with nothing after it is null, and a new domain written so would silently not run.
        if value is None and key not in merged and path[::2] == ("experiments", "domains") and len(path) == 3:
            raise ConfigError(
                ".".join([*path, key]),
                "there is no such domain to remove. To add one with no settings of its own, write {}. "
                + suggest(key, merged),
            )
        merged[key] = _overlay(merged.get(key), value, (*path, key))
    return merged


def _drop_nulls(tree: dict[str, Any], section: str) -> set[str]:
    entries = tree.get(section)
    if not isinstance(entries, dict):
        return set()
    tree[section] = without_nulls(entries)
    return entries.keys() - tree[section].keys()


def _check_folder_names(top: TopSection) -> None:
    taken = {"claims.csv", "comparisons.csv", "report.html", "readme.md"}
    if top.robustness:
        taken.add(ROBUSTNESS)
    for name in sorted(top.experiments):
        if not re.fullmatch(r"[^\W_][\w.-]{0,59}", name):
            raise ConfigError(
                f"experiments.{name}",
                "the name becomes a folder: use a letter or digit, then up to 59 of those or of _ - .",
            )
        if name.casefold() in taken:
            raise ConfigError(
                f"experiments.{name}", "another name under results_dir is the same, apart from case."
            )
        taken.add(name.casefold())


def _experiment(
    name: str, section: ExperimentSection, top: TopSection, removed: set[str], points: Sequence[Point] = ()
) -> Experiment:
    """`points` take the place of the section's own grid."""
    path = f"experiments.{name}"
    require(section.kind, kinds(), f"{path}.kind", "kind")
    model = import_module(f"reltask.problems.{section.kind}").Settings
    listed = _listed_methods(section.methods, top, removed, path)
    reference = listed[0] if section.reference is None or section.reference in removed else section.reference
    require(reference, listed, f"{path}.reference", "listed method")

    grid = without_nulls(section.grid)
    entries = _domain_entries(section.domains, path) if section.domains is not None or not grid else {"": {}}
    maker = DomainMaker(path, section, top, model, listed, removed)
    experiment = Experiment(
        name=name,
        kind=section.kind,
        description=section.description,
        replicates=section.replicates or model.default_replicates,
        scoring=model.scoring,
        methods={method: top.methods[method] for method in listed},
        reference=reference,
        domains=maker.domains(entries, points or grid_points(grid, f"{path}.grid", len(entries))),
        figure=section.figure,
    )
    if not points:
        _check_figure(experiment, f"{path}.figure")
    return experiment


def _listed_methods(names: list[str], top: TopSection, removed: set[str], path: str) -> list[str]:
    listed = [method for method in names if method not in removed]
    for method in listed:
        require(method, top.methods, f"{path}.methods", "method")
        if listed.count(method) > 1:
            raise ConfigError(f"{path}.methods", f"{method!r} is listed twice.")
    if not listed:
        raise ConfigError(f"{path}.methods", f"no method is left. {_how_to_skip(path)}")
    return listed


def _domain_entries(domains: Params | None, path: str) -> Params:
    if domains is None:
        raise ConfigError(f"{path}.domains", "this key is required, unless there is a `grid`.")
    entries = without_nulls(domains)
    if not entries:
        raise ConfigError(f"{path}.domains", f"no domain is left. {_how_to_skip(path)}")
    for name, entry in entries.items():
        if not name or not isinstance(entry, dict):
            raise ConfigError(
                f"{path}.domains.{name}",
                "a domain is a name with its settings, such as `easy: {spread: 0.5}`.",
            )
    return entries


def _how_to_skip(path: str) -> str:
    return f"To skip the experiment, write `{path.partition('experiments.')[2]}: null`."


def _robustness(
    top: TopSection, removed_experiments: set[str], removed_methods: set[str]
) -> Robustness | None:
    if top.robustness is None:
        return None
    ranges = top.robustness.ranges
    settings = space_filling(ranges, top.robustness.settings, top.seed)
    experiments, used = {}, {}
    for name in natural_order(top.robustness.experiments.keys() - removed_experiments):
        path, swept = f"{ROBUSTNESS}.experiments.{name}", top.robustness.experiments[name]
        require(name, top.experiments, path, "experiment")
        section = top.experiments[name]
        for key, source in swept.grid.items():
            require(source, ranges, f"{path}.grid.{key}", "range")
        entries = _domain_entries(section.domains, f"experiments.{name}")
        for domain in swept.domains or []:
            require(domain, entries, f"{path}.domains", "domain")
        changes = {
            "replicates": swept.replicates or section.replicates,
            "methods": _listed_methods(swept.methods or section.methods, top, removed_methods, path),
            "domains": {domain: entries[domain] for domain in swept.domains or entries},
            "reference": None,
        }
        points = [
            Point({key: setting[source] for key, source in swept.grid.items()}, f"{path}.grid", number)
            for number, setting in enumerate(settings, 1)
        ]
        repeated = _experiment(name, section.model_copy(update=changes), top, removed_methods, points)
        experiments[name] = replace(repeated, name=f"{ROBUSTNESS}/{name}")
        used[name] = sorted(set(swept.grid.values()))
    return Robustness(
        {name: ranges[name].model_dump() for name in sorted(ranges)}, settings, experiments, used
    )


def _check_figure(experiment: Experiment, path: str) -> None:
    figure = experiment.figure
    try:
        layout(experiment.as_data()["domains"], figure.x)
    except UserError as error:
        raise ConfigError(f"{path}.x", str(error)) from None
    if figure.y_limits and figure.y_limits[0] >= figure.y_limits[1]:
        raise ConfigError(f"{path}.y_limits", "the lower limit comes first.")
    if figure.schematic and experiment.kind != "synthetic":
        raise ConfigError(f"{path}.schematic", "only a synthetic experiment has true weights to draw.")


def _check_total_size(experiments: Iterable[Experiment]) -> None:
    fits = cells = 0
    for experiment in experiments:
        fits += experiment.replicates * len(experiment.domains) * len(experiment.methods)
        cells += experiment.replicates * sum(
            domain.settings.cells() for domain in experiment.domains.values()
        )
        for total, limit, what in ((fits, MAX_FITS, "fits"), (cells, MAX_CELLS, "generated numbers")):
            if total > limit:
                raise ConfigError(
                    f"experiments.{experiment.name}.replicates",
                    f"this brings the run to {total:,} {what}; the limit is {limit:,}.",
                )
