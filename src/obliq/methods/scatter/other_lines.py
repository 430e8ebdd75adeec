"""The true cloud's lines other than y on x. The one solver finds them, and their errors follow from the cloud's."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.arc import UNSETTLED_DIRECTION, Arc
from obliq.core.line import Line
from obliq.core.solver import ERROR_ELLIPSE, SOLVED, Rule, Solution
from obliq.core.spread import Changes, Spread
from obliq.core.stack import anchor_each, new_stack, solve_each
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.elementwise import choose
from obliq.methods.base import Anchor, InfluenceSums
from obliq.methods.scatter.kernels import BASE, COVARIANCE, SCATTER_INFORMATION
from obliq.methods.scatter.likelihood import SCATTER_VARIANCE, SLOPE, X_VARIANCE
from obliq.methods.scatter.line import ScatterEstimate, constant_scatter, reading_scatter

# Each parameter is moved by this share of its scale, and by twice that, which gives a derivative to about ten digits.
_NUDGE = 1e-5
_MOVES = np.hstack([np.zeros((5, 1)), np.eye(5), 2 * np.eye(5)])[:, :, None]
_UNSETTLED_SIGN = "The data do not settle the slope's sign, so the interval is unbounded."


@np.errstate(all="ignore")
def other_line(base: ScatterEstimate, rule: Rule, anchor: Anchor, across: str | None) -> "OtherLine":
    """From y on x, fitted with no anchor. `across` names a further measure of the scatter: horizontal or orthogonal."""
    clouds, frame, results = base.clouds, base.frame, base.fits.results
    x_variance, slope = results[X_VARIANCE], results[SLOPE] + results[BASE + 1]
    y_variance = results[SCATTER_VARIANCE] + slope * slope * x_variance
    y_variance[y_variance == 0] = 1.0
    steps = _NUDGE * np.array([*np.sqrt([x_variance, y_variance, y_variance / x_variance]), x_variance, y_variance])
    solutions, lifts, scatters = _solved(base, rule, anchor, results[:COVARIANCE, None] + _MOVES * steps[:, None])
    moved = np.array([lifts / frame.unit_y, solutions.slope / frame.unit_slope])
    moved -= moved[:, :1]
    solution = Solution(*(each[0] for each in solutions))
    clouds.status[:] = np.where(clouds.status == SOLVED, solution.status, clouds.status)
    per_rise = 1 / np.hypot(1.0 * (across == "orthogonal"), solution.slope)
    numbers = [solution.slope, solution.direction, scatters[0], scatters[0] * per_rise, *Arc.of(solution)]
    slope, direction, scatter, other, *arc = clouds.unpack(np.array(numbers))
    line = base.line._replace(slope=slope) if anchor is None else Line(*anchor, 0.0, 0.0, slope)
    return OtherLine(
        base.method,
        base.fits.stand_ins(line) if math.isfinite(np.sum(slope)) else base.sample,
        line,
        anchor=anchor,
        reading_sd=partial(constant_scatter, reading_scatter(scatter, base.fits, frame, False)),
        true_cloud=base.true_cloud,
        extras={**base.extras, "scatter": scatter} | ({f"{across}_scatter": other} if across else {}),
        notes=base.notes,
        frame=frame,
        fits=base.fits,
        _paths=base._paths,
        base=base,
        rule=rule,
        arc=Arc(*arc),
        conjugate=direction,
        gradients=(4 * moved[:, 1:6] - moved[:, 6:]) / (2 * steps),
        **clouds.as_fields(),
    )


@np.errstate(all="ignore")
def _solved(base: ScatterEstimate, rule: Rule, anchor: Anchor, parameters: Floats) -> tuple[Any, Floats, Floats]:
    """The lines, their heights above the centre of `base`, and the vertical scatter of the true points about each.

    The parameters have the shape 5 × variants × clouds.
    """
    frame, (base_height, base_slope), shape = base.frame, base.fits.results[BASE : BASE + 2], parameters.shape[1:]
    mean_x, height, slope, x_variance, variance = parameters
    mean_y = (base_height + base_slope * mean_x + (height + slope * mean_x)) * frame.unit_y
    mean_x = mean_x * frame.unit_x
    slope, stack = (base_slope + slope) * frame.unit_slope, new_stack(math.prod(shape), "F")
    # With no scatter at all the whitened frame would have no unit.
    least, x_variance = np.maximum(variance, 1e-40 * x_variance) * frame.unit_y**2, x_variance * frame.unit_x**2
    fields = 1.0, frame.origin_x, frame.origin_y, mean_x, mean_y, x_variance, slope, least
    for field, values in zip(stack.T.reshape(-1, *shape), fields, strict=True):
        field[:] = values
    if anchor is not None:
        anchor_each(stack, *anchor)
    found = Solution._make(np.reshape(each, shape) for each in solve_each(stack, rule, 0))
    if anchor is None:
        lift = (mean_y - base.line.offset_y) - found.slope * (mean_x - base.line.offset_x)
        return found, lift, np.sqrt(least + found.tilt**2 * x_variance) * (variance > 0)
    miss = (frame.origin_y - anchor[1] + mean_y) - found.slope * (frame.origin_x - anchor[0] + mean_x)
    return found, np.zeros(shape), np.sqrt(least + (found.slope - slope) ** 2 * x_variance + miss * miss)


@dataclass(frozen=True, eq=False, kw_only=True)
class OtherLine(ScatterEstimate):
    base: ScatterEstimate
    rule: Rule
    arc: Arc
    conjugate: Any
    gradients: Floats
    """Of the height at the centre and of the slope, in the frame: 2 × 5 parameters × clouds."""

    @property
    def worst_slope(self) -> float | None:
        return 0.0 if math.isnan(self.conjugate) else self.conjugate

    @cached_property
    def _rivals(self) -> list[tuple[ScatterEstimate, Line, str]]:
        """These lines need the whole cloud, which a rival may lack. So they are taken to move as y on x does."""
        return [] if self.anchor else self.base._rivals

    @cached_property
    def _responses(self) -> list[Any]:
        covariance = self.fits.results[COVARIANCE:BASE].reshape(5, 5, -1)
        return self.clouds.unpack(np.einsum("ajc,jkc->akc", self.gradients, covariance).reshape(10, -1))

    @cached_property
    @np.errstate(all="ignore")
    def _covariance(self) -> list[Any]:
        results, gradients = self.fits.results, self.gradients
        found = np.einsum("akc,bkc->abc", np.reshape(self._responses, (2, 5, -1)), gradients)
        # A scatter of 0 was held there, but a larger one would turn this line.
        by_scatter = gradients[:, SCATTER_VARIANCE]
        found += by_scatter * by_scatter[:, None] * (results[SCATTER_VARIANCE] == 0) / results[SCATTER_INFORMATION]
        return self.clouds.unpack(found[(0, 0, 1), (0, 1, 1)])

    def _is_sign_open(self, quantile: Any) -> Any:
        """SMA and the bisector leap from one sign to the other where y on x is level."""
        base = self.base
        is_level = abs(base.line.slope) <= quantile * base._spread.slope_se
        return is_level & (self.rule.kind != ERROR_ELLIPSE and self.anchor is None)

    def _limits(self, spread: Spread, quantile: Any) -> Uncertainty:
        margins = self.arc.margins(quantile * spread.slope_se / self.arc.slope_per_turn)
        is_open = self._is_sign_open(quantile)
        notes = {UNSETTLED_DIRECTION: choose(is_open, False, margins[0] == math.inf), _UNSETTLED_SIGN: is_open}
        below, above = (choose(is_open, math.inf, each) for each in margins)
        return replace(symmetric(spread, quantile, notes), slope_margins=(below, above))

    def influence_sums(self, level: float) -> InfluenceSums:
        unbounded = {_UNSETTLED_SIGN: self._is_sign_open(t_quantile(level, self._spare))}
        return super().influence_sums(level)._replace(arc=self.arc, unbounded=unbounded)

    def _find_widest(self, level: float) -> tuple[Uncertainty, Any, Any]:
        """The errors grow as those of y on x do."""
        (widest, *shifts), fitted, own = self.base._widest(level), self.base._analytic(level), self._spread
        with np.errstate(all="ignore"):
            ratios = np.array([[widest.slope_se], [widest.se_at(own.pivot)]]).reshape(2, -1)
            ratios /= np.array([[fitted.slope_se], [fitted.se_at(own.pivot)]]).reshape(2, -1)
        turn, lift = self.clouds.unpack(ratios)
        spread = Spread(own.slope_se * turn, own.pivot, own.height_se * lift)
        slope_shift, height_shift = (0.0, 0.0) if self.anchor else shifts
        return self._limits(spread, t_quantile(level, self._spare)), slope_shift, height_shift

    def refit(self, counts: Floats) -> Changes:
        solution, lift, _ = _solved(self.base, self.rule, self.anchor, self.fits.refit(counts)[:, :, None])
        return Changes(solution.slope[:, 0] - self.line.slope, lift[:, 0])

    @np.errstate(all="ignore")
    def extra_limits(self, level: float) -> dict[str, Any]:
        """The scatter about y on x at its limits, carried to this line, with the error that the slope adds."""
        base, scatter, cases = self.base, self.extras["scatter"], self.fits.results[:COVARIANCE, None].repeat(3, axis=1)
        ends = np.reshape(base.extra_limits(level)["scatter_ci"], (2, -1))
        steeper = t_quantile(level, self._spare) * base._spread.slope_se / self.frame.unit_slope
        cases[SCATTER_VARIANCE, :2] = (ends / self.frame.unit_y) ** 2
        cases[SLOPE, 2] += np.copysign(steeper, base.line.slope)
        found = _solved(base, self.rule, self.anchor, cases)[2]
        logs = np.log(found / scatter)
        found = np.where(scatter > 0, scatter * np.exp(np.hypot(logs[:2], logs[2]) * [[-1], [1]]), found[:2])
        return {"scatter_ci": tuple(self.clouds.unpack(np.where(np.isinf(ends), ends, found)))}
