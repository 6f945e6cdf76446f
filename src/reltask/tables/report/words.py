"""The table's own words for its tasks, rows and label: "clinic", "patient" and “readmitted”."""

import re
from collections.abc import Sequence

from reltask.tables.findings import Findings

_MOST_NAMES = 5


class Words:
    def __init__(self, findings: Findings) -> None:
        dataset, target = findings.dataset, findings.target
        items = dataset.item_names
        self.task = _noun(findings.options.task, "task")
        self.row = "row"
        if items is not None and items.iloc[dataset.labelled_rows(target)].is_unique:
            self.row = _noun(str(items.name), "row")
        self.tasks, self.rows = _plural(self.task), _plural(self.row)
        self.target = "" if target is None else self.named([dataset.task_names[target]])
        self.label = "the label" if dataset.label_column.lower() == "label" else f"“{dataset.label_column}”"
        number = dataset.label_schema.number
        self.is_numeric, self.unit = number is not None, number.shown_unit if number else None
        self.outcome = self.being(dataset.classes[1]) if len(dataset.classes) == 2 else self.label

    def being(self, name: str) -> str:
        return f"the label “{name}”" if self.label == "the label" else f"{self.label} being “{name}”"

    def named(self, tasks: Sequence[str]) -> str:
        """A bare 3 or b would not read as a name."""
        if all(len(name) > 2 and not name[0].isdigit() for name in tasks):
            return joined(tasks)
        return f"{self.tasks if len(tasks) > 1 else self.task} {joined(tasks)}"

    def count(self, number: int, kind: str = "") -> str:
        return f"{number:,} {kind}{self.row if number == 1 else self.rows}"


def joined(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _noun(column: str, default: str) -> str:
    """`WorkerId` and `clinic_name` name a worker and a clinic; `Q1` names nothing."""
    stem = re.sub(r"[ _.]?(Id|ID)$|[ _.](id|name|no|nr|number|code)$", "", column)
    return stem.lower() if re.fullmatch(r"[A-Za-z][a-z]{2,}", stem) and not stem.endswith("s") else default


def _plural(noun: str) -> str:
    if noun.endswith(("x", "ch", "sh")):
        return f"{noun}es"
    return f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"
