"""Writes model.json, which docs/model-file.md describes."""

import json
from typing import Any

import numpy as np

from reltask.models.adaptive.candidates import TaskPrior
from reltask.models.adaptive.predictive import Average, Block, FeatureMap, Scores
from reltask.models.adaptive.task_trees import TaskTrees
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Floats
from reltask.tables.model import Model
from reltask.tables.saved.arrays import triangles_of

FORMAT, VERSION = "reltask-model", 6


def to_json(model: Model) -> str:
    """One line for each field, so that the head of the file says what it is."""
    shared = model.prior.features if model.prior else None
    fields = {"format": FORMAT, "version": VERSION}
    fields |= model.model_dump(exclude={"scale", "task_trees", "tasks", "new_task", "prior"})
    fields["scale"] = model.scale and vars(model.scale)
    fields["features"] = shared
    fields["task_trees"] = model.task_trees and _task_trees(model.task_trees)
    fields["tasks"] = {name: _task(task, shared) for name, task in model.tasks.items()}
    fields["new_task"] = model.new_task and _task(model.new_task, shared)
    fields["prior"] = model.prior and _prior(model.prior)
    encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)
    lines = (f'"{name}": {encoder.encode(value)}' for name, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _plain(value: Any) -> Any:
    """What the json module cannot write by itself. A block's keys are the names of its fields."""
    if isinstance(value, FeatureMap):
        return {"narrow": value.narrow, "scores": list(map(_scores, value.scores))}
    if isinstance(value, Block):
        return {"kind": value.kind, **vars(value)}
    return value.tolist()


def _scores(scores: Scores) -> dict[str, Any]:
    return scores._asdict() | {"weights": scores.weights.transpose(1, 2, 0)}


def _task_trees(trees: TaskTrees) -> dict[str, Any]:
    return {"start": _scores(trees.start), "trees": trees.trees, **trees.splits._asdict()}


def _task(task: Average | Predictive, shared: FeatureMap | None) -> dict[str, Any]:
    if isinstance(task, Predictive):
        scale = [None if np.isinf(size) else size for size in task.scaling.scale]  # inf if constant
        mixture = {"kind": "mixture", "center": task.scaling.center, "scale": scale}
        return _components(task.shares, task.weights, task.covariances) | mixture
    candidates = []
    for share, candidate in zip(task.shares, task.candidates, strict=True):
        if candidate.task_code is not None:
            candidates.append(
                {"share": share, "task_code": candidate.task_code} | _noises(candidate.components.noises)
            )
            continue
        features = None if candidate.features is shared else candidate.features
        candidates.append(_components(*candidate.components) | {"share": share, "features": features})
    return {"kind": "average", "candidates": candidates}


def _prior(prior: TaskPrior) -> dict[str, Any]:
    ready = [
        _components(*one.candidate.components) | {"share": one.share, "odds": one.odds} for one in prior.ready
    ]
    pool = prior.pool and _components(*prior.pool)
    return {"pool": pool, "ready": ready, "alone_odds": prior.alone_odds}


def _noises(noises: Floats | None) -> dict[str, Any]:
    """Classes have none."""
    return {"noises": noises} if noises is not None and noises.any() else {}


def _components(
    shares: Floats, weights: Floats, covariances: Floats | None, noises: Floats | None = None
) -> dict[str, Any]:
    triangles = None if covariances is None else triangles_of(covariances)
    return {"shares": shares, "weights": weights, "covariances": triangles} | _noises(noises)
