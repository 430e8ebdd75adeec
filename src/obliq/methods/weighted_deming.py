"""Deming regression for errors in proportion to the level."""

import math
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.arc import Arc
from obliq.core.line import Line
from obliq.core.solver import SOLVED, error_rule, solve
from obliq.core.spread import Changes, Spread
from obliq.core.summary import about, summarise, summarise_rows
from obliq.data.sample import Sample
from obliq.data.values import as_number, for_kernels
from obliq.data.variables import Variables
from obliq.errors import NoLine, ObliqError
from obliq.kernels import accumulate, kernel
from obliq.methods.base import Anchor, Estimate, Influence, InfluenceSums, Method, degrees_of_freedom, parameter
from obliq.methods.point_errors import as_no_line
from obliq.methods.request import RESAMPLING

_MOST_ROUNDS = 1000
_SETTLED = 1e-13

# At the true point (X, Y), the standard deviations are a·X + b·Y in x and c·X + d·Y in y.
ErrorModel = tuple[float, float, float, float]
# A point on the line, and its slope.
Trial = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class WeightedDeming(Method):
    """Each variable has a constant coefficient of variation.

    `WeightedDeming(x_cv=0.03, y_cv=0.05)` is free of units, and only the ratio of the two matters.
    `WeightedDeming(lam=…)` is Linnet's form, for x and y in the same units, with lam = var(y error)/var(x error).
    """

    x_cv: float | None = parameter(None, "The coefficient of variation of x.")
    y_cv: float | None = parameter(None, "The coefficient of variation of y.")
    lam: float | None = parameter(None, "var(y error)/var(x error), in place of the two errors.")

    name = "weighted-deming"
    assumes = "errors in a known ratio, and in proportion to the level"
    intervals = ("robust", *RESAMPLING)
    takes_anchor = takes_counts = takes_replicates = True

    @property
    def promises(self) -> tuple[str, ...]:
        return ("swap", "units") if self.lam is None else ("swap",)

    def __post_init__(self) -> None:
        given = [field.name for field in fields(self) if getattr(self, field.name) is not None]
        if given not in (["x_cv", "y_cv"], ["lam"]):
            raise ObliqError(
                "weighted-deming needs the errors in one of two forms: x_cv and y_cv (--x-cv, --y-cv), or, for "
                "columns in the same units, lam = var(y error)/var(x error) (--lam)."
            )
        for name in given:
            object.__setattr__(self, name, value := as_number(getattr(self, name), name, infinite=name == "lam"))
            if value < 0:
                raise ObliqError(f"{name} is negative ({value:g}). Give a value from 0 up.")
        if self.x_cv == self.y_cv == 0:
            raise ObliqError("x_cv and y_cv are both 0, so they have no ratio. Give at least one a positive value.")

    def _model(self, unit_slope: float) -> ErrorModel:
        if self.lam is None:
            assert self.x_cv is not None and self.y_cv is not None  # noqa: PT018
            model = self.x_cv, 0.0, 0.0, self.y_cv
        else:  # Both errors follow the level (λX + Y)/(1 + λ).
            of_x, of_y = (1.0, 0.0) if math.isinf(self.lam) else (self.lam / (1 + self.lam), 1 / (1 + self.lam))
            level = max(of_x, of_y * unit_slope)
            x_sd, y_sd, of_x, of_y = (
                math.sqrt(of_y),
                math.sqrt(of_x) / unit_slope,
                of_x / level,
                of_y * unit_slope / level,
            )
            model = x_sd * of_x, x_sd * of_y, y_sd * of_x, y_sd * of_y
        size = max(model)
        return model[0] / size, model[1] / size, model[2] / size, model[3] / size

    def check(self, variables: Variables, anchor: Anchor) -> None:
        if variables.scales.log:
            raise ObliqError("A constant CV is a constant error in the logarithm. With log, use deming and lam.")

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        cloud = summarise(sample)[1]
        for axis in "xy":
            way_out = "Errors in proportion to the level need positive levels. Remove the row, or use deming."
            sample.refuse_rows(sample.columns[axis] <= 0, axis, "not positive", way_out)
        if cloud.x_ss == 0 and anchor is None:
            raise NoLine(
                f"{sample.describe('x')} is constant, so weighted-deming has no line. Check the column.", "constant x"
            )
        unit_x, unit_y = (math.ldexp(1.0, math.frexp(values.mean())[1]) for values in (sample.x, sample.y))
        points, model = np.array([sample.x / unit_x, sample.y / unit_y]), self._model(unit_y / unit_x)
        counts = np.ones(len(sample.x)) if sample.counts is None else sample.counts.copy()
        start = _start(points, counts, model, anchor and (anchor[0] / unit_x, anchor[1] / unit_y))
        levels = points.copy()
        trial = _settle(points, counts, model, anchor is not None, start, levels)
        if math.isnan(trial[2]):
            raise NoLine(
                "The weights of weighted-deming did not settle, so there is no answer. The trend may be too weak, "
                "or low values far from the line. Use deming or passing-bablok.",
                "no convergence",
            )
        way_out = "An error cannot be in proportion to that. Remove the row, or use deming."
        with as_no_line("not determined"):
            sample.refuse_rows(
                np.minimum(*_sds(model, *levels)) < 0, "x", "fitted at a level that is not positive", way_out
            )

        line = Line(trial[0] * unit_x, trial[1] * unit_y, 0.0, 0.0, trial[2] * unit_y / unit_x)
        weights = 1 / _residual_variance(model, trial[2], *levels)
        residuals = (points[1] - trial[1]) - trial[2] * (points[0] - trial[0])
        scale = math.sqrt((counts * weights * residuals**2).sum() / (degrees_of_freedom(cloud.n, anchor) or math.nan))
        return WeightedEstimate(
            self,
            sample,
            line,
            anchor=anchor,
            direction=None
            if self.lam is None
            else -self.lam / line.slope
            if line.slope and self.lam < math.inf
            else math.inf,
            reading_sd=partial(_reading_sd, model, scale, unit_x, unit_y),
            state=Settled(points, counts, model, trial, levels, weights, residuals, unit_x, unit_y),
        )


