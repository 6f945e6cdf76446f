"""model.json: the preprocessing and the predictive distribution, as versioned plain data."""

import json
from pathlib import Path
from typing import Any, Final, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, TypeAdapter, ValidationError, model_validator

from reltask.models.predictive import Predictive, Scaling
from reltask.reading.schema import Column, Schema
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.encoders import Encoder, PlainData, encode, feature_names

FORMAT: Final = "reltask-model"
VERSION: Final = 2
_CELLS_PER_CHUNK = 2**22
_MOST_NUMBERS = 2_000_000  # in the covariances, which would take gigabytes for a thousand features


class SavedPredictive(PlainData):
    """The arrays of `Predictive`. JSON has no infinity, so a constant feature's scale is null."""

    center: list[float]
    scale: list[PositiveFloat | None]
    shares: list[NonNegativeFloat]
    weights: list[list[float]]
    covariances: list[list[float]] | None  # each one's lower triangle, row by row

    @classmethod
    def of(cls, predictive: Predictive) -> Self:
        triangles = None
        if predictive.covariances is not None:
            rows, columns = np.tril_indices(predictive.weights.shape[1])
            predictive = with_fewer_components(predictive, max(2, _MOST_NUMBERS // len(rows)))
            triangles = np.asarray(predictive.covariances)[:, rows, columns].tolist()
        return cls(
            center=predictive.scaling.center.tolist(),
            scale=[None if np.isinf(scale) else scale for scale in predictive.scaling.scale.tolist()],
            shares=predictive.shares.tolist(),
            weights=predictive.weights.tolist(),
            covariances=triangles,
        )

    def restore(self) -> Predictive:
        scale = np.array([np.inf if scale is None else scale for scale in self.scale])
        covariances = None
        if self.covariances is not None:
            rows, columns = np.tril_indices(size := len(scale) + 1)
            covariances = np.empty((len(self.shares), size, size))
            covariances[:, rows, columns] = covariances[:, columns, rows] = np.array(self.covariances)
        scaling = Scaling(np.array(self.center), scale)
        return Predictive(scaling, np.array(self.shares), np.array(self.weights), covariances)


def with_fewer_components(predictive: Predictive, most: int) -> Predictive:
    """Replaces the lightest components by one Gaussian with their joint mean and covariance."""
    shares, weights, covariances = predictive.shares, predictive.weights, predictive.covariances
    if covariances is None or len(shares) <= most:
        return predictive
    kept, merged = np.split(np.argsort(-shares, kind="stable"), [most - 1])
    parts = np.zeros(len(shares))
    parts[merged] = shares[merged] / (shares[merged].sum() or 1)
    offsets = weights - (mean := parts @ weights)
    covariance = np.tensordot(parts, covariances, 1) + (parts * offsets.T) @ offsets
    return Predictive(
        predictive.scaling,
        np.append(shares[kept], shares[merged].sum()),
        np.vstack([weights[kept], mean]),
        np.concatenate([covariances[kept], [covariance]]),
    )


class Model(PlainData):
    format: Literal["reltask-model"] = FORMAT
    version: Literal[2] = VERSION
    method: str
    target: str
    task_column: str
    item_column: str | None
    negative: str
    positive: str
    reading: Schema
    encoders: list[Encoder] = Field(min_length=1)
    predictive: SavedPredictive

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        saved, width = self.predictive, len(feature_names(self.encoders))
        shape = (len(saved.shares), width + 1)
        triangles = (len(saved.shares), (width + 1) * (width + 2) // 2)
        if not (
            len(saved.center) == len(saved.scale) == width
            and np.shape(saved.weights) == shape
            and (saved.covariances is None or np.shape(saved.covariances) == triangles)
        ):
            raise ValueError(f"the arrays of predictive do not fit the encoders' {width} features")
        if abs(sum(saved.shares) - 1) > 1e-6:
            raise ValueError("the shares of predictive do not sum to one")
        if (covariances := saved.restore().covariances) is not None:
            variances = np.linalg.eigvalsh(covariances)
            if not (variances[:, 0] >= -1e-6 * variances[:, -1] - 1e-12).all():
                raise ValueError("a covariance of predictive has a negative variance")
        read = [
            (name, column.kind if column.kind in ("category", "text") else "number")
            for column in self.reading.columns
            for name in column.feature_names()
        ]
        if read != [(encoder.column, encoder.kind) for encoder in self.encoders]:
            raise ValueError("the columns of reading are not those of the encoders")
        return self

    def predict(self, features: pd.DataFrame, rows: Ints) -> pd.DataFrame:
        """`probability` of the positive class, and `prediction` in the labels' own spelling."""
        predictive = self.predictive.restore()
        probability: Floats = np.empty(len(rows))
        step = _CELLS_PER_CHUNK // predictive.weights.shape[1]
        for first in range(0, len(rows), step):
            chunk = slice(first, first + step)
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


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    encoders = [
        encoder.model_copy(update={"whole_words": False}) if encoder.kind == "text" else encoder
        for encoder in TypeAdapter(list[Encoder]).validate_python(content.get("encoders"))
    ]
    reading = Schema(columns=[Column.of_version_1(encoder.column, encoder.kind) for encoder in encoders])
    return content | {"version": VERSION, "reading": reading, "encoders": encoders}


def load_model(path: Path) -> Model:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a model.json from `reltask fit`, or was cut short.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UserError(f"{path} is not a model.json from `reltask fit`.")
    if content.get("version") not in (1, VERSION):
        raise UserError(
            f"{path} has format version {content.get('version')!r}, and this reltask reads "
            f"versions 1 to {VERSION}. Upgrade reltask, or fit the model again."
        )
    try:
        return Model.model_validate(_from_version_1(content) if content["version"] == 1 else content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "model"
        raise UserError(f"{path} is damaged ({where}: {first['msg']}). Fit the model again.") from error
