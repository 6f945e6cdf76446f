"""model.json: the preprocessing and each task's predictive distribution, as versioned plain data."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from reltask.models.adaptive.candidates import ALONE_ODDS, TaskPrior
from reltask.models.adaptive.predictive import Average, FeatureMap
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Array, Floats, Ints
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.encoders import CategoryEncoder, Encoder, NumberEncoder, encode
from reltask.tables.reading.dataset import find_task
from reltask.tables.reading.schema import Column, Schema
from reltask.tables.saved.arrays import Misfit
from reltask.tables.saved.features import SavedFeatures
from reltask.tables.saved.location import model_path
from reltask.tables.saved.predictives import SavedAverage, SavedMixture, SavedPrior
from reltask.tables.saved.version_2 import SavedPlacement

if TYPE_CHECKING:
    from reltask.tables.fitting import Fitted

FORMAT: Final = "reltask-model"
VERSION: Final = 3
_CELLS_PER_CHUNK = 2**22
_LEAST_ROWS_PER_CHUNK = 2000

SavedTask = Annotated[SavedMixture | SavedAverage | SavedPlacement, Field(discriminator="kind")]


class Model(PlainData):
    format: Literal["reltask-model"] = FORMAT
    version: Literal[3] = VERSION
    method: str
    target: str | None
    task_column: str
    label_column: str = "label"
    item_column: str | None
    classes: list[str] = Field(min_length=2)  # of two, the second is the positive one
    reading: Schema
    encoders: list[Encoder] = Field(min_length=1)
    features: SavedFeatures | None
    tasks: dict[str, SavedTask] = Field(min_length=1)
    new_task: SavedTask | None
    prior: SavedPrior | None = None

    @classmethod
    def of(
        cls,
        fitted: "Fitted",
        method: str,
        target: str | None,
        estimators: Mapping[str, Any],
        new_task: Any = None,
    ) -> Self:
        """`estimators`, by task name, and `new_task` all take the features of `fitted`."""
        dataset, prior = fitted.dataset, getattr(fitted.estimator, "new_task_prior_", None)

        def saved(estimator: Any) -> SavedTask:
            own = estimator.predictive_
            return SavedAverage.of(own, prior.features) if prior else SavedMixture.of(own)

        return cls(
            method=method,
            target=target,
            task_column=dataset.task_column,
            label_column=dataset.label_column,
            item_column=None if dataset.item_names is None else str(dataset.item_names.name),
            classes=list(dataset.classes),
            reading=dataset.schema,
            encoders=fitted.encoders,
            features=prior and SavedFeatures.of(prior.features),
            tasks={name: saved(estimator) for name, estimator in estimators.items()},
            new_task=None if new_task is None else saved(new_task),
            prior=prior and SavedPrior.of(prior),
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target is not None and self.target not in self.tasks:
            raise ValueError("the target is not among its tasks")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is named twice")
        for saved in filter(None, [*self.tasks.values(), self.new_task]):
            if isinstance(self._restore(saved), Predictive) and len(self.classes) > 2:
                raise ValueError("a mixture has only two classes")
        if self.can_adapt:
            self.task_prior(np.empty(0))
        read = [
            (name, column.kind if column.kind in ("category", "text") else "number")
            for column in self.reading.columns
            for name in column.feature_names()
        ]
        if read != list(dict.fromkeys((encoder.column, _kind(encoder)) for encoder in self.encoders)):
            raise ValueError("the columns of reading are not those of the encoders")
        return self

    @property
    def follows_tasks(self) -> bool:
        """Whether each row is predicted for its own task, and not for the target."""
        return self.target is None or len(self.tasks) > 1

    @property
    def can_adapt(self) -> bool:
        return self.prior is not None or isinstance(self.new_task, SavedPlacement)

    def proba(self, features: pd.DataFrame, rows: Ints, tasks: Sequence[str] | None = None) -> Floats:
        """(rows, classes).

        `tasks` names the task of each of `rows`, and an unknown name is a new task. Without them, rows are
        the target's, or if there is none, a new task's.
        """
        proba = np.empty((len(rows), len(self.classes)))
        step = max(_CELLS_PER_CHUNK // max(self._width, 1), _LEAST_ROWS_PER_CHUNK)
        predictives, numbers = self._predictives(tasks, len(rows))
        for first in range(0, len(rows), step):
            X, chunk = (
                encode(self.encoders, features, rows[first : first + step]),
                numbers[first : first + step],
            )
            for number in np.unique(chunk):
                places = np.flatnonzero(chunk == number)
                proba[first + places] = np.exp(predictives[number].log_proba(X[places]))
        return proba

    def predictions(self, proba: Floats, threshold: float | None = None) -> pd.DataFrame:
        """The probabilities as columns, and `prediction` in the labels' own spelling."""
        table = pd.DataFrame({"probability": proba[:, 1]})
        if len(self.classes) > 2:
            table = pd.DataFrame(proba, columns=[f"probability_{name}" for name in self.classes])
        predicted = proba.argmax(axis=1) if threshold is None else (proba[:, 1] >= threshold).astype(int)
        return table.assign(prediction=np.array(self.classes)[predicted])

    def task_prior(self, groups: Array) -> TaskPrior:
        """What a new task starts from, if the model `can_adapt`. `groups` says what each feature is."""
        pool_of_version_2 = self.new_task if isinstance(self.new_task, SavedPlacement) else None
        prior = self.prior or SavedPrior(pool=pool_of_version_2, ready=[], alone_odds=ALONE_ODDS)
        return prior.restore(self._feature_map, groups)

    def known_task(self, name: str) -> str | None:
        """The model's own spelling of a task's name."""
        if name in self.tasks:
            return name
        found = find_task(names := list(self.tasks), name)
        return None if found is None else names[found]

    def to_json(self) -> str:
        """One line for each field, so that the head of the file says what it is."""
        fields = (
            f'"{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in self.model_dump().items()
        )
        return "{\n" + ",\n".join(fields) + "\n}\n"

    @cached_property
    def _width(self) -> int:
        return sum(encoder.width for encoder in self.encoders)

    def _restore(self, saved: SavedTask) -> Predictive | Average:
        if isinstance(saved, SavedMixture):
            return saved.restore(self._width)
        return saved.restore(self._width, self._feature_map)

    @cached_property
    def _feature_map(self) -> FeatureMap:
        if self.features is None:
            raise Misfit
        return self.features.restore(self._width, len(self.classes))

    def _predictives(
        self, tasks: Sequence[str] | None, n_rows: int
    ) -> tuple[list[Predictive | Average], Ints]:
        """Those that are needed, and which one each row takes."""
        codes, spelled, names = np.zeros(n_rows, dtype=np.int64), [], [self.target]
        if tasks is not None and self.follows_tasks:
            codes, distinct = pd.factorize(np.asarray(tasks, dtype=object))
            spelled = distinct.tolist()
            names = list(map(self.known_task, spelled))
        needed = {name: number for number, name in enumerate(dict.fromkeys(names))}
        predictives = []
        for name in needed:
            if (saved := self.new_task if name is None else self.tasks[name]) is None:
                which = f"Task {spelled[names.index(None)]!r} is new" if spelled else "No task is named"
                raise UserError(
                    f"{which}, and the method {self.method} cannot predict for a new task. "
                    f"Give each row one of the model's tasks in column {self.task_column!r}."
                )
            predictives.append(self._restore(saved))
        return predictives, np.array([needed[name] for name in names], dtype=np.int64)[codes]


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    encoders = [
        encoder.model_copy(update={"whole_words": False}) if encoder.kind == "text" else encoder
        for encoder in TypeAdapter(list[Encoder]).validate_python(content.get("encoders"))
    ]
    kept = {
        name: value for name, value in content.items() if name not in ("negative", "positive", "predictive")
    }
    return kept | {
        "classes": [content.get("negative"), content.get("positive")],
        "reading": Schema(
            columns=[Column.of_version_1(encoder.column, _kind(encoder)) for encoder in encoders]
        ),
        "encoders": encoders,
        "features": None,
        "tasks": {str(content.get("target")): SavedMixture.model_validate(content.get("predictive"))},
        "new_task": None,
    }


def _kind(encoder: Encoder) -> Literal["number", "category", "text"]:
    """Of the column that an encoder takes."""
    return encoder.kind if isinstance(encoder, NumberEncoder | CategoryEncoder) else "text"


def load_model(path: Path | str) -> Model:
    """From a model.json, or the folder that holds one."""
    path = model_path(path)
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a model.json from `reltask fit`, or was cut short.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UserError(f"{path} is not a model.json from `reltask fit`.")
    if content.get("version") not in range(1, VERSION + 1):
        raise UserError(
            f"{path} has format version {content.get('version')!r}, and this reltask reads "
            f"versions 1 to {VERSION}. Upgrade reltask, or fit the model again."
        )
    try:
        # Version 3 only adds to version 2.
        upgraded = _from_version_1(content) if content["version"] == 1 else content
        return Model.model_validate(upgraded | {"version": VERSION})
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "model"
        raise UserError(f"{path} is damaged ({where}: {first['msg']}). Fit the model again.") from error
