"""Fits a method to rows of a table: first the encoders, and then the estimator."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import reltask
from reltask.evaluation.unseen_classes import with_unseen_classes
from reltask.models.adaptive.likelihood.scale import Scale
from reltask.support.arrays import Array, Floats, Ints, Matrix
from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import Encoder, NumberEncoder, encode, feature_groups, fit_encoders
from reltask.tables.options import METHODS, NO_SOURCES, POOL_METHODS, REGRESSORS, FitOptions
from reltask.tables.reading.dataset import Dataset


@dataclass(frozen=True)
class Fitted:
    dataset: Dataset
    options: FitOptions
    rows: Ints  # that it was trained on
    encoders: list[Encoder]
    estimator: Any

    @cached_property
    def labels(self) -> Array:
        return self.dataset.outcomes[self.rows]

    @cached_property
    def coded_labels(self) -> Array:
        """As the pool has them: a number is on the model's scale, and held if it is wild."""
        return self.labels if self.scale is None else self.scale.tamed(self.labels, self.tasks)

    @property
    def scale(self) -> Scale | None:
        """None for classes."""
        return None if self.dataset.numbers is None else self.estimator.predictive_.likelihood.scale

    @cached_property
    def tasks(self) -> Ints:
        return self.dataset.tasks[self.rows]

    def rules(self, requests: Iterable[tuple[int, Ints]]) -> Iterator[Floats]:
        """For each task and positions in `rows`: what the task's model expects of their labels."""
        tasks = self.estimator.tasks_
        return self.estimator.all_tasks().rules((tasks.searchsorted(task), rows) for task, rows in requests)

    def encode(self, rows: Ints) -> Matrix:
        """The X that the estimator takes."""
        return encode(self.encoders, self.dataset.features.take(rows))

    def predict(self, estimator: Any, X: Matrix) -> Floats:
        """A number's expected value and interval, or the log-probability of every class of the dataset."""
        if self.scale:
            return estimator.predictive_.predict(X)
        counts = np.bincount(self.labels, minlength=len(self.dataset.classes))
        return with_unseen_classes(estimator.predict_log_proba(X), estimator.classes_, counts)

    def adapting(self, sources: Ints, own: Ints, tested: Ints) -> Callable[[Ints, Ints], Floats]:
        """Fits only `sources`. What it returns adapts to some `own` rows, and predicts some `tested` ones."""
        fitted = fit_method(self.dataset, self.options, sources, encoder_rows=np.union1d(sources, own))
        encoded = np.union1d(own, tested)
        X, labels = fitted.encode(encoded), self.dataset.outcomes

        def predict(train: Ints, test: Ints) -> Floats:
            adapted = fitted.estimator.adapt(
                X[encoded.searchsorted(train)], labels[train], self.dataset.items[train]
            )
            return fitted.predict(adapted, X[encoded.searchsorted(test)])

        return predict


def fit_method(
    dataset: Dataset,
    options: FitOptions,
    rows: Ints,
    target: int | None = None,
    *,
    encoder_rows: Ints | None = None,
    verbose: bool = False,
) -> Fitted:
    """With no `target`, any task stands in. The encoders see no labels, and by default only `rows`."""
    y, tasks = dataset.outcomes[rows], dataset.tasks[rows]
    is_pool = options.method in POOL_METHODS
    if dataset.numbers is not None and options.method not in REGRESSORS:
        raise UserError(
            f"The method {options.method} takes classes, and {dataset.label_column!r} is a number. Use "
            f"{' or '.join(REGRESSORS)}."
        )
    if not is_pool and y.max() > 1:
        raise UserError(
            f"The method {options.method} takes two classes, and the labels have more. "
            f"Use {' or '.join(POOL_METHODS)}, or set one class against the rest with --positive."
        )
    seen = rows if encoder_rows is None else encoder_rows
    encoders = fit_encoders(dataset.features.take(seen), dataset.items[seen], not is_pool, options.text_model)
    if options.method == NO_SOURCES and len(own := rows[tasks == target]):
        # Its scaling comes from the target's rows alone, so there a column needs its several items.
        numbers = NumberEncoder.fit_all(dataset.features.take(own), dataset.items[own], True, True)
        encoders = [numbers.get(encoder.column, encoder) for encoder in encoders]
    X = encode(encoders, dataset.features.take(rows))

    name = (METHODS if dataset.numbers is None else REGRESSORS)[options.method]
    estimator = getattr(reltask, name)(target=int(tasks[0]) if target is None else target)
    offered = {"random_state": options.seed, "verbose": verbose}
    estimator.set_params(**{name: offered[name] for name in offered if name in estimator.get_params()})
    if is_pool:
        estimator.set_params(feature_groups=feature_groups(encoders, X))
        estimator.fit(X, y, tasks=tasks, items=dataset.items[rows])
    else:
        estimator.fit(X, y, tasks=tasks)
    return Fitted(dataset, options, rows, encoders, estimator)
