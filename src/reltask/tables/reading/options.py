"""What a user says about a table. The commands, `fit_table` and `kind: table` share it; it imports little."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class FileOptions(BaseModel):
    """How the file was saved, for the cases where that cannot be seen from the file."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)

    encoding: str | None = Field(
        None, description="Text encoding. UTF-8, UTF-16 and Windows-1252 are detected; name any other"
    )
    separator: Literal[",", ";", "|", "tab", "space"] | None = Field(
        None, description="What separates the cells; detected by default"
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="Decimal mark; by default taken from the numbers"
    )
    sheet: str | None = Field(None, description="Sheet of a workbook; by default all with the columns")
    missing: list[str] = Field(
        [], description="More spellings of a missing value, such as -999; COL=CODE for one column of numbers"
    )

    @field_validator("missing", mode="before")
    @classmethod
    def _spell_numbers(cls, codes: object) -> object:
        if not isinstance(codes, list):
            return codes
        return [str(code) if type(code) in (int, float) else code for code in codes]


class TableOptions(FileOptions):
    """What each column is. One that is not named here is recognised by its name and its cells."""

    task: str = Field("task", description="Column that names each row's task")
    label: str = Field("label", description="Column with each row's class")
    task_columns: list[str] = Field(
        [], description="In place of `task` and `label`: one column of labels for each task"
    )
    positive: str | None = Field(
        None,
        description="The positive class. Two classes need it, unless they are like yes/no or 1/0; "
        "with more, it stands against the rest",
    )
    item: str | None = Field(
        None,
        description="Column whose value never stands on both sides of a split; by default any `item`",
    )
    features: list[str] = Field([], description="Use only these columns, and those named with their kind")
    ignore: list[str] = Field([], description="Columns to leave out")
    text: list[str] = Field([], description="Columns of free text")
    categorical: list[str] = Field([], description="Columns to take as categories, whatever they look like")
    numeric: list[str] = Field([], description="Columns to take as numbers, with no code such as 999 guessed")
    trust: list[str] = Field(
        [], description="Columns that a question was about, and that are right as they are"
    )


class PredictOptions(FileOptions):
    threshold: float | None = Field(None, ge=0, le=1)
    trust: list[str] = []


class AdaptOptions(FileOptions):
    label: str | None = None
    target: str | None = None
    trust: list[str] = []
