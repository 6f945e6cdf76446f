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

from reltask.support.arrays import Bools, Floats
from reltask.support.errors import UserError
from reltask.tables.answers.borrowing import borrow_share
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
    recalls = [one.tally(_flags(one), one.labels) for one in others]
    precisions = [one.tally(one.labels, _flags(one)) for one in others]
    if own is None:
        recall, precision = borrow_share(None, recalls), borrow_share(None, precisions)
    else:
        flags, proba = _flags(own), _proba(own)
        expected = own.tally(flags, proba)
        n_rows = own.n_items * proba.mean() ** 2 / (proba**2).mean()  # that this expectation rests on
        weight = n_rows / (n_rows + _ROWS_FOR_HALF_THE_WAY)
        wanted = expected.hits / expected.counts
        recalls = [one.tally(_matched_flags(one, wanted, weight), one.labels) for one in others]
        recall = borrow_share(own.tally(flags, own.labels), [*recalls, expected], apart, weight**2 / n_rows)
        precision = borrow_share(own.tally(own.labels, flags), [*precisions, own.tally(proba, flags)], apart)
        table["flagged"] = flags.sum(axis=(1, 2))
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


def _flags(held_out: HeldOutClasses) -> Bools:
    """(thresholds, models, rows)."""
    return _proba(held_out) >= _THRESHOLDS[:, None, None]


def _matched_flags(stand_in: HeldOutClasses, wanted: Floats, weight: float) -> Bools:
    """The same, with the recall that the model expects moved by `weight` towards `wanted` (thresholds, 1)."""
    proba = _proba(stand_in)
    shares = proba / proba.sum(axis=1, keepdims=True)
    expected = (1 - weight) * (_flags(stand_in) * shares).sum(axis=2) + weight * wanted
    caught_before_each_row = ((proba[:, None, :] > proba[:, :, None]) * shares[:, None, :]).sum(axis=2)
    return caught_before_each_row + shares / 2 <= expected[..., None] + 1e-12
