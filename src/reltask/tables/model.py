"""A fitted model of a table: how its columns are read and encoded, and what each task predicts with."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf, model_validator

from reltask.models.adaptive.candidates import TaskPrior
from reltask.models.adaptive.predictive import Average
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Floats
from reltask.support.errors import UserError
from reltask.support.plain_data import PlainData
from reltask.tables.encoding.encoders import Encoder, encode
from reltask.tables.reading.dataset import find_task
from reltask.tables.reading.schema import Schema

_CELLS_PER_CHUNK = 2**22
_LEAST_ROWS_PER_CHUNK = 2000

Predictor = InstanceOf[Average] | InstanceOf[Predictive]


class Model(PlainData):
    """It holds no training row."""

    method: str
    target: str | None
    task_column: str
    label_column: str = "label"
    item_column: str | None
    classes: list[str] = Field(min_length=2)  # of two, the second is the positive one
    reading: Schema
    encoders: list[Encoder] = Field(min_length=1)
    tasks: dict[str, Predictor] = Field(min_length=1)
    new_task: Predictor | None
    prior: InstanceOf[TaskPrior] | None  # what `adapt` starts from

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target is not None and self.target not in self.tasks:
            raise ValueError("the target is not among its tasks")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is named twice")
        read = [(name, own.encoded_as) for own in self.reading.columns for name in own.feature_names()]
        if read != list(dict.fromkeys((encoder.column, encoder.takes) for encoder in self.encoders)):
            raise ValueError("the columns of reading are not those of the encoders")
        return self

    @property
    def follows_tasks(self) -> bool:
        """Whether each row is predicted for its own task, and not for the target."""
        return self.target is None or len(self.tasks) > 1

    def known_task(self, name: str) -> str | None:
        """The model's own spelling of a task's name."""
        if name in self.tasks:
            return name
        found = find_task(names := list(self.tasks), name)
        return None if found is None else names[found]

    def proba(self, features: pd.DataFrame, tasks: Sequence[str] | None = None) -> Floats:
        """(rows, classes). `tasks` names the task of each row, and an unknown name is a new task.

        Without them, the rows are the target's, or if there is none, a new task's.
        """
        names = pd.Series(self.target, range(len(features)), dtype=object)
        if tasks is not None and self.follows_tasks:
            names = pd.Series(tasks).map({name: self.known_task(name) for name in set(tasks)})
        proba = np.empty((len(features), len(self.classes)))
        width = sum(encoder.width for encoder in self.encoders)
        step = max(_CELLS_PER_CHUNK // max(width, 1), _LEAST_ROWS_PER_CHUNK)
        for first in range(0, len(features), step):
            chunk = slice(first, first + step)
            X = encode(self.encoders, features.iloc[chunk])
            for name, places in names[chunk].groupby(names[chunk], dropna=False).indices.items():
                predictor = self.tasks[str(name)] if pd.notna(name) else self.new_task
                if predictor is None:
                    raise UserError(f"This model needs one of its tasks in column {self.task_column!r}.")
                proba[chunk][places] = np.exp(predictor.log_proba(X[places]))
        return proba

    def predictions(self, proba: Floats, threshold: float | None = None) -> pd.DataFrame:
        """The probabilities as columns, and `prediction` in the labels' own spelling."""
        table = pd.DataFrame({"probability": proba[:, 1]})
        if len(self.classes) > 2:
            table = pd.DataFrame(proba, columns=[f"probability_{name}" for name in self.classes])
        predicted = proba.argmax(axis=1) if threshold is None else (proba[:, 1] >= threshold).astype(int)
        return table.assign(prediction=np.array(self.classes)[predicted])
