"""Gaussian inputs labelled by mixtures of two logistic regressions: experiments 1 and 2, and `transfer`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from reltask.problems.base import Problem, ProblemSettings
from reltask.problems.seeds import Seeds
from reltask.support.arrays import Array, Floats


class Settings(ProblemSettings):
    features: int = Field(5, ge=2, le=1000, description="Input dimensions")
    tasks: int = Field(10, ge=1, le=10_000, description="Tasks, counting the target")
    clusters: int = Field(
        3, ge=1, le=100, description="Task s belongs to cluster s mod this; the target is 0"
    )
    target_rows: int = Field(10, ge=1, le=1_000_000, description="Training rows of the target")
    source_rows: int = Field(100, ge=1, le=1_000_000, description="Rows of each source")
    test_rows: int = Field(2000, ge=1, le=1_000_000, description="Test rows, all of the target")
    weight_norm: float = Field(8.0, gt=0, le=1000, description="Length of every true weight vector")
    input_noise: float = Field(0.1, ge=0, le=1000, description="Deviation of the noise added after labelling")
    relevance: float = Field(
        0.5, ge=0, le=1, description="Chance that its first component labels a source's row"
    )
    spread: float = Field(
        0.0, ge=0, le=1, description="Moves each source's second component from its cluster's to its own"
    )
    drift: float = Field(
        0.0, ge=0, le=1, description="Moves each other cluster's first component from the target's to its own"
    )
    deviation: float = Field(
        0.0, ge=0, le=1, description="Moves both components of each source towards a direction of its own"
    )
    flipped: float = Field(0.0, ge=0, le=1, description="Share of the sources whose labels are inverted")
    input_shift: float = Field(0.0, ge=0, le=1000, description="Distance of each source's input mean from 0")
    positive_rate: float = Field(0.5, gt=0, lt=1, description="Share of positive labels, set by an intercept")

    def cells(self) -> int:
        return (self.target_rows + (self.tasks - 1) * self.source_rows + self.test_rows) * self.features

    def method_defaults(self) -> dict[str, Any]:
        return {"n_clusters": self.clusters}


def generate(settings: Settings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]) -> Iterator[Problem]:
    intercept = _intercept(settings)
    return (_problem(settings, intercept, replicate) for replicate in seeds)


def _problem(settings: Settings, intercept: float, seeds: Seeds) -> Problem:
    weights, follows_target = _weights(settings, seeds.rng("weights"))
    sources = np.arange(1, settings.tasks)
    flipped = seeds.rng("flips").permutation(sources)[: round(settings.flipped * len(sources))]
    follows_target[flipped] = False
    means = settings.input_shift * _directions(seeds.rng("shifts"), settings.tasks, settings.features)
    means[0] = 0

    def draw(task: int, rows: int, purpose: str) -> tuple[Floats, Array, Array]:
        rng = seeds.rng(purpose)
        inputs = means[task] + rng.standard_normal((rows, settings.features))
        component = (rng.random(rows) >= settings.relevance).astype(int)
        logits = np.einsum("ij,ij->i", inputs, weights[task, component]) + intercept
        labels = (logits > rng.logistic(size=rows)) != (task in flipped)
        inputs += settings.input_noise * rng.standard_normal(inputs.shape)
        return inputs, labels.astype(np.int8), follows_target[task, component]

    parts = [draw(0, settings.target_rows, "target rows")]
    parts += [draw(source, settings.source_rows, f"source {source}") for source in range(1, settings.tasks)]
    X, y, relevant = map(np.concatenate, zip(*parts, strict=True))
    X_test, y_test, _ = draw(0, settings.test_rows, "test rows")
    return {
        "X": X,
        "y": y,
        "tasks": np.repeat(np.arange(settings.tasks), [len(part[1]) for part in parts]),
        "X_test": X_test,
        "y_test": y_test,
        "relevant": relevant,
        "true_logits": X_test @ weights[0, 0] + intercept,
        "weights": weights,
    }


def _weights(settings: Settings, rng: np.random.Generator) -> tuple[Floats, Array]:
    """Weights (tasks, 2, features), and whether each is the target's, give or take `deviation`."""
    target = _directions(rng, settings.features)
    of_cluster = _directions(rng, settings.clusters, 2, settings.features)
    own_second, own_offset = _directions(rng, 2, settings.tasks, settings.features)

    of_cluster[:, 0] = _move(target, of_cluster[:, 0], settings.drift)
    of_cluster[0] = target
    cluster = np.arange(settings.tasks) % settings.clusters
    weights = of_cluster[cluster]
    weights[:, 1] = _move(weights[:, 1], own_second, settings.spread)
    weights = _move(weights, own_offset[:, None], settings.deviation)
    weights[0] = target

    near = cluster == 0
    follows_target = np.column_stack([near | (settings.drift == 0), near & (settings.spread == 0)])
    follows_target[0] = True
    return settings.weight_norm * weights, follows_target


def _directions(rng: np.random.Generator, *shape: int) -> Floats:
    return _unit(rng.standard_normal(shape))


def _move(start: Floats, end: Floats, share: float) -> Floats:
    return _unit(np.cos(share * np.pi / 2) * start + np.sin(share * np.pi / 2) * end)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _intercept(settings: Settings) -> float:
    """The intercept at which `positive_rate` of the target's labels are positive."""
    if settings.positive_rate == 0.5:
        return 0.0
    from scipy.optimize import brentq  # slow to import, and the paper's domains never get here
    from scipy.special import expit

    grid = np.linspace(-8, 8, 16001)
    density = np.exp(-(grid**2) / 2)

    def excess(intercept: float) -> float:
        rate = np.average(expit(settings.weight_norm * grid + intercept), weights=density)
        return float(rate) - settings.positive_rate

    return float(brentq(excess, -1e5, 1e5))
