"""York's line in each cloud, with its standard errors, its refits and each row's influence."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.line import Points
from obliq.core.solver import CONSTANT_X, CONSTANT_Y, ONE_PLACE, ROUND, ROUNDING, SOLVED
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.elementwise import choose
from obliq.kernels import accumulate, formula, kernel
from obliq.methods.base import Influence, Published
from obliq.methods.clouds import CloudEstimate, Clouds, Statuses, rows_of
from obliq.methods.dispersion import HIDDEN_SCATTER_NOTE, OVERDISPERSED, envelope_note, no_envelope_note, scaled_note
from obliq.methods.point_errors import Cloud, Frame, add_five, point_at
from obliq.methods.scatter.line import fit_scatter
from obliq.methods.york.search import Room, errors_across, errors_along, new_room, search

# Another minimum is a rival if its χ² is within this many MSWDs (at least 1) of the best: three standard errors.
RIVAL_GAP = 9.0


class Minimum(NamedTuple):
    """The best line, in its frame. The fields are arrays for a batch."""

    cos: Any
    sin: Any
    distance: Any
    middle: Any
    """How far along the line its centre is: the weighted mean of the adjusted points, or the anchor."""
    slope: Any
    slope_se: Any
    height_se: Any
    direction: Any
    """The slope of the weighted mean direction in which the points are adjusted."""
    chi2: Any
    rival_angle: Any
    rival_chi2: Any
    scatter_chi2: Any
    """The score for a vertical scatter, as a χ² on `scatter_df` degrees of freedom."""
    scatter_df: Any
    exposure: Any
    """How much faster a real scatter raises the variance of the slope, or of the height, than it raises that score."""
    error_share: Any
    """How much of the information on the slope is only the errors along the line."""


@dataclass(frozen=True, eq=False, kw_only=True)
class YorkEstimate(CloudEstimate):
    frame: Frame
    held: list[Floats]
    """The points, unless they have been overwritten."""
    measure: Callable[[], tuple[Frame, Floats]]
    chi2: Any
    minimum: Minimum
    is_widened: Any
    """Which lines may be given the scaled interval or the envelope."""
    may_hide_scatter: Any = False
    """Which lines show no excess scatter, but cannot rule out one that would matter."""

    @property
    def points(self) -> Floats:
        if not self.held:
            self.held.append(self.measure()[1])
        return self.held[0]

    def _spent_points(self) -> Floats:
        """To be overwritten. Measuring them anew, where they are needed again, spares the memory of a copy."""
        points = self.points
        self.held.clear()
        return points

    def row_results(self) -> dict[str, Any]:
        sample, points, setting = self.sample, self._spent_points(), (*self.minimum[:3], *self.frame[2:])
        _adjust_rows(sample.x, sample.y, self.clouds.counts, setting, self.chi2 or math.inf, points)
        by_input_row, scales = sample.provenance.by_input_row, sample.scales
        adjusted = Points(by_input_row(scales.x.back(points[0])), by_input_row(scales.y.back(points[1])))
        return {"adjusted": adjusted, "chi2_shares": by_input_row(points[2])}

    def needs_spare_points(self, name: str) -> bool:
        return name != "analytic"

    def own_interval(self, name: str, level: float) -> Uncertainty:
        analytic = symmetric(self._spread, t_quantile(level, math.inf))
        if name == "analytic":
            return analytic
        spread, quantile = self._spread.times(mswd := self.extras["mswd"]), t_quantile(level, self.df)
        if name == "scaled":
            return symmetric(spread, quantile, self.clouds.note(self.is_widened, scaled_note, mswd))
        clouds = self.clouds.only(self.is_widened)
        scatter = fit_scatter(self.method, clouds, self.frame, self._spent_points(), self.anchor)
        has_line = (clouds.status.item() if clouds.is_single else clouds.status) == SOLVED
        is_scaled = choose(self.may_hide_scatter, False, self.is_widened)
        notes = self.clouds.note(is_scaled & has_line, envelope_note, mswd)
        notes |= self.clouds.note(choose(has_line, False, is_scaled), no_envelope_note, mswd)
        # Where no excess scatter is seen, the standard errors stay the published ones, and only the limits widen.
        unseen = analytic.holding(symmetric(spread, quantile, {HIDDEN_SCATTER_NOTE.format("line"): has_line}))
        own = symmetric(spread, quantile, notes).unless(self.may_hide_scatter, unseen)
        return scatter.held_by(own, self.line, level)

    def published(self, level: float) -> Published:
        if self.extras["mswd_p_value"] < OVERDISPERSED:
            spread = self._spread.times(self.extras["mswd"])
            return Published("scaled", partial(_limits, spread, level, self.df))
        return Published("analytic", partial(_limits, self._spread, level, math.inf))

    @property
    def _spread(self) -> Spread:
        return Spread(self.minimum.slope_se * self.frame.unit_slope, 0.0, self.minimum.height_se * self.frame.unit_y)

    @property
    def worst_slope(self) -> float:
        direction = self.minimum.direction
        return math.inf if direction == math.inf else float(direction * self.frame.unit_slope)

    def refit(self, counts: Floats) -> Changes:
        frame, (angles, distances) = self.frame, (found := np.empty((2, len(counts))))
        self._refit_lines(counts, found)
        cos, sin = np.cos(angles), np.sin(angles)
        slopes = np.where(np.abs(cos) < ROUNDING, np.inf, sin / cos)
        heights = (distances + sin * self.line.offset_x / frame.unit_x) / cos
        return Changes(slopes * frame.unit_slope - self.line.slope, heights * frame.unit_y - self.line.offset_y)

    def _refit_lines(self, counts: Floats, found: Floats) -> None:
        """Fill in the angle and distance of each."""
        _refit_each(self.points, counts, self.anchor is not None, new_room(), found)

    def influence(self) -> Influence:
        return self._influence(1.0, 1.0)

    def _influence(self, pull: Any, stiffness: Any) -> Influence:
        """One Newton step in the line's angle and distance, with the observed Hessian of the loss.

        For the derivative ψ of the loss by a standardised residual r, `pull` is ψ/r and `stiffness` is ψ′.
        As for weighted Deming, each score is divided by 1 − h, h being the row's diagonal of the hat matrix.
        """
        by_row, is_free = self.clouds.by_row, self.anchor is None
        cos, sin, distance, middle = map(by_row, self.minimum[:4])
        u, v, x_error, shared, y_error = self.points

        def total(values: Floats) -> Any:
            return by_row(self.total(values))

        with np.errstate(all="ignore"):
            weights, residuals, _, _, along = adjust(u, v, x_error, shared, y_error, cos, sin, distance)
            scores, stiff = pull * weights * residuals, stiffness * weights
            # A score changes with the angle by −coupling, since the weight changes too.
            total_weight, shift = total(stiff), (cos * u + sin * v) - along
            coupling = stiff * along - pull * weights * shift
            pivot = is_free * total(coupling) / total_weight
            variance_along = sum(part * part for part in errors_along(x_error, shared, y_error, cos, sin))
            information = total(
                stiff * (along - pivot) ** 2
                + pull * weights * shift * (shift - 2 * (along - pivot))
                - scores * weights * residuals * variance_along
            )
            leverage = stiff * (along - is_free * total(stiff * along) / total_weight) ** 2
            leverage /= total(leverage)
            remainder = 1 - leverage - is_free * stiff / total_weight
            scores = scores / np.where(remainder < 1e-12, np.nan, remainder)
            turns = scores * (along - pivot) / information
            lifts = is_free * scores / total_weight + (middle - pivot) * turns
            unit_slope, unit_y = by_row(self.frame.unit_slope), by_row(self.frame.unit_y)
            return Influence(turns * (unit_slope / (cos * cos)), lifts * (unit_y / cos), leverage)


def fit_minima(clouds: Clouds, points: Floats, counts: Floats, is_anchored: bool, minima: Floats) -> None:
    """Fill in a `Minimum` for each cloud whose status is SOLVED."""
    _fit_each(points, counts, clouds.edges, is_anchored, new_room(), clouds.status, minima)


def _limits(spread: Spread, level: float, df: float) -> Uncertainty:
    return symmetric(spread, t_quantile(level, df))


@formula
def adjust(u: Any, v: Any, x_error: Any, shared: Any, y_error: Any, cos: Any, sin: Any, distance: Any) -> Any:
    """A point's weight and residual, its likeliest errors in u and v per unit of score, and its place on the line."""
    first, second, weight = errors_across(x_error, shared, y_error, cos, sin)
    residual, in_u, in_v = (cos * v - sin * u) - distance, first * x_error, first * shared + second * y_error
    score = weight * residual
    return weight, residual, in_u, in_v, cos * (u - score * in_u) + sin * (v - score * in_v)


