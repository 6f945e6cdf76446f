"""How good will the predictions be on fresh rows? Each score has a 95% interval, beside a guess's."""

from typing import Any

import numpy as np
import pandas as pd

from reltask.tables.answers.borrowing import Estimate
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import GUESS, OURS, POOLED, TARGET_ONLY
from reltask.tables.answers.stand_ins import StandIns
from reltask.tables.answers.verdicts import verdict_on

SCORES = ("log_likelihood", "accuracy", "auc", "brier")
_GAINS = ["gain", "gain_low", "gain_high", "verdict"]
_OWN_GAINS = ["own_gain", "own_gain_low", "own_gain_high"]
_INTERVALS = [name + end for name in SCORES for end in ("_low", "_high")]
_STAND_IN_COLUMNS = ["task", "training_rows", "test_rows", "accuracy", "accuracy_alone", "gain"]


def comparison_table(evidence: Evidence, method: str) -> pd.DataFrame:
    """Each model's scores, and beside each baseline the method's gain over it."""
    rows: list[dict[str, Any]] = []
    for model in (OURS, TARGET_ONLY, POOLED, GUESS) if evidence.held_out else ():
        row: dict[str, Any] = {"model": method if model == OURS else model, **_scores(evidence, model)}
        if model in (TARGET_ONLY, POOLED):
            gain = evidence.gain(model)
            # The gain is known better than either score, so it sets how far apart the two are.
            shift = rows[0]["log_likelihood"] - gain.value - row["log_likelihood"]
            row |= {name: min(row[name] + shift, 0.0) for name in row if name.startswith("log_likelihood")}
            row |= gain.as_columns("gain") | {"verdict": verdict_on(gain, evidence.has_signal)}
            row |= Evidence(evidence.own).gain(model).as_columns("own_gain")
        rows.append(row)
    return pd.DataFrame(rows, columns=["model", *SCORES, *_GAINS, *_INTERVALS, *_OWN_GAINS])


def evaluation_table(evidence: Evidence, method: str) -> pd.DataFrame:
    """The scores of a model and of a guess, from one task's own rows."""
    own = evidence.own
    assert own is not None
    rows: list[dict[str, Any]] = []
    for model, name in ((OURS, method), (GUESS, GUESS)):
        rows.append({"model": name, "rows": len(own.labels), **_scores(evidence, model)})
    if own.n_classes == 2:
        is_flagged, is_positive = own.predicted(OURS) == 1, own.labels == 1
        rows[0]["threshold"] = 0.5 if own.threshold is None else own.threshold
        rows[0] |= evidence.share(lambda rows: rows.tally(is_flagged, is_positive)).as_columns("recall")
        rows[0] |= evidence.share(lambda rows: rows.tally(is_positive, is_flagged)).as_columns("precision")
    return pd.DataFrame(rows)


def stand_in_table(stand_ins: StandIns, task_names: list[str]) -> pd.DataFrame:
    """The largest gain first."""
    rows = []
    for stand_in in stand_ins.tried:
        held_out = stand_in.held_out
        sizes = stand_in.training_rows, len(held_out.labels)
        accuracies = [np.mean(held_out.predicted(model) == held_out.labels) for model in (OURS, TARGET_ONLY)]
        rows.append((task_names[stand_in.task], *sizes, *accuracies, held_out.gain(TARGET_ONLY).mean()))
    table = pd.DataFrame(rows, columns=_STAND_IN_COLUMNS)
    return table.sort_values("gain", ascending=False, ignore_index=True)


def _scores(evidence: Evidence, model: str) -> dict[str, float]:
    log_likelihood = evidence.mean(lambda held_out: held_out.log_likelihood(model))
    brier = evidence.mean(lambda held_out: held_out.squared_error(model))
    accuracy = evidence.share(lambda held_out: held_out.tally(held_out.predicted(model) == held_out.labels))
    auc = Estimate(0.5, np.nan, np.nan) if model == GUESS else evidence.auc(model)
    estimates = log_likelihood.within(-np.inf, 0), accuracy, auc, brier.within(0, 1)
    columns: dict[str, float] = {}
    for name, estimate in zip(SCORES, estimates, strict=True):
        columns |= estimate.as_columns(name)
    return columns
