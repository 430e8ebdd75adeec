"""Coarse data can tie so many slopes that an interval made from their order has no width."""

import numpy as np

from obliq.core.line import Line
from obliq.core.solver import ROUNDING
from obliq.data.sample import Sample

_TIED = "So many slopes are tied that both limits are the same: the data are too coarse to show the error."


def rounding_of(line: Line, sample: Sample) -> float:
    """A residual this small may come from storing the points."""
    x, y = (float(max(values.max(), -values.min())) for values in (sample.x, sample.y))
    return ROUNDING * (y + abs(line.slope) * x)


def tie_notes(width: float, line: Line, sample: Sample) -> dict[str, bool]:
    """`width` is that of the slope's interval. Points that all lie on the line need no note."""
    rounding = rounding_of(line, sample)
    if width * float(np.ptp(sample.x)) > rounding:
        return {}
    return {_TIED: True} if np.abs(line.steps(sample.x, sample.y, 0.0, 1.0)).max() > 100 * rounding else {}
