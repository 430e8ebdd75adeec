"""The critical value and the limits of detection and quantification, for one reading (DIN 32645, ISO 11843-2)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from obliq.core.fieller import first_crossing
from obliq.core.uncertainty import t_quantile
from obliq.studies.calibration.noise import Noise

# At the limit of quantification, half the interval is this share of the value: DIN's k = 3.
_RELATIVE_UNCERTAINTY = 1 / 3
# A limit is looked for in steps of a tenth, up to this many times the critical value or the top standard.
_STEP, _FARTHEST = 1.1, 100


class LowerLimits(NamedTuple):
    critical_value: float = math.nan
    detection_limit: float = math.nan
    quantification_limit: float = math.nan


def lower_limits(noise: Noise, of_unknowns: Noise, slope: float, level: float, top: float) -> LowerLimits:
    """The limit of quantification promises an interval, so it must also hold under the unknowns' own model."""
    blank_sd, blank_df = noise.spread(0.0)
    critical = float(t_quantile(2 * level - 1, blank_df) * blank_sd / abs(slope))
    if not 0 < critical < math.inf:
        return LowerLimits(*[max(critical, 0.0)] * 3)
    # As in DIN 32645, the line's error is taken at 0. So with even scatter the detection limit is twice the critical.
    line_variance = max(blank_sd**2 - noise.reading_sd(0.0) ** 2, 0.0)

    def least_detected(x: Any) -> Any:
        sd = np.sqrt(line_variance + noise.reading_sd(x) ** 2)
        return critical + t_quantile(2 * level - 1, noise.spread(x)[1]) * sd / abs(slope)

    def least_quantified(x: Any) -> Any:
        spreads = (each.spread(x) for each in ([noise] if noise is of_unknowns else [noise, of_unknowns]))
        return np.max([t_quantile(level, df) * sd for sd, df in spreads], axis=0) / abs(slope) / _RELATIVE_UNCERTAINTY

    farthest = _FARTHEST * max(top, critical)
    detection = _first_reached(least_detected, critical, farthest)
    return LowerLimits(critical, detection, _first_reached(least_quantified, critical, farthest))


def _first_reached(needed: Callable[[Any], Any], start: float, stop: float) -> float:
    """The least x from `start` on that is as large as what is needed there, or infinity."""
    grid = start * _STEP ** np.arange(math.ceil(math.log(stop / start, _STEP)) + 1)
    if not (is_reached := grid >= needed(grid)).any():
        return math.inf
    if (first := int(is_reached.argmax())) == 0:
        return start
    short, enough = grid[first - 1 : first + 1]

    def excess(distance: Any) -> Any:
        return short + distance - needed(np.minimum(short + distance, enough))

    return float(short + first_crossing(excess, ()))
