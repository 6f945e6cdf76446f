"""From YAML files to experiments in which nothing is left to default."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from reltask.experiments.schema import (
    ConfigError,
    ExperimentSection,
    FigureSection,
    MethodSection,
    Params,
    TopSection,
    validate,
)
from reltask.experiments.scoring.metrics import BOUND
from reltask.experiments.yaml_files import read_yaml, resolved
from reltask.problems.base import ProblemSettings, StrictModel, kinds
from reltask.support.errors import suggest

MAX_CELLS_PER_PROBLEM = 10**8
MAX_CELLS = 5 * 10**9
MAX_FITS = 10**6


@dataclass(frozen=True)
class Domain:
    settings: ProblemSettings
    params: dict[str, Params]  # by method, with every layer applied
    param_paths: dict[str, dict[str, str]]  # where in the config each was set


@dataclass(frozen=True)
class Experiment:
    name: str
    kind: str
    description: str
    replicates: int
    scoring: str
    methods: dict[str, MethodSection]
    reference: str
    domains: dict[str, Domain]
    figure: FigureSection

    def as_data(self) -> dict[str, Any]:
        methods = {
            name: method.model_dump(exclude={"params", "preset"}) | {"label": method.label or name}
            for name, method in self.methods.items()
        }
        domains = {
            name: {"settings": domain.settings.model_dump(mode="json"), "method_params": domain.params}
            for name, domain in self.domains.items()
        }
        return vars(self) | {"methods": methods, "domains": domains, "figure": self.figure.model_dump()}


@dataclass(frozen=True)
class Config:
    seed: int
    results_dir: Path
    corpus_source: str
    experiments: dict[str, Experiment]


def load_config(files: Iterable[Path], last_overlay: Mapping[str, Any] | None = None) -> Config:
    """Each file overlays those before it. The result does not depend on the order of any keys."""
    tree: dict[str, Any] = {}
    for layer in [*map(read_yaml, files), last_overlay or {}]:
        tree = _overlay(tree, layer, ())
    removed_methods = _drop_nulls(tree, "methods")
    _drop_nulls(tree, "experiments")
    _drop_nulls(tree, "presets")
    top = validate(TopSection, tree)
    if re.search("[{}]", top.results_dir):
        raise ConfigError("results_dir", "Snakemake cannot write to a path with braces.")
    if BOUND in top.methods:
        raise ConfigError(f"methods.{BOUND}", "this name is taken by the generating model.")
    for name, method in top.methods.items():
        if method.preset is not None:
            _require(method.preset, top.presets, f"methods.{name}.preset", "preset")
    _check_folder_names(top.experiments)
    experiments = {
        name: _experiment(name, top.experiments[name], top, removed_methods)
        for name in natural_order(top.experiments)
    }
    _check_total_size(experiments.values())
    return Config(top.seed, Path(top.results_dir).expanduser(), top.corpora.source, experiments)


def natural_order(names: Iterable[str]) -> list[str]:
    """n223 before n1788, and 0.25 before 0.5."""

    def key(name: str) -> tuple[list[str | float], str]:
        parts = re.split(r"(\d+(?:\.\d+)?)", name)
        return [float(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(names, key=key)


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
    tree[section] = _without_nulls(entries)
    return entries.keys() - tree[section].keys()


def _without_nulls(entries: Params) -> Params:
    return {name: entry for name, entry in entries.items() if entry is not None}


def _require(name: str, known: Iterable[str], path: str, what: str) -> None:
    if name not in known:
        raise ConfigError(path, f"there is no {what} {name!r}. {suggest(name, known)}")


def _check_folder_names(names: Iterable[str]) -> None:
    taken = {"claims.csv", "report.html", "readme.md"}
    for name in sorted(names):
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


def _experiment(name: str, section: ExperimentSection, top: TopSection, removed: set[str]) -> Experiment:
    path = f"experiments.{name}"
    _require(section.kind, kinds(), f"{path}.kind", "kind")
    model: type[ProblemSettings] = import_module(f"reltask.problems.{section.kind}").Settings

    listed = [method for method in section.methods if method not in removed]
    for method in listed:
        _require(method, top.methods, f"{path}.methods", "method")
        if listed.count(method) > 1:
            raise ConfigError(f"{path}.methods", f"{method!r} is listed twice.")
    if not listed:
        raise ConfigError(
            f"{path}.methods", f"no method is left. To skip the experiment, write `{name}: null`."
        )
    reference = listed[0] if section.reference is None or section.reference in removed else section.reference
    _require(reference, listed, f"{path}.reference", "listed method")

    entries = _without_nulls(section.domains)
    if not entries:
        raise ConfigError(
            f"{path}.domains", f"no domain is left. To skip the experiment, write `{name}: null`."
        )
    domains = {}
    for domain in natural_order(entries):
        domain_path = f"{path}.domains.{domain}"
        if not domain or not isinstance(entries[domain], dict):
            raise ConfigError(
                domain_path, "a domain is a name with its settings, such as `easy: {spread: 0.5}`."
            )
        own = dict(entries[domain])
        own_params = validate(_DomainParams, {"method_params": own.pop("method_params", None)}, domain_path)
        layers = {path: section.method_params, domain_path: own_params.method_params}
        for place, layer in layers.items():
            for method in sorted(layer.keys() - removed):
                _require(method, top.methods, f"{place}.method_params.{method}", "method")
        settings = _settings(model, section.settings, own, path, domain_path)
        domains[domain] = Domain(settings, *_params(listed, top, layers))

    _check_figure(section, domains.values(), f"{path}.figure")
    return Experiment(
        name=name,
        kind=section.kind,
        description=section.description,
        replicates=section.replicates or model.default_replicates,
        scoring=model.scoring,
        methods={method: top.methods[method] for method in listed},
        reference=reference,
        domains=domains,
        figure=section.figure,
    )


class _DomainParams(StrictModel):
    method_params: dict[str, Params] = {}  # noqa: RUF012  pydantic copies defaults


def _settings(
    model: type[ProblemSettings], shared: Params, own: Params, path: str, domain_path: str
) -> ProblemSettings:
    own = _without_nulls(own)
    try:
        settings = validate(model, shared | own, domain_path)
    except ConfigError as error:
        key = error.path.removeprefix(f"{domain_path}.")
        if {key, key.partition(".")[0]} & (shared.keys() - own.keys()):
            raise ConfigError(f"{path}.settings.{key}", error.problem) from None
        raise
    for setting, file in settings.files().items():
        if not file.is_file():
            place = domain_path if setting in own else f"{path}.settings"
            raise ConfigError(f"{place}.{setting}", f"there is no file {str(file)!r}.")
    if settings.cells() > MAX_CELLS_PER_PROBLEM:
        raise ConfigError(
            domain_path,
            f"one problem would hold {settings.cells():,} numbers; the limit is {MAX_CELLS_PER_PROBLEM:,}.",
        )
    return settings


def _params(
    methods: list[str], top: TopSection, layers: dict[str, dict[str, Params]]
) -> tuple[dict[str, Params], dict[str, dict[str, str]]]:
    params, paths = {}, {}
    for name in methods:
        method = top.methods[name]
        by_place = {
            f"presets.{method.preset}": top.presets.get(method.preset or "", {}),
            f"methods.{name}.params": method.params,
            **{f"{place}.method_params.{name}": layer.get(name, {}) for place, layer in layers.items()},
        }
        paths[name] = {key: place for place, values in by_place.items() for key in values}
        params[name] = {key: resolved(by_place[place][key]) for key, place in sorted(paths[name].items())}
    return params, paths


def _check_figure(section: ExperimentSection, domains: Iterable[Domain], path: str) -> None:
    figure = section.figure
    if figure.x is not None:
        for domain in domains:
            numeric = [key for key, value in domain.settings if isinstance(value, int | float)]
            _require(figure.x, numeric, f"{path}.x", "numeric setting")
    if figure.y_limits and figure.y_limits[0] >= figure.y_limits[1]:
        raise ConfigError(f"{path}.y_limits", "the lower limit comes first.")
    if figure.schematic and section.kind != "synthetic":
        raise ConfigError(f"{path}.schematic", "only a synthetic experiment has true weights to draw.")


def _check_total_size(experiments: Iterable[Experiment]) -> None:
    fits = cells = 0
    for experiment in experiments:
        fits += experiment.replicates * len(experiment.domains) * len(experiment.methods)
        cells += experiment.replicates * sum(
            domain.settings.cells() for domain in experiment.domains.values()
        )
        for total, limit, what in ((fits, MAX_FITS, "fits"), (cells, MAX_CELLS, "stored numbers")):
            if total > limit:
                raise ConfigError(
                    f"experiments.{experiment.name}.replicates",
                    f"this brings the run to {total:,} {what}; the limit is {limit:,}.",
                )
