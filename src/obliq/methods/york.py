"""York regression: each point has its own error ellipse."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Points
from obliq.core.solver import ROUNDING
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.data.sample import Sample
from obliq.data.values import as_number
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Estimate, Method, degrees_of_freedom, parameter
from obliq.methods.point_errors import Measured, PointErrorMethod, as_no_line
from obliq.methods.request import RESAMPLING
from obliq.methods.york_search import Node, search

# Another minimum is a rival if its χ² is within this many MSWDs (at least 1) of the best: three standard errors.
_RIVAL_GAP = 9.0
_OVERDISPERSED = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class York(PointErrorMethod):
    """Minimises χ² = Σ residual²/(its variance), over all angles. With equal errors it is Deming's line.

    x_sd, y_sd and corr are each one number, a value for each point, or a column's name. `sigma=2` says that the
    errors are given as 2σ, and `percent=True` as percentages of the values. See `IntrinsicScatter` for points
    that scatter by more than their errors.
    """

    sigma: float = parameter(1.0, "2 if the errors are given as 2σ.")
    percent: bool = parameter(False, "The errors are percentages of the values.", kind=bool)

    name = "york"
    takes_replicates = True
    assumes = "each point's errors are known, and explain all the scatter"
    intervals = ("analytic", "scaled", *RESAMPLING)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "sigma", as_number(self.sigma, "sigma"))
        if self.sigma <= 0:
            raise ObliqError(f"sigma is {self.sigma:g}. Give 1 or 2: how many standard deviations the errors are.")
        if self.percent not in (True, False):
            raise ObliqError(f"percent is {self.percent!r}. Give True or False.")

    def reading(self) -> dict[str, Any]:
        return self.per_point | {"percent": self.percent}

    def standard_deviation(self, given: Floats, values: Floats) -> Floats:
        return (given * np.abs(values) / 100 if self.percent else given) / self.sigma

    def error_ellipses(self, sample: Sample) -> dict[str, Any]:
        if self.percent:
            is_zero = [scale.back(sample.columns[axis]) == 0 for axis, scale in zip("xy", sample.scales, strict=True)]
            is_exact = (is_zero[0] | (sample.columns["x_sd"] == 0)) & (is_zero[1] | (sample.columns["y_sd"] == 0))
            way_out = "A percentage of 0 leaves this point no error at all. Give absolute errors, or remove the row."
            for axis, zeros in zip("xy", is_zero, strict=True):
                sample.refuse_rows(is_exact & zeros & (sample.columns[f"{axis}_sd"] > 0), axis, "zero", way_out)
        return super().error_ellipses(sample)

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        measured = self.measure(sample, anchor)
        for row, axis in enumerate("xy"):
            if not measured.points[row].any():
                exact = self.scaled_errors(measured.sample)[row] == 0
                fault = (
                    "a percentage of zero" if self.percent and measured.sample.columns[f"{axis}_sd"].all() else "zero"
                )
                way_out = f"{axis} is constant, so the line runs where this point has no error. Give it one."
                with as_no_line(f"constant {axis}"):
                    measured.sample.refuse_rows(exact, f"{axis}_sd", fault, way_out)
        best, rival = search(measured.points, measured.counts, anchor is not None, _RIVAL_GAP)
        if math.isinf(best[1]):
            raise NoLine(
                "The points are all in one place, or their cloud is round, with the shape of their errors: "
                "every line through it fits equally well. Check the columns and the errors.",
                "round cloud" if measured.points[:2].any() else "one place",
            )
        return _describe(self, measured, anchor, best, rival)


@dataclass(frozen=True, eq=False, kw_only=True)
class YorkEstimate(Estimate):
    measured: Measured
    typical_direction: float
    spread: Spread

    def own_interval(self, name: str, level: float) -> Uncertainty:
        if name == "analytic":
            return symmetric(self.spread, t_quantile(level, math.inf))
        note = f"The standard errors are scaled by √MSWD = {math.sqrt(self.extras['mswd']):.3g}, and the limits use t."
        return symmetric(self.spread.times(self.extras["mswd"]), t_quantile(level, self.df), {note: True})

    @property
    def worst_slope(self) -> float:
        return self.typical_direction

    def refit(self, counts: Floats) -> Changes:
        frame, points = self.measured.frame, self.measured.points
        found = np.array([search(points, row, self.anchor is not None, 0.0)[0] for row in counts])
        cos, sin = np.cos(found[:, 0]), np.sin(found[:, 0])
        slopes = np.where(np.abs(cos) < ROUNDING, np.inf, sin / cos)
        heights = (found[:, 4] + sin * self.line.offset_x / frame.unit_x) / cos
        return Changes(slopes * frame.unit_slope - self.line.slope, heights * frame.unit_y - self.line.offset_y)


def _describe(method: Method, measured: Measured, anchor: Anchor, best: Node, rival: Node) -> YorkEstimate:
    from scipy.special import chdtrc

    sample, cloud, frame, (u, v, x_error, shared, y_error), counts = measured
    angle, chi2, _, _, distance = best
    cos, sin = math.cos(angle), math.sin(angle)
    first, second = cos * shared - sin * x_error, cos * y_error
    weights = 1 / (first * first + second * second + 1e-200)
    residuals = (cos * v - sin * u) - distance
    pulls = weights * residuals
    shift_u, shift_v = pulls * first * x_error, pulls * (first * shared + second * y_error)
    weights *= counts
    total = float(weights.sum())
    along = cos * (u - shift_u) + sin * (v - shift_v)
    middle = 0.0 if anchor else float((weights * along).sum()) / total
    leverage = float((weights * (along - middle) ** 2).sum())

    # The centre is the weighted mean of the adjusted points, where height and slope are uncorrelated.
    slope = math.inf if abs(cos) < ROUNDING else 0.0 if abs(sin) < ROUNDING else sin / cos
    line = frame.line(middle * cos - distance * sin, middle * sin + distance * cos, slope)
    if not v.any():
        line = line._replace(offset_y=0.0)
    slope_se = frame.unit_slope / (cos * cos * math.sqrt(leverage)) if leverage else math.inf
    height_se = 0.0 if anchor else frame.unit_y / (abs(cos) * math.sqrt(total))

    freedom = degrees_of_freedom(int(cloud.n), anchor)
    mswd, p_value = (chi2 / freedom, float(chdtrc(freedom, chi2))) if freedom else (math.nan, math.nan)
    notes = []
    if p_value < _OVERDISPERSED:
        notes.append(
            f"The points scatter more than their errors allow (MSWD {mswd:.3g}, p = {p_value:.2g}). "
            "If that scatter is real, this slope may be biased: fit intrinsic-scatter."
        )
    if rival[1] <= chi2 + _RIVAL_GAP * max(chi2 / cloud.n, 1):
        notes.append(
            f"χ² has a rival minimum at the slope {math.tan(rival[0]) * frame.unit_slope:.4g}: {rival[1]:.4g} "
            f"against {chi2:.4g}. The data hardly choose between the two lines, which the interval may not show."
        )
    adjusted = (
        sample.scales.x.back(sample.x - shift_u * frame.unit_x),
        sample.scales.y.back(sample.y - shift_v * frame.unit_y),
    )
    statistics: dict[str, Any] = {
        "mswd": mswd,
        "mswd_p_value": p_value,
        "adjusted": Points(*map(sample.provenance.by_input_row, adjusted)),
        "chi2_shares": sample.provenance.by_input_row(counts * pulls * residuals / (chi2 or math.inf)),
    }
    toward_u, toward_v = (weights * first * x_error).sum(), (weights * (first * shared + second * y_error)).sum()
    return YorkEstimate(
        method,
        sample,
        line,
        anchor=anchor,
        extras=statistics,
        notes=dict.fromkeys(notes, True),
        defaults={"scaled": p_value < _OVERDISPERSED},
        spread=Spread(slope_se, 0.0, height_se),
        measured=measured,
        typical_direction=float(toward_v / toward_u) * frame.unit_slope if toward_u else math.inf,
    )
