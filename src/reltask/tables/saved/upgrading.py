"""Upgrades a model.json of an earlier version as it is loaded. No other module knows of those versions.

Each step rewrites the JSON of one version as that of the next. Three things that earlier versions did have no
counterpart today. They are subclasses here, and keep a `kind` of their own when such a model is saved again.
"""

import re
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pyarrow as pa

from reltask.models.adaptive.features.blocks import DenseBlock, select
from reltask.models.adaptive.rows import dense
from reltask.support.arrays import Floats, Matrix
from reltask.tables.encoding.text import CompactTextEncoder
from reltask.tables.reading.rules import MISSING, NUMERIC_CODES
from reltask.tables.reading.schema import Column
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold
from reltask.tables.reading.tasks import task_digest
from reltask.tables.saved import arrays
from reltask.tables.saved.arrays import Saved


class CutWordsEncoder(CompactTextEncoder):
    """Version 1 cut words at their combining marks."""

    kind: Literal["cut_text"]  # type: ignore[assignment]

    def split(self, text: str) -> list[str]:
        return re.findall(r"\w\w+", fold(text))


class TicksColumn(Column):
    """Version 1 read a typed duration as a plain number of its ticks."""

    counts_ticks: Literal[True]

    def cells_in(self, sheet: Sheet) -> Cells:
        cells = sheet.column(self.name)
        is_duration = pa.types.is_duration(cells.array.type)
        return Cells.of_arrow(cells.name, cells.array.cast(pa.int64())) if is_duration else cells


@dataclass(frozen=True)
class ClippedBlock(DenseBlock):
    """Version 2 held every value to the usual range."""

    kind: ClassVar[str] = "clipped"

    def transform(self, X: Matrix) -> Floats:
        return (np.clip(dense(select(X, self.columns)), self.low, self.high) - self.center) / self.scale


def upgrade(saved: Saved, version: int) -> Saved:
    for step in (_from_version_1, _from_version_2, _from_version_3, _from_version_4, _from_version_5)[
        version - 1 :
    ]:
        saved = step(saved)
    return saved


def _from_version_1(saved: Saved) -> Saved:
    """It had two classes, one task and no `reading`, and took only an empty text for a gap."""
    columns = []
    for encoder in saved["encoders"]:
        column = {"name": encoder["column"], "kind": encoder["kind"]}
        columns.append(column if encoder["kind"] == "number" else column | {"not_missing": sorted(MISSING)})
        if encoder["kind"] == "text":
            encoder["whole_words"] = False
    saved["classes"] = [saved.pop("negative"), saved.pop("positive")]
    saved["tasks"] = {saved["target"]: saved.pop("predictive") | {"kind": "mixture"}}
    return saved | {"reading": {"columns": columns}, "features": None, "new_task": None}


def _from_version_2(saved: Saved) -> Saved:
    """A task was one `placement`, and dense blocks clipped."""
    for block in _dense_blocks(saved["features"]):
        block.setdefault("clip", True)
    new_task = saved["new_task"]
    saved["prior"] = None
    if new_task and new_task["kind"] == "placement":
        pool = {key: new_task[key] for key in ("shares", "weights", "covariances")}
        saved["prior"] = {"pool": pool, "ready": [], "alone_odds": 1e-3}
    saved["tasks"] = {name: _as_average(task, saved) for name, task in saved["tasks"].items()}
    saved["new_task"] = new_task and _as_average(new_task, saved)
    return saved


