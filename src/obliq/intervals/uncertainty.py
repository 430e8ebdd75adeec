"""How far a fitted line can be trusted, in the form that every interval returns."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.elementwise import choose, hypot, larger
from obliq.methods.base import Changes


def t_quantile(level: float, degrees_of_freedom: Any) -> Any:
    """Two-sided. Infinite degrees of freedom give the normal quantile."""
    from scipy.special import stdtrit

    if not isinstance(degrees_of_freedom, np.ndarray):
        return -float(stdtrit(degrees_of_freedom, (1 - level) / 2))
    distinct, places = np.unique(degrees_of_freedom, return_inverse=True)
    return -stdtrit(distinct, (1 - level) / 2)[places]


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The line's errors as two independent parts: a turn about a pivot, and a shift at it.

    Margins are distances from the estimate to its limits. The default is no knowledge at all.
    The numbers may be arrays, for many lines.
    """

    slope_se: float = math.nan
    slope_margins: tuple[float, float] = (math.nan, math.nan)
    """Below and above."""
    pivot: float = 0.0
    """The x, measured from the line's centre, where the height is uncorrelated with the slope."""
    height_se: float = math.nan
    height_margin: float = math.nan
    notes: tuple[str, ...] = ()
    failed_resamples: int | None = None
    cautions: dict[str, Any] = field(default_factory=dict)
    """Further notes, each with whether it applies: for many lines, to which."""

    @property
    def all_notes(self) -> tuple[str, ...]:
        return (*self.notes, *(note for note, applies in self.cautions.items() if applies))

    def se_at(self, run: Any) -> Any:
        """Of the line's height, `run` from its centre."""
        return hypot(self.height_se, self.slope_se * (run - self.pivot))

    def margins_at(self, run: Any) -> tuple[Any, Any]:
        """Below and above the height `run` from the centre. The parts add in quadrature, each side on its own."""
        below, above = self.slope_margins
        lever, is_unbounded = run - self.pivot, below == math.inf
        below, above = choose(is_unbounded, 0.0, below), choose(is_unbounded, 0.0, above)
        # To the left of the pivot, the steeper line is the lower one.
        down, up = larger(lever * below, -lever * above), larger(lever * above, -lever * below)
        height_margin = choose(is_unbounded, math.inf, self.height_margin)
        return hypot(height_margin, down), hypot(height_margin, up)

    def coefficients(self, line: Line) -> dict[str, Any]:
        """The standard errors and limits of slope and intercept, under the names that results give them."""
        run, intercept = line.run_to(0.0), line.intercept
        lean, (below, above), (down, up) = self.slope_se * (run - self.pivot), self.slope_margins, self.margins_at(run)
        if type(down) is np.float64:  # As the bootstrap gives them.
            down, up = float(down), float(up)
        slope = choose(abs(line.slope) == math.inf, 0.0, line.slope)
        return {
            "slope_se": self.slope_se,
            "intercept_se": self.se_at(run),
            "slope_intercept_cov": lean * self.slope_se,
            "slope_ci": (slope - below, slope + above),
            "intercept_ci": (intercept - down, intercept + up),
        }


UNBOUNDED = (math.inf, math.inf)
CERTAIN = Uncertainty(0.0, (0.0, 0.0), 0.0, 0.0, 0.0)
NO_POINTS_TO_SPARE = Uncertainty(
    notes=("The line has no points to spare, so there are no standard errors or intervals.",)
)
VERTICAL = Uncertainty(
    math.nan,
    UNBOUNDED,
    notes=("An interval for a vertical line's slope is unbounded. Swap x and y to measure its lean.",),
)


def symmetric(slope_se: float, pivot: float, height_se: float, quantile: float, *notes: str) -> Uncertainty:
    """estimate ± quantile·se, at every x."""
    margin = quantile * slope_se
    return Uncertainty(slope_se, (margin, margin), pivot, height_se, quantile * height_se, notes)


def standardised(values: Floats, counts: Floats | None) -> tuple[Floats, float]:
    """Centred, and divided by a size at which powers neither overflow nor underflow; and that size."""
    centred = values - np.average(values, weights=counts)
    size = float(np.abs(centred).max()) or 1.0
    return centred / size, size


def total(values: Floats, counts: Floats | None) -> float:
    return float(values.sum() if counts is None else (values * counts).sum())


def spread_of(changes: Changes, counts: Floats | None, factor: float) -> tuple[float, float, float]:
    """slope_se, pivot and height_se, where a variance is `factor` times a centred sum of squares of the changes."""
    (slopes, slope_size), (heights, height_size) = (standardised(values, counts) for values in changes)
    slope_ss = total(slopes * slopes, counts)
    lean = total(slopes * heights, counts) / slope_ss if slope_ss else 0.0
    height_ss = total((heights - lean * slopes) ** 2, counts)
    pivot = -lean * height_size / slope_size
    return slope_size * math.sqrt(factor * slope_ss), pivot, height_size * math.sqrt(factor * height_ss)
