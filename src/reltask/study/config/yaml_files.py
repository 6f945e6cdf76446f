"""YAML in which `007`, `1.10` and `no` keep their spelling until their use is known."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from reltask.support.errors import UserError

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000

_WORDS = {"true": True, "false": False}
_NULLS = ("", "~", "null", "Null", "NULL")
_INTEGER = re.compile(r"[-+]?\d+(_\d+)*")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Unquoted:
    """A scalar that may be a name or a value."""

    text: str

    @property
    def value(self) -> bool | int | float | str:
        if _INTEGER.fullmatch(self.text):
            return int(self.text)
        if _DECIMAL.fullmatch(self.text):
            return float(self.text)
        return _WORDS.get(self.text.lower(), self.text)


def read_yaml(path: Path) -> dict[str, Any]:
    """Dicts with text keys, lists, None, quoted text and `Unquoted`."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        with path.open("rb") as file:
            root = yaml.compose(file, yaml.BaseLoader)
        tree = _NodeReader(path).read(root) if root else None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply, or has an alias that contains itself.") from None
    if not isinstance(tree, dict | None):
        raise UserError(f"{path} must hold keys and values, such as `seed: 1`.")
    return tree or {}


def resolved(tree: Any, *, as_text: bool = False) -> Any:
    """`tree` with each `Unquoted` replaced by its value, or by its spelling."""
    if isinstance(tree, dict):
        return {key: resolved(value, as_text=as_text) for key, value in tree.items()}
    if isinstance(tree, list):
        return [resolved(value, as_text=as_text) for value in tree]
    if isinstance(tree, Unquoted):
        return tree.text if as_text else tree.value
    return tree


def from_command_line(tree: Any) -> Any:
    """What Snakemake made of `--config`, in the form that `read_yaml` gives."""
    if isinstance(tree, dict):
        return {str(key): from_command_line(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [from_command_line(value) for value in tree]
    return None if tree is None else _unquoted(str(tree))


def _unquoted(text: str) -> Unquoted | None:
    return None if text in _NULLS else Unquoted(text)


class _NodeReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.values = 0

    def read(self, node: yaml.Node) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise UserError(f"{self.path} holds more than the limit of {MAX_VALUES:,} values.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _unquoted(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item) for item in node.value]
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a plain name.")
            if key.value in own:
                raise self._error(key, f"the key {key.value!r} appears twice.")
            own[key.value] = self.read(value)
        merged = own.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._error(node, "`<<` takes keys and values.")
            own = defaults | own
        return own

    def _error(self, node: yaml.Node, problem: str) -> UserError:
        return UserError(f"{self.path}, line {node.start_mark.line + 1}: {problem}")
