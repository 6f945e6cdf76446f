"""The labelled rows, as the checks look at them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reltask.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Labelled:
    """One entry for each label."""

    rows: Ints  # of the sheet
    labels: Ints  # positions in `classes`. For numbers, those are ranges
    tasks: Ints
    items: Ints
    classes: Sequence[str]
    numbers: Floats | None = None

    @property
    def outcomes(self) -> Array:
        return self.labels if self.numbers is None else self.numbers

    def take(self, entries: Ints) -> "Labelled":
        return replace(
            self,
            rows=self.rows[entries],
            labels=self.labels[entries],
            tasks=self.tasks[entries],
            items=self.items[entries],
            numbers=None if self.numbers is None else self.numbers[entries],
        )

    def sample(self, most: int) -> "Labelled":
        return self.take(np.random.default_rng(0).permutation(len(self.rows))[:most])

    @cached_property
    def base_rates(self) -> Floats:
        """For each label, the share of its task's labels that are of its class."""
        class_in_task = self.tasks * len(self.classes) + self.labels
        return np.bincount(class_in_task)[class_in_task] / np.bincount(self.tasks)[self.tasks]
