"""The default interval of the moment lines: an HC3-style sandwich, with fewer degrees of freedom under leverage.

Let F and R be a point's whitened coordinates along and across the line, so that ΣF² = ΣR² = 1. To first
order, a point turns any moment line by a mix of two scores, F·R and (R² − F²)/2, and lifts it by R.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import BISECTING, ERROR_ELLIPSE, ROUNDING, SOLVED, Solution, solve
from obliq.core.stack import load
from obliq.core.summary import Summary
from obliq.data.sample import Sample
from obliq.elementwise import anywhere, choose, hypot, larger, smaller, sqrt
from obliq.intervals.arc import UNSETTLED_DIRECTION, slope_per_turn, solution_margins
from obliq.intervals.jackknife import jackknife
from obliq.intervals.uncertainty import CERTAIN, Uncertainty, t_quantile
from obliq.kernels import accumulate, formula, kernel
from obliq.methods.moment_line import MomentEstimate
from obliq.threads import map_chunks

_UNSETTLED_SIGN = (
    "The data do not settle the slope's sign: the trend is weak, or too few points carry it. "
    "So the interval is unbounded."
)

# Where one point holds all but this share of the spread, its residual is rounding, and only a refit will do.
_LEAST_SLACK = 1e-6

Mix = tuple[Any, Any]
# F and R per unit of run and of residual from y on x; then the leverage that the centre leaves for the slope.
Frame = tuple[float, float, float, float, float]


class Scores(NamedTuple):
    """Sums over the points of products of the scores p = F·R, q = (R² − F²)/2 and R, each over 1 − leverage."""

    pp: float
    pq: float
    qq: float
    pr: float
    qr: float
    rr: float
    concentration: float
    """Σh², h = F² being a point's share of the spread along the line."""

    @property
    def has_slack(self) -> Any:
        """A point with no slack has q near 1/(2·slack)."""
        return self.qq < _LEAST_SLACK**-2

    def variance(self, mix: Mix, most: int) -> tuple[Any, Any]:
        """Of the turn that this mix gives, with its degrees of freedom."""
        p, q = mix
        variance, even = p * p * self.pp + 2 * p * q * self.pq + q * q * self.qq, (p * p + q * q) / most
        # In rounded data all the scatter may sit at the centre, where it turns nothing. That is chance, not certainty.
        variance = choose(variance < ROUNDING * even, even, variance)
        return variance, leverage_freedom(self.concentration, variance / even, most)


# One pass over the rows, which gives the scores in each of these frames.
ScorePass = Callable[[list[Frame]], list[Scores]]


@formula
def _point_scores(x: float, y: float, cloud: Summary, frame: Frame) -> tuple[float, float, float, float]:
    """p, q and r, and the point's share of the spread along the line."""
    run = (x - cloud.origin_x) - cloud.offset_x
    residual = ((y - cloud.origin_y) - cloud.offset_y) - cloud.slope * run
    along, across = frame[0] * run + frame[1] * residual, frame[2] * run + frame[3] * residual
    share = along * along
    inflation = 1 / (frame[4] - share)
    return along * (across * inflation), 0.5 * (across * across - share) * inflation, across * inflation, share


@kernel
def _sum_scores(
    x: Floats, y: Floats, counts: Floats | None, cloud: Summary, frame: Frame
) -> tuple[float, float, float, float, float, float, float]:
    pp = pq = qq = pr = qr = rr = concentration = 0.0
    for i in range(len(x)):
        p, q, r, share = _point_scores(x[i], y[i], cloud, frame)
        count = 1.0 if counts is None else counts[i]
        pp = accumulate(pp, count * p * p)
        pq = accumulate(pq, count * p * q)
        qq = accumulate(qq, count * q * q)
        pr = accumulate(pr, count * p * r)
        qr = accumulate(qr, count * q * r)
        rr = accumulate(rr, count * r * r)
        concentration = accumulate(concentration, count * share * share)
    return pp, pq, qq, pr, qr, rr, concentration


