"""How far a fitted line can be trusted, in the form that every interval returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from obliq.core.arc import Arc
from obliq.core.line import Line
from obliq.core.spread import Spread
from obliq.elementwise import choose, hypot, larger


def t_quantile(level: float, df: Any) -> Any:
    """Return the two-sided critical value of Student's t. Infinite degrees of freedom give the normal one."""
    if not isinstance(df, np.ndarray):
        return tail_quantile(1 - level, df)
    from scipy.special import stdtrit

    distinct, places = np.unique(df, return_inverse=True)
    return -stdtrit(distinct, (1 - level) / 2)[places]


@lru_cache(256)
def tail_quantile(tail: float, df: float) -> float:
    """The same for the share that lies beyond it, which keeps its digits where the level would round to 1."""
    from scipy.special import stdtrit

    return abs(float(stdtrit(df, tail / 2)))


def joint_p_value(p_values: Sequence[float], df: float, is_from_clusters: bool) -> float:
    """Wald's F, from tests that are uncorrelated. With clusters, which may be few, it is Hotelling's T²."""
    from scipy.special import chdtrc, fdtrc

    if not all(p_values):
        return 0.0
    count, squares = len(p_values), sum(t * t for t in (tail_quantile(p, df) for p in p_values))
    if df == math.inf:
        return float(chdtrc(count, squares))
    left = max(df - (count - 1), 1.0) if is_from_clusters else df
    return float(fdtrc(count, left, squares * left / (left + (count - 1) * is_from_clusters) / count))


