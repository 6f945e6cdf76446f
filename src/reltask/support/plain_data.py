"""The base of all that a file or a user gives us as keys and values."""

from pydantic import BaseModel, ConfigDict


class PlainData(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)
