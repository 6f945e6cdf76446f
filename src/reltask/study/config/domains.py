"""An experiment's domains: each entry under `domains` at each point of its grid."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reltask.study.config.experiment import SETTING, Domain, Params
from reltask.study.config.grids import Point, domain_name, spelled
from reltask.study.config.schema import (
    ConfigError,
    DomainParams,
    ExperimentSection,
    TopSection,
    require,
    validate,
    without_nulls,
)
from reltask.study.config.yaml_files import resolved
from reltask.study.problems.base import ProblemSettings
from reltask.support.errors import suggest

MAX_CELLS_PER_PROBLEM = 10**8

Places = dict[tuple[str, str, str], str]  # where in the config a method's parameter got a value


def natural_order(names: Iterable[str]) -> list[str]:
    """n223 before n1788, and 0.25 before 0.5."""

    def key(name: str) -> tuple[list[str | float], str]:
        parts = re.split(r"(\d+(?:\.\d+)?)", name)
        return [float(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(names, key=key)


@dataclass(frozen=True)
class DomainMaker:
    path: str  # of the experiment in the config
    section: ExperimentSection
    top: TopSection
    model: type[ProblemSettings]
    methods: list[str]
    places: Places  # filled as domains are made

    def domains(self, entries: Params, points: Sequence[Point]) -> dict[str, Domain]:
        made: dict[str, Domain] = {}
        for base in natural_order(entries):
            for point in points:
                name, domain = self._domain(base, without_nulls(entries[base]), point)
                if name in made:
                    raise ConfigError(point.path, f"two domains would both be named {name!r}.")
                made[name] = domain
        self._nest(made.values())
        return made

    def _nest(self, domains: Iterable[Domain]) -> None:
        curves = defaultdict(list)
        for domain in domains:
            if domain["largest"]:
                curves[domain["world"]].append(domain["largest"])
        for curve in curves.values():
            for key in curve[0].keys() & self.model.sizes_drawn_whole:
                most = max(sizes[key] for sizes in curve)
                for sizes in curve:
                    sizes[key] = most

    def _domain(self, base: str, entry: Params, point: Point) -> tuple[str, Domain]:
        path = f"{self.path}.domains.{base}" if base else self.path
        own_params = validate(DomainParams, {"method_params": entry.pop("method_params", None)}, path)
        grid_params = {key: resolved(value) for key, value in point.values.items() if "." in key}
        grid_settings = {key: value for key, value in point.values.items() if "." not in key}
        for key in sorted(entry.keys() & grid_settings.keys()):
            raise ConfigError(f"{point.path}.{key}", f"the domain {base!r} sets it too. Keep one of the two.")

        layers = {f"{self.path}.settings": self.section.settings, path: entry, point.path: grid_settings}
        settings = self._settings(layers, path)
        overrides = self._overrides({self.path: self.section.method_params, path: own_params.method_params})
        for key, value in grid_params.items():
            owner, _, parameter = key.rpartition(".")
            for method in self._owned_by(owner, f"{point.path}.{key}"):
                overrides[method].setdefault(f"{point.path}.{owner}", {})[parameter] = value
        params = {method: self._params(method, own) for method, own in overrides.items()}

        typed = {key: settings[key] for key in grid_settings}
        values = dict(sorted((typed | grid_params).items()))
        name, problems = domain_name(base, values), domain_name(base, typed)
        sizes = {key: value for key, value in typed.items() if key in self.model.sizes}
        world = domain_name(base, {key: value for key, value in typed.items() if key not in sizes})
        for key in sorted(sizes.keys() & self.model.sizes_drawn_whole):
            if type(sizes[key]) is not int or sizes[key] < 1:
                raise ConfigError(f"{point.path}.{key}", "a number of rows must be a whole number above 0.")
        if point.number is not None:
            sizes = {}
            name = problems = world = domain_name(base, {SETTING: point.number})
            values = {SETTING: point.number} | values
        return name, Domain(
            base=base,
            point=values,
            problems=problems,
            world=world,
            largest=sizes,
            settings=settings,
            method_params=params,
        )

    def _settings(self, layers: dict[str, Params], path: str) -> Params:
        """`layers` are by their place in the config, and a later one wins."""
        places = {key: place for place, layer in layers.items() for key in layer}
        try:
            settings = validate(self.model, {key: layers[place][key] for key, place in places.items()}, path)
        except ConfigError as error:
            key = error.path.removeprefix(f"{path}.")
            place = places.get(key) or places.get(key.partition(".")[0])
            raise ConfigError(f"{place}.{key}", error.problem) if place else error from None
        if (cells := settings.cells()) > MAX_CELLS_PER_PROBLEM:
            limit = f"the limit is {MAX_CELLS_PER_PROBLEM:,}"
            raise ConfigError(path, f"one problem would hold {cells:,} numbers; {limit}.")
        return settings.model_dump(mode="json")

    def _overrides(self, sections: dict[str, dict[str, Params]]) -> dict[str, dict[str, Params]]:
        """From `method_params` by place to each method's parameters by place."""
        for place, section in sections.items():
            for method in sorted(section):
                require(method, self.top.methods, f"{place}.method_params.{method}", "method")
        return {
            name: {f"{place}.method_params.{name}": own.get(name, {}) for place, own in sections.items()}
            for name in self.methods
        }

    def _params(self, name: str, overrides: dict[str, Params]) -> Params:
        method = without_nulls(self.top.methods)[name]
        tuned = without_nulls(method.tune)
        for place, values in overrides.items():
            for key in sorted(values.keys() & tuned.keys()):
                raise ConfigError(f"{place}.{key}", f"{name} tunes it too. Keep one of the two.")
        layers = {
            f"presets.{method.preset}": self.top.presets.get(method.preset or "") or {},
            f"methods.{name}.params": method.params,
            **overrides,
        }
        places = {key: place for place, values in layers.items() for key in values if key not in tuned}
        params = {key: resolved(layers[place][key]) for key, place in sorted(places.items())}
        for key, value in params.items():
            self.places[name, key, spelled(value)] = f"{places[key]}.{key}"
        return params

    def _owned_by(self, owner: str, path: str) -> list[str]:
        """The method of that name, or else the methods with that preset."""
        if owner in self.methods:
            return [owner]
        presets = {name: without_nulls(self.top.methods)[name].preset for name in self.methods}
        if owner not in presets.values():
            hint = suggest(owner, [*presets, *filter(None, presets.values())])
            raise ConfigError(path, f"the experiment has no method or preset {owner!r}. {hint}")
        return [name for name, preset in presets.items() if preset == owner]
