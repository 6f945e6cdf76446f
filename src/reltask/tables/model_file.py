"""model.json: the preprocessing and the predictive distribution, as versioned plain data."""

import json
from pathlib import Path
from typing import Final, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationError, model_validator

from reltask.models.predictive import Predictive, Scaling
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.encoders import Encoder, PlainData, encode, feature_names

FORMAT: Final = "reltask-model"
VERSION: Final = 1
_ROWS_PER_CHUNK = 50_000


class SavedPredictive(PlainData):
    """The arrays of `Predictive`. JSON has no infinity, so a constant feature's scale is null."""

    center: list[float]
    scale: list[PositiveFloat | None]
    shares: list[NonNegativeFloat]
    weights: list[list[float]]
    covariances: list[list[list[float]]] | None

    @classmethod
    def of(cls, predictive: Predictive) -> Self:
        return cls(
            center=predictive.scaling.center.tolist(),
            scale=[None if np.isinf(scale) else scale for scale in predictive.scaling.scale.tolist()],
            shares=predictive.shares.tolist(),
            weights=predictive.weights.tolist(),
            covariances=None if predictive.covariances is None else predictive.covariances.tolist(),
        )

    def restore(self) -> Predictive:
        scale = np.array([np.inf if scale is None else scale for scale in self.scale])
        covariances = None if self.covariances is None else np.array(self.covariances)
        scaling = Scaling(np.array(self.center), scale)
        return Predictive(scaling, np.array(self.shares), np.array(self.weights), covariances)


class Model(PlainData):
    format: Literal["reltask-model"] = FORMAT
    version: Literal[1] = VERSION
    method: str
    target: str
    task_column: str
    item_column: str | None
    negative: str
    positive: str
    encoders: list[Encoder] = Field(min_length=1)
    predictive: SavedPredictive

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        saved, width = self.predictive, len(feature_names(self.encoders))
        shape = (len(saved.shares), width + 1)
        if not (
            len(saved.center) == len(saved.scale) == width
            and np.shape(saved.weights) == shape
            and (saved.covariances is None or np.shape(saved.covariances) == (*shape, width + 1))
        ):
            raise ValueError(f"the arrays of predictive do not fit the encoders' {width} features")
        if abs(sum(saved.shares) - 1) > 1e-6:
            raise ValueError("the shares of predictive do not sum to one")
        return self

    def predict(self, features: pd.DataFrame, rows: Ints) -> pd.DataFrame:
        """`probability` of the positive class, and `prediction` in the labels' own spelling."""
        predictive = self.predictive.restore()
        probability: Floats = np.empty(len(rows))
        for first in range(0, len(rows), _ROWS_PER_CHUNK):
            chunk = slice(first, first + _ROWS_PER_CHUNK)
            probability[chunk] = np.exp(
                predictive.log_proba(encode(self.encoders, features, rows[chunk]))[:, 1]
            )
        prediction = np.where(probability > 0.5, self.positive, self.negative)
        return pd.DataFrame({"probability": probability, "prediction": prediction})

    def to_json(self) -> str:
        """One line for each field, so that the head of the file says what it is."""
        fields = (
            f'"{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in self.model_dump().items()
        )
        return "{\n" + ",\n".join(fields) + "\n}\n"


def load_model(path: Path) -> Model:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a model.json from `reltask fit`, or was cut short.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UserError(f"{path} is not a model.json from `reltask fit`.")
    if content.get("version") != VERSION:
        raise UserError(
            f"{path} has format version {content.get('version')!r}, and this reltask reads "
            f"version {VERSION}. Upgrade reltask, or fit the model again."
        )
    try:
        return Model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "model"
        raise UserError(f"{path} is damaged ({where}: {first['msg']}). Fit the model again.") from error
