"""Coarse data can tie so many slopes that an interval made from their order has no width."""

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.solver import ROUNDING
from obliq.data.sample import Sample
from obliq.kernels import kernel

TIED = "So many slopes are tied that both limits are the same: the data are too coarse to show the error."


@kernel
def are_tied(x: Floats, y: Floats, residuals: Floats, slope: float, width: float) -> bool:
    """Return whether ties have closed the slope's interval, of this `width`.

    Points that all lie on the line give no width either, but they do not count as tied.
    """
    least_x, most_x, largest_y, largest_residual = x[0], x[0], 0.0, 0.0
    for k in range(len(x)):
        least_x, most_x = min(least_x, x[k]), max(most_x, x[k])
        largest_y, largest_residual = max(largest_y, abs(y[k])), max(largest_residual, abs(residuals[k]))
    rounding = ROUNDING * (largest_y + abs(slope) * max(most_x, -least_x))
    return not width * (most_x - least_x) > rounding and largest_residual > 100 * rounding


def tie_notes(width: float, line: Line, sample: Sample) -> dict[str, bool]:
    x, y = sample.x, sample.y
    return {TIED: True} if are_tied(x, y, line.steps(x, y, 0.0, 1.0), float(line.slope), float(width)) else {}
