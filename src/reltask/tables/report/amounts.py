"""A numeric label's values, as people write them."""

import numpy as np


def amount(value: float, unit: str | None = None) -> str:
    """To three digits. A column in % was read as fractions."""
    if unit == "%":
        return f"{amount(100 * value)}%"
    rounded = float(f"{value:.3g}")
    is_plain = rounded == 0 or 1e-6 <= abs(rounded) < 1e15
    digits = np.format_float_positional(rounded, trim="-") if is_plain else f"{rounded:g}"
    digits = f"{rounded:,.0f}" if is_plain and abs(rounded) >= 10_000 else digits
    return f"{digits} {unit}" if unit else digits


def round_ticks(least: float, most: float) -> np.ndarray:
    """Up to seven, which span both."""
    rough = (most - least) / 5 or abs(most) or 1.0
    power = 10.0 ** np.floor(np.log10(rough))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)
    first = np.floor(least / step)
    multiples = np.arange(first, max(np.ceil(most / step), first + 1) + 1)
    return np.array([float(f"{multiple * step:.12g}") + 0.0 for multiple in multiples])
