"""Reads a model.json, and refuses one whose parts do not fit."""

import json
import operator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from reltask.models.adaptive.candidates import Kind, Ready, TaskPrior
from reltask.models.adaptive.features.blocks import DenseBlock, SparseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.trees import TaskSplits, TreeBlock
from reltask.models.adaptive.likelihood import Likelihood, Softmax, StudentT
from reltask.models.adaptive.likelihood.scale import Scale
from reltask.models.adaptive.predictive import Average, Block, Candidate, Components, FeatureMap, Scores
from reltask.models.adaptive.task_trees import TaskTrees
from reltask.models.paper.predictive import Predictive, Scaling
from reltask.support.arrays import Floats
from reltask.support.errors import UserError
from reltask.tables.encoding.encoders import Encoder
from reltask.tables.model import Model
from reltask.tables.reading.schema import Column
from reltask.tables.saved import arrays
from reltask.tables.saved.arrays import MISFIT, Saved, check_keys
from reltask.tables.saved.upgrading import ClippedBlock, CutWordsEncoder, TicksColumn, upgrade
from reltask.tables.saved.writing import FORMAT, VERSION

_DENSE_BLOCKS = {block.kind: block for block in (DenseBlock, ClippedBlock)}
_COMPONENTS = ("shares", "weights", "covariances")
_encoders = TypeAdapter(
    list[Annotated[Encoder | CutWordsEncoder, Field(discriminator="kind")]]
).validate_python
_columns = TypeAdapter(list[Column | TicksColumn]).validate_python
_codes = TypeAdapter(list[list[int]]).validate_python
_flag = TypeAdapter(bool).validate_python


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
        return _model(upgrade(saved, int(version)))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'model'}: {first['msg']}"
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    raise UserError(f"{path} is damaged ({cause}). Fit the model again.")


def _model(saved: Saved) -> Model:
    check_keys(saved, *Model.model_fields, "features")
    saved["encoders"] = _encoders(saved["encoders"])
    saved["reading"]["columns"] = _columns(saved["reading"]["columns"])
    scale = saved["scale"] = None if saved["scale"] is None else _scale(saved["scale"])
    likelihood = StudentT(scale) if scale else Softmax(len(saved["classes"]))
    reader = _Reader(sum(encoder.width for encoder in saved["encoders"]), likelihood)
    shared = reader.features(saved.pop("features") or {"narrow": None, "scores": []})
    trees = saved["task_trees"] = saved["task_trees"] and reader.task_trees(saved["task_trees"])
    saved["tasks"] = {name: reader.task(task, shared, trees) for name, task in saved["tasks"].items()}
    saved["new_task"] = saved["new_task"] and reader.task(saved["new_task"], shared, trees)
    saved["prior"] = saved["prior"] and reader.prior(saved["prior"], shared)
    return Model.model_validate(saved)


