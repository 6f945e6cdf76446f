"""The base of everything that model.json holds."""

from pydantic import BaseModel, ConfigDict

LEAST_ROWS = 2  # a value seen once teaches nothing, and saving it would copy that row into the model


class PlainData(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)
