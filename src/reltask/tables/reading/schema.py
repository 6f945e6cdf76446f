"""How a table was understood: all that is needed to read its rows, and new rows in the same way."""

from collections.abc import Container
from typing import TYPE_CHECKING, Literal

from pydantic import Field, SerializeAsAny

from reltask.support.plain_data import PlainData
from reltask.tables.reading import limits

if TYPE_CHECKING:
    from reltask.tables.reading.sheets.cells import Cells
    from reltask.tables.reading.sheets.sheet import Sheet

Kind = Literal["number", "boolean", "duration", "date", "vector", "category", "text"]


class Column(PlainData):
    """A boolean is read as 0 or 1, a duration in seconds, a date in days, and 12% as 0.12."""

    name: str
    kind: Kind

    # How its cells are read.
    unit: str | None = None  # of a number, as its cells spelled it
    codes: list[float] = []  # numbers that stood for a missing value in the fit
    words: list[str] | None = Field(default=None, min_length=2, max_length=2)  # a boolean's, for 0 and for 1
    width: int | None = Field(default=None, ge=1, le=limits.COLUMNS)  # of a vector
    not_missing: list[str] = []  # spellings such as NA that are values of this category
    as_spelled: bool = False  # whether a category's letter case and trailing zeros matter

    # What the fit saw of it.
    magnitude: int | None = Field(default=None, ge=-400, le=400)  # of a typical number, as a power of ten
    usual: list[float] | None = Field(default=None, min_length=2, max_length=2)  # a number beyond is far off
    decisive: bool = False  # whether it alone all but gives the label

    @property
    def encoded_as(self) -> str:
        return self.kind if self.kind in ("category", "text") else "number"

    @property
    def shown_unit(self) -> str | None:
        return {"duration": "seconds", "date": "days"}.get(self.kind, self.unit)

    def feature_names(self) -> list[str]:
        return [self.name] if self.width is None else [f"{self.name}[{at}]" for at in range(self.width)]

    def cells_in(self, sheet: "Sheet") -> "Cells":
        return sheet.column(self.name)


class Schema(PlainData):
    columns: list[SerializeAsAny[Column]] = Field(min_length=1)
    missing: list[str] = []  # the user's own codes
    decimal: Literal[".", ","] | None = None  # None if it is the usual point, or no number showed it
    separator: str | None = None  # of the file that had this decimal mark
    encoding: str | None = None  # if the user named one

    def without(self, names: Container[str]) -> "Schema":
        return self.model_copy(
            update={"columns": [column for column in self.columns if column.name not in names]}
        )

    @property
    def decisive(self) -> set[str]:
        return {column.name for column in self.columns if column.decisive}


class LabelSchema(PlainData):
    """How the labels are read, beside the names of the classes."""

    values: list[str | bool | int | float]  # of each class, in the labels' own type
    number: Column | None = None  # if the labels are numbers, and there are no classes
    rest: list[str] | None = None  # where one class stands against the rest: the labels of that rest
    codes: list[str] = []  # such as -999, which stood for no label in the fit
