"""Fits a method to rows of a table: first the encoders, and then the estimator."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

import reltask
from reltask.support.arrays import Ints, Matrix
from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import Encoder, encode, feature_groups, fit_encoders
from reltask.tables.methods import METHODS, POOL_METHODS


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    encoders: list[Encoder]

    def encode(self, features: pd.DataFrame, rows: Ints) -> Matrix:
        """The X that the estimator takes."""
        return encode(self.encoders, features, rows)


def fit_rows(
    method: str,
    features: pd.DataFrame,
    rows: Ints,
    y: Ints,
    tasks: Ints,
    target: int | None,
    *,
    seed: int,
    items: Ints | None = None,
    encoder_rows: Ints | None = None,
    text_model: str | None = None,
    verbose: bool = False,
) -> Fitted:
    """`y`, `tasks` and `items` belong to `rows`. With no `target`, any task stands in.

    The encoders, which see no labels, are fitted on `encoder_rows`, by default `rows`.
    """
    pooled = method in POOL_METHODS
    if not pooled and y.max() > 1:
        raise UserError(
            f"The method {method} takes two classes, and the labels have more. "
            f"Use {' or '.join(POOL_METHODS)}, or set one class against the rest with --positive."
        )
    seen = rows if encoder_rows is None else encoder_rows
    encoders = fit_encoders(features, seen, compact=not pooled, text_model=text_model)
    X = encode(encoders, features, rows)
    estimator = getattr(reltask, METHODS[method])(target=int(tasks[0]) if target is None else target)
    offered: dict[str, Any] = {"random_state": seed, "verbose": verbose}
    if pooled:
        offered["feature_groups"] = feature_groups(encoders, X)
    estimator.set_params(**{name: offered[name] for name in offered if name in estimator.get_params()})
    return Fitted(estimator.fit(X, y, tasks=tasks, **({"items": items} if pooled else {})), encoders)
