"""The rank interval of Theil-Sen and Passing-Bablok."""

import math
from dataclasses import dataclass
from typing import Any

from obliq.arrays import Floats
from obliq.core.arc import UNSETTLED_DIRECTION
from obliq.core.line import Line
from obliq.core.uncertainty import Uncertainty, t_quantile
from obliq.data.sample import Sample
from obliq.methods.median.points import median, order_statistics
from obliq.methods.ties import rounding_of, tie_notes

Limits = tuple[float, float]

_ALL = (-math.inf, math.inf)
# Where the full limits are this much wider than the published ones, those cover less than 90 % of the time.
_NOTABLY_WIDER = 1.25


@dataclass(frozen=True, eq=False, kw_only=True)
class _RankLimits(Uncertainty):
    """Limits for the two coefficients alone. They say nothing of how the two go together, so there is no band."""

    slope: Limits = _ALL
    intercept: Limits = _ALL

    def coefficients(self, line: Line) -> dict[str, Any]:
        return super().coefficients(line) | {"slope_ci": self.slope, "intercept_ci": self.intercept}


def rank_interval(line: Line, slopes: Limits | None, sample: Sample, level: float, as_in_1983: bool) -> Uncertainty:
    """From the slopes at the two limiting ranks, if those are on the list."""
    if slopes is None:
        note = (
            "There is no rank interval at this level, because its ranks fall off the list of slopes: there are too "
            "few points, too many ties or too weak a trend. So it is unbounded."
        )
        return _RankLimits(notes={note: True})
    if math.isinf(slopes[0]) or math.isinf(slopes[1]):
        return _RankLimits(notes={UNSETTLED_DIRECTION: True})

    # Intercepts are measured from the fit's, by way of the residuals, so that large offsets cost no digits.
    residuals = line.rise_to(sample.y) - line.slope * line.run_to(sample.x)
    shifts = sorted(float(median(residuals - (slope - line.slope) * sample.x, sample.counts)) for slope in slopes)
    turned = max(-shifts[0], 0.0), max(shifts[1], 0.0)
    # Turning the line says little of an intercept near the points. Add the sign test's limits for its height.
    z = t_quantile(level, math.inf)
    outside = max(math.floor((sample.n + 1 - z * math.sqrt(sample.n)) / 2) - 1, 0)
    low, high = order_statistics(residuals, sample.counts, (outside, sample.n - 1 - outside))
    below, above = math.hypot(turned[0], low), math.hypot(turned[1], high)

    intercept, notes = line.y_at(0.0), tie_notes(slopes[1] - slopes[0], line, sample)
    if as_in_1983 and (sample.x.min() >= 0 or sample.x.max() <= 0):
        is_narrow = below + above > _NOTABLY_WIDER * sum(turned) and high - low > rounding_of(line, sample)
        if is_narrow and not notes and not _shrinks_toward_zero(residuals, sample):
            note = (
                "x comes close to 0, where the 1983 limits for the intercept can be too narrow: they omit the error "
                f"in the line's height. With it they are {intercept - below:.4g} to {intercept + above:.4g}. "
                "The bootstrap interval allows for it too."
            )
            notes = {note: True}
        below, above = turned
    limits = intercept - below, intercept + above
    return _RankLimits(slope=slopes, intercept=limits, height_se=float(high - low) / (2 * z), notes=notes)


def _shrinks_toward_zero(residuals: Floats, sample: Sample) -> bool:
    """Whether the half of the points nearer x = 0 has under half the scatter. Then the published limits hold."""
    distances, counts = abs(sample.x), sample.counts
    is_near = distances <= median(distances, counts)
    if is_near.all():
        return False
    halves = ((abs(residuals[rows]), None if counts is None else counts[rows]) for rows in (is_near, ~is_near))
    near, far = (median(*half) for half in halves)
    return bool(2 * near < far)
