"""The base of everything that model.json holds."""

from pydantic import BaseModel, ConfigDict


class PlainData(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)
