"""York's line through the spine of the points: Huber's loss in place of χ² (Powell and others 2020)."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.solver import NO_CONVERGENCE, SOLVED
from obliq.core.spread import Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile, unbounded
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.elementwise import choose, larger, sqrt
from obliq.methods.base import Influence, InfluenceSums, Method, Published, degrees_of_freedom
from obliq.methods.clouds import Clouds
from obliq.methods.resistance import SHARE_OF_LEVERAGE
from obliq.methods.weighting import quantiles
from obliq.methods.york.line import Minimum, YorkEstimate, adjust, fit_minima
from obliq.methods.york.spine_search import CORNER, search_each

MOST_STEPS = 300
_SETTLED = 1e-7
_SD_PER_MAD = 1.4826
# The standard deviation of the spine width of n normal residuals is this over √n.
_WIDTH_ERROR = 1.166

_NO_SPINE = unbounded(
    f"Too few points lie within {CORNER} standard deviations of the line for the analytic interval, "
    "so it is unbounded. Use the default interval."
)


class Spine(NamedTuple):
    minimum: Minimum
    """Of χ² under the weights, which has the same line."""
    residuals: Floats
    """In standard deviations."""
    weights: Floats


@np.errstate(all="ignore")
def fit_spine(clouds: Clouds, points: Floats, is_anchored: bool) -> Spine:
    """The search's line is checked by York's own, which is global, under the weights that it gives.

    That is a step of reweighting, which can only lower the loss. So where it finds another line, the steps go on.
    """
    search_each(points, clouds.counts, clouds.edges, is_anchored, clouds.status, start := clouds.table(2))
    weights = _weights(_residuals(clouds, points, np.cos(start[0]), np.sin(start[0]), start[1]))
    minima, moving = clouds.table(len(Minimum._fields)), clouds.only(True)
    for _ in range(MOST_STEPS):
        is_open = moving.status == SOLVED
        fit_minima(moving, points, clouds.counts * weights, is_anchored, minima)
        clouds.status[is_open] = moving.status[is_open]
        residuals, before = _residuals(clouds, points, *minima[:3]), weights
        weights = _weights(residuals)
        moving = moving.only(clouds.reduce(np.maximum, np.abs(weights / before - 1)) > _SETTLED)
        if not (is_open := moving.status == SOLVED).any():
            break
    clouds.status[is_open] = NO_CONVERGENCE
    return Spine(Minimum(*clouds.unpack(minima)), residuals, weights)


def _residuals(clouds: Clouds, points: Floats, *line: Floats) -> Floats:
    weight, residual = adjust(*points, *map(clouds.by_row, line))[:2]
    return residual * np.sqrt(weight)  # type: ignore[no-any-return]


def _weights(residuals: Floats) -> Floats:
    return CORNER / np.fmax(np.abs(residuals), CORNER)


def spine_width(clouds: Clouds, residuals: Floats) -> Any:
    """The median absolute deviation of the residuals, scaled to be 1 if their errors explain the core of them."""
    return _SD_PER_MAD * _medians(clouds, np.abs(residuals - clouds.by_row(_medians(clouds, residuals))))


def _medians(clouds: Clouds, values: Floats) -> Any:
    if clouds.is_single and clouds.sample.counts is None:
        return float(np.median(values))
    codes = np.repeat(np.arange(len(clouds.status)), np.diff(clouds.edges))
    middles = np.append(0.0, np.cumsum(clouds.counts))[clouds.edges[:-1]] + (clouds.n - 1) / 2
    return clouds.unpack(quantiles(values, clouds.counts, middles, codes)[None])[0]


def widest_spine(n: Any, df: Any) -> Any:
    """Points that scatter by their errors alone have a wider spine one time in twenty."""
    return sqrt(df / n) * (1 + 1.645 * _WIDTH_ERROR / sqrt(1.0 * n))


def spine_estimate(
    method: Method, line: Line, spine: Spine, extras: dict[str, Any], notes: dict[str, Any], **fields: Any
) -> "SpineEstimate":
    """With these extras and notes, and its own."""
    clouds: Clouds = fields["clouds"]
    df, sample = degrees_of_freedom(clouds.n, fields["anchor"]), clouds.sample
    width, widest = choose(df > 0, spine_width(clouds, spine.residuals), math.nan), widest_spine(clouds.n, df)
    extras = extras | {"spine_width": width}
    if clouds.is_single:
        extras["outlier_weights"] = sample.provenance.by_input_row(spine.weights)
    notes = notes | clouds.note(width > widest, _wide_spine_note, width, widest)
    own: dict[str, Any] = {"residuals": spine.residuals, "is_widened": False, "defaults": {"analytic": df < 1}}
    return SpineEstimate(method, sample, line, extras=extras, notes=notes, **own, **fields)


def _wide_spine_note(width: float, widest: float) -> str:
    return (
        f"Even the core of the points scatters more than their errors allow: the spine width is {width:.3g}, and "
        f"{widest:.3g} is the most that chance explains. If that scatter is real, this slope may be biased: "
        "fit intrinsic-scatter with `resistant=True`."
    )


def _analytic_limits(spread: Spread, level: float) -> Uncertainty:
    return symmetric(spread, t_quantile(level, math.inf)).unless(spread.failed > 0, _NO_SPINE)


@dataclass(frozen=True, eq=False, kw_only=True)
class SpineEstimate(YorkEstimate):
    residuals: Floats

    def own_interval(self, name: str, level: float) -> Uncertainty:
        return _analytic_limits(self._analytic, level)

    def published(self, level: float) -> Published:
        return Published("analytic", partial(_analytic_limits, self._analytic, level))

    def stand_ins(self) -> Sample:
        """Each far point is drawn in toward its place on the line, until its residual is at the corner."""
        weight, residual, in_u, in_v, _ = adjust(*self.points, *map(float, self.minimum[:3]))
        excess, sample = weight * residual * (1 - _weights(self.residuals)), self.sample
        x, y = sample.x - excess * in_u * self.frame.unit_x, sample.y - excess * in_v * self.frame.unit_y
        return Sample(sample.columns | {"x": for_kernels(x), "y": for_kernels(y)}, sample.variables, sample.provenance)

    def _refit_lines(self, counts: Floats, found: Floats) -> None:
        refits, rows = counts.shape
        edges, status = np.arange(refits + 1) * rows, np.zeros(refits, np.int8)
        search_each(np.tile(self.points, refits), counts.flatten(), edges, self.anchor is not None, status, found)

    @cached_property
    @np.errstate(all="ignore")
    def _analytic(self) -> Spread:
        """York's formula, over the points within the corner."""
        by_row, cos, is_inside = self.clouds.by_row, self.minimum.cos, np.abs(self.residuals) < CORNER
        weights, *_, along = adjust(*self.points, *map(by_row, self.minimum[:3]))
        weights, along = weights * is_inside, along - by_row(self.minimum.middle)
        total = np.float64(1) * self.total(weights)
        pivot = np.zeros_like(total) if self.anchor else self.total(weights * along) / total
        information = np.float64(1) * self.total(weights * (along - by_row(pivot)) ** 2)
        failed = 1 * (self.total(is_inside.astype(np.float64)) < self.n - self.df) | (information == 0)
        slope_se = self.frame.unit_slope / (cos * cos * np.sqrt(information))
        height_se = (self.anchor is None) * self.frame.unit_y / (abs(cos) * np.sqrt(total))
        found = Spread(slope_se, pivot * cos * self.frame.unit_x, height_se, failed)
        return found if self.is_batch else Spread(*map(float, found))

    def influence(self) -> Influence:
        """Whether a point is within the corner is smoothed over, since few may be where the spine is wide."""
        width = self.clouds.by_row(larger(self.extras["spine_width"], 1.0) * (1.0 * self.n) ** -0.2)
        above, below = (np.clip(self.residuals + side * width, -CORNER, CORNER) for side in (1, -1))
        return self._influence(_weights(self.residuals), (above - below) / (2 * width))

    def influence_sums(self, level: float) -> InfluenceSums:
        sums = super().influence_sums(level)
        return sums._replace(concentration=sums.concentration * SHARE_OF_LEVERAGE)
