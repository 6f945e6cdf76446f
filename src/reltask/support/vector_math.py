"""Elementary functions that the compiler can run in vector lanes, which it cannot do with libm's."""

import math

import numpy as np

from reltask.support.arrays import Floats
from reltask.support.jit import jit

_LOG2_E = 1 / math.log(2)
_LN2_HIGH = 0.693145751953125  # few bits, so that a multiple of it is exact
_LN2_LOW = 1.4286068203094173e-06
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_TAYLOR = tuple((1 / math.factorial(power), 1 / math.factorial(power + 1)) for power in range(10, -1, -2))
_MANTISSA_BITS = (1 << 52) - 1
_EXPONENT_OF_ONE = 1023 << 52


@jit(inline=True)
def exp_nonpositive(x: float) -> float:
    """exp(x) for x <= 0, to a few units in the last place; below -700 it stays at exp(-700).

    Not for use under `reorder_sums`, which would cancel the rounding step.
    """
    x = x if x > -700.0 else -700.0
    shifted = x * _LOG2_E + _ROUNDER
    power = shifted - _ROUNDER
    rest = (x - power * _LN2_HIGH) - power * _LN2_LOW
    series = 1 / 479_001_600  # 12!
    for even, odd in _TAYLOR:  # two terms a step, so that fewer steps wait for each other
        series = series * (rest * rest) + (even + odd * rest)
    two_to_power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return series * two_to_power


@jit(reorder_sums=True)
def sum_of_logs(values: Floats) -> float:
    """The sum of the logs of at most 1,000 positive normal numbers, for the price of one log."""
    exponents = 0
    mantissas = 1.0
    for i in range(len(values)):
        bits = np.float64(values[i]).view(np.int64)
        exponents += int(bits >> 52) - 1023
        mantissas *= np.int64((bits & _MANTISSA_BITS) | _EXPONENT_OF_ONE).view(np.float64)
    return math.log(mantissas) + exponents * math.log(2.0)


@jit(reorder_sums=True)
def inner(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
