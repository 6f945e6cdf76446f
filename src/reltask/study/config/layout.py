"""What varies between an experiment's domains, and which of it goes on a figure's axes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reltask.study.config.experiment import Domain, Experiment
from reltask.study.config.grids import spelled
from reltask.study.config.schema import ConfigError, require

DOMAIN = "domain"  # the axis of the entries under `domains`
_LEAST_NUMBERED = 4


@dataclass(frozen=True)
class Layout:
    x: str
    facets: list[str]  # each combination of their values gets a panel
    values: dict[str, dict[str, Any]]  # by domain, its value on `x` and on each facet

    def levels(self, key: str) -> list[Any]:
        """Numbers in rising order, and anything else as the config lists it."""
        found = _levels(self.values, key)
        return sorted(found) if all(map(is_number, found)) else found

    def panels(self, keys: Sequence[str]) -> dict[str, list[str]]:
        """By its title, the domains of each combination of the values of `keys`."""
        panels: dict[str, list[str]] = {}
        ranks = {(key, spelled(level)): rank for key in keys for rank, level in enumerate(self.levels(key))}
        shown = {name: [(key, spelled(own[key])) for key in keys] for name, own in self.values.items()}
        for name in sorted(shown, key=lambda name: [ranks[pair] for pair in shown[name]]):
            title = ", ".join(value if key == DOMAIN else f"{key} = {value}" for key, value in shown[name])
            panels.setdefault(title, []).append(name)
        return panels

    def heat_map_rows(self, methods: int) -> str | None:
        """The key that joins `x` in a heat map of the gain over the reference, if there is to be one."""
        if methods < 2 or not self.facets:
            return None
        return max(self.facets, key=lambda key: len(self.levels(key)))


def varied(domains: Mapping[str, Domain]) -> dict[str, dict[str, Any]]:
    """By domain, its value of every grid key, and of each other setting or parameter that varies."""
    values = {name: _own_values(domain) for name, domain in domains.items()}
    swept = next(iter(domains.values()))["point"]
    others = dict.fromkeys(key for own in values.values() for key in own if key not in swept)
    keys = [*swept, *(key for key in others if len(_levels(values, key)) > 1)]
    # What a preset's key sets in each of its methods would repeat that key's column.
    repeats = {
        key
        for key in keys[len(swept) :]
        for source in swept
        if "." in key
        and key.rpartition(".")[2] == source.rpartition(".")[2]
        and all(own.get(key) == own[source] for own in values.values())
    }
    return {name: {key: own.get(key) for key in keys if key not in repeats} for name, own in values.items()}


def layout(experiment: Experiment) -> Layout:
    domains, x = experiment["domains"], experiment["figure"]["x"]
    values = {name: _own_values(own) | {DOMAIN: own["base"]} for name, own in domains.items()}
    swept = list(next(iter(domains.values()))["point"])
    axes = [key for key in [*swept, DOMAIN] if len(_levels(values, key)) > 1]
    if x is None:
        on_grid = [key for key in axes if key != DOMAIN]
        if not on_grid or is_continuum(_levels(values, DOMAIN)):
            x = DOMAIN
        else:
            x = max(on_grid, key=lambda key: (len(_levels(values, key)), "." not in key))
    elif x not in swept:
        path = f"experiments.{experiment['name']}.figure.x"
        numeric = [key for key in values[next(iter(values))] if all(map(is_number, _levels(values, key)))]
        require(x, [*numeric, *swept], path, "numeric setting or grid key")
        # The setting stands for the domains' names, together with the others if it cannot alone.
        axes = [key for key in axes if key != DOMAIN]
        if not _tell_apart(values, [x, *axes]):
            axes += [key for key in next(iter(varied(domains).values())) if key not in swept]
        if not _tell_apart(values, [x, *axes]):
            raise ConfigError(path, f"two domains have the same {x!r}, and differ in nothing to draw.")
    facets = [key for key in axes if key != x and len(_levels(values, key)) > 1]
    drawn = {name: {key: own.get(key) for key in [x, *facets]} for name, own in values.items()}
    return Layout(x, facets, drawn)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_numbered(name: Any) -> bool:
    return isinstance(name, str) and re.fullmatch(r"d\d+", name) is not None


def is_continuum(names: Sequence[Any]) -> bool:
    """Whether domains are named like the paper's, and few enough to be drawn as a curve."""
    return sum(map(is_numbered, names)) >= _LEAST_NUMBERED and len(names) <= 25


def _own_values(domain: Domain) -> dict[str, Any]:
    params = domain["method_params"]
    by_key = {f"{method}.{key}": value for method, own in params.items() for key, value in own.items()}
    return domain["settings"] | by_key | domain["point"]


def _levels(values: Mapping[str, Mapping[str, Any]], key: str) -> list[Any]:
    return list({spelled(own.get(key)): own.get(key) for own in values.values()}.values())


def _tell_apart(values: Mapping[str, Mapping[str, Any]], keys: Sequence[str]) -> bool:
    return len({spelled([own.get(key) for key in keys]) for own in values.values()}) == len(values)
