"""A learning curve's smaller problems, cut from its largest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reltask.study.problems.base import Problem, Seeds

_BY_TRAINING_ROW = ("X", "y", "tasks", "relevant", "training_documents")


def with_fewer_rows(largest: Problem, settings: Mapping[str, Any], seeds: Seeds) -> Problem:
    """Each task keeps `target_rows` or `source_rows` of its rows, which include those of any smaller size."""
    if not seeds.largest:
        return largest
    tasks = largest["tasks"]
    kept = np.ones(len(tasks), dtype=bool)
    turns = seeds.rng("nesting").permutation(len(tasks))  # since a generator may sort its rows by label
    for task in range(tasks.max() + 1):
        size, rows = "source_rows" if task else "target_rows", np.flatnonzero(tasks == task)
        if size not in seeds.largest:
            continue
        if len(rows) != seeds.largest[size]:
            raise ValueError(
                f"task {task} has {len(rows):,} rows, though {size} is {seeds.largest[size]:,}. In a grid, "
                "that keyword makes a learning curve. Give it another name if it means something else."
            )
        kept[rows[turns[rows].argsort()[settings[size] :]]] = False
    rows = np.flatnonzero(kept)
    return largest | {name: largest[name][rows] for name in _BY_TRAINING_ROW if name in largest}