@kernel
def _constant_status(cloud: Cloud) -> int:
    """A constant variable puts the line along an axis, where a point that is exact in it has no error."""
    varies_u = varies_v = exact_u = exact_v = False
    for i in rows_of(cloud[2], cloud[3]):
        u, v, x_error, shared, y_error = point_at(cloud[0], i)
        varies_u, varies_v = varies_u | (u != 0), varies_v | (v != 0)
        exact_u, exact_v = exact_u | (x_error == 0), exact_v | ((shared == 0) & (y_error == 0))
    if exact_u and not varies_u:
        return CONSTANT_X
    return CONSTANT_Y if exact_v and not varies_v else SOLVED if varies_u or varies_v else ONE_PLACE


@kernel
def _scatter_score(
    cloud: Cloud, line: tuple[float, float, float], middle: float, per_weight: float, per_information: float
) -> tuple[float, float, float]:
    """The score test of a variance that is added to every point (Lin 1997): χ², degrees of freedom and exposure.

    The score is Σ(weight·residual)². Its mean is tr P and its variance 2·tr P², where P takes the residuals of the
    true line to weight·residual. With even errors it is the χ² of the fit. With uneven ones it heeds the precise
    points, whose disagreement the others would dilute.

    Each unit of added variance raises the score's mean by the share tr P²/tr P. It raises the variance of the height by
    the share Σweight²/Σweight, and that of the slope by the same with each term times run².
    """
    (points, counts, start, stop, _), (cos, sin, distance) = cloud, line
    sums, level, tilt = (0.0, 0.0, 0.0, 0.0, 0.0), 0.0, 0.0
    for i in rows_of(start, stop):
        u, v, x_error, shared, y_error = point_at(points, i)
        weight, residual, _, _, along = adjust(u, v, x_error, shared, y_error, cos, sin, distance)
        run, square = along - middle, weight * weight
        left = 1 - weight * (per_weight + per_information * run * run)
        terms = square * residual * residual, weight * left, square * left * left, square * (2 * left - 1), square * run
        sums = add_five(sums, counts[i], terms)
        level, tilt = accumulate(level, counts[i] * square), accumulate(tilt, counts[i] * square * run * run)
    score, trace, diagonal, squares, cross = sums
    squares += (level * per_weight) ** 2 + (tilt * per_information) ** 2 + 2 * cross**2 * per_weight * per_information
    # Where a few points have nearly all the weight, tr P² cancels, and then tr P does too.
    if not trace > 1e-12 * math.sqrt(level):
        return math.nan, math.nan, math.inf
    squares = min(max(squares, diagonal), trace * trace)
    exposure = max(level * per_weight, tilt * per_information) * trace / squares
    return score * trace / squares, trace * trace / squares, exposure


