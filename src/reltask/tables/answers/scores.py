"""How good will the predictions be on fresh rows? Each score has a 95% interval, beside a guess's."""

from typing import Any

import numpy as np
import pandas as pd

from reltask.tables.answers.baselines import held_out_kind
from reltask.tables.answers.borrowing import NO_ESTIMATE, Estimate
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import GUESS, OURS, POOLED, TARGET_ONLY
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.stand_ins import StandIns
from reltask.tables.answers.verdicts import verdict_on
from reltask.tables.reading.dataset import Dataset

SCORES = {"class": ("log_likelihood", "accuracy", "auc", "brier"), "number": ("rmse", "mae", "coverage")}
_TAU_OF_ERRORS = 0.4  # tasks' typical errors differ by a third or so, which is far more than gains do
_GAINS = ["gain", "gain_low", "gain_high", "verdict"]
_OWN_GAINS = ["own_gain", "own_gain_low", "own_gain_high"]


def comparison_table(evidence: Evidence, method: str, outcome: str) -> pd.DataFrame:
    """Each model's scores, and beside each baseline the method's gain over it."""
    rows: list[dict[str, Any]] = []
    for model in (OURS, TARGET_ONLY, POOLED, GUESS) if evidence.held_out else ():
        row: dict[str, Any] = {"model": method if model == OURS else model, **_scores(evidence, model)}
        if model in (TARGET_ONLY, POOLED):
            gain = evidence.gain(model)
            row |= _set_apart(row, rows[0], gain.value)
            row |= gain.as_columns("gain") | {"verdict": verdict_on(gain, evidence.has_signal)}
            row |= Evidence(evidence.own).gain(model).as_columns("own_gain")
        rows.append(row)
    intervals = [name + end for name in SCORES[outcome] for end in ("_low", "_high")]
    return pd.DataFrame(rows, columns=["model", *SCORES[outcome], *_GAINS, *intervals, *_OWN_GAINS])


def evaluation_table(evidence: Evidence, method: str) -> pd.DataFrame:
    """The scores of a model and of a guess, from one task's own rows."""
    own = evidence.own
    assert own is not None
    rows: list[dict[str, Any]] = []
    for model, name in ((OURS, method), (GUESS, GUESS)):
        rows.append({"model": name, "rows": len(own.labels), **_scores(evidence, model)})
    if isinstance(own, HeldOutClasses) and own.n_classes == 2:
        is_flagged, is_positive = own.predicted(OURS) == 1, own.labels == 1
        rows[0]["threshold"] = 0.5 if own.threshold is None else own.threshold
        rows[0] |= evidence.share(lambda rows: rows.tally(is_flagged, is_positive)).as_columns("recall")
        rows[0] |= evidence.share(lambda rows: rows.tally(is_positive, is_flagged)).as_columns("precision")
    return pd.DataFrame(rows)


def stand_in_table(stand_ins: StandIns, dataset: Dataset) -> pd.DataFrame:
    """The largest gain first."""
    rows = []
    for stand_in in stand_ins.tried:
        held_out = stand_in.held_out
        sizes = stand_in.training_rows, len(held_out.labels)
        scores = held_out.score_of(OURS), held_out.score_of(TARGET_ONLY)
        rows.append((dataset.task_names[stand_in.task], *sizes, *scores, held_out.gain(TARGET_ONLY).mean()))
    score = held_out_kind(dataset).headline_score
    table = pd.DataFrame(
        rows, columns=["task", "training_rows", "test_rows", score, f"{score}_alone", "gain"]
    )
    return table.sort_values("gain", ascending=False, ignore_index=True)


def _set_apart(baseline: dict[str, Any], ours: dict[str, Any], gain: float) -> dict[str, Any]:
    """The gain is known better than either model's score, so it sets how far the two lie apart."""
    if "rmse" in ours:
        factor = ours["rmse"] * np.exp(gain) / baseline["rmse"]
        return {name: factor * baseline[name] for name in baseline if name.startswith("rmse")}
    shift = ours["log_likelihood"] - gain - baseline["log_likelihood"]
    return {name: min(baseline[name] + shift, 0.0) for name in baseline if name.startswith("log_likelihood")}


def _scores(evidence: Evidence, model: str) -> dict[str, Any]:
    estimates = _of_numbers(evidence, model) if evidence.is_numeric else _of_classes(evidence, model)
    return {column: value for name in estimates for column, value in estimates[name].as_columns(name).items()}


def _of_classes(evidence: Evidence, model: str) -> dict[str, Estimate]:
    return {
        "log_likelihood": evidence.mean(lambda rows: rows.log_likelihood(model)).within(-np.inf, 0),
        "accuracy": evidence.share(lambda rows: rows.tally(rows.predicted(model) == rows.labels)),
        "auc": Estimate(0.5, np.nan, np.nan) if model == GUESS else evidence.auc(model),
        "brier": evidence.mean(lambda rows: rows.squared_error(model)).within(0, 1),
    }


def _of_numbers(evidence: Evidence, model: str) -> dict[str, Estimate]:
    """Tasks differ in their spread by a factor, so errors borrow on a log scale."""
    has_interval = model == OURS
    return {
        "rmse": Estimate(*np.exp(evidence.mean(lambda rows: rows.log_rmse(model), _TAU_OF_ERRORS))),
        "mae": Estimate(*np.exp(evidence.mean(lambda rows: rows.log_mae(model), _TAU_OF_ERRORS))),
        "coverage": evidence.share(lambda rows: rows.tally(rows.is_within_interval()))
        if has_interval
        else NO_ESTIMATE,
    }
