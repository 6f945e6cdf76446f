"""An experiment's domains: each entry under `domains` at each point of its sweep."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from reltask.experiments.experiment import Domain
from reltask.experiments.grids import SETTING, Point, domain_name
from reltask.experiments.schema import (
    ConfigError,
    ExperimentSection,
    Params,
    TopSection,
    require,
    validate,
    without_nulls,
)
from reltask.experiments.yaml_files import resolved
from reltask.problems.base import ProblemSettings, StrictModel
from reltask.support.errors import suggest

MAX_CELLS_PER_PROBLEM = 10**8


def natural_order(names: Iterable[str]) -> list[str]:
    """n223 before n1788, and 0.25 before 0.5."""

    def key(name: str) -> tuple[list[str | float], str]:
        parts = re.split(r"(\d+(?:\.\d+)?)", name)
        return [float(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(names, key=key)


class _DomainParams(StrictModel):
    method_params: dict[str, Params] = {}  # noqa: RUF012  pydantic copies defaults


@dataclass(frozen=True)
class DomainMaker:
    path: str  # of the experiment in the config
    section: ExperimentSection
    top: TopSection
    model: type[ProblemSettings]
    methods: list[str]
    removed_methods: set[str]

    def domains(self, entries: Params, points: Sequence[Point]) -> dict[str, Domain]:
        made: dict[str, Domain] = {}
        for base in natural_order(entries):
            for point in points:
                name, domain = self._domain(base, entries[base], point)
                if name in made:
                    raise ConfigError(point.path, f"two domains would both be named {name!r}.")
                made[name] = domain
        return made

    def _domain(self, base: str, entry: Params, point: Point) -> tuple[str, Domain]:
        path = f"{self.path}.domains.{base}" if base else self.path
        own = without_nulls(entry)
        own_params = validate(_DomainParams, {"method_params": own.pop("method_params", None)}, path)
        layers = {self.path: self.section.method_params, path: own_params.method_params}
        for place, layer in layers.items():
            for method in sorted(layer.keys() - self.removed_methods):
                require(method, self.top.methods, f"{place}.method_params.{method}", "method")

        swept_params = {key: resolved(value) for key, value in point.values.items() if "." in key}
        swept_settings = {key: value for key, value in point.values.items() if "." not in key}
        for key in sorted(own.keys() & swept_settings.keys()):
            raise ConfigError(f"{point.path}.{key}", f"the domain {base!r} sets it too. Keep one of the two.")
        settings = self._settings(
            {f"{self.path}.settings": self.section.settings, path: own, point.path: swept_settings}, path
        )
        params, places = self._params(layers)
        for key, value in swept_params.items():
            owner, _, parameter = key.rpartition(".")
            for method in self._owned_by(owner, f"{point.path}.{key}"):
                params[method] = dict(sorted((params[method] | {parameter: value}).items()))
                places[method][parameter] = f"{point.path}.{owner}"

        typed = {key: settings.model_dump(mode="json")[key] for key in swept_settings}
        values: dict[str, Any] = dict(sorted((typed | swept_params).items()))
        name, problems = domain_name(base, values), domain_name(base, typed)
        if point.number is not None:
            name = problems = domain_name(base, {SETTING: point.number})
            values = {SETTING: point.number} | values
        return name, Domain(base, values, problems, settings, params, places)

    def _settings(self, layers: dict[str, Params], path: str) -> ProblemSettings:
        places = {key: place for place, layer in layers.items() for key in layer}
        try:
            settings = validate(self.model, {key: layers[place][key] for key, place in places.items()}, path)
        except ConfigError as error:
            key = error.path.removeprefix(f"{path}.")
            place = places.get(key) or places.get(key.partition(".")[0])
            raise ConfigError(f"{place}.{key}", error.problem) if place else error from None
        for setting, file in settings.files().items():
            if not file.is_file():
                raise ConfigError(f"{places[setting]}.{setting}", f"there is no file {str(file)!r}.")
        if settings.cells() > MAX_CELLS_PER_PROBLEM:
            raise ConfigError(
                path,
                f"one problem would hold {settings.cells():,} numbers; "
                f"the limit is {MAX_CELLS_PER_PROBLEM:,}.",
            )
        return settings

    def _params(
        self, layers: dict[str, dict[str, Params]]
    ) -> tuple[dict[str, Params], dict[str, dict[str, str]]]:
        params, paths = {}, {}
        for name in self.methods:
            method = self.top.methods[name]
            by_place = {
                f"presets.{method.preset}": self.top.presets.get(method.preset or "", {}),
                f"methods.{name}.params": method.params,
                **{f"{place}.method_params.{name}": layer.get(name, {}) for place, layer in layers.items()},
            }
            paths[name] = {key: place for place, values in by_place.items() for key in values}
            params[name] = {key: resolved(by_place[place][key]) for key, place in sorted(paths[name].items())}
        return params, paths

    def _owned_by(self, owner: str, path: str) -> list[str]:
        """The method of that name, or else the methods with that preset."""
        if owner in self.methods:
            return [owner]
        presets = {name: self.top.methods[name].preset for name in self.methods}
        if owner not in presets.values():
            known = [*presets, *filter(None, presets.values())]
            raise ConfigError(
                path, f"the experiment has no method or preset {owner!r}. {suggest(owner, known)}"
            )
        return [name for name, preset in presets.items() if preset == owner]
