"""Numbers that stand for a missing value, such as -999."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from reltask.support.arrays import Bools, Floats
from reltask.tables.reading.rules import NUMERIC_CODES

_FAR = 3  # times the other values' size or range
_RATINGS = 12  # the most values of a rating scale


def named_codes(values: Floats, codes: Sequence[str]) -> Bools:
    """Where `values` has one of the user's codes, however the cell spelled it."""
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code.replace(",", ".").replace("\u2212", "-")))
    return np.isin(values, numbers)


def are_codes(values: Floats) -> Bools:
    found = (values <= -7) | (values >= 77)
    found[found] = np.isin(values[found], NUMERIC_CODES)
    return found


def code_bounds(values: Floats) -> tuple[float | None, float | None]:
    """Beyond these, a code is too far from the other values to be one of them.

    They keep one digit, so that a saved model gives away no row's value.
    """
    codes = are_codes(values)
    small = codes & (np.abs(values) < 100)
    if np.count_nonzero(small) == 1 and len(np.unique(values)) > _RATINGS:  # one 99 in a long tail of counts
        codes &= ~small
    others = values[~codes & ~np.isnan(values)]
    if not len(others) or others.min() == others.max():
        return None, None
    low, high = others.min(), others.max()
    reach = _FAR * max(high - low, abs(low), abs(high))
    return 0.0 if low >= 0 else float(f"{low - reach:.0e}"), float(f"{high + reach:.0e}")


def far_codes(values: Floats, below: float | None, above: float | None) -> Bools:
    if below is None or above is None:
        return np.zeros(len(values), dtype=bool)
    return are_codes(values) & ((values < below) | (values > above))


def suspected_codes(values: Floats) -> Bools:
    """Codes that recur and stand apart from the other values, but not far enough to be sure."""
    codes = are_codes(values) | (values == 9) | (values == -1)
    others = values[~codes & ~np.isnan(values)]
    if not codes.any() or not len(others) or (gap := 0.75 * np.ptp(others)) == 0:
        return np.zeros(len(values), dtype=bool)
    apart = codes & ((values > others.max() + gap) | (values < others.min() - gap))
    apart |= (values == -1) & (others.min() > 1)
    return apart & (np.count_nonzero(apart) > max(2, len(values) / 100))
