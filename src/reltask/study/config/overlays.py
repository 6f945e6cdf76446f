"""How the config's files merge into one tree, and how an experiment `extends` another."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from reltask.study.config.schema import ConfigError, require, without_nulls
from reltask.study.config.yaml_files import read_yaml, resolved
from reltask.support.errors import suggest

_COMMAND_LINE = "--config"
_INHERITED = ("kind", "replicates", "settings", "methods", "method_params", "figure")


class Overlaid(NamedTuple):
    tree: dict[str, Any]
    layers: list[str]  # the files, and the command line if it names experiments
    origins: dict[str, str]  # the layer that first names each experiment


def overlaid(files: Iterable[Path], command_line: Mapping[str, Any]) -> Overlaid:
    layers = [(os.path.relpath(file), read_yaml(file)) for file in files]
    layers.append((_COMMAND_LINE, dict(command_line)))
    tree: dict[str, Any] = {}
    origins: dict[str, str] = {}
    definitions: dict[str, Any] = {}  # a skipped experiment can still be extended
    for layer_name, layer in layers:
        _check_removed_domains(tree, layer)
        tree = _merged(tree, layer)
        origins = dict.fromkeys(_section(tree, "experiments"), layer_name) | origins
        definitions |= without_nulls(_section(tree, "experiments"))
    kept = without_nulls(_section(tree, "experiments"))
    if kept:
        tree["experiments"] = tree["experiments"] | {name: _extended(name, definitions) for name in kept}
    names = [name for name, _ in layers if name != _COMMAND_LINE or "experiments" in command_line]
    return Overlaid(tree, names, origins)


def _extended(name: str, definitions: Mapping[str, Any], children: tuple[str, ...] = ()) -> Any:
    """The experiment's section with all that it inherits. `definitions` include those that are skipped."""
    section = definitions[name]
    if not isinstance(section, dict) or section.get("extends") is None:
        return section
    path, parent_name = f"experiments.{name}.extends", resolved(section["extends"], as_text=True)
    if not isinstance(parent_name, str):
        raise ConfigError(path, "must be the name of one experiment.")
    require(parent_name, definitions, path, "experiment")
    if parent_name in (name, *children):
        raise ConfigError(path, f"{parent_name} would extend itself.")
    parent = _extended(parent_name, definitions, (*children, name))
    # The parent's reference may not be among other methods.
    keys = _INHERITED if "methods" in section else (*_INHERITED, "reference")
    inherited = {key: parent[key] for key in keys if isinstance(parent, dict) and key in parent}
    return _merged(inherited, section)


def _merged(base: Any, layer: Any) -> Any:
    """Keys are merged, and anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(layer, dict)):
        return layer
    return base | {key: _merged(base.get(key), value) for key, value in layer.items()}


def _check_removed_domains(tree: dict[str, Any], layer: dict[str, Any]) -> None:
    """`name:` with nothing after it is null, and a new domain written so would silently not run."""
    for name, section in _section(layer, "experiments").items():
        known = _section(tree, "experiments", name, "domains")
        for domain, entry in _section(section, "domains").items():
            if entry is None and domain not in known:
                raise ConfigError(
                    f"experiments.{name}.domains.{domain}",
                    "there is no such domain to remove. To add one with no settings of its own, write {}. "
                    + suggest(domain, known),
                )


def _section(tree: Any, *keys: str) -> dict[str, Any]:
    """Empty if it is missing or holds no keys, which the schema will report."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, dict) else {}
