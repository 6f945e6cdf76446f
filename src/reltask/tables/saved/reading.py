"""Reads a model.json of any version, and refuses one whose parts do not fit."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from reltask.models.adaptive.candidates import ALONE_ODDS, Ready, TaskPrior
from reltask.models.adaptive.features.blocks import DenseBlock, SparseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.trees import TreeBlock
from reltask.models.adaptive.predictive import Average, Candidate, Components, FeatureMap, Scores
from reltask.models.paper.predictive import Predictive, Scaling
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import Encoder
from reltask.tables.model import Model
from reltask.tables.reading.rules import MISSING
from reltask.tables.saved.writing import FORMAT, VERSION

_MISFIT = "its arrays do not fit each other or the encoders' features"
_flag = TypeAdapter(bool).validate_python

Saved = dict[str, Any]


def read_model(path: Path) -> Model:
    try:
        saved = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a model.json from `reltask fit`, or was cut short.") from error
    if not isinstance(saved, dict) or saved.pop("format", None) != FORMAT:
        raise UserError(f"{path} is not a model.json from `reltask fit`.")
    if (version := saved.pop("version", None)) not in range(1, VERSION + 1):
        raise UserError(
            f"{path} has format version {version!r}, and this reltask reads versions 1 to {VERSION}. "
            "Upgrade reltask, or fit the model again."
        )
    try:
        saved["encoders"] = TypeAdapter(list[Encoder]).validate_python(saved["encoders"])
        return _model(_from_version_1(saved) if version == 1 else saved)  # version 3 only adds to version 2
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'model'}: {first['msg']}"
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    raise UserError(f"{path} is damaged ({cause}). Fit the model again.")


def _from_version_1(saved: Saved) -> Saved:
    """It had two classes and one task, cut words at combining marks, and took only an empty text as a gap."""
    columns = []
    for at, encoder in enumerate(saved["encoders"]):
        not_missing = [] if encoder.takes == "number" else sorted(MISSING)
        columns.append({"name": encoder.column, "kind": encoder.takes, "not_missing": not_missing})
        if encoder.kind == "text":
            saved["encoders"][at] = encoder.model_copy(update={"whole_words": False})
    saved["classes"] = [saved.pop("negative"), saved.pop("positive")]
    saved["tasks"] = {saved["target"]: saved.pop("predictive") | {"kind": "mixture"}}
    return saved | {"reading": {"columns": columns}, "features": None, "new_task": None}


def _model(saved: Saved) -> Model:
    reader = _Reader(sum(encoder.width for encoder in saved["encoders"]), len(saved["classes"]))
    shared = reader.features(saved.pop("features") or {"narrow": None, "scores": []})
    new_task, prior = saved["new_task"], saved.get("prior")
    if not prior and new_task and new_task["kind"] == "placement":
        prior = {"pool": new_task, "ready": [], "alone_odds": ALONE_ODDS}
    saved["tasks"] = {name: reader.task(own, shared) for name, own in saved["tasks"].items()}
    saved["new_task"] = new_task and reader.task(new_task, shared)
    saved["prior"] = prior and _prior(prior, shared)
    return Model.model_validate(saved)


@dataclass(frozen=True)
class _Reader:
    width: int  # of the encoders' output
    n_classes: int

    def task(self, saved: Saved, shared: FeatureMap) -> Average | Predictive:
        if saved["kind"] == "mixture" and self.n_classes == 2:
            scale = _positive([1 if own is None else own for own in saved["scale"]], self.width)
            scale[[own is None for own in saved["scale"]]] = np.inf
            scaling = Scaling(_array(saved["center"], self.width), scale)
            return Predictive(scaling, *_components(saved, self.width + 1))
        if saved["kind"] == "placement":
            return Average(np.ones(1), (self._placement(saved, shared),))
        if saved["kind"] != "average":
            raise ValueError(f"a task of {self.n_classes} classes cannot be of the kind {saved['kind']!r}")
        candidates = []
        for own in saved["candidates"]:
            features = self.features(own["features"]) if own["features"] else shared
            candidates.append(Candidate(features, _components(own, features.n_weights)))
        shares = _shares([own["share"] for own in saved["candidates"]])
        return Average(_positive(shares, len(candidates)), tuple(candidates))

    def features(self, saved: Saved) -> FeatureMap:
        scores = []
        for own in saved["scores"]:
            block = self._block(own["block"])
            means = _array(own["means"], max(len(own["means"]), 1), self.n_classes - 1)
            weights = _array(own["weights"], *means.shape, block.width)
            scores.append(Scores(block, weights.transpose(2, 0, 1).copy(), means))
        return FeatureMap(self.n_classes, saved["narrow"] and self._dense(saved["narrow"]), tuple(scores))

    def _block(self, saved: Saved) -> Any:
        if saved["kind"] == "kernel":
            numbers, center = self._dense(saved["numbers"]), _array(saved["center"], len(saved["center"]))
            landmarks = _array(saved["landmarks"], len(center), numbers.width)
            return KernelBlock(numbers, landmarks, float(_positive(saved["gamma"])), center)
        if saved["kind"] == "trees":
            return _trees(saved, _positions(saved["columns"], self.width))
        if saved["kind"] == "sparse":
            columns = _positions(saved["columns"], self.width)
            scale = None if saved["scale"] is None else _positive(saved["scale"], len(columns))
            return SparseBlock(columns, scale, _flag(saved["unit_rows"], strict=True))
        return self._dense(saved)

    def _dense(self, saved: Saved) -> DenseBlock:
        if saved["kind"] != "dense":
            raise ValueError(f"a block is of the kind {saved['kind']!r}, which does not belong there")
        columns = _positions(saved["columns"], self.width)
        low, high, center = (_array(saved[name], len(columns)) for name in ("low", "high", "center"))
        clip = _flag(saved.get("clip", True), strict=True)  # version 2 always clipped
        return DenseBlock(columns, low, high, center, _positive(saved["scale"], len(columns)), clip)

    def _placement(self, saved: Saved, shared: FeatureMap) -> Candidate:
        """A task of version 2, which took the features `converted` to factor * x + offset.

        Its `own` weights on each block become further scores, with the weight 1 and no variance.
        """
        factor, offset = np.ones(self.width), np.zeros(self.width)
        converted, n_logits = _positions(saved["converted"], self.width), self.n_classes - 1
        factor[converted] = _positive(saved["factor"], len(converted))
        offset[converted] = _array(saved["offset"], len(converted))
        scores = [own._replace(block=_converted(own.block, factor, offset)) for own in shared.scores]
        for at, own in enumerate(saved["own"]):
            block = scores[at].block
            positions = _positions(own["positions"], block.width)
            weights = np.zeros((block.width, 1, n_logits))
            weights[positions, 0] = _array(own["weights"], n_logits, len(positions)).T
            scores.append(Scores(block, weights, np.zeros((1, n_logits))))
        features = FeatureMap(self.n_classes, _converted(shared.narrow, factor, offset), tuple(scores))

        shares, means, covariances = _components(saved, shared.n_weights)
        if covariances is None or len(saved["own"]) not in (0, len(shared.scores)):
            raise ValueError(_MISFIT)
        places = [shared.n_weights - n_logits] * len(saved["own"])  # just before the intercepts
        covariances = np.insert(np.insert(covariances, places, 0, axis=1), places, 0, axis=2)
        return Candidate(features, Components(shares, np.insert(means, places, 1, axis=1), covariances))


def _converted(block: Any, factor: Floats, offset: Floats) -> Any:
    """The block that gives for x what this one gives for factor * x + offset. Only numbers were converted."""
    if isinstance(block, KernelBlock):
        return replace(block, numbers=_converted(block.numbers, factor, offset))
    if not isinstance(block, DenseBlock):
        return block
    factor, offset = factor[block.columns], offset[block.columns]
    low, high, center = (np.array([block.low, block.high, block.center]) - offset) / factor
    return replace(block, low=low, high=high, center=center, scale=block.scale / factor)


def _trees(saved: Saved, columns: Ints) -> TreeBlock:
    """Compiled code walks the trees unchecked, so every step must lead on, and end in a leaf."""
    n_trees, n_nodes, n_leaves = (len(saved[name]) for name in ("roots", "thresholds", "leaves"))
    roots = _indices(saved["roots"], range(-n_leaves, n_nodes), n_trees)
    children = _indices(saved["children"], range(-n_leaves, n_nodes), n_nodes, 2)
    if ((children >= 0) & (children <= np.arange(n_nodes)[:, None])).any():
        raise ValueError(_MISFIT)
    outputs = _indices(saved["outputs"], range(saved["width"]), n_trees)
    features = _indices(saved["features"], range(len(columns)), n_nodes)
    thresholds, leaves = _array(saved["thresholds"], n_nodes), _array(saved["leaves"], n_leaves)
    return TreeBlock(columns, saved["width"], roots, outputs, features, thresholds, children, leaves)


def _prior(saved: Saved, shared: FeatureMap) -> TaskPrior:
    size = shared.n_weights
    pool = saved["pool"] and _components(saved["pool"], size)
    ready = [Ready(float(_positive(own["odds"])), _components(own, size)) for own in saved["ready"]]
    if (pool.covariances is None) if pool else not ready:
        raise ValueError("the prior has neither a pool with covariances nor a ready model")
    return TaskPrior(shared, np.empty(0), pool, ready, float(_positive(saved["alone_odds"])))


def _components(saved: Saved, size: int) -> Components:
    shares = _shares(saved["shares"])
    means = _array(saved["weights"], len(shares), size)
    if saved["covariances"] is None:
        return Components(shares, means)
    rows, columns = np.tril_indices(size)
    triangles = _array(saved["covariances"], len(shares), len(rows))
    covariances = np.empty((len(shares), size, size))
    covariances[:, rows, columns] = covariances[:, columns, rows] = triangles
    variances = np.linalg.eigvalsh(covariances)
    if (variances[:, 0] < -1e-6 * variances[:, -1] - 1e-12).any():
        raise ValueError("a covariance has a negative variance")
    return Components(shares, means, covariances)


def _shares(values: list[float]) -> Floats:
    if not abs(sum(values) - 1) < 1e-6 or min(values) < 0:
        raise ValueError("the shares of a task must sum to one, and none may be negative")
    return np.array(values, dtype=float)


def _array(values: Any, *shape: int, above: float = -np.inf, below: float = np.inf) -> Floats:
    array = np.array(values, dtype=float)
    if (array.shape != shape and array.size) or not ((array > above) & (array < below)).all():
        raise ValueError(_MISFIT)
    return array.reshape(shape)


def _positive(values: Any, *shape: int) -> Floats:
    return _array(values, *shape, above=0)


def _indices(values: list, allowed: range, *shape: int) -> Ints:
    return _array(values, *shape, above=allowed.start - 1, below=allowed.stop).astype(np.int64)


def _positions(values: list[int], width: int) -> Ints:
    if values != sorted(set(values)):
        raise ValueError(_MISFIT)
    return _indices(values, range(width), len(values))
