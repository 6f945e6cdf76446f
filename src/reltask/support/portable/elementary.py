"""The exponential, the logarithm and what follows from them, to a few units in the last place.

Unlike libm's, they take Lanes as well as floats, and the compiler can vectorise a loop that calls them.
"""

import math
from typing import NamedTuple

import numpy as np

from reltask.support.arrays import Floats
from reltask.support.jit import portable
from reltask.support.portable.lanes import (
    WIDTH,
    Lanes,
    Numbers,
    bits_and,
    bits_or,
    filled,
    fma,
    load,
    maximum,
    minimum,
    product_of_lanes,
    shift_left,
    shift_right,
    sum_of_lanes,
)

_LOG2_E = 1.4426950408889634
_LN2_HIGH = 0.693145751953125  # few bits, so that a multiple of it is exact
_LN2_LOW = 1.4286068203094173e-06
_LN2 = _LN2_HIGH + _LN2_LOW
_ROOT_OF_TWO = math.sqrt(2)
_LARGEST_EXPONENT = 700.0
_SMALLEST_NORMAL = float(np.finfo(float).smallest_normal)
_NEGLIGIBLE = -300.0  # the log of a share that counts as none; products of less would be subnormal, and slow

# A float is a sign, then 11 bits of exponent + 1023, then 52 bits of mantissa.
_MANTISSA_BITS = (1 << 52) - 1
_BITS_OF_ONE = 1023 << 52
_BITS_OF_TWO_TO_52 = (1023 + 52) << 52
# Adding this rounds a number to an integer, and leaves that integer + 1023 in the lowest bits.
_ROUNDER = float(2**52 + 1023)

_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@portable(inline=True)
def exp_as_fraction(x: Numbers) -> tuple[Numbers, Numbers]:
    """A numerator and a denominator near one, for a caller that divides anyway. It needs |x| <= 700.

    With x = k log 2 + r, exp(x) is 2^k (even + odd) / (even - odd): Pade's approximant of degree six.
    """
    shifted = fma(x, _LOG2_E, _ROUNDER)
    k = shifted - _ROUNDER
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, x))
    square = r * r
    even = fma(fma(fma(1 / 665_280, square, 1 / 792), square, 5 / 44), square, 1.0)
    odd = fma(fma(1 / 15_840, square, 1 / 66), square, 1 / 2) * r
    two_to_k = shift_left(shifted, 52)
    return two_to_k * (even + odd), even - odd


@portable(inline=True)
def exp(x: Numbers) -> Numbers:
    """Beyond 700 either way, it stays at its value there."""
    numerator, denominator = exp_as_fraction(clamp(x, _LARGEST_EXPONENT))
    return numerator / denominator


@portable(inline=True)
def clamp(x: Numbers, limit: float) -> Numbers:
    return minimum(limit, maximum(-limit, x))


@portable(inline=True)
def log(x: Numbers) -> Numbers:
    """Of a positive, normal number.

    With x = 2^k m, and m within a factor sqrt 2 of one, it is k log 2 + 2 atanh((m - 1) / (m + 1)).
    """
    k = _exponent(x * _ROOT_OF_TWO)
    m = x * shift_left(_ROUNDER - k, 52)
    ratio = (m - 1.0) / (m + 1.0)
    square = ratio * ratio
    series = square * 0.0
    for coefficient in _ATANH_SERIES:
        series = fma(series, square, coefficient)
    return fma(k, _LN2, series * ratio)


@portable(inline=True)
def sigmoid(x: Numbers) -> Numbers:
    numerator, denominator = exp_as_fraction(clamp(x, _LARGEST_EXPONENT))
    return numerator / (numerator + denominator)


@portable(inline=True)
def log_sigmoid(x: float) -> float:
    return minimum(0.0, x) - log(1.0 + exp(-abs(x)))


@portable(inline=True)
def _exponent(x: Numbers) -> Numbers:
    """floor(log2(x))"""
    return bits_or(shift_right(x, 52), _BITS_OF_TWO_TO_52) - _ROUNDER


@portable(inline=True)
def _mantissa(x: Numbers) -> Numbers:
    return bits_or(bits_and(x, _MANTISSA_BITS), _BITS_OF_ONE)


class Product(NamedTuple):
    """Of any number of positive factors, as mantissa * 2^exponent. It sums logs for the price of one."""

    mantissa: Lanes
    exponent: Lanes


@portable(inline=True)
def empty_product() -> Product:
    return Product(filled(1.0), filled(0.0))


@portable(inline=True)
def times(product: Product, factors: Numbers) -> Product:
    value = product.mantissa * factors
    return Product(_mantissa(value), product.exponent + _exponent(value))


@portable(inline=True)
def log_of(product: Product) -> float:
    return fma(sum_of_lanes(product.exponent), _LN2, log(product_of_lanes(product.mantissa)))


@portable()
def sum_of_logs(values: Floats) -> float:
    in_lanes = len(values) - len(values) % WIDTH
    product = empty_product()
    for start in range(0, in_lanes, WIDTH):
        product = times(product, load(values, (start,)))
    total = log_of(product)
    for at in range(in_lanes, len(values)):
        total += log(values[at])
    return total


@portable(inline=True)
def normalise_logs(values: Floats) -> float:
    """Replaces logs by the shares that they stand for, and returns the log of their sum."""
    top = -math.inf
    for value in values:
        top = maximum(top, value)
    total = 0.0
    for k in range(len(values)):
        below_top = values[k] - top
        values[k] = 1.0 if below_top == 0 else 0.0 if below_top < _NEGLIGIBLE else exp(below_top)
        total += values[k]
    if total == 1:  # as for most tasks, once their cluster is clear
        return top
    for k in range(len(values)):
        values[k] /= total
    return top + log(total)


@portable(allocates=True)
def softmax(logits: Floats) -> Floats:
    """Of each row."""
    shares = logits.copy()
    for row in range(len(shares)):
        normalise_logs(shares[row])
    return shares


@portable(allocates=True)
def log_of_each(values: Floats) -> Floats:
    """Zero, and what is too small to be a normal number, gives minus infinity."""
    logs = np.empty(len(values))
    for at in range(len(values)):
        logs[at] = log(values[at]) if values[at] >= _SMALLEST_NORMAL else -math.inf
    return logs
