"""Results are short decimals. Their ties must survive binary arithmetic, and their step limits what is known."""

import math

import numpy as np

from obliq.arrays import Floats

# A height on a fitted line, as a share of the largest result, that rounding error can reach.
NEGLIGIBLE = 1e-11


def snapped(values: Floats, size: float) -> Floats:
    """Rounded to 14 digits of `size`, so that 0.3 − 0.2 ties with 1.3 − 1.2."""
    return np.round(values, min(13 - math.floor(math.log10(size or 1.0)), 300)) + 0.0


def typical_gap(values: Floats) -> float:
    """The gap between neighbouring distinct values, where most of them lie. It is 0 if all are the same."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return 0.0
    return float(np.quantile(np.diff(distinct), 0.5, weights=counts[1:] * counts[:-1], method="inverted_cdf"))
