"""What a user asks of a fit, beside what the table's columns are."""

from typing import Self

from pydantic import Field, model_validator

from reltask.support.errors import suggest
from reltask.tables.reading.options import TableOptions

NO_SOURCES = "single_task"
POOL_METHODS = ("adaptive", "hierarchical")  # any classes and width, and every task from one fit
METHODS = {
    "adaptive": "AdaptiveTransferClassifier",
    "hierarchical": "HierarchicalClassifier",
    "rsm": "RelevantSubtaskClassifier",
    "tcm": "TaskClusteringClassifier",
    "all_together": "AllTogetherClassifier",
    NO_SOURCES: "SingleTaskClassifier",
}
REGRESSORS = {"adaptive": "AdaptiveTransferRegressor"}


class FitOptions(TableOptions):
    target: str | None = None
    all_tasks: bool = False
    method: str = "adaptive"
    text_model: str | None = None
    recall: float | None = Field(default=None, gt=0, lt=1)
    folds: int = Field(default=5, ge=0, le=100)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.method not in METHODS:
            raise ValueError(f"There is no method {self.method!r}. {suggest(self.method, METHODS)}")
        if self.target is None and not self.all_tasks:
            raise ValueError("Name the task to learn with --target, or fit every task with --all-tasks.")
        if self.all_tasks and self.method not in POOL_METHODS:
            raise ValueError(f"--all-tasks needs the method {' or '.join(POOL_METHODS)}.")
        if self.folds == 1:
            raise ValueError("--folds must be 0, or at least 2.")
        if self.recall and not self.folds:
            raise ValueError("--recall needs the tests on held-out rows, which --folds 0 skips.")
        return self