def _implied_df(margin: float, se: float, tail: float) -> float | None:
    """The degrees of freedom at which t·se is this margin, if it shows any."""
    from scipy.special import stdtridf

    if not (0 < se < math.inf and 0 < margin < math.inf):
        return None
    is_normal = margin / se < (1 + 1e-8) * tail_quantile(tail, math.inf)
    return math.inf if is_normal else float(stdtridf(tail / 2, -margin / se))


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The line's errors as two independent parts: a turn about a pivot, and a shift at it.

    Margins are distances from the estimate to its limits. The default is no knowledge at all.
    The numbers may be arrays, for many lines.
    """

    slope_se: Any = math.nan
    slope_margins: tuple[Any, Any] = (math.nan, math.nan)
    """The distances from the slope down to its lower limit, and up to its upper one."""
    pivot: Any = 0.0
    """The x, measured from the line's centre, where the height is uncorrelated with the slope."""
    height_se: Any = math.nan
    height_margin: Any = math.nan
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Each note maps to whether it applies, or for many lines to a mask of those where it does."""
    failed_resamples: int | None = None
    arc: tuple[Arc, Any, Any] | None = None
    """If the slope's margins are not in proportion to t: their arc, and t's own and most degrees of freedom."""

    def unless(self, applies: Any, other: "Uncertainty") -> "Uncertainty":
        """Return this uncertainty, with `other` in its place for the lines where `applies` is true."""
        if type(applies) is not np.ndarray:
            return other if applies else self
        if not applies.any():
            return self
        slope_se, below, above, *rest = (
            np.where(applies, *pair) for pair in zip(other._numbers, self._numbers, strict=True)
        )
        notes = {
            n: np.where(applies, other.notes.get(n, False), self.notes.get(n, False))
            for n in {**self.notes, **other.notes}
        }
        merged = Uncertainty(slope_se, (below, above), rest[0], rest[1], rest[2], notes)
        if type(self) is type(other) is Uncertainty:
            return merged
        return _Either(**vars(merged), first=self, second=other, is_second=applies)

    def holding(self, other: "Uncertainty", slope_shift: Any = 0.0, height_shift: Any = 0.0) -> "Uncertainty":
        """With limits that also hold those of `other`, at every x. The standard errors stay.

        `other` may be about another line, whose slope, and height at this line's centre, are greater by the shifts.
        Its pivot is measured from this line's centre too.
        """
        slope_margins = _hull(self.slope_margins, other.slope_margins, slope_shift)
        height_margin = _greater(self.height_margin, other.height_margin + abs(height_shift))
        notes = {n: self.notes.get(n, False) | other.notes.get(n, False) for n in {**self.notes, **other.notes}}
        own = self.slope_se, slope_margins, self.pivot, self.height_se, height_margin, notes, self.failed_resamples
        return _Envelope(*own, first=self, second=other, slope_shift=slope_shift, height_shift=height_shift)

    def plus(self, other: "Uncertainty") -> "Uncertainty":
        """Of a single line: with another error that is independent of this one. Their margins add in quadrature."""
        slope_se = math.hypot(self.slope_se, other.slope_se)
        if not slope_se < math.inf or self.slope_margins == UNBOUNDED:
            return self
        pivot = self.pivot + (other.pivot - self.pivot) * (other.slope_se / slope_se) ** 2 if slope_se else self.pivot
        below, above = map(math.hypot, self.slope_margins, other.slope_margins)
        height_se = math.hypot(self.se_at(pivot), other.se_at(pivot))
        height_margin = math.hypot(max(self.margins_at(pivot)), max(other.margins_at(pivot)))
        own = slope_se, (below, above), pivot, height_se, height_margin, self.notes, self.failed_resamples
        return _Sum(*own, first=self, second=other)

    def at_tail(self, own: float, tail: float) -> "Uncertainty":
        """Of a single line: the limits at the level 1 − `tail`, these being at 1 − `own`. It needs no rows."""

        def growth(df: float | None) -> float:
            return tail_quantile(tail, df or math.inf) / tail_quantile(own, df or math.inf)

        if self.arc and self.arc[0].slope_per_turn > 0:
            (arc, df, most), quantile = self.arc, partial(tail_quantile, tail)
            below, above = arc.sandwich_margins(self.slope_se, quantile(df), quantile, most)
        else:
            factor = growth(_implied_df(sum(self.slope_margins) / 2, self.slope_se, own))
            below, above = (factor * margin for margin in self.slope_margins)
        height_margin = self.height_margin * growth(_implied_df(self.height_margin, self.height_se, own))
        return replace(self, slope_margins=(below, above), height_margin=height_margin)

    def degrees_of_freedom(self, tail: float) -> float | None:
        """Of a single line whose limits are at the level 1 − `tail`: those of its height, if they show any."""
        return _implied_df(self.height_margin, self.height_se, tail)

    def noting(self, note: str, applies: Any = True) -> "Uncertainty":
        return replace(self, notes={note: applies, **self.notes})

    @property
    def own_se(self) -> tuple[Any, Any]:
        """The height is that at the centre, since a few clusters may put the pivot anywhere."""
        return self.slope_se, self.se_at(0.0)

    @property
    def _numbers(self) -> tuple[Any, ...]:
        return self.slope_se, *self.slope_margins, self.pivot, self.height_se, self.height_margin

    def se_at(self, run: Any) -> Any:
        """Return the standard error of the line's height at the distance `run` in x from its centre."""
        return hypot(self.height_se, self.slope_se * (run - self.pivot))

    def margins_at(self, run: Any) -> tuple[Any, Any]:
        """Below and above the height `run` from the centre. The parts add in quadrature, each side on its own."""
        below, above = self.slope_margins
        distance, is_unbounded = run - self.pivot, below == math.inf
        below, above = choose(is_unbounded, 0.0, below), choose(is_unbounded, 0.0, above)
        # To the left of the pivot, the steeper line is the lower one.
        down, up = larger(distance * below, -distance * above), larger(distance * above, -distance * below)
        height_margin = choose(is_unbounded, math.inf, self.height_margin)
        return hypot(height_margin, down), hypot(height_margin, up)

    def coefficients(self, line: Line) -> dict[str, Any]:
        """The standard errors and limits of slope and intercept, under the names that results give them."""
        run, intercept = line.run_to(0.0), line.intercept
        slope_part, (below, above), (down, up) = (
            self.slope_se * (run - self.pivot),
            self.slope_margins,
            self.margins_at(run),
        )
        if type(down) is np.float64:  # The bootstrap gives NumPy scalars, and results hold plain floats.
            down, up = float(down), float(up)
        slope = choose(abs(line.slope) == math.inf, 0.0, line.slope)
        return {
            "slope_se": self.slope_se,
            "intercept_se": self.se_at(run),
            "slope_intercept_cov": slope_part * self.slope_se,
            "slope_ci": (slope - below, slope + above),
            "intercept_ci": (intercept - down, intercept + up),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class _Either(Uncertainty):
    """Of a batch whose lines have two kinds of uncertainty, each of which finds its limits in its own way."""

    first: Uncertainty
    second: Uncertainty
    is_second: Any
    _last: list[Any] = field(default_factory=list)
    """A line and its coefficients, since one uncertainty may be part of many others."""

    def margins_at(self, run: Any) -> tuple[Any, Any]:
        below, above = self._chosen(self.first.margins_at(run), self.second.margins_at(run))
        return below, above

    def coefficients(self, line: Line) -> dict[str, Any]:
        if not (self._last and self._last[0] is line):
            first, second = self.first.coefficients(line), self.second.coefficients(line)
            self._last[:] = line, {name: self._chosen(value, second[name]) for name, value in first.items()}
        return dict(self._last[1])

    def _chosen(self, first: Any, second: Any) -> Any:
        if isinstance(first, tuple):
            return tuple(map(self._chosen, first, second))
        return np.where(self.is_second, second, first)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Envelope(Uncertainty):
    first: Uncertainty
    second: Uncertainty
    slope_shift: Any
    height_shift: Any

    def at_tail(self, own: float, tail: float) -> Uncertainty:
        first, second = self.first.at_tail(own, tail), self.second.at_tail(own, tail)
        return first.holding(second, self.slope_shift, self.height_shift)

    def degrees_of_freedom(self, tail: float) -> float | None:
        return min(filter(None, (part.degrees_of_freedom(tail) for part in (self.first, self.second))), default=None)

    def margins_at(self, run: Any) -> tuple[Any, Any]:
        shift = self.height_shift + self.slope_shift * run
        return _hull(self.first.margins_at(run), self.second.margins_at(run), shift)

    def coefficients(self, line: Line) -> dict[str, Any]:
        found, other = self.first.coefficients(line), self.second.coefficients(line)
        shifts = self.slope_shift, self.height_shift + self.slope_shift * line.run_to(0.0)
        for name, shift in zip(("slope_ci", "intercept_ci"), shifts, strict=True):
            (low, high), (other_low, other_high) = found[name], other[name]
            found[name] = -_greater(-low, -other_low - shift), _greater(high, other_high + shift)
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class _Sum(Uncertainty):
    first: Uncertainty
    second: Uncertainty

    def at_tail(self, own: float, tail: float) -> Uncertainty:
        return self.first.at_tail(own, tail).plus(self.second.at_tail(own, tail))

    def margins_at(self, run: Any) -> tuple[Any, Any]:
        below, above = map(hypot, self.first.margins_at(run), self.second.margins_at(run))
        return below, above


def _hull(own: tuple[Any, Any], other: tuple[Any, Any], shift: Any) -> tuple[Any, Any]:
    return _greater(own[0], other[0] - shift), _greater(own[1], other[1] + shift)


def _greater(one: Any, other: Any) -> Any:
    """A NaN gives way."""
    if type(one) is np.ndarray or type(other) is np.ndarray:
        return np.fmax(one, other)
    return float(other if other > one or math.isnan(one) else one)


UNBOUNDED = (math.inf, math.inf)
# These serve for a line and for a plane.
SPARES_NO_POINTS = "The {} has no points to spare, so there are no standard errors or intervals."
ON_ONE_CLUSTER = (
    "The {0} rests on one cluster or run of rows: without it the {0} is vertical or not determined. "
    "So the interval is unbounded."
)
ON_SINGLE_POINTS = (
    "The {} rests on single points: without one of them it is vertical or not determined. So the interval is unbounded."
)

NO_POINTS_TO_SPARE = Uncertainty(notes={SPARES_NO_POINTS.format("line"): True})
VERTICAL = Uncertainty(
    slope_margins=UNBOUNDED,
    notes={"An interval for a vertical line's slope is unbounded. Swap x and y to measure its lean.": True},
)


def unbounded(*notes: str, failed: int | None = None) -> Uncertainty:
    return Uncertainty(math.inf, UNBOUNDED, 0.0, math.inf, math.inf, dict.fromkeys(notes, True), failed)


RESTS_ON_ONE_CLUSTER = unbounded(ON_ONE_CLUSTER.format("line"))


def on_single_points(failed: Any = None) -> Uncertainty:
    return unbounded(ON_SINGLE_POINTS.format("line"), failed=failed)


def symmetric(spread: Spread, quantile: Any, notes: Mapping[str, Any] | None = None) -> Uncertainty:
    """estimate ± quantile·se, at every x."""
    slope_se, pivot, height_se, _ = spread
    return Uncertainty(slope_se, (quantile * slope_se,) * 2, pivot, height_se, quantile * height_se, notes or {})
