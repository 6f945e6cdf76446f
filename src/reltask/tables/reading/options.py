"""What a user says about a table. `reltask fit --help` and config/README.md describe each option."""

from typing import Literal

from pydantic import Field

from reltask.support.plain_data import PlainData


class FileOptions(PlainData):
    """How the file was saved, for the cases where that cannot be seen from the file."""

    encoding: str | None = None
    separator: Literal[",", ";", "|", "tab", "space"] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    missing: list[str] = []


class TableOptions(FileOptions):
    """What each column is. One that is not named here is recognised by its name and its cells."""

    task: str = "task"
    label: str = "label"
    task_columns: list[str] = []
    outcome: Literal["class", "number"] | None = None
    positive: str | None = None
    item: str | None = None
    features: list[str] = []
    ignore: list[str] = []
    text: list[str] = []
    categorical: list[str] = []
    numeric: list[str] = []
    trust: list[str] = []


class NewRowOptions(FileOptions):
    trust: list[str] = []


class PredictOptions(NewRowOptions):
    threshold: float | None = Field(None, ge=0, le=1)


class LabelledRowOptions(NewRowOptions):
    label: str | None = None
    target: str | None = None


class EvaluateOptions(LabelledRowOptions):
    threshold: float | None = Field(None, ge=0, le=1)


class AdaptOptions(LabelledRowOptions):
    recall: float | None = Field(None, gt=0, lt=1)
