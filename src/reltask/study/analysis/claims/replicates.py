"""The scores that a claim is judged on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from reltask.study.analysis.statistics import paired_differences
from reltask.support.arrays import Floats


class NotRunError(LookupError):
    """The config leaves out something that a claim needs."""


class IndexedTable(NamedTuple):
    """An experiment's replicates.csv, indexed once for all its claims."""

    rows: Mapping[Any, Any]  # by method and domain
    columns: Mapping[Any, Floats]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        numbers = table.select_dtypes("number")
        columns = {name: column.to_numpy(dtype=float) for name, column in numbers.items()}
        return cls(table.groupby(["method", "domain"]).indices, columns)


@dataclass(frozen=True)
class Replicates:
    """One metric of one experiment, from which a check can turn to any other."""

    tables: Mapping[str, IndexedTable]  # by experiment
    experiment: str
    metric: str
    substitutes: Mapping[str, str] = field(default_factory=dict)  # to repeat a test on other methods

    def on(self, metric: str) -> Self:
        return replace(self, metric=metric)

    def in_experiment(self, experiment: str) -> Self:
        return replace(self, experiment=experiment)

    def name(self, method: str) -> str:
        return self.substitutes.get(method, method)

    def scores(self, method: str, domains: Sequence[str]) -> Floats:
        """Pooled over `domains`, in an order that pairs any two methods."""
        if self.experiment not in self.tables:
            raise NotRunError(f"{self.experiment} is not in the config.")
        rows, columns = self.tables[self.experiment]
        name = self.name(method)
        missing = f"{self.experiment} has no {self.metric} of {name}"
        if self.metric not in columns or all(name != known for known, _ in rows):
            raise NotRunError(f"{missing}.")
        by_domain = {domain: columns[self.metric][rows.get((name, domain), [])] for domain in domains}
        for domain, values in by_domain.items():
            if np.isnan(values).all():
                raise NotRunError(f"{missing} in domain {domain}.")
        return np.concatenate(list(by_domain.values()))

    def differences(self, a: str, b: str, domains: Sequence[str]) -> Floats:
        return paired_differences(self.scores(a, domains), self.scores(b, domains))

    def curve(self, method: str, domains: Sequence[str]) -> Floats:
        """The mean in each domain, as a figure shows it."""
        return np.array([np.nanmean(self.scores(method, [domain])) for domain in domains])