@kernel
def sum_span_scores(
    x: Floats, y: Floats, counts: Floats | None, starts: Indexes, stops: Indexes, stack: Floats, frames: Floats
) -> Floats:
    """`frames` has a row for each cloud, and so has the result. A cloud whose frame is NaN is passed over."""
    sums = np.zeros((len(stack), 7))
    for k in range(len(stack)):
        start, stop = starts[k], starts[k] if math.isnan(frames[k, 0]) else stops[k]
        cloud, frame = load(stack, k), (frames[k, 0], frames[k, 1], frames[k, 2], frames[k, 3], frames[k, 4])
        if counts is None:
            found = _sum_scores(x[start:stop], y[start:stop], None, cloud, frame)
        else:
            found = _sum_scores(x[start:stop], y[start:stop], counts[start:stop], cloud, frame)
        for field in range(7):
            sums[k, field] = found[field]
    return sums


def robust(estimate: MomentEstimate, sample: Sample, level: float) -> Uncertainty:
    def score(frame: Frame) -> Scores:
        parts = map_chunks(lambda rows: _sum_scores(*sample.chunk(rows), estimate.cloud, frame), len(sample.x))
        return Scores(*(parts[0] if len(parts) == 1 else np.sum(parts, axis=0).tolist()))

    return robust_from(
        estimate, lambda frames: [*map(score, frames)], partial(jackknife, estimate, sample, level), level
    )


def robust_from(
    estimate: MomentEstimate, score: ScorePass, refit: Callable[[float], Uncertainty], level: float
) -> Uncertainty:
    """Of one line. `refit` gives the jackknife on so many degrees of freedom."""
    if estimate.cloud.residual_ss == 0:
        return CERTAIN
    (scores,) = score([own_frame(estimate)])
    if not scores.has_slack:
        return refit(freedom_without_slack(scores, estimate.degrees_of_freedom))
    return sandwich(estimate, scores, [solve(estimate.cloud, lever.rule) for lever in estimate.levers], score, level)


def freedom_without_slack(scores: Scores, most: int) -> Any:
    return leverage_freedom(scores.concentration, 1.0, most)


def sandwich(
    estimate: MomentEstimate, scores: Scores, turned: list[Solution], rescore: ScorePass, level: float
) -> Uncertainty:
    """For one line or many. `turned` holds the solution under each lever's rule."""
    cloud, solution, mix = estimate.cloud, estimate.solution, _turn_mix(estimate)
    variance, freedom = scores.variance(mix, estimate.degrees_of_freedom)
    t = t_quantile(level, freedom)
    turn_variance, covariance = _through_rule(estimate, turned, mix)
    turn_variance = larger(turn_variance + variance, 0.0)
    covariance = covariance + mix[0] * scores.pr + mix[1] * scores.qr
    below, above = solution_margins(solution, t * sqrt(turn_variance))
    # A line whose rule comes from the data leaps from one sign to the other at r = 0.
    leaps = estimate.rule.kind != ERROR_ELLIPSE or estimate.levers
    is_unsettled = _sign_is_unsettled(estimate, scores, rescore, level) if leaps else False
    cautions = {UNSETTLED_DIRECTION: choose(is_unsettled, False, below == math.inf), _UNSETTLED_SIGN: is_unsettled}
    margins = choose(is_unsettled, math.inf, below), choose(is_unsettled, math.inf, above)

    height_per_score = 0.0 if estimate.anchor else sqrt(cloud.residual_ss) / solution.cos / cloud.n
    lean = covariance / choose(turn_variance == 0, math.inf, turn_variance)
    height_se = height_per_score * sqrt(larger(scores.rr - lean * covariance, 0.0))
    pivot = -lean * height_per_score / slope_per_turn(solution)
    slope_se = slope_per_turn(solution) * sqrt(turn_variance)
    return Uncertainty(slope_se, margins, pivot, height_se, t * height_se, cautions=cautions)


def leverage_freedom(concentration: Any, unevenness: Any, most: Any) -> Any:
    """Degrees of freedom of a sandwich variance that is `unevenness` times what even errors would give.

    A sandwich rests on about 1/Σh² points. That count alone is too cautious where the far points are no
    noisier than the rest, and not cautious enough where they are. Concentration beyond that of normal levels,
    3/n, always counts, since a few far points can have small residuals by chance. The constants keep simulated
    coverage closest to 95 % (benchmarks/interval_coverage.py).
    """
    reciprocal = larger(concentration * smaller(0.9 * unevenness**1.5, 1.75), 0.9 * (concentration - 3 / most))
    return 1 / larger(smaller(reciprocal, 1 / 1.5), 1 / most)


