"""What a results folder holds that can be compared."""

import csv
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from reltask.study.config.domains import natural_order
from reltask.study.config.experiment import ROBUSTNESS
from reltask.study.fitting.metrics import METRICS
from reltask.study.upgrade import read_provenance
from reltask.support.csv_rows import read_rows
from reltask.support.errors import UserError
from reltask.support.outputs import written_files

VERDICT_COLUMNS = ("verdict", "as_plotted", "verdict_with_prior", "as_plotted_with_prior")
SHARE_COLUMNS = tuple(
    f"{share}{suffix}"
    for suffix in ("", "_with_prior")
    for share in ("reproduced", "inconclusive", "not_reproduced", "as_plotted")
)

Key = tuple[str, ...]  # names a value, in words that a message can join
Values = dict[Key, Any]


@dataclass(frozen=True)
class RecordedExperiment:
    """A table that the folder lacks has no values."""

    folder: Path

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return read_provenance(self.folder)

    @property
    def has_scores(self) -> bool:
        return (self.folder / "replicates.csv").is_file()

    @cached_property
    def scores(self) -> Values:
        """By metric, method, domain and replicate."""
        metrics = [metric for of_scoring in METRICS.values() for metric in of_scoring]

        def cells(row: dict[str, str]) -> Iterable[tuple[Key, float]]:
            place = row["method"], row["domain"], f"replicate {row['replicate']}"
            return [((metric, *place), _number(row[metric])) for metric in metrics if metric in row]

        return _values(self.folder / "replicates.csv", cells)

    @cached_property
    def means(self) -> Values:
        """Those of summary.csv, by metric, method and domain."""
        return _values(
            self.folder / "summary.csv",
            lambda row: [((row["metric"], row["method"], row["domain"]), _number(row["mean"]))],
        )

    @cached_property
    def means_of_scores(self) -> Values:
        """They are those of summary.csv, unless either table has been edited."""
        tables = {self.folder / "replicates.csv", self.folder / "summary.csv"}
        if not self.has_scores or tables <= written_files(self.folder):
            return self.means
        samples = defaultdict(list)
        for key, score in self.scores.items():
            if not math.isnan(score):
                samples[key[:-1]].append(score)
        return {key: sum(sample) / len(sample) for key, sample in samples.items()}


@dataclass(frozen=True)
class ResultsFolder:
    path: Path
    only: Collection[str] | None = None  # the experiments to look at

    @cached_property
    def experiments(self) -> dict[str, RecordedExperiment]:
        """The sweep's are named robustness/NAME."""
        found = [*self.path.glob("*/provenance.json"), *self.path.glob(f"{ROBUSTNESS}/*/provenance.json")]
        if not found:
            raise UserError(f"{self.path} is no results folder: no folder in it has a provenance.json.")
        names = natural_order(path.parent.relative_to(self.path).as_posix() for path in found)
        return {
            name: RecordedExperiment(self.path / name)
            for name in names
            if self.only is None or name in self.only
        }

    @cached_property
    def verdicts(self) -> Values:
        """By experiment, column and claim."""
        return _by_claim(self.path / "claims.csv", VERDICT_COLUMNS, str)

    @cached_property
    def shares(self) -> Values:
        """Of the sweep's settings, likewise."""
        return _by_claim(self.path / ROBUSTNESS / "claims.csv", SHARE_COLUMNS, float)


def _by_claim(path: Path, columns: Iterable[str], parse: Callable[[str], Any]) -> Values:
    def cells(row: dict[str, str]) -> Iterable[tuple[Key, Any]]:
        judged = [column for column in columns if row.get(column, "") not in ("", "not run")]
        return [((row["experiment"], column, row["claim"]), parse(row[column])) for column in judged]

    return _values(path, cells)


def _values(path: Path, cells: Callable[[dict[str, str]], Iterable[tuple[Key, Any]]]) -> Values:
    try:
        return {key: value for row in read_rows(path) for key, value in cells(row)}
    except FileNotFoundError:
        return {}
    except KeyError as column:
        raise UserError(f"{path} is not as reltask wrote it: it has no column {column}.") from None
    except (TypeError, ValueError, csv.Error) as error:
        raise UserError(f"{path} is not as reltask wrote it: {error}") from None


def _number(cell: str) -> float:
    return math.nan if cell == "" else float(cell)