@kernel
def _fit_each(
    points: Floats,
    counts: Floats,
    edges: Indexes,
    anchored: bool,
    room: Room,
    status: Statuses,
    minima: Floats,
) -> None:
    for k in range(len(status)):
        start, stop = edges[k], edges[k + 1]
        cloud = points, counts, start, stop, anchored
        if status[k] == SOLVED:
            status[k] = _constant_status(cloud)
        if status[k] != SOLVED:
            continue
        (angle, chi2, _, _, distance), rival = search(cloud, RIVAL_GAP, room)
        if chi2 == math.inf:
            status[k] = ROUND
            continue
        cos, sin = math.cos(angle), math.sin(angle)
        total = middle = toward_u = toward_v = information = of_errors = 0.0
        for i in rows_of(start, stop):
            u, v, x_error, shared, y_error = point_at(points, i)
            weight, _, in_u, in_v, along = adjust(u, v, x_error, shared, y_error, cos, sin, distance)
            weight *= counts[i]
            total, middle = accumulate(total, weight), accumulate(middle, weight * along)
            toward_u, toward_v = accumulate(toward_u, weight * in_u), accumulate(toward_v, weight * in_v)
        middle = 0.0 if anchored else middle / total
        for i in rows_of(start, stop):
            u, v, x_error, shared, y_error = point_at(points, i)
            weight, _, _, _, along = adjust(u, v, x_error, shared, y_error, cos, sin, distance)
            information = accumulate(information, counts[i] * weight * (along - middle) * (along - middle))
            # Once a point's error across the line is known, that along it has the variance weight·determinant.
            of_errors = accumulate(of_errors, counts[i] * (weight * x_error * y_error) ** 2)
        score = _scatter_score(cloud, (cos, sin, distance), middle, 0.0 if anchored else 1 / total, 1 / information)
        slope = math.inf if abs(cos) < ROUNDING else 0.0 if abs(sin) < ROUNDING else sin / cos
        slope_se = 1 / (cos * cos * math.sqrt(information))
        height_se = 0.0 if anchored else 1 / (abs(cos) * math.sqrt(total))
        direction = toward_v / toward_u if toward_u else math.inf
        share = of_errors / information
        found = cos, sin, distance, middle, slope, slope_se, height_se, direction, chi2, *rival[:2], *score, share
        for field in range(len(found)):
            minima[field, k] = found[field]


@kernel
def _refit_each(points: Floats, counts: Floats, anchored: bool, room: Room, found: Floats) -> None:
    for k in range(len(counts)):
        best = search((points, counts[k], np.int64(0), counts.shape[1], anchored), 0.0, room)[0]  # type: ignore[arg-type]
        found[0, k], found[1, k] = best[0], best[4]


@kernel
def _adjust_rows(x: Floats, y: Floats, counts: Floats, setting: Any, chi2: float, points: Floats) -> None:
    """Overwrite one cloud's points with the adjusted x and y and the shares of χ². `setting` is its line and units."""
    cos, sin, distance, unit_x, unit_y = setting
    for i in rows_of(0, len(x)):
        u, v, x_error, shared, y_error = point_at(points, i)
        weight, residual, in_u, in_v, _ = adjust(u, v, x_error, shared, y_error, cos, sin, distance)
        score = weight * residual
        points[0, i], points[1, i] = x[i] - score * in_u * unit_x, y[i] - score * in_v * unit_y
        points[2, i] = counts[i] * score * residual / chi2
