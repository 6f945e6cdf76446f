"""From YAML files to experiments in which nothing is left to default."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reltask.study.config.domains import DomainMaker, Places, natural_order
from reltask.study.config.experiment import ROBUSTNESS, Experiment, Method, Params, Robustness
from reltask.study.config.grids import Point, grid_points, space_filling
from reltask.study.config.layout import layout
from reltask.study.config.overlays import overlaid
from reltask.study.config.recorded import recorded_experiments, recorded_robustness
from reltask.study.config.schema import (
    ConfigError,
    ExperimentSection,
    RobustnessSection,
    TopSection,
    require,
    validate,
    without_nulls,
)
from reltask.study.config.yaml_files import resolved
from reltask.study.fitting.metrics import BOUND
from reltask.study.problems.kinds import settings_model, settings_of
from reltask.support.errors import UserError

MAX_CELLS = 5 * 10**9
MAX_FITS = 10**6
# These keep their colours whatever else a config holds. A variant with a prior has its plain method's.
_FOR_NUMBERS = {"reltask.AdaptiveTransferClassifier": "reltask.AdaptiveTransferRegressor"}
_OUR_METHODS = ["rsm", "tcm", "single_task", "all_together", "tcm_plain", "adaptive", "hierarchical"]


@dataclass(frozen=True)
class Config:
    results_dir: Path
    corpus_source: str
    experiments: dict[str, Experiment]
    sweeps: dict[str, Experiment]  # the repeats of `robustness`, named robustness/NAME
    robustness: Robustness | None
    jobs: dict[str, int | None]  # by experiment; no result depends on it
    places: Places
    layers: list[str] = field(default_factory=list)  # as in `Overlaid`
    origins: dict[str, str] = field(default_factory=dict)  # the layer that first names each experiment


def load_config(files: Iterable[Path], last_overlay: Mapping[str, Any] | None = None) -> Config:
    """Each file overlays those before it. The result does not depend on the order of any keys."""
    tree, layers, origins = overlaid(files, last_overlay or {})
    top = validate(TopSection, tree)
    if re.search("[{}]", top.results_dir):
        raise ConfigError("results_dir", "Snakemake cannot write to a path with braces.")
    config = _configured(top) if top.rerun is None else _recorded(Path(top.rerun).expanduser(), top)
    _check_total_size([*config.experiments.values(), *config.sweeps.values()])
    return replace(config, layers=layers, origins=origins) if top.rerun is None else config


def _configured(top: TopSection) -> Config:
    _check_names(top)
    sections = {
        name: section
        for name in natural_order(top.experiments if top.only is None else top.only)
        if (section := top.experiments[name])
    }
    places: Places = {}
    experiments = {name: _experiment(name, section, top, places) for name, section in sections.items()}
    for name, experiment in experiments.items():
        _check_figure(experiment, f"experiments.{name}.figure")
    sweeps, robustness = _sweeps(top.robustness, sections, top, places) if top.robustness else ({}, None)
    jobs = {name: section.jobs for name, section in sections.items()}
    results_dir = Path(top.results_dir).expanduser()
    return Config(results_dir, top.corpora.source, experiments, sweeps, robustness, jobs, places)


def _recorded(folder: Path, top: TopSection) -> Config:
    results_dir = Path(top.results_dir).expanduser()
    if folder.resolve() == results_dir.resolve():
        raise ConfigError(
            "rerun", f"the new results would replace those in {folder}. Set another results_dir."
        )
    if not (experiments := recorded_experiments(folder)):
        raise ConfigError("rerun", f"{folder} is no results folder: no folder in it has a provenance.json.")
    _check_folder_names(experiments, f"{folder}/", has_sweep=False)
    for name in top.only or []:
        require(name, experiments, "only", "experiment")
    experiments = {name: found for name, found in experiments.items() if top.only is None or name in top.only}
    swept = {
        name: sweep
        for name, sweep in recorded_experiments(folder / ROBUSTNESS).items()
        if name in experiments
    }
    robustness = recorded_robustness(folder, list(swept)) if swept else None
    sweeps = {f"{ROBUSTNESS}/{name}": sweep for name, sweep in swept.items()}
    return Config(results_dir, top.corpora.source, experiments, sweeps, robustness, {}, {})


def _check_names(top: TopSection) -> None:
    if top.methods.get(BOUND):
        raise ConfigError(f"methods.{BOUND}", "this name is taken by the generating model.")
    for name, method in without_nulls(top.methods).items():
        if method.preset is not None:
            require(method.preset, without_nulls(top.presets), f"methods.{name}.preset", "preset")
    for name in top.only or []:
        require(name, without_nulls(top.experiments), "only", "experiment")
    _check_folder_names(without_nulls(top.experiments), "experiments.", top.robustness is not None)


def _check_folder_names(names: Iterable[str], prefix: str, has_sweep: bool) -> None:
    taken = {"claims.csv", "comparisons.csv", "report.html", "readme.md", "paper"}
    taken |= {ROBUSTNESS} if has_sweep else set()
    for name in sorted(names):
        if not re.fullmatch(r"[^\W_][\w.-]{0,59}", name):
            rule = "use a letter or digit, then up to 59 of those or of _ - ."
            raise ConfigError(prefix + name, f"the name becomes a folder: {rule}")
        if name.casefold() in taken:
            raise ConfigError(
                prefix + name, "another name under results_dir is the same, or is apart from case."
            )
        taken.add(name.casefold())


def _experiment(
    name: str, section: ExperimentSection, top: TopSection, places: Places, points: Sequence[Point] = ()
) -> Experiment:
    """`points` take the place of the section's own grid."""
    path = f"experiments.{name}"
    try:
        model = settings_model(section.kind)
    except UserError as error:
        raise ConfigError(f"{path}.kind", str(error)) from None
    listed = _listed_methods(section.methods, top, path)
    is_removed = top.methods.get(section.reference or "", True) is None
    reference = listed[0] if section.reference is None or is_removed else section.reference
    require(reference, listed, f"{path}.reference", "listed method")

    grid = without_nulls(section.grid)
    entries = _domain_entries(section.domains, path) if section.domains is not None or not grid else {"": {}}
    maker = DomainMaker(path, section, top, model, listed, places)
    domains = maker.domains(entries, points or grid_points(grid, f"{path}.grid", len(entries)))
    scoring, *others = {model.scoring_of(domain["settings"]) for domain in domains.values()}
    if others:
        raise ConfigError(path, "some of its domains have numbers for labels, and some classes. Split it.")
    return Experiment(
        seed=top.seed,
        name=name,
        kind=section.kind,
        description=section.description,
        replicates=section.replicates or model.default_replicates,
        scoring=scoring,
        methods={method: _method(method, top, scoring) for method in listed},
        reference=reference,
        domains=domains,
        figure=section.figure.model_dump(),
    )


