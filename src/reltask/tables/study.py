"""All that `reltask fit` works out about one table and one target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from reltask.reading.dataset import Dataset
from reltask.reading.labels import UNLABELLED
from reltask.reading.options import TableOptions
from reltask.support.errors import UserError
from reltask.tables.encoders import CategoryEncoder, Encoder, feature_names
from reltask.tables.explanation import coefficient_table, row_identifiers, row_table, source_table
from reltask.tables.fitting import fit_rows
from reltask.tables.methods import NO_SOURCES
from reltask.tables.model_file import Model
from reltask.tables.validation import TOO_FEW, Validation, cross_validate, usable_folds

NOT_TESTED = "not tested"
_LARGE_CELLS = 1_000_000  # from here on, each fit shows its own progress too


@dataclass(frozen=True)
class Study:
    model: Model
    target_rows: int
    target_positives: int
    verdict: str  # on the method against target-only
    validation: Validation | None
    no_transfer_probability: float | None
    sources: pd.DataFrame
    rows: pd.DataFrame
    coefficients: pd.DataFrame
    predictions: pd.DataFrame
    columns: pd.DataFrame
    notes: list[str]

    @property
    def comparison(self) -> pd.DataFrame:
        """Each model's held-out scores, and beside each baseline the method's gain over it."""
        gains = ["gain", "gain_low", "gain_high", "verdict"]
        if self.validation is None:
            return pd.DataFrame(columns=["model", "log_likelihood", "accuracy", "auc", "brier", *gains])
        rows = {own.baseline: (own.mean, own.low, own.high, own.verdict) for own in self.validation.gains}
        return self.validation.scores.join(pd.DataFrame.from_dict(rows, "index", columns=gains), on="model")


@threadpool_limits.wrap(limits=1)  # sums split among threads would make the result depend on their number
def study_table(
    dataset: Dataset, options: TableOptions, target: str, method: str, folds: int, seed: int, progress: bool
) -> Study:
    task = dataset.task_number(target)
    target = dataset.task_names[task]
    train, own = dataset.labelled_rows(), dataset.labelled_rows(task)
    if len(dataset.classes) > 2:
        raise UserError(f"The labels have {len(dataset.classes)} classes. Name one with --positive.")
    if not len(own):
        raise UserError(f"No row of the target {target!r} has a label. Label at least one; 20 is a start.")
    if len(own) == len(train):
        raise UserError(
            f"Only the target {target!r} has labelled rows, so there is nothing to transfer from."
        )

    used_folds = usable_folds(dataset, task, folds)
    verbose = progress and len(train) * dataset.features.shape[1] >= _LARGE_CELLS
    with tqdm(
        total=used_folds + 1, desc="Models fitted", unit="fit", disable=not progress, leave=False
    ) as bar:
        y, tasks, items = dataset.labels[train], dataset.tasks[train], dataset.items[train]
        fitted = fit_rows(
            method, dataset.features, train, y, tasks, task, seed=seed, items=items, verbose=verbose
        )
        estimator, encoders = fitted.estimator, fitted.encoders
        bar.update()
        validation = None
        if used_folds:
            validation = cross_validate(dataset, task, method, used_folds, seed, verbose, bar.update)

    model = Model.of(fitted, dataset, method, target, {target: estimator})
    notes = _notes(dataset, task, encoders)
    if not estimator.converged_:
        notes.append("The fit stopped at its iteration limit, so its figures are less exact than usual.")
    verdict = validation.gains[0].verdict if validation else TOO_FEW
    wanted = np.flatnonzero((dataset.tasks == task) & (dataset.labels == UNLABELLED))
    return Study(
        model=model,
        target_rows=len(own),
        target_positives=int(dataset.labels[own].sum()),
        verdict=verdict if folds and method != NO_SOURCES else NOT_TESTED,
        validation=validation,
        no_transfer_probability=getattr(estimator, "no_transfer_probability_", None),
        sources=source_table(dataset, estimator),
        rows=row_table(dataset, task, estimator),
        coefficients=coefficient_table(
            estimator, fitted.encode(dataset.features, train), feature_names(encoders)
        ),
        predictions=row_identifiers(dataset, wanted).join(model.predict(dataset.features, wanted)),
        columns=dataset.columns,
        notes=notes,
    )


def _notes(dataset: Dataset, target: int, encoders: list[Encoder]) -> list[str]:
    notes = list(dataset.notes)
    if unused := np.count_nonzero((dataset.tasks != target) & (dataset.labels == UNLABELLED)):
        notes.append(f"Source rows with no label were left out: {unused:,}.")
    for encoder in encoders:
        if not encoder.names():
            notes.append(
                f"Column {encoder.column!r} is constant, or nothing in it repeats, so it has no effect."
            )
        elif isinstance(encoder, CategoryEncoder):
            cells = dataset.features[encoder.column]
            if rare := np.count_nonzero(encoder.level_numbers(cells) < 0):
                notes.append(
                    f"Column {encoder.column!r} has a value too rare to learn in {rare:,} of the rows. "
                    "It counts as an average value."
                )
    return notes