class Settled(NamedTuple):
    """The fixed point, in units of (unit_x, unit_y)."""

    points: Floats
    counts: Floats
    model: ErrorModel
    trial: Trial
    levels: Floats
    """The fitted true points."""
    weights: Floats
    residuals: Floats
    unit_x: float
    unit_y: float

    @property
    def sds(self) -> tuple[Floats, Floats]:
        return _sds(self.model, *self.levels)


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedEstimate(Estimate):
    state: Settled

    def influence(self) -> Influence:
        return self._linearised()[0]

    def influence_sums(self, level: float) -> InfluenceSums:
        (slope, height, leverage), arc = self._linearised()
        if arc.slope_per_turn == 0:
            return InfluenceSums(Spread(0.0, 0.0, 0.0), 0.0)
        if arc.roundness >= 1:
            return InfluenceSums(Spread(math.inf, 0.0, math.inf), 0.0)
        spread = Spread.of(Changes(slope, height), self.sample.counts)
        unevenness = (spread.slope_se / arc.slope_per_turn * (1 - arc.roundness)) ** 2 * self.df
        return InfluenceSums(spread, self.total(leverage * leverage), unevenness, arc)

    def _linearised(self) -> tuple[Influence, Arc]:
        """From the two estimating equations. To first order the weights are independent of the residuals."""
        state, total = self.state, self.total
        weights, residuals, (x_sd, y_sd), slope = state.weights, state.residuals, state.sds, state.trial[2]
        scores, unit_slope = weights * residuals, state.unit_y / state.unit_x
        shifts = scores * slope * x_sd * x_sd
        along = (state.points[0] - state.trial[0]) + shifts
        information = total(weights * along * along)
        arc = Arc(
            math.sqrt(total(scores * residuals) / information) * unit_slope,
            math.copysign(math.sqrt(total(weights * shifts * shifts) / information), slope),
            total(weights * (scores * x_sd * y_sd) ** 2) / information,
        )
        leverage, per_weight = weights * along * along / information, 0.0 if self.anchor else 1 / total(weights)
        remainder = 1 - leverage - weights * per_weight
        scores = scores / np.where(remainder < 1e-12, np.nan, remainder)
        turns = scores * along * (unit_slope / (information * (1 - arc.roundness) or math.nan))
        return Influence(turns, scores * per_weight * state.unit_y, leverage), arc

    def refit(self, counts: Floats) -> Changes:
        state, (pivot, height, slope) = self.state, self.state.trial
        anchored = self.anchor is not None
        trials = [_settle(state.points, row, state.model, anchored, state.trial, state.levels.copy()) for row in counts]
        pivots, heights, slopes = np.array(trials).T
        lifts = (heights - height) + slopes * (pivot - pivots)
        return Changes((slopes - slope) * (state.unit_y / state.unit_x), lifts * state.unit_y)


