"""A fitted model of a table: how its columns are read and encoded, and what each task predicts with."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf, model_validator

from reltask.models.adaptive.candidates import TaskPrior
from reltask.models.adaptive.likelihood.scale import Scale
from reltask.models.adaptive.predictive import Average
from reltask.models.adaptive.task_trees import TaskTrees
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Array, Floats, Ints, Matrix, rows_by_value
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.encoders import encode
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import Features
from reltask.tables.reading.schema import LabelSchema, Schema
from reltask.tables.reading.tasks import task_finder
from reltask.tables.reading.values.levels import Levels

NEW_TASK = -1
NUMERIC_COLUMNS = ("prediction", "low", "high")
_CELLS_PER_CHUNK = 2**22
_LEAST_ROWS_PER_CHUNK = 2000

Predictor = InstanceOf[Average] | InstanceOf[Predictive]


class Model(PlainData):
    """It holds no training row."""

    method: str
    target: str | None
    task_column: str
    label_column: str
    item_column: str | None
    classes: list[str]  # as spelled. Of two, the second is the positive one. Numbers have none
    labels: LabelSchema
    scale: InstanceOf[Scale] | None  # on which numbers are modelled
    recall: float | None = Field(gt=0, lt=1)  # the share of the positive class that the user wants caught,
    threshold: float | None = Field(ge=0, le=1)  # and the probability from which it is therefore predicted
    reading: Schema
    encoders: list[Any] = Field(min_length=1)
    fitted_tasks: list[str]  # the digests of those whose labels the fit saw
    task_trees: InstanceOf[TaskTrees] | None  # which some of the tasks' candidates refer to
    tasks: dict[str, Predictor] = Field(min_length=1)
    new_task: Predictor | None
    prior: InstanceOf[TaskPrior] | None  # what `adapt` starts from

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target is not None and self.target not in self.tasks:
            raise ValueError("the target is not among its tasks")
        is_numeric = self.scale is not None
        if is_numeric != (self.labels.number is not None) or (
            self.classes if is_numeric else len(self.classes) < 2
        ):
            raise ValueError("the labels must be numbers with a scale, or two classes or more")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is named twice")
        if not len(self.labels.values) == len(set(self.labels.values)) == len(self.classes):
            raise ValueError("each class must have a value of its own")
        if len(self.classes) != 2 and (self.threshold, self.recall) != (None, None):
            raise ValueError("a threshold needs two classes")
        read = [
            (name, column.encoded_as) for column in self.reading.columns for name in column.feature_names()
        ]
        if read != list(dict.fromkeys((encoder.column, encoder.takes) for encoder in self.encoders)):
            raise ValueError("the columns of reading are not those of the encoders")
        return self

    def changed(self, **fields: Any) -> "Model":
        """Unlike `model_copy`, it takes no cached property along."""
        return Model(**{name: getattr(self, name) for name in Model.model_fields} | fields)

    @property
    def follows_tasks(self) -> bool:
        """Whether each row is predicted for its own task, and not for the target."""
        return self.target is None or len(self.tasks) > 1

    def task_numbers(self, tasks: Coded) -> Ints:
        """Each row's position in the model's tasks, or NEW_TASK."""
        return self._task_finder.find(tasks.names)[tasks.codes]

    def predict(self, features: Features, tasks: Coded | None = None) -> Floats:
        """Probabilities (rows, classes), or for a number its expected value and the ends of its interval.

        Without `tasks`, the rows are the target's, or if there is none, a new task's.
        """
        predicted = np.empty((len(features), len(self.classes or NUMERIC_COLUMNS)))
        numbers = self.task_numbers(tasks) if tasks is not None and self.follows_tasks else None
        for rows, chunk in self._chunks(features):
            X = encode(self.encoders, chunk)
            for predictor, places in self._predictors(None if numbers is None else numbers[rows]):
                predicted[rows[places]] = self._checked(
                    predictor, X if isinstance(places, slice) else X[places]
                )
        return predicted

    def threshold_or(self, given: float | None) -> float | None:
        """One that the user gives overrides the saved one."""
        if given is None:
            return self.threshold
        check_two_classes(self.classes, "--threshold")
        return given

    def predictions(self, proba: Floats, threshold: float | None = None) -> dict[str, Any]:
        """What `predict` gave, as columns. A class's `prediction` is spelled as the labels are."""
        if self.scale:
            return dict(zip(NUMERIC_COLUMNS, proba.T, strict=True))
        columns: dict[str, Any] = {"probability": proba[:, 1]}
        if len(self.classes) > 2:
            columns = {f"probability_{name}": proba[:, at] for at, name in enumerate(self.classes)}
        threshold = self.threshold_or(threshold)
        predicted = proba.argmax(axis=1) if threshold is None else (proba[:, 1] >= threshold).astype(int)
        return columns | {"prediction": np.array(self.classes, dtype=object)[predicted]}

    def in_own_type(self, spelled: Array) -> Any:
        """Labels as the fitted table held them, such as integers. In any type but text, "" is a gap."""
        if self.labels.values == self.classes:
            return spelled
        value_of = dict(zip(self.classes, self.labels.values, strict=True))
        values = [value_of.get(name) for name in spelled]
        if len(set(map(type, self.labels.values))) > 1:  # "not 3" and 3
            return np.array(values, dtype=object)
        return pd.array(values) if None in values else np.array(values, dtype=type(self.labels.values[0]))

    def _checked(self, predictor: Average | Predictive, X: Matrix) -> Floats:
        """Compiled code raises nothing, so the result is looked at too."""
        with suppress(FloatingPointError), np.errstate(over="raise", invalid="raise", divide="ignore"):
            predicted = predictor.predict(X) if isinstance(predictor, Average) else predictor.log_proba(X)
            if self.scale and np.isfinite(predicted).all():
                return predicted
            if not self.scale and (np.abs((proba := np.exp(predicted)).sum(axis=1) - 1) < 1e-6).all():
                return proba
        raise UserError("The model is damaged: its numbers overflow on these rows. Fit it again.")

    @cached_property
    def _task_finder(self) -> Levels:
        return task_finder(list(self.tasks))

    @cached_property
    def _rows_per_chunk(self) -> int:
        width = sum(encoder.width for encoder in self.encoders)
        return max(_CELLS_PER_CHUNK // max(width, 1), _LEAST_ROWS_PER_CHUNK)

    def _chunks(self, features: Features) -> Iterator[tuple[Ints, Features]]:
        for first in range(0, len(features), self._rows_per_chunk):
            rows = np.arange(first, min(first + self._rows_per_chunk, len(features)))
            yield rows, features if len(rows) == len(features) else features.take(rows)

    def _predictors(self, numbers: Ints | None) -> Iterator[tuple[Average | Predictive, Ints | slice]]:
        """Each with the places of its rows."""
        if numbers is None:
            yield self._predictor(self.target), slice(None)
            return
        names = [*self.tasks, None]
        for number, places in rows_by_value(numbers):
            yield self._predictor(names[number]), slice(None) if len(places) == len(numbers) else places

    def _predictor(self, task: str | None) -> Average | Predictive:
        if (predictor := self.new_task if task is None else self.tasks[task]) is None:
            raise UserError(f"This model needs one of its tasks in column {self.task_column!r}.")
        return predictor


def check_two_classes(classes: Sequence[str], option: str) -> None:
    if len(classes) != 2:
        has = f"has {len(classes)}" if classes else "predicts a number"
        raise UserError(f"{option} needs a model of two classes, and this one {has}.")