def _method(name: str, top: TopSection, scoring: str) -> Method:
    section, family = without_nulls(top.methods)[name], name.removesuffix("_map")
    others = natural_order(_drawn_with(name, top))
    return Method(
        estimator=_FOR_NUMBERS.get(section.estimator, section.estimator)
        if scoring == "regression"
        else section.estimator,
        label=section.label or name,
        panel=section.panel,
        rows=section.rows,
        tune={key: resolved(values) for key, values in sorted(without_nulls(section.tune).items())},
        look=[*_OUR_METHODS, *others].index(family if family in _OUR_METHODS else name),
    )


def _drawn_with(name: str, top: TopSection) -> set[str]:
    """The user's methods that share a figure with this one, however indirectly. No other moves its colour."""
    lists = [
        {own for own in section.methods if own.removesuffix("_map") not in _OUR_METHODS}
        for section in without_nulls(top.experiments).values()
    ]
    found = {name}
    while more := set().union(*(listed for listed in lists if listed & found)) - found:
        found |= more
    return found


def _listed_methods(names: list[str], top: TopSection, path: str) -> list[str]:
    for method in names:
        require(method, top.methods, f"{path}.methods", "method")
        if names.count(method) > 1:
            raise ConfigError(f"{path}.methods", f"{method!r} is listed twice.")
    if not (listed := [method for method in names if top.methods[method]]):
        raise ConfigError(f"{path}.methods", f"no method is left. {_how_to_skip(path)}")
    return listed


