"""What a user says about a table. The command line and `kind: table` share it, so it imports little."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class FileOptions(BaseModel):
    """How the file was saved, for the cases where that cannot be seen from the file."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)

    encoding: str | None = Field(
        None, description="Text encoding. UTF-8, UTF-16 and Windows-1252 are detected; name any other"
    )
    separator: Literal[",", ";", "|", "tab"] | None = Field(
        None, description="What separates the cells; detected by default"
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="Decimal mark; by default taken from the numbers"
    )
    sheet: str | None = Field(None, description="Sheet of a workbook; by default the one with the columns")


class TableOptions(FileOptions):
    """What each column is. Every column not named here is a feature, numeric or categorical."""

    task: str = Field("task", description="Column that names each row's task")
    label: str = Field("label", description="Column with the two classes")
    positive: str | None = Field(
        None, description="The positive class; needed unless labels are like yes/no, TRUE/FALSE or 1/0"
    )
    item: str | None = Field(
        None,
        description="Column whose value never stands on both sides of a split; by default any `item`",
    )
    ignore: list[str] = Field([], description="Columns to leave out")
    text: list[str] = Field([], description="Columns of free text")
    categorical: list[str] = Field([], description="Columns to take as categories, whatever they look like")
