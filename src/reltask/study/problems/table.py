"""A user's own table: each replicate draws the target's training rows, and tests on its other rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from reltask.study.problems.base import Problem, ProblemSettings, Seeds
from reltask.study.usage.facts import named_paths
from reltask.support.arrays import Ints, Matrix
from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import without_cells

if TYPE_CHECKING:
    from reltask.tables.reading.dataset import Dataset

_REUSE = (
    "Every replicate draws its rows from the same table, so replicates are not independent. Intervals and "
    "p-values describe this table, and are too sure about new data."
)


class TableSettings(ProblemSettings, TableOptions):
    sizes: ClassVar[tuple[str, ...]] = ("target_rows", "source_rows", "sources")
    sizes_drawn_whole: ClassVar[tuple[str, ...]] = ("target_rows",)

    path: str
    target: str | None = None
    target_rows: int = Field(20, ge=1, le=limits.ROWS)
    test_rows: int = Field(2000, ge=1, le=limits.ROWS)
    least_test_rows: int = Field(5, ge=1, le=limits.ROWS)
    sources: int | None = Field(None, ge=0, le=limits.TASKS)
    source_rows: int | None = Field(None, ge=1, le=limits.ROWS)
    flag_missing: bool = True
    text_model: str | None = None

    @classmethod
    def scoring_of(cls, settings: Mapping[str, Any]) -> str:
        return "regression" if settings.get("outcome") == "number" else cls.scoring

    def files(self) -> list[Path]:
        return [Path(self.path)]

    def paths(self) -> list[Path]:
        return self.files() + named_paths(self.text_model)

    def cells(self) -> int:
        return 100_000  # a guess, since a rule may not have made the table yet


def generate(
    settings: TableSettings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]
) -> Iterator[Problem]:
    from reltask.tables.reading.dataset import read_dataset  # reading the config does not need pandas

    try:
        dataset = read_dataset(Path(settings.path), settings, settings.target)
        if dataset.numbers is not None and settings.outcome is None:  # the methods were chosen for classes
            raise UserError(f"The label {dataset.label_column!r} is a number. Say so with --outcome number.")
        for replicate in seeds:
            yield _problem(settings, dataset, replicate)
    except UserError as error:
        raise UserError(f"{settings.path}: {_in_config_terms(str(error))}") from error


def _in_config_terms(message: str) -> str:
    """Messages about a table name command-line options, which here are settings of the same names."""
    message = re.sub(r"--outcome (number|class)", r"`outcome: \1`", message)
    for name in sorted([*TableOptions.model_fields, "text_model"], key=len, reverse=True):
        message = message.replace(f"--{name.replace('_', '-')}", f"`{name}:`")
    return message


def _notes(dataset: "Dataset") -> list[str]:
    from reltask.tables.reading.inference.description import summary

    read = [f"{kind}: {names}." for kind, names in summary(dataset.columns)]
    return [f"How the columns were read. {' '.join(read)}", *without_cells(dataset.notes), _REUSE]


def _targets(settings: TableSettings, dataset: "Dataset") -> Ints:
    sizes = np.bincount(dataset.tasks[dataset.labelled_rows()], minlength=len(dataset.task_names))
    candidates = np.arange(len(sizes))
    if settings.target is not None:
        candidates = candidates[[dataset.task_number(settings.target)]]
    needed = settings.target_rows + settings.least_test_rows
    if (largest := sizes[candidates].max()) < needed:
        task = "largest task" if settings.target is None else f"target {settings.target!r}"
        raise UserError(
            f"The {task} has {largest:,} labelled rows, and target_rows + least_test_rows is {needed:,}. "
            "Lower target_rows."
        )
    return candidates[sizes[candidates] >= needed]


def _problem(settings: TableSettings, dataset: "Dataset", seeds: Seeds) -> Problem:
    # The largest size on a learning curve decides which tasks can be the target, and what is left to test on.
    largest = settings.model_copy(
        update={"target_rows": seeds.largest.get("target_rows", settings.target_rows)}
    )
    target = int(seeds.rng("target").choice(_targets(largest, dataset)))
    own, test = _split_target(largest, dataset, target, seeds.rng("target rows"))
    parts = [
        own[: settings.target_rows],
        *_source_rows(settings, dataset, target, test, seeds.rng("source rows")),
    ]
    train = np.concatenate(parts)
    with threadpool_limits(limits=1):
        inputs = _inputs(settings, dataset, train, test)
    labels = dataset.labels.astype(np.int8) if dataset.numbers is None else dataset.numbers
    return inputs | {
        "items": dataset.items[train],
        "y": labels[train],
        "tasks": np.repeat(np.arange(len(parts)), list(map(len, parts))),
        "y_test": labels[test],
        "task_names": np.array([dataset.task_names[dataset.tasks[part[0]]] for part in parts]),
        "rows": dataset.rows[train],
        "test_rows": dataset.rows[test],
        "notes": np.array([_in_config_terms(note) for note in _notes(dataset)], dtype=str),
    }


def _inputs(settings: TableSettings, dataset: "Dataset", train: Ints, test: Ints) -> Problem:
    """The full features, and if those are sparse, compact ones for the methods that need dense input."""
    from scipy import sparse

    from reltask.tables.encoding.encoders import encode, feature_groups, fit_encoders

    training, tested = dataset.features.take(train), dataset.features.take(test)

    def encoded(compact: bool) -> tuple[list, Matrix, Matrix]:
        encoders = fit_encoders(
            training, dataset.items[train], compact, settings.text_model, settings.flag_missing
        )
        return encoders, encode(encoders, training), encode(encoders, tested)

    encoders, X, X_test = encoded(compact=False)
    inputs = {"X": X, "X_test": X_test, "feature_groups": feature_groups(encoders, X)}
    if sparse.issparse(X):
        with suppress(UserError):  # too many compact features, or none: then every method gets the full ones
            _, inputs["X_compact"], inputs["X_test_compact"] = encoded(compact=True)
    return inputs


def _split_target(
    settings: TableSettings, dataset: "Dataset", target: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Deals the target's items, in random order, to training until it is full, and then to the test."""
    rows = rng.permutation(dataset.labelled_rows(target))
    distinct, item = np.unique(dataset.items[rows], return_inverse=True)
    turn = rng.permutation(len(distinct))[item]
    rows, turn = rows[np.argsort(turn, kind="stable")], np.sort(turn)
    test = rows[turn > turn[settings.target_rows - 1]]
    if not len(test):
        raise UserError(
            f"Drawing {settings.target_rows:,} training rows of {dataset.task_names[target]!r} leaves no "
            "item to test on. Lower target_rows."
        )
    # The sources lose their rows on the test items, and would have next to none left if all were tested.
    shared = np.isin(dataset.items[test], dataset.items[dataset.tasks != target]).mean() > 0.5
    most = max(settings.least_test_rows, len(test) // 2) if shared else len(test)
    return rows[: settings.target_rows], test[: min(most, settings.test_rows)]


def _source_rows(
    settings: TableSettings, dataset: "Dataset", target: int, test: Ints, rng: np.random.Generator
) -> list[Ints]:
    rows = rng.permutation(dataset.labelled_rows())
    rows = rows[(dataset.tasks[rows] != target) & ~np.isin(dataset.items[rows], dataset.items[test])]
    rows = rows[np.argsort(dataset.tasks[rows], kind="stable")]
    by_source = np.split(rows, np.flatnonzero(np.diff(dataset.tasks[rows])) + 1) if len(rows) else []
    chosen = np.sort(rng.permutation(len(by_source))[: settings.sources])
    return [by_source[source][: settings.source_rows] for source in chosen]
