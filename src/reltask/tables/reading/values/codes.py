"""Numbers that stand for a missing value, such as -999."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from reltask.support.arrays import Bools, Floats
from reltask.tables.reading.rules import NUMERIC_CODES
from reltask.tables.reading.spelling import fold

_FAR, _BEYOND_DOUBT = 3, 10  # times the other values' size or range
_RATINGS = 12  # the most values of a rating scale


def codes_for(column: str, codes: Sequence[str]) -> list[str]:
    """Those of the user's codes that hold in a column. COL=CODE holds in that column alone."""
    found = []
    for code in codes:
        whose, _, bare = code.rpartition("=")
        found.append(bare if fold(whose) == fold(column) else code)
    return found


def without_codes(values: Floats, codes: Sequence[str]) -> Floats:
    """NaN where `values` has one of the user's codes, however the cell spelled it."""
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code.replace(",", ".").replace("\u2212", "-")))
    return np.where(are_among(values, numbers), np.nan, values) if numbers else values


def are_among(values: Floats, codes: Sequence[float]) -> Bools:
    """Also where a file stored the code in single precision, which turns -99.9 into -99.90000153."""
    if not len(codes) or not values.size:
        return np.zeros(values.shape, dtype=bool)
    return np.isin(values, np.append(codes, np.clip(codes, -1e38, 1e38).astype(np.float32)))


def are_codes(values: Floats) -> Bools:
    """Where `values` has one of the usual codes."""
    found = (values <= -7) | (values >= 77)
    found[found] = are_among(values[found], NUMERIC_CODES)
    return found


def far_codes(values: Floats) -> tuple[list[float], list[float]]:
    """The codes that cannot be values of this column, and those that stand apart but still might be."""
    if not (is_code := are_codes(values)).any():
        return [], []
    is_small = is_code & (values > 0) & (values < 100)
    if np.count_nonzero(is_small) == 1 and len(np.unique(values)) > _RATINGS:  # one 99 in a tail of counts
        is_code &= ~is_small
    others = values[~is_code & ~np.isnan(values)]
    if not len(others) or (low := others.min()) == (high := others.max()):
        return [], []

    codes = np.unique(values[is_code].round(3))
    size = max(high - low, abs(low), abs(high))
    is_only_negative = (codes < 0) & (low >= 0)
    # -9 beside temperatures from 0 to 24 may be a frost. Beside answers from 1 to 5 it is none.
    # The more digits a code has, the less likely a true value is to hit it.
    ranges_below = (low - codes) / (high - low)
    is_out_of_reach = ranges_below >= np.select([codes > -10, codes > -100], [2, 1], 0)
    is_sure = (np.abs(codes) >= _BEYOND_DOUBT * size) | (is_only_negative & is_out_of_reach)
    is_far = (codes < low - _FAR * size) | (codes > high + _FAR * size) | is_only_negative
    return codes[is_sure].tolist(), codes[is_far & ~is_sure].tolist()


def suspected_codes(values: Floats) -> Bools:
    """Codes that recur and stand apart from the other values, but not far."""
    codes = are_codes(values) | (values == 9) | (values == -1)
    others = values[~codes & ~np.isnan(values)]
    if not codes.any() or not len(others) or (gap := 0.75 * np.ptp(others)) == 0:
        return np.zeros(len(values), dtype=bool)
    apart = codes & ((values > others.max() + gap) | (values < others.min() - gap))
    apart |= (values == -1) & (others.min() > 1)
    return apart & (np.count_nonzero(apart) > max(2, len(values) / 100))
