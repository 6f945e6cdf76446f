"""Fits the chosen method to some of a dataset's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reltask.support.arrays import Floats, Ints
from reltask.tables.fitting import Fitted, fit_rows
from reltask.tables.options import FitOptions
from reltask.tables.reading.dataset import Dataset

_LARGE_CELLS = 1_000_000  # from here on, each fit shows its own progress too
_UNSEEN_CLASS_ROWS = 0.5


@dataclass(frozen=True)
class Fitter:
    dataset: Dataset
    options: FitOptions
    bar: Any  # counts the fits

    def expect(self, fits: int) -> None:
        self.bar.total += fits

    def fit(self, rows: Ints, target: int | None = None, encoder_rows: Ints | None = None) -> Fitted:
        dataset, options = self.dataset, self.options
        fitted = fit_rows(
            options.method,
            dataset.features,
            rows,
            dataset.labels[rows],
            dataset.tasks[rows],
            target,
            seed=options.seed,
            items=dataset.items[rows],
            text_model=options.text_model,
            encoder_rows=encoder_rows,
            verbose=not self.bar.disable and dataset.features.size >= _LARGE_CELLS,
        )
        self.bar.update()
        return fitted

    def log_proba(self, estimator: Any, X: Any, training_rows: int) -> Floats:
        """With a column for every class of the dataset, also one that the training rows lacked."""
        n_classes = len(self.dataset.classes)
        known = estimator.predict_log_proba(X)
        if known.shape[1] == n_classes:
            return known
        unseen = _UNSEEN_CLASS_ROWS / (training_rows + n_classes)
        log_proba = np.full((len(known), n_classes), np.log(unseen))
        log_proba[:, estimator.classes_] = known + np.log1p(-unseen * (n_classes - known.shape[1]))
        return log_proba
