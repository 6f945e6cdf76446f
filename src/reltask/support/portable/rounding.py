"""Hides the last digits of a library's result, where computing it ourselves would be too much.

Two machines then differ only if a number lies so near the middle between two steps that their errors put it
on either side. The chance of that is the library's error over the step.
"""

import numpy as np

from reltask.support.arrays import Floats

_NORMAL_STEP = 1 / 2**24


def rounded(values: Floats, step: float) -> Floats:
    """To multiples of `step`, a power of two."""
    steps = np.rint(values * (1 / step))
    steps *= step
    return steps


def standard_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """numpy takes one draw in 4,000, those beyond 3.65, from libm's logarithm."""
    return rounded(rng.standard_normal(shape), _NORMAL_STEP)