def _domain_entries(domains: Params | None, path: str) -> Params:
    if domains is None:
        raise ConfigError(f"{path}.domains", "this key is required, unless there is a `grid`.")
    if not (entries := without_nulls(domains)):
        raise ConfigError(f"{path}.domains", f"no domain is left. {_how_to_skip(path)}")
    for name, entry in entries.items():
        if not name or not isinstance(entry, dict):
            example = "`easy: {spread: 0.5}`"
            raise ConfigError(
                f"{path}.domains.{name}", f"a domain is a name with its settings, as {example}."
            )
    return entries


def _how_to_skip(path: str) -> str:
    return f"To skip the experiment, write `{path.partition('experiments.')[2]}: null`."


def _sweeps(
    study: RobustnessSection, sections: dict[str, ExperimentSection], top: TopSection, places: Places
) -> tuple[dict[str, Experiment], Robustness]:
    settings = space_filling(study.ranges, study.settings, top.seed)
    sweeps, used = {}, {}
    for name in natural_order(study.experiments):
        path, swept = f"{ROBUSTNESS}.experiments.{name}", study.experiments[name]
        require(name, top.experiments, path, "experiment")
        if swept is None or name not in sections:
            continue
        for key, source in swept.grid.items():
            require(source, study.ranges, f"{path}.grid.{key}", "range")
        section = sections[name]
        entries = _domain_entries(section.domains, f"experiments.{name}")
        for domain in swept.domains or []:
            require(domain, entries, f"{path}.domains", "domain")
        changes = {
            "replicates": swept.replicates or section.replicates,
            "methods": _listed_methods(swept.methods or section.methods, top, path),
            "domains": {domain: entries[domain] for domain in swept.domains or entries},
            "reference": None,
        }
        points = [
            Point({key: setting[source] for key, source in swept.grid.items()}, f"{path}.grid", number)
            for number, setting in enumerate(settings, 1)
        ]
        sweep = _experiment(name, section.model_copy(update=changes), top, places, points)
        sweep["name"] = f"{ROBUSTNESS}/{name}"
        sweeps[sweep["name"]], used[name] = sweep, sorted(set(swept.grid.values()))
    ranges = {name: study.ranges[name].model_dump() for name in sorted(study.ranges)}
    return sweeps, Robustness(ranges=ranges, settings=settings, ranges_used=used)


def _check_figure(experiment: Experiment, path: str) -> None:
    figure = experiment["figure"]
    layout(experiment)  # raises if `x` will not do
    if figure["y_limits"] and figure["y_limits"][0] >= figure["y_limits"][1]:
        raise ConfigError(f"{path}.y_limits", "the lower limit comes first.")
    if figure["schematic"] and experiment["kind"] != "synthetic":
        raise ConfigError(f"{path}.schematic", "only a synthetic experiment has true weights to draw.")


def _check_total_size(experiments: Iterable[Experiment]) -> None:
    fits = cells = 0
    for experiment in experiments:
        replicates, domains = experiment["replicates"], experiment["domains"].values()
        candidates = (math.prod(map(len, own["tune"].values())) for own in experiment["methods"].values())
        fits += replicates * len(domains) * sum(candidates)
        cells += replicates * sum(settings_of(experiment, domain).cells() for domain in domains)
        for total, limit, what in ((fits, MAX_FITS, "fits"), (cells, MAX_CELLS, "generated numbers")):
            if total > limit:
                raise ConfigError(
                    f"experiments.{experiment['name']}.replicates",
                    f"this brings the run to {total:,} {what}; the limit is {limit:,}.",
                )