def _from_version_3(saved: Saved) -> Saved:
    """It had flags for what versions 1 and 2 did, gave labels as text, and did not know a rest's labels."""
    for column in saved["reading"]["columns"]:
        below, above = column.pop("codes_below", None), column.pop("codes_above", None)
        if below is not None and above is not None:
            column["codes"] = [
                *column.get("codes", []),
                *(code for code in NUMERIC_CODES if not below <= code <= above),
            ]
        if column["kind"] == "number" and column.get("magnitude") is None:
            column["counts_ticks"] = True
        column.setdefault("as_spelled", column["kind"] == "category")
    for encoder in saved["encoders"]:
        if encoder["kind"] == "text" and not encoder.pop("whole_words", True):
            encoder["kind"] = "cut_text"
    tasks = [*saved["tasks"].values(), saved["new_task"] or {}]
    maps = [saved["features"], *(one["features"] for task in tasks for one in task.get("candidates", []))]
    for block in (block for features in maps for block in _dense_blocks(features)):
        if block.pop("clip", False):
            block["kind"] = ClippedBlock.kind

    classes = saved["classes"]
    rest: list[str] | None = [] if classes[0] == f"not {classes[1]}" else None
    if prior := saved["prior"]:  # it had no usual blend, but weighed each model by itself
        total = sum(model["odds"] for model in prior["ready"])
        for model in prior["ready"]:
            model["share"] = 0.0 if prior["pool"] else model["odds"] / total
    # Only a fit of all tasks named them.
    named = list(saved["tasks"]) if len(saved["tasks"]) > 1 else []
    added = {"labels": {"values": classes, "rest": rest}, "fitted_tasks": list(map(task_digest, named))}
    return {"label_column": "label", "task_trees": None} | added | saved


def _from_version_4(saved: Saved) -> Saved:
    """It always predicted the likeliest class."""
    return {"recall": None, "threshold": None} | saved


def _from_version_5(saved: Saved) -> Saved:
    """Its labels were always classes."""
    return {"scale": None} | saved


def _dense_blocks(features: Saved | None) -> list[Saved]:
    if not features:
        return []
    blocks = [features["narrow"], *(scores["block"] for scores in features["scores"])]
    blocks = [block.get("numbers", block) for block in blocks if block]
    return [block for block in blocks if block["kind"] == "dense"]


def _as_average(task: Saved, model: Saved) -> Saved:
    """A placement took the features `converted` to factor * x + offset, and had `own` weights on each block.

    Those become further scores, with the weight 1 and no variance.
    """
    if task["kind"] != "placement":
        return task
    arrays.check_keys(
        task, "kind", "converted", "factor", "offset", "shares", "weights", "covariances", "own"
    )
    shared, n_logits = model["features"], len(model["classes"]) - 1
    if task["covariances"] is None or len(task["own"]) not in (0, len(shared["scores"])):
        raise ValueError(arrays.MISFIT)

    scores = [scores | {"block": _converted(scores["block"], task)} for scores in shared["scores"]]
    for score, own in zip(list(scores), task["own"], strict=False):
        arrays.check_keys(own, "positions", "weights")
        weights = np.zeros((1, n_logits, len(score["weights"][0][0])))
        places = arrays.positions(own["positions"], weights.shape[2])
        weights[0][:, places] = arrays.array(own["weights"], n_logits, len(places))
        scores.append({"block": score["block"], "weights": weights, "means": np.zeros((1, n_logits))})
    features = {"narrow": shared["narrow"] and _converted(shared["narrow"], task), "scores": scores}

    count, size = len(task["weights"]), len(task["weights"][0])
    before_intercepts = [size - n_logits] * len(task["own"])
    covariances = arrays.covariances_of(task["covariances"], count, size)
    for axis in (1, 2):
        covariances = np.insert(covariances, before_intercepts, 0, axis=axis)
    candidate = {
        "share": 1.0,
        "features": features if task["own"] or task["converted"] else None,
        "shares": task["shares"],
        "weights": np.insert(arrays.array(task["weights"], count, size), before_intercepts, 1, axis=1),
        "covariances": arrays.triangles_of(covariances),
    }
    return {"kind": "average", "candidates": [candidate]}


def _converted(block: Saved, task: Saved) -> Saved:
    """The block that gives for x what this one gives for factor * x + offset. Only numbers were converted."""
    if block["kind"] == "kernel":
        return block | {"numbers": _converted(block["numbers"], task)}
    if block["kind"] != "dense":
        return block
    factor_of = dict(
        zip(task["converted"], arrays.positive(task["factor"], len(task["converted"])), strict=True)
    )
    offset_of = dict(
        zip(task["converted"], arrays.in_units(task["offset"], len(task["converted"])), strict=True)
    )
    factor = np.array([factor_of.get(column, 1.0) for column in block["columns"]])
    offset = np.array([offset_of.get(column, 0.0) for column in block["columns"]])
    moved = {
        key: (arrays.in_units(block[key], len(factor)) - offset) / factor for key in ("low", "high", "center")
    }
    return block | moved | {"scale": arrays.positive(block["scale"], len(factor)) / factor}
