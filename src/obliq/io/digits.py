"""Whole numbers past 2⁵³, such as nanosecond timestamps, lose digits as float64."""

import math
from collections.abc import Iterable

from obliq.errors import ObliqError

_EXACT_INTEGERS = 2**53


def refuse_rounded_text(cells: Iterable[str], low: float, high: float, name: str) -> None:
    """For a column of a file, of which `cells` are the first."""
    digits = (cell.strip().removeprefix("-") for cell in cells if 15 < len(cell) < 300)
    is_rounded = any(cell.isdecimal() and float(cell) != int(cell) for cell in digits)
    if is_rounded and math.isfinite(high - low) and rounding_matters(int(low), int(high) + 1):
        raise too_many_digits(name)


def rounding_matters(low: float, high: float) -> bool:
    largest = max(-low, high)
    return largest > _EXACT_INTEGERS and math.ulp(largest) > 1e-11 * (high - low) > 0


def too_many_digits(name: str) -> ObliqError:
    return ObliqError(
        f"{name} holds numbers with more digits than float64 keeps. Subtract an origin, such as the first value."
    )