@dataclass(frozen=True)
class _Reader:
    width: int  # of the encoders' output
    likelihood: Likelihood

    def task(self, saved: Saved, shared: FeatureMap, trees: TaskTrees | None) -> Average | Predictive:
        if saved["kind"] == "mixture" and self.likelihood == Softmax(2):
            return self._mixture(saved)
        if saved["kind"] != "average":
            labels = (
                f"{self.likelihood.n_classes} classes" if isinstance(self.likelihood, Softmax) else "numbers"
            )
            raise ValueError(f"a task of {labels} cannot be of the kind {saved['kind']!r}")
        check_keys(saved, "kind", "candidates")
        candidates = [self._candidate(candidate, shared, trees) for candidate in saved["candidates"]]
        shares = arrays.shares([candidate["share"] for candidate in saved["candidates"]])
        return Average(arrays.positive(shares, len(candidates)), tuple(candidates))

    def features(self, saved: Saved) -> FeatureMap:
        check_keys(saved, "narrow", "scores")
        narrow = saved["narrow"] and self._dense(saved["narrow"])
        return FeatureMap(self.likelihood, narrow, tuple(map(self._scores, saved["scores"])))

    def task_trees(self, saved: Saved) -> TaskTrees:
        check_keys(saved, "start", "trees", "nodes", "first_codes")
        start = self._scores(saved["start"])
        trees = self._trees(saved["trees"])
        codes = _codes(saved["first_codes"], strict=True)
        nodes = arrays.indices(saved["nodes"], range(len(trees.thresholds)), len(codes))
        if trees.width != len(self.likelihood.logits_per_output) or len(start.means) != 1:
            raise ValueError(MISFIT)
        return TaskTrees(self.likelihood, start, trees, TaskSplits(nodes, codes))

    def prior(self, saved: Saved, shared: FeatureMap) -> TaskPrior:
        check_keys(saved, "pool", "ready", "alone_odds")
        size = shared.n_weights
        pool = saved["pool"] and self._components(saved["pool"], size)
        ready = []
        for model in saved["ready"]:
            candidate = Candidate(shared, self._components(model, size, "share", "odds"))
            share, odds = arrays.array([model["share"], model["odds"]], 2).tolist()
            ready.append(Ready(Kind.POOLED, candidate, share, odds))
        in_all = sum(model.share for model in ready)
        if min((min(model.share, model.odds) for model in ready), default=0) < 0 or in_all > 1 + 1e-6:
            raise ValueError("a ready model's share or odds are out of range")
        if (pool.covariances is None) if pool else not in_all:
            raise ValueError("the prior has neither a pool with covariances nor a ready model")
        return TaskPrior(shared, np.empty(0), pool, ready, float(arrays.positive(saved["alone_odds"])))

    def _candidate(self, saved: Saved, shared: FeatureMap, trees: TaskTrees | None) -> Candidate:
        if trees and "task_code" in saved:
            [noise] = self._noises(saved, 1)
            check_keys(saved, "share", "task_code")
            return trees.candidate(operator.index(saved["task_code"]), noise)
        features = self.features(saved["features"]) if saved["features"] else shared
        return Candidate(features, self._components(saved, features.n_weights, "share", "features"))

    def _components(self, saved: Saved, size: int, *other_keys: str) -> Components:
        noises = self._noises(saved, len(saved["shares"]))
        check_keys(saved, *_COMPONENTS, *other_keys)
        shares = arrays.shares(saved["shares"])
        means = arrays.array(saved["weights"], len(shares), size)
        triangles = saved["covariances"]
        covariances = None if triangles is None else arrays.covariances_of(triangles, len(shares), size)
        return Components(shares, means, covariances, noises)

    def _noises(self, saved: Saved, count: int) -> Floats:
        """Takes that key out."""
        return (
            arrays.positive(saved.pop("noises"), count)
            if isinstance(self.likelihood, StudentT)
            else np.zeros(count)
        )

    def _mixture(self, saved: Saved) -> Predictive:
        components = self._components(saved, self.width + 1, "kind", "center", "scale")
        is_constant = [scale is None for scale in saved["scale"]]
        scale = arrays.positive([1 if scale is None else scale for scale in saved["scale"]], self.width)
        scaling = Scaling(arrays.in_units(saved["center"], self.width), np.where(is_constant, np.inf, scale))
        return Predictive(scaling, components.shares, components.means, components.covariances)

    def _scores(self, saved: Saved) -> Scores:
        check_keys(saved, "block", "weights", "means")
        block = self._block(saved["block"])
        means = arrays.array(saved["means"], max(len(saved["means"]), 1), self.likelihood.n_logits)
        weights = arrays.array(saved["weights"], *means.shape, block.width)
        return Scores(block, weights.transpose(2, 0, 1).copy(), means)

    def _block(self, saved: Saved) -> Block:
        readers: dict[str, Any] = {"kernel": self._kernel, "trees": self._trees, "sparse": self._sparse}
        return readers.get(saved["kind"], self._dense)(saved)

    def _dense(self, saved: Saved) -> DenseBlock:
        if saved["kind"] not in _DENSE_BLOCKS:
            raise ValueError(f"a block is of the kind {saved['kind']!r}, which does not belong there")
        check_keys(saved, "kind", "columns", "low", "high", "center", "scale")
        columns = arrays.positions(saved["columns"], self.width)
        low, high, center = (arrays.in_units(saved[key], len(columns)) for key in ("low", "high", "center"))
        scale = arrays.positive(saved["scale"], len(columns))
        if (np.abs([low - center, high - center]) / arrays.LARGEST_WEIGHT > scale).any():
            raise ValueError("a scale is so small that its column would overflow")
        return _DENSE_BLOCKS[saved["kind"]](columns, low, high, center, scale)

    def _sparse(self, saved: Saved) -> SparseBlock:
        check_keys(saved, "kind", "columns", "scale", "unit_rows")
        columns = arrays.positions(saved["columns"], self.width)
        scale = None if saved["scale"] is None else arrays.positive(saved["scale"], len(columns))
        return SparseBlock(columns, scale, _flag(saved["unit_rows"], strict=True))

    def _kernel(self, saved: Saved) -> KernelBlock:
        check_keys(saved, "kind", "numbers", "landmarks", "gamma", "center")
        numbers = self._dense(saved["numbers"])
        center = arrays.array(saved["center"], len(saved["center"]))
        landmarks = arrays.array(saved["landmarks"], len(center), numbers.width)
        return KernelBlock(numbers, landmarks, float(arrays.positive(arrays.array(saved["gamma"]))), center)

    def _trees(self, saved: Saved) -> TreeBlock:
        """Compiled code walks the trees unchecked, so every step must lead on, and end in a leaf."""
        check_keys(
            saved,
            "kind",
            "columns",
            "width",
            "roots",
            "outputs",
            "features",
            "thresholds",
            "children",
            "leaves",
        )
        columns = arrays.positions(saved["columns"], self.width)
        n_trees, n_nodes, n_leaves = (len(saved[key]) for key in ("roots", "thresholds", "leaves"))
        children = arrays.indices(saved["children"], range(-n_leaves, n_nodes), n_nodes, 2)
        if ((children >= 0) & (children <= np.arange(n_nodes)[:, None])).any():
            raise ValueError(MISFIT)
        return TreeBlock(
            columns=columns,
            width=saved["width"],
            roots=arrays.indices(saved["roots"], range(-n_leaves, n_nodes), n_trees),
            outputs=arrays.indices(saved["outputs"], range(saved["width"]), n_trees),
            features=arrays.indices(saved["features"], range(len(columns)), n_nodes),
            thresholds=arrays.in_units(saved["thresholds"], n_nodes),
            children=children,
            leaves=arrays.array(saved["leaves"], n_leaves),
        )


def _scale(saved: Saved) -> Scale:
    check_keys(saved, "power", "unit", "centre", "spread", "least", "has_zeros", "errors", "interval")
    if not 0 <= saved["power"] <= 1 or saved["least"] not in (None, 0) or not saved["errors"]:
        raise ValueError("the labels' scale is out of range")
    unit, spread = arrays.positive([saved["unit"], saved["spread"]], 2).tolist()
    centre = float(arrays.in_units(saved["centre"]))
    errors, interval = arrays.array(saved["errors"], len(saved["errors"])), arrays.array(saved["interval"], 2)
    return Scale(
        saved["power"],
        unit,
        centre,
        spread,
        saved["least"],
        _flag(saved["has_zeros"], strict=True),
        errors,
        interval,
    )