def _sds(model: ErrorModel, x: Any, y: Any) -> tuple[Any, Any]:
    return model[0] * x + model[1] * y, model[2] * x + model[3] * y


def _residual_variance(model: ErrorModel, slope: float, x: Any, y: Any) -> Any:
    x_sd, y_sd = _sds(model, x, y)
    return y_sd * y_sd + (slope * x_sd) ** 2


def _reading_sd(model: ErrorModel, scale: float, unit_x: float, unit_y: float, line: Line, x: Any) -> Any:
    variance = _residual_variance(model, line.slope * unit_x / unit_y, x / unit_x, line.y_at(x) / unit_y)
    return scale * unit_y * np.sqrt(variance)


def _start(points: Floats, counts: Floats, model: ErrorModel, anchor: Anchor) -> Trial:
    """Deming's line, weighted by the observed levels."""
    weights = counts / _residual_variance(model, 1.0, *points)
    cloud = summarise_rows(*map(for_kernels, (points[0], points[1], weights)))
    x_sd, y_sd = _sds(model, cloud.origin_x + cloud.offset_x, cloud.origin_y + cloud.offset_y)
    if anchor is not None:
        cloud = about(cloud, *anchor)
    solution = solve(cloud, error_rule(x_sd, 0.0, y_sd))
    slope = solution.slope if solution.status == SOLVED else math.nan
    return cloud.origin_x + cloud.offset_x, cloud.origin_y + cloud.offset_y, slope


_point_sds = kernel(_sds)


@kernel
def _settle(points: Floats, counts: Floats, model: ErrorModel, anchored: bool, trial: Trial, levels: Floats) -> Trial:
    """Solve ΣW·e = ΣW·e·X = 0, where the fitted X and the weight W of each residual e depend on the line.

    `levels` holds the fitted points, from a first guess to the answer. The slope is NaN if they do not settle.
    """
    x, y, level_x, level_y = points[0], points[1], levels[0], levels[1]
    pivot, height, slope = trial
    for rounds in range(_MOST_ROUNDS):
        total = moment = spread = lift = torque = blur = scatter = motion = 0.0
        for i in range(len(x)):
            residual = (y[i] - height) - slope * (x[i] - pivot)
            x_sd, y_sd = _point_sds(model, level_x[i], level_y[i])
            along = (x[i] - pivot) + residual * slope * x_sd * x_sd / (y_sd * y_sd + (slope * x_sd) ** 2)
            motion = accumulate(motion, counts[i] * abs((pivot + along) - level_x[i]))
            level_x[i], level_y[i] = pivot + along, height + slope * along
            x_sd, y_sd = _point_sds(model, pivot + along, height + slope * along)
            each = 1 / (y_sd * y_sd + (slope * x_sd) ** 2)
            weight = counts[i] * each
            total = accumulate(total, weight)
            moment = accumulate(moment, weight * along)
            spread = accumulate(spread, weight * along * along)
            lift = accumulate(lift, weight * residual)
            torque = accumulate(torque, weight * residual * along)
            scatter = accumulate(scatter, weight * residual * residual)
            blur = accumulate(blur, weight * (each * residual * x_sd * y_sd) ** 2)
        middle = 0.0 if anchored else moment / total
        rest = spread - middle * moment
        if not rest > 1e-14 * spread:
            break
        # Part of the fitted points' spread is their own error; Newton's step leaves it out, as far as is safe.
        turn = (torque - middle * lift) / max(rest - blur, rest / 2)
        rise = 0.0 if anchored else lift / total
        steady = abs(rise) <= _SETTLED * abs(height) and motion <= 10 * _SETTLED * len(x)
        if steady and abs(turn) <= _SETTLED * (abs(slope) + math.sqrt(scatter / rest)):
            return pivot + middle, height + rise + slope * middle, slope + turn
        damping = 1.0 if rounds < 40 else 0.3
        pivot, height, slope = pivot + middle, height + damping * rise + slope * middle, slope + damping * turn
    return math.nan, math.nan, math.nan
