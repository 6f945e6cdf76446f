"""How each column of a table was understood: what a saved model needs to read new rows the same way."""

from typing import Literal

from pydantic import Field

from reltask.support.plain_data import PlainData
from reltask.tables.reading import limits

Kind = Literal["number", "boolean", "duration", "date", "vector", "category", "text"]


class Column(PlainData):
    """A boolean is read as 0 or 1, a duration in seconds, a date in days, and 12% as 0.12."""

    name: str
    kind: Kind
    unit: str | None = None  # of a number, as its cells spelled it
    magnitude: int | None = Field(default=None, ge=-400, le=400)  # of a typical number, as a power of ten
    codes: list[float] = []  # that stood for a missing value in the fit
    codes_below: float | None = None  # version 2 took any usual code for one if it lay below this,
    codes_above: float | None = None  # or above this
    usual: list[float] | None = Field(default=None, min_length=2, max_length=2)  # a number beyond is far off
    decisive: bool = False  # whether it alone all but gives the label
    words: list[str] | None = Field(default=None, min_length=2, max_length=2)  # a boolean's, for 0 and for 1
    width: int | None = Field(default=None, ge=1, le=limits.COLUMNS)  # of a vector
    not_missing: list[str] = []  # spellings such as NA that are values of this category

    @property
    def encoded_as(self) -> str:
        return self.kind if self.kind in ("category", "text") else "number"

    def feature_names(self) -> list[str]:
        return [self.name] if self.width is None else [f"{self.name}[{at}]" for at in range(self.width)]


class Schema(PlainData):
    columns: list[Column] = Field(min_length=1)
    missing: list[str] = []  # the user's own codes
    decimal: Literal[".", ","] | None = None  # None if it is the usual point, or no number showed it
    separator: str | None = None  # of the file that had this decimal mark
    encoding: str | None = None  # if the user named one
