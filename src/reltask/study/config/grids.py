"""Sweeps: the points at which each domain is repeated, from a `grid` or from the ranges of `robustness`.

A key of a point is a setting of the experiment's kind, or `OWNER.PARAMETER` for a method or a preset.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from reltask.study.config.experiment import Params
from reltask.study.config.schema import MAX_DOMAINS, ConfigError, RangeSection
from reltask.study.config.yaml_files import resolved
from reltask.study.problems.base import Seeds


@dataclass(frozen=True)
class Point:
    values: Params
    path: str = ""  # where in the config its keys stand
    number: int | None = None  # names it, in place of its values


def grid_points(grid: Params, path: str, domains: int) -> list[Point]:
    """Every combination. An empty grid has one, with no values."""
    axes = {key: values if isinstance(values, list) else [values] for key, values in sorted(grid.items())}
    for key, values in axes.items():
        if not values:
            raise ConfigError(f"{path}.{key}", "the list is empty. To drop the key, write null.")
    if (count := domains * math.prod(map(len, axes.values()))) > MAX_DOMAINS:
        raise ConfigError(path, f"this makes {count:,} domains; the limit is {MAX_DOMAINS:,}.")
    for key, values in axes.items():
        plain = resolved(values)
        for place, value in enumerate(plain):
            if value in plain[:place]:
                raise ConfigError(f"{path}.{key}", f"{spelled(value)} is listed twice.")
    return [Point(dict(zip(axes, values, strict=True)), path) for values in product(*axes.values())]


def space_filling(ranges: Mapping[str, RangeSection], count: int, seed: int) -> list[Params]:
    """The start of a scrambled Sobol sequence, so that a larger count keeps the earlier points."""
    from scipy.stats import qmc  # slow to import, and few configs need it

    sequence = qmc.Sobol(len(ranges), rng=Seeds(seed, "robustness", "", 0).rng("settings"))
    shares = sequence.random_base2(math.ceil(math.log2(count)))[:count].tolist()
    return [
        {name: _at(ranges[name], share) for name, share in zip(sorted(ranges), point, strict=True)}
        for point in shares
    ]


def _at(span: RangeSection, share: float) -> float:
    """Three digits are kept, so that a setting can be typed into a config."""
    whole = isinstance(span.low, int) and isinstance(span.high, int)
    low, high = (span.low - 0.499, span.high + 0.499) if whole else (span.low, span.high)
    value = low * (high / low) ** share if span.log else low + share * (high - low)
    return round(value) if whole else min(max(float(f"{value:.3g}"), span.low), span.high)


def domain_name(base: str, values: Params) -> str:
    parts = [base, *(f"{key}={spelled(value)}" for key, value in values.items())]
    return ", ".join(filter(None, parts))


def spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