def _sign_is_unsettled(estimate: MomentEstimate, scores: Scores, rescore: ScorePass, level: float) -> Any:
    """Whether the robust test of y on x or that of x on y, each with its own leverage, finds no slope."""
    base, unit, most = estimate.cloud.slope, estimate.solution.unit, estimate.degrees_of_freedom
    # No line's score exceeds (F² + R²)/2, nor its leverage twice that. This bound spares most data another pass.
    reach = sqrt(scores.pp + scores.qq)
    in_doubt = abs(base) * (0.5 - 2 * reach) <= unit * reach * t_quantile(level, smaller(most, 1.5))
    if not anywhere(in_doubt):
        return in_doubt
    sd_ratio, doubtful = hypot(base, unit), choose(in_doubt, 1.0, math.nan)
    frames = [_frame(estimate, doubtful, 0.0), _frame(estimate, doubtful * base / sd_ratio, unit / sd_ratio)]
    is_unsettled = False
    for own in rescore(frames):
        variance, freedom = own.variance((1.0, 0.0), most)
        margin = unit * t_quantile(level, freedom) * sqrt(variance)
        is_unsettled = is_unsettled | choose(own.has_slack, abs(base) <= margin, True)
    return in_doubt & is_unsettled


def own_frame(estimate: MomentEstimate) -> Frame:
    return _frame(estimate, estimate.solution.cos, estimate.solution.sin)


def _frame(estimate: MomentEstimate, cos: Any, sin: Any) -> Frame:
    cloud = estimate.cloud
    per_x, per_residual = 1 / cloud.x_spread, 1 / sqrt(cloud.residual_ss)
    along, across = (cos * per_x, sin * per_residual), (-sin * per_x, cos * per_residual)
    return *along, *across, 1.0 if estimate.anchor else 1 - 1 / cloud.n


def _mix_of_line(fit: Solution, cos: float, sin: float) -> Mix:
    """F·R in the frame of another line, whose whitened unit vector is (cos, sin), in terms of p and q."""
    cos_gap, sin_gap = cos * fit.cos + sin * fit.sin, sin * fit.cos - cos * fit.sin
    return cos_gap * cos_gap - sin_gap * sin_gap, 2 * cos_gap * sin_gap


def _turn_mix(estimate: MomentEstimate) -> Mix:
    """A point's influence on the whitened turn τ."""
    solution, base = estimate.solution, estimate.cloud.slope
    if estimate.rule.kind != BISECTING:
        return 1 / (1 - solution.roundness), 0.0
    # The bisector's angle moves by half as much as each of its parents', and dθ = dm/(1 + m²).
    sd_ratio = hypot(base, solution.unit)
    r, reach = base / sd_ratio, solution.cos * hypot(1, solution.slope)
    first, second = (reach / hypot(1, base)) ** 2 / 2, (reach / hypot(r, sd_ratio)) ** 2 / 2
    y_on_x, x_on_y = _mix_of_line(solution, 1.0, 0.0), _mix_of_line(solution, r, solution.unit / sd_ratio)
    return first * y_on_x[0] + second * x_on_y[0], first * y_on_x[1] + second * x_on_y[1]


def _through_rule(estimate: MomentEstimate, turned: list[Solution], mix: Mix) -> tuple[Any, Any]:
    """What a rule that rests on a few points adds to the variance of τ, and to its covariance with the lift."""
    fit, variance, covariance = estimate.solution, 0.0, 0.0
    for lever, other in zip(estimate.levers, turned, strict=True):
        counts = (other.status == SOLVED) & np.isfinite(lever.x)
        turn = fit.sin * other.cos - fit.cos * other.sin
        p, q, r, _ = _point_scores(lever.x, lever.y, estimate.cloud, own_frame(estimate))
        variance = variance + choose(counts, turn * (turn + 2 * (mix[0] * p + mix[1] * q)), 0.0)
        covariance = covariance + choose(counts, turn * r, 0.0)
    return variance, covariance
