"""`tune`: choosing among a method's candidate parameters by held-out scores."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from reltask.study.config.experiment import Method, Params
from reltask.study.config.grids import spelled
from reltask.study.config.layout import is_number

_DECIMALS = 9  # scores that agree this far are tied


def candidates(method: Method) -> list[Params]:
    """Every combination of the values under `tune`. With none to tune, there is one, which is empty."""
    return [dict(zip(method["tune"], values, strict=True)) for values in product(*method["tune"].values())]


def choose(method: Method, held_out_scores: Callable[[Params], Sequence[float]]) -> tuple[Params, bool]:
    """The best candidate, and whether the scores could tell it from all others.

    Higher scores are better, and a later one only breaks ties in those before it. Of candidates that stay
    tied, as all do if there is no row to hold out, it takes the one nearest the middle of each list.
    """
    scored = [(_comparable(held_out_scores(candidate)), candidate) for candidate in candidates(method)]
    best = max(scores for scores, _ in scored)
    tied = [candidate for scores, candidate in scored if scores == best]
    ordered = {
        name: list(map(spelled, sorted(values, key=_in_order))) for name, values in method["tune"].items()
    }

    def from_the_middle(candidate: Params) -> tuple[float, list[int]]:
        places = {name: values.index(spelled(candidate[name])) for name, values in ordered.items()}
        distance = sum(abs(places[name] - (len(values) - 1) / 2) for name, values in ordered.items())
        return distance, list(places.values())

    return min(tied, key=from_the_middle), len(tied) == 1


def _comparable(scores: Sequence[float]) -> list[float]:
    return [-math.inf if math.isnan(score) else round(score, _DECIMALS) for score in scores]


def _in_order(value: Any) -> tuple[bool, float, str]:
    """Numbers first, so that the order in the config plays no part."""
    return not is_number(value), value if is_number(value) else 0, spelled(value)
