"""The config's keys, and how a mistake in one is reported. A kind's own settings are in its module."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, Field, ValidationError, model_validator

from reltask.study.config.experiment import Params
from reltask.study.config.yaml_files import resolved
from reltask.study.problems.base import StrictModel
from reltask.support.errors import UserError, suggest

MAX_DOMAINS = 1000

Value = TypeVar("Value")
Model = TypeVar("Model", bound=BaseModel)


class CorporaSection(StrictModel):
    source: Literal["auto", "nltk", "conda-forge"] = Field(
        "auto", description="`auto`, `nltk` or `conda-forge`; copies on this machine are looked at first"
    )


class MethodSection(StrictModel):
    estimator: str = Field(description="Import path of a class")
    label: str | None = Field(None, description="Name in figures; by default the method's own")
    panel: str | None = Field(None, description="Title of its figure panel; by default it joins every panel")
    preset: str | None = Field(None, description="A set of parameters from `presets`")
    params: Params = Field({}, description="Arguments of the class, on top of the preset")
    tune: dict[str, Annotated[list[Any], Field(min_length=1)] | None] = Field(
        {}, description="Lists of values by parameter; each problem's training rows choose among them"
    )
    rows: Literal["target", "pooled", "tasks"] | None = Field(
        None,
        description="`target`, `pooled` or `tasks`; by default `tasks` if `fit` takes them, else `target`",
    )


class FigureSection(StrictModel):
    x: str | None = Field(None, description="A numeric setting or a key of `grid`, for the x axis")
    x_label: str | None = Field(None, description="Label of the x axis")
    y_limits: list[float] | None = Field(
        None, min_length=2, max_length=2, description="Range of the scores; points beyond it are marked"
    )
    schematic: bool = Field(False, description="Also draws the true weights (synthetic experiments)")


class ExperimentSection(StrictModel):
    kind: str = Field(description="`synthetic`, `reuters`, `table`, `sequences`, or your `MODULE.FUNCTION`")
    description: str = Field("", description="Title in the figure and the report")
    replicates: int | None = Field(
        None, ge=1, le=10_000, description="Problems per domain; the kind has a default"
    )
    methods: list[str] = Field(description="Names from the top-level `methods`")
    reference: str | None = Field(
        None, description="The method the others are tested against; default the first"
    )
    method_params: dict[str, Params] = Field(
        {}, description="Parameters by method; a domain can set them too"
    )
    settings: Params = Field({}, description="The kind's settings, for every domain")
    domains: Params | None = Field(
        None, max_length=MAX_DOMAINS, description="By name, the settings in which each domain differs"
    )
    grid: Params = Field({}, description="Lists of values; every combination is a domain")
    jobs: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="Jobs to spread the fits over; by default it follows from their cost",
    )
    figure: FigureSection = Field(FigureSection.model_construct(), description="See below")


class DomainParams(StrictModel):
    method_params: dict[str, Params] = Field({})


class RangeSection(StrictModel):
    low: int | float = Field(description="Least value. If both ends are whole numbers, so is every value")
    high: int | float = Field(description="Greatest value")
    log: bool = Field(False, description="Spreads the values evenly on a log scale")

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 on a log scale.")
        return self


class SweptSection(StrictModel):
    grid: dict[str, str] = Field(description="Keys as in an experiment's `grid`, each with its range's name")
    replicates: int | None = Field(None, ge=1, le=10_000, description="By default the experiment's")
    methods: list[str] | None = Field(None, description="By default the experiment's")
    domains: list[str] | None = Field(None, description="By default all of the experiment's")


class RobustnessSection(StrictModel):
    settings: int = Field(48, ge=1, le=100, description="How many settings to judge the claims at")
    ranges: dict[str, RangeSection] = Field(min_length=1, description="By name, what the settings vary")
    experiments: dict[str, SweptSection | None] = Field(
        description="The experiments to repeat at each setting"
    )


class TopSection(StrictModel):
    seed: int = Field(2007, description="Every random stream derives from it")
    results_dir: str = Field("results", min_length=1, description="Where everything is written")
    corpora: CorporaSection = Field(CorporaSection.model_construct(), description="See below")
    presets: dict[str, Params | None] = Field({}, description="Named sets of parameters that methods share")
    methods: dict[str, MethodSection | None] = Field({}, description="The estimators, by name")
    experiments: dict[str, ExperimentSection | None] = Field({}, description="The experiments, by name")
    only: list[str] | None = Field(None, description="Run just these experiments; by default all")
    robustness: RobustnessSection | None = Field(
        None, description="Judges the paper's claims at many settings"
    )


class ConfigError(UserError):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path}: {problem}")
        self.path, self.problem = path, problem


def require(name: str, known: Iterable[str], path: str, what: str) -> None:
    if name not in known:
        raise ConfigError(path, f"there is no {what} {name!r}. {suggest(name, known)}")


def without_nulls(entries: Mapping[str, Value | None]) -> dict[str, Value]:
    return {name: entry for name, entry in entries.items() if entry is not None}


def validate(model: type[Model], tree: Any, path: str = "") -> Model:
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
        problem = first["msg"].replace("Input should", "must").replace("a valid ", "a ")
        if first["type"] in ("model_type", "dict_type"):
            problem = "must hold keys and values"
        raise ConfigError(
            where, f"{problem.replace('a integer', 'an integer')}, not {first['input']!r:.60}."
        ) from None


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
            raise ConfigError(
                path, f"must be one of {', '.join(map(str, options))}. {suggest(name, options)}"
            )
        return name
    if len(options) == 1 and origin is not list:
        return _as_wanted(tree, options[0], path)
    value = resolved(tree, as_text=wanted is str)
    return int(value) if wanted is int and isinstance(value, float) and value.is_integer() else value
