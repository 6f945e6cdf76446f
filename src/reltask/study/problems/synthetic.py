"""Gaussian inputs labelled by mixtures of two regressions: experiments 1 and 2, and `transfer`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from reltask.models.logits import contrasts, flattening
from reltask.study.problems.base import Problem, ProblemSettings, Seeds
from reltask.support.arrays import Array, Floats, Matrix
from reltask.support.portable.rounding import standard_normal

_SENTINEL, _SENTINEL_SHARE, _OTHER_UNIT = 99999.0, 0.01, 1000.0


class SyntheticSettings(ProblemSettings):
    sizes: ClassVar[tuple[str, ...]] = ("target_rows", "source_rows")

    features: int = Field(5, ge=2, le=10_000)
    classes: int = Field(2, ge=2, le=100)
    tasks: int = Field(10, ge=1, le=10_000)  # counting the target
    clusters: int = Field(3, ge=1, le=100)  # task s belongs to cluster s mod this
    target_rows: int = Field(10, ge=1, le=1_000_000)
    source_rows: int = Field(100, ge=1, le=1_000_000)
    test_rows: int = Field(2000, ge=1, le=1_000_000)
    weight_norm: float = Field(8.0, gt=0, le=1000)
    input_noise: float = Field(0.1, ge=0, le=1000)
    relevance: float = Field(0.5, ge=0, le=1)  # the chance that its first component labels a row
    spread: float = Field(0.0, ge=0, le=1)  # turns second components from the cluster's to the task's
    drift: float = Field(0.0, ge=0, le=1)  # turns first components from the target's to the cluster's
    deviation: float = Field(0.0, ge=0, le=1)  # turns both components of a source away from its cluster's
    flipped: float = Field(0.0, ge=0, le=1)  # the share of sources with inverted labels
    input_shift: float = Field(0.0, ge=0, le=1000)
    positive_rate: float = Field(0.5, gt=0, lt=1)
    density: float = Field(1.0, gt=0, le=1)
    curvature: float = Field(0.0, ge=0, le=1)  # moves the logits from the inputs to their squares
    spoiled: float = Field(0.0, ge=0, le=1)  # the share of sources with other units or wild cells
    kindred: int | None = Field(None, ge=0, le=10_000)  # the sources in the target's cluster

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.positive_rate != 0.5 and (self.classes > 2 or self.curvature or self.density < 1):
            raise ValueError("positive_rate needs two classes, no curvature and a density of 1")
        if self.kindred is not None and self.clusters < 2:
            raise ValueError("kindred needs at least two clusters")
        return self

    def cells(self) -> int:
        rows = self.target_rows + (self.tasks - 1) * self.source_rows + self.test_rows
        return rows * self.features * (self.classes - 1)

    def method_defaults(self) -> dict[str, Any]:
        return {"n_clusters": self.clusters}


def generate(
    settings: SyntheticSettings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]
) -> Iterator[Problem]:
    intercept = _intercept(settings)
    return (_problem(settings, intercept, replicate) for replicate in seeds)


def _problem(settings: SyntheticSettings, intercept: float, seeds: Seeds) -> Problem:
    weights, follows_target = _weights(settings, seeds.rng("weights"))
    flipped = _some_sources(settings, settings.flipped, seeds, "flips")
    follows_target[flipped] = False
    means = np.zeros((settings.tasks, settings.features))
    if settings.input_shift:
        means[1:] = settings.input_shift * _directions(seeds.rng("shifts"), *means.shape)[1:]
    spoiled = _some_sources(settings, settings.spoiled, seeds, "spoils")
    in_other_units, with_wild_cells = spoiled[::2], spoiled[1::2]

    def draw(task: int, rows: int, purpose: str) -> tuple[Floats, Array, Array]:
        # With a stream for each kind of draw, more rows only continue fewer.
        streams = seeds.rng(purpose).spawn(6) if seeds.largest else [seeds.rng(purpose)] * 6
        of_inputs, of_zeros, of_components, of_labels, of_noise, of_wild_cells = streams
        inputs = means[task] + standard_normal(of_inputs, (rows, settings.features))
        filled = 1.0 if settings.density == 1 else of_zeros.random(inputs.shape) < settings.density
        inputs *= filled
        component = (of_components.random(rows) >= settings.relevance).astype(int)
        if settings.classes == 2:
            logits = np.einsum("ij,ij->i", _terms(settings, inputs), weights[task, component]) + intercept
            labels = logits > of_labels.logistic(size=rows)
        else:
            both = np.stack(
                [_terms(settings, inputs) @ class_weights(settings, own) for own in weights[task]]
            )
            labels = (both[component, np.arange(rows)] + of_labels.gumbel(size=both.shape[1:])).argmax(axis=1)
        inputs += settings.input_noise * standard_normal(of_noise, inputs.shape) * filled
        if task in in_other_units:
            inputs[:, 0] *= _OTHER_UNIT
        elif task in with_wild_cells:
            inputs[of_wild_cells.random(inputs.shape) < _SENTINEL_SHARE] = _SENTINEL
        labels = (labels.astype(np.int8) + (task in flipped)) % settings.classes
        return inputs, labels, follows_target[task, component]

    parts = [draw(0, settings.target_rows, "target rows")]
    parts += [draw(source, settings.source_rows, f"source {source}") for source in range(1, settings.tasks)]
    X, y, relevant = map(np.concatenate, zip(*parts, strict=True))
    X_test, y_test, _ = draw(0, settings.test_rows, "test rows")
    return {
        "X": _stored(settings, X),
        "y": y,
        "tasks": np.repeat(np.arange(settings.tasks), [len(part[1]) for part in parts]),
        "X_test": _stored(settings, X_test),
        "y_test": y_test,
        "relevant": relevant,
        "true_logits": _best_logits(settings, X_test, weights[0, 0], intercept),
        "weights": weights,
        "intercept": np.array(intercept),
        "flipped": np.array(flipped),
    }


def _some_sources(settings: SyntheticSettings, share: float, seeds: Seeds, purpose: str) -> list[int]:
    count = round(share * (settings.tasks - 1))
    return seeds.rng(purpose).permutation(np.arange(1, settings.tasks))[:count].tolist() if count else []


def _terms(settings: SyntheticSettings, inputs: Floats) -> Floats:
    """What the weights multiply. Each has a variance of one."""
    if settings.curvature:
        angle = settings.curvature * np.pi / 2
        inputs = np.cos(angle) * inputs + np.sin(angle) * (inputs**2 - (inputs != 0)) / np.sqrt(2)
    return inputs / np.sqrt(settings.density)


def class_weights(settings: SyntheticSettings, weights: Floats) -> Floats:
    """(features, classes). The gap between two classes is about as steep as a two-class logit."""
    free = weights.reshape(settings.classes - 1, -1).T
    return np.sqrt(settings.classes - 1) * free @ contrasts(settings.classes).T


def _best_logits(settings: SyntheticSettings, noisy: Floats, weights: Floats, intercept: float) -> Floats:
    """The target's log-odds given the noisy inputs, which no method can beat in expectation.

    Given its noisy value z, an input is N(z / (1 + s^2), s^2 / (1 + s^2)), where s is `input_noise`. That
    gives each term a mean and a variance, and MacKay's approximation averages the sigmoid over them.
    """
    mean = noisy / (1 + settings.input_noise**2)
    variance = (noisy != 0) * settings.input_noise**2 / (1 + settings.input_noise**2)
    linear, curved = np.cos(settings.curvature * np.pi / 2), np.sin(settings.curvature * np.pi / 2)
    terms = _terms(settings, mean) + curved * variance / np.sqrt(2 * settings.density)
    spreads = (
        variance * ((linear + np.sqrt(2) * curved * mean) ** 2 + curved**2 * variance) / settings.density
    )
    if settings.classes == 2:
        return (terms @ weights + intercept) * flattening(spreads @ weights**2)
    by_class = class_weights(settings, weights)
    logits, log_proba = terms @ by_class, np.empty((len(noisy), settings.classes))
    for label in range(settings.classes):  # each gap between two classes has a variance of its own
        gaps = (logits - logits[:, [label]]) * flattening(spreads @ (by_class - by_class[:, [label]]) ** 2)
        log_proba[:, label] = -np.logaddexp.reduce(gaps, axis=1)
    return log_proba - log_proba.mean(axis=1, keepdims=True)


def _stored(settings: SyntheticSettings, inputs: Floats) -> Matrix:
    if settings.density == 1:
        return inputs
    from scipy.sparse import csr_array

    return csr_array(inputs)


def _weights(settings: SyntheticSettings, rng: np.random.Generator) -> tuple[Floats, Array]:
    """Weights (tasks, 2, size), and whether each is the target's, give or take `deviation`."""
    size = settings.features * (settings.classes - 1)
    target = _directions(rng, size)
    of_cluster = _directions(rng, settings.clusters, 2, size)
    own_second, own_offset = _directions(rng, 2, settings.tasks, size)

    of_cluster[:, 0] = _move(target, of_cluster[:, 0], settings.drift)
    of_cluster[0] = target
    cluster = np.arange(settings.tasks) % settings.clusters
    if settings.kindred is not None:
        cluster = 1 + np.arange(settings.tasks) % (settings.clusters - 1)
        cluster[: settings.kindred + 1] = 0
    weights = of_cluster[cluster]
    weights[:, 1] = _move(weights[:, 1], own_second, settings.spread)
    weights = _move(weights, own_offset[:, None], settings.deviation)
    weights[0] = target

    near = cluster == 0
    follows_target = np.column_stack([near | (settings.drift == 0), near & (settings.spread == 0)])
    follows_target[0] = True
    return settings.weight_norm * weights, follows_target


def _directions(rng: np.random.Generator, *shape: int) -> Floats:
    return _unit(standard_normal(rng, shape))


def _move(start: Floats, end: Floats, share: float) -> Floats:
    return _unit(np.cos(share * np.pi / 2) * start + np.sin(share * np.pi / 2) * end)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _intercept(settings: SyntheticSettings) -> float:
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
