"""The scatter model's line at the scatter, among those that the data allow, which leaves it least certain.

Maximum likelihood puts the scatter at 0 whenever the line can pass through the few most precise points. The
restricted likelihood (Patterson and Thompson 1971, in the form of Cox and Reid 1987) does not count the points that
the line uses up. Let D be twice its fall from its peak. Then each scatter with D < c allows the lines within √(c − D)
standard errors of its own, as in the profile limits of Hardy and Thompson (1996). With c = df·ln(1 + t²/df) and even
errors, the widest of these sets is Student's interval.
"""

import math
from typing import Any

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.kernels import kernel
from obliq.methods.point_errors import point_at
from obliq.methods.scatter.likelihood import (
    HEIGHT,
    INFORMATION,
    POSITIVE_PART,
    SCATTER_VARIANCE,
    SLOPE,
    STATE_ROWS,
    STEP,
    maximise,
    solve,
)

# The results are the changes of height and slope, the pivot, and the margins of the slope and of the height there.
# Then come that variance of the scatter, and the greatest one that the data allow.
WIDEST = 7

# The scatter's variance goes up in steps of this many of its standard errors.
_STRIDE = 0.5
_MOST_STRIDES = 1000


@kernel
def _variances(state: Floats, anchored: bool) -> tuple[float, float, float]:
    """With the scatter held: the pivot, and the variances of the slope and of the height there. NaN if unknown."""
    height_variance = 0.0
    for parameter in (HEIGHT, SLOPE):
        for j in range(5):
            state[STEP, j] = j == parameter
        if not solve(state, np.int64(INFORMATION), anchored, np.bool_(False)):  # type: ignore[arg-type]
            return math.nan, math.nan, math.nan
        height_variance = state[STEP, HEIGHT] if parameter == HEIGHT else height_variance
    pivot = -state[STEP, HEIGHT] / state[STEP, SLOPE]
    # Beside one very precise point the sum cancels, and the height is as well known as its information allows.
    least = 0.0 if anchored else 1 / state[INFORMATION + HEIGHT, HEIGHT]
    return pivot, state[STEP, SLOPE], max(height_variance + pivot * state[STEP, HEIGHT], least)


@kernel
def widest_each(
    points: Floats, counts: Floats, edges: Indexes, anchored: bool, results: Floats, reaches: Floats, widest: Floats
) -> None:
    """For each cloud whose c, in `reaches`, is not NaN. The restricted peak cannot lie below the fitted scatter."""
    state, path = np.empty((STATE_ROWS, 5)), np.empty((_MOST_STRIDES, 8))
    hold_scatter: Any = np.bool_(True)
    for k in range(len(reaches)):
        here = best = point_at(results, k)
        if math.isnan(best[0] + reaches[k]):
            continue
        cloud, highest, size = (points, counts, edges[k], edges[k + 1], anchored), -math.inf, 0
        for _ in range(_MOST_STRIDES):
            log_likelihood, peak = maximise(cloud, here, hold_scatter, state)
            stride = _STRIDE / math.sqrt(state[POSITIVE_PART + 4, 4] - state[INFORMATION + 4, 4])
            pivot, slope_variance, height_variance = _variances(state, anchored)
            log_size = math.log(slope_variance) + (0.0 if anchored else math.log(height_variance))
            restricted = 2 * log_likelihood + log_size
            if math.isfinite(restricted):
                if restricted < highest - reaches[k]:
                    share = (highest - reaches[k] - restricted) / (path[size - 1, 5] - restricted)
                    widest[6, k] = (1 - share) * peak[SCATTER_VARIANCE] + share * path[size - 1, 7]
                    break
                moves = peak[HEIGHT] - best[HEIGHT], peak[SLOPE] - best[SLOPE]
                for j, value in enumerate((*moves, pivot, slope_variance, height_variance, restricted, log_size)):
                    path[size, j] = value
                path[size, 7] = peak[SCATTER_VARIANCE]
                here, highest, size = peak, max(highest, restricted), size + 1
            elif size or not stride > 0:
                break
            here = here[0], here[1], here[2], here[3], here[SCATTER_VARIANCE] + stride

        largest = -math.inf
        for step in path[:size]:
            left = reaches[k] - (highest - step[5])
            log_area = step[6] + (1 if anchored else 2) * math.log(left) if left > 0 else -math.inf
            if log_area > largest:
                largest, widest[0, k], widest[1, k], widest[2, k] = log_area, step[0], step[1], step[2]
                widest[3, k], widest[4, k], widest[5, k] = math.sqrt(left * step[3]), math.sqrt(left * step[4]), step[7]
