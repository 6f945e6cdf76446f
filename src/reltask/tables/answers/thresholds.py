"""What does each threshold catch and cost, and which one catches a wanted share?

    recall = caught / positives,    precision = caught / flagged

A handful of positives says little of either. So both borrow from the stand-ins, and from what the model's own
probabilities p expect of the target's held-out rows, where each row is p of a positive.

A model that gives all rows low probabilities catches less at any threshold. That shows in the recall that it
expects. So each stand-in's cut is moved towards the one at which it expects what the target does.
"""

from typing import cast

import numpy as np
import pandas as pd

from reltask.support.arrays import Array, Bools, Floats
from reltask.support.errors import UserError
from reltask.tables.answers.borrowing import Tally, borrow_share
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import OURS
from reltask.tables.answers.held_out_classes import HeldOutClasses

_THRESHOLDS = np.unique(
    [*(np.arange(1, 10) / 10_000), *(np.arange(1, 100) / 1000), *(np.arange(1, 100) / 100)]
)
_ROWS_FOR_HALF_THE_WAY = 4
_COLUMNS = ["threshold", "recall", "precision", "flagged"]
_INTERVALS = ["recall_low", "recall_high", "precision_low", "precision_high"]


def threshold_table(evidence: Evidence) -> pd.DataFrame:
    """`flagged` counts the target's own held-out rows. It is empty unless there are two classes."""
    own, apart = cast(HeldOutClasses | None, evidence.own), evidence.apart
    others = cast(list[HeldOutClasses], evidence.others)
    if evidence.is_numeric or not evidence.held_out or (own or others[0]).n_classes > 2:
        return pd.DataFrame(columns=[*_COLUMNS, *_INTERVALS])
    table = pd.DataFrame({"threshold": _THRESHOLDS, "flagged": 0})
    precisions = [_precision(one, one.labels) for one in others]
    if own is None:
        recall = borrow_share(None, [_recall(one, one.labels) for one in others])
        precision = borrow_share(None, precisions)
    else:
        proba = _proba(own)
        expected = _recall(own, proba)
        n_rows = own.n_items * proba.mean() ** 2 / (proba**2).mean()  # that this expectation rests on
        weight = n_rows / (n_rows + _ROWS_FOR_HALF_THE_WAY)
        wanted = expected.hits / expected.counts
        recalls = [one.tally(_matched_flags(one, wanted, weight), one.labels) for one in others]
        recall = borrow_share(_recall(own, own.labels), [*recalls, expected], apart, weight**2 / n_rows)
        precision = borrow_share(_precision(own, own.labels), [*precisions, _precision(own, proba)], apart)
        table["flagged"] = _among_flagged(own, 1.0)[:, 0].round().astype(np.int64)
    table = table.assign(**recall.as_columns("recall"), **precision.as_columns("precision"))
    if not evidence.has_signal:  # all rows get nearly one probability, so the least shift flags all or none
        table = table.assign(recall_low=0.0, recall_high=1.0)
    return table.loc[table["recall"].notna(), [*_COLUMNS, *_INTERVALS]]


def reaching(table: pd.DataFrame, recall: float) -> pd.Series:
    """The row of the highest threshold that is expected to catch that share; failing that, the lowest."""
    enough = table[table["recall"] >= recall]
    return table.iloc[0] if enough.empty else enough.iloc[-1]


def threshold_for(evidence: Evidence, recall: float) -> float:
    table = threshold_table(evidence)
    if table.empty:
        raise UserError(
            f"There are too few labels to find the threshold for a recall of {recall:g}. Label more."
        )
    return float(reaching(table, recall)["threshold"])


def _proba(held_out: HeldOutClasses) -> Floats:
    """(models, rows)."""
    return np.exp(held_out.outcomes(OURS)[..., 1]) + 1e-100


def _among_flagged(held_out: HeldOutClasses, values: Array | float) -> Floats:
    """(thresholds, models): the sum of the values of the rows that reach each threshold."""
    reached = _THRESHOLDS.searchsorted(_proba(held_out), side="right")
    weights = np.broadcast_to(values, reached.shape)
    sums = [np.bincount(*of_model, len(_THRESHOLDS) + 1) for of_model in zip(reached, weights, strict=True)]
    return np.cumsum(np.transpose(sums)[::-1], axis=0, dtype=float)[::-1][1:]


def _recall(held_out: HeldOutClasses, is_positive: Array) -> Tally:
    """In items, as from `HeldOut.tally`."""
    positives = held_out.tally(is_positive, is_positive).counts
    caught = _among_flagged(held_out, is_positive) / np.maximum(is_positive.sum(axis=-1), 1e-300)
    return Tally(caught * positives, np.broadcast_to(positives, caught.shape))


def _precision(held_out: HeldOutClasses, is_positive: Array) -> Tally:
    """Likewise."""
    flagged = _among_flagged(held_out, 1.0)
    worth = flagged / np.maximum(_among_flagged(held_out, held_out.item_sizes), 1)
    return Tally(worth * _among_flagged(held_out, is_positive), worth * flagged)


def _matched_flags(stand_in: HeldOutClasses, wanted: Floats, weight: float) -> Bools:
    """(thresholds, models, rows), once its expected recall has moved by `weight` towards `wanted`."""
    proba = _proba(stand_in)
    shares = proba / proba.sum(axis=1, keepdims=True)
    expected = (1 - weight) * _among_flagged(stand_in, shares) + weight * wanted
    caught_before_each_row = ((proba[:, None, :] > proba[:, :, None]) * shares[:, None, :]).sum(axis=2)
    return caught_before_each_row + shares / 2 <= expected[..., None] + 1e-12
