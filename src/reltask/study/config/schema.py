"""The config's keys, which config/README.md explains, and how a mistake in one is reported."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, Field, ValidationError, model_validator

from reltask.study.config.experiment import Params
from reltask.study.config.yaml_files import resolved
from reltask.support.errors import UserError, suggest
from reltask.support.plain_data import PlainData

MAX_DOMAINS = 1000

Value = TypeVar("Value")
Section = TypeVar("Section", bound=BaseModel)


class CorporaSection(PlainData):
    source: Literal["auto", "nltk", "conda-forge"] = "auto"


class MethodSection(PlainData):
    estimator: str
    label: str | None = None
    panel: str | None = None
    preset: str | None = None
    params: Params = {}
    tune: dict[str, Annotated[list[Any], Field(min_length=1)] | None] = {}
    rows: Literal["target", "pooled", "tasks"] | None = None


class FigureSection(PlainData):
    x: str | None = None
    x_label: str | None = None
    y_limits: list[float] | None = Field(None, min_length=2, max_length=2)
    schematic: bool = False


class ExperimentSection(PlainData):
    extends: str | None = None
    kind: str
    description: str = ""
    replicates: int | None = Field(None, ge=1, le=10_000)
    methods: list[str]
    reference: str | None = None
    method_params: dict[str, Params] = {}
    settings: Params = {}
    domains: Params | None = Field(None, max_length=MAX_DOMAINS)
    grid: Params = {}
    jobs: int | None = Field(None, ge=1, le=10_000)
    figure: FigureSection = FigureSection()


class DomainParams(PlainData):
    method_params: dict[str, Params] = {}


class RangeSection(PlainData):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 on a log scale.")
        return self


class SweptSection(PlainData):
    grid: dict[str, str]
    replicates: int | None = Field(None, ge=1, le=10_000)
    methods: list[str] | None = None
    domains: list[str] | None = None


class RobustnessSection(PlainData):
    settings: int = Field(48, ge=1, le=100)
    ranges: dict[str, RangeSection] = Field(min_length=1)
    experiments: dict[str, SweptSection | None]


class TopSection(PlainData):
    seed: int = 2007
    results_dir: str = Field("results", min_length=1)
    corpora: CorporaSection = CorporaSection()
    presets: dict[str, Params | None] = {}
    methods: dict[str, MethodSection | None] = {}
    experiments: dict[str, ExperimentSection | None] = {}
    only: list[str] | None = None
    robustness: RobustnessSection | None = None
    rerun: str | None = None


class ConfigError(UserError):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path}: {problem}")
        self.path, self.problem = path, problem


def require(name: str, known: Iterable[str], path: str, what: str) -> None:
    if name not in known:
        raise ConfigError(path, f"there is no {what} {name!r}. {suggest(name, known)}")


def without_nulls(entries: Mapping[str, Value | None]) -> dict[str, Value]:
    return {name: entry for name, entry in entries.items() if entry is not None}


def validate(model: type[Section], tree: Any, path: str = "") -> Section:
    """`tree` comes from `read_yaml`, and `path` is its place in the config."""
    try:
        return model.model_validate(_as_wanted(tree, model, path))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, [path, *first["loc"]] if path else first["loc"]))
        if first["type"] == "missing":
            raise ConfigError(where, "this key is required.") from None
        if first["type"] == "value_error":
            raise ConfigError(where, str(first["ctx"]["error"])) from None
        problem = (
            first["msg"].replace("Input should", "must").replace("a valid i", "an i").replace(" valid", "")
        )
        if first["type"] in ("model_type", "dict_type"):
            problem = "must hold keys and values"
        raise ConfigError(where, f"{problem}, not {first['input']!r:.60}.") from None


def _as_wanted(tree: Any, wanted: Any, path: str) -> Any:
    """Reads each unquoted scalar as the type that its place asks for, and checks names on the way."""
    options = [option for option in get_args(wanted) if option is not type(None)]
    origin = get_origin(wanted)
    if wanted is Any or tree is None:
        return tree
    if origin is Annotated:
        return _as_wanted(tree, options[0], path)
    if isinstance(wanted, type) and issubclass(wanted, BaseModel) and isinstance(tree, dict):
        fields = {field.alias or name: field for name, field in wanted.model_fields.items()}
        prefix = f"{path}." if path else ""
        for key in sorted(tree.keys() - fields.keys()):
            raise ConfigError(prefix + key, f"unknown key. {suggest(key, fields)}")
        given = {key: value for key, value in tree.items() if value is not None}
        return {key: _as_wanted(value, fields[key].annotation, prefix + key) for key, value in given.items()}
    if origin is dict and isinstance(tree, dict):
        return {key: _as_wanted(value, options[1], f"{path}.{key}") for key, value in tree.items()}
    if origin is list and not isinstance(tree, dict):  # one value may stand for a list
        return [_as_wanted(value, options[0], path) for value in (tree if isinstance(tree, list) else [tree])]
    if origin is Literal:
        if (name := resolved(tree, as_text=True)) not in options:
            raise ConfigError(path, f"must be one of {', '.join(options)}. {suggest(name, options)}")
        return name
    if len(options) == 1 and origin is not list:
        return _as_wanted(tree, options[0], path)
    value = resolved(tree, as_text=wanted is str)
    return int(value) if wanted is int and isinstance(value, float) and value.is_integer() else value
