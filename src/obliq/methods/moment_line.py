"""What the lines that need only a summary have in common."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from obliq.arrays import Floats
from obliq.core import solver
from obliq.core.line import Line
from obliq.core.solver import Rule, Solution, solve
from obliq.core.summary import LARGEST_SPREAD, SMALLEST_SPREAD, Summary, about, summarise
from obliq.data.sample import Sample
from obliq.errors import NoLine
from obliq.methods.base import RESAMPLING, Anchor, Changes, Estimate, Method, degrees_of_freedom, require_points
from obliq.methods.moment_refits import Lever, leave_one_out, refit_counted

_REFUSALS = {
    solver.ONE_PLACE: "x and y are both constant: all points are in one place, and any line through it fits. "
    "Check that these are the right columns.",
    solver.CONSTANT_X: "x is constant, so {name} has no line. The points lie on a vertical line, "
    "which orthogonal or x-on-y will give.",
    solver.CONSTANT_Y: "y is constant, so {name} has no line. The points lie on a horizontal line, "
    "which orthogonal or y-on-x will give.",
    solver.ALONG_CLOUD: "The points lie on one line parallel to the direction of projection, so {name} has no "
    "line. Choose another direction.",
    solver.UNCORRELATED: "x and y are uncorrelated (their covariance is 0), so the sign of the {name} slope is "
    "not determined. y-on-x will give the level line.",
    solver.ROUND: "The cloud is round: it has the shape of the errors that {name} assumes, so every line through "
    "its centre fits equally well. Check the error ratio, or use y-on-x.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class MomentEstimate(Estimate):
    """Of one cloud or, with arrays in place of numbers, of many."""

    method: "MomentLine"
    cloud: Summary
    """About the anchor, if there is one."""
    rule: Rule
    solution: Solution
    levers: tuple[Lever, ...] = ()

    def refit(self, sample: Sample, counts: Floats) -> Changes:
        rules = np.array([self.rule, *self.method.resampled_rules(sample, counts)], dtype=np.float64)
        changes = np.empty((2, len(counts)))
        refit_counted(sample.x, sample.y, counts, self.cloud, self.anchor is not None, rules, changes)
        return Changes(*changes)

    def leave_one_out(self, sample: Sample) -> Changes:
        return leave_one_out(sample, self.cloud, self.anchor, self.rule, self.levers)


@dataclass(frozen=True)
class MomentLine(Method):
    intervals: ClassVar[tuple[str, ...]] = ("robust", "exact", *RESAMPLING)
    has_error_model: ClassVar[bool] = True
    needs_ends: ClassVar[bool] = False

    @abstractmethod
    def rule(self, sample: Sample | None) -> Rule:
        """`sample` is None where there is only a summary."""

    def rules(self, sample: Sample | None, ends: Floats | None) -> tuple[Rule, tuple[Lever, ...]]:
        """The rule, and the points that it rests on. Given the ends of many clouds, both are of arrays."""
        return self.rule(sample), ()

    def resampled_rules(self, sample: Sample, counts: Floats) -> list[Rule]:
        """For a rule taken from the data: that of each row of counts."""
        return []

    def estimate(self, sample: Sample, anchor: Anchor) -> tuple[Sample, Estimate]:
        sample, cloud = summarise(sample)
        require_points(int(cloud.n), sample.n_dropped, anchor, sample.n_omitted)
        return sample, self.estimate_from(cloud, anchor, sample)

    def estimate_from(
        self, cloud: Summary, anchor: Anchor, sample: Sample | None, ends: Floats | None = None
    ) -> MomentEstimate:
        if anchor is not None:
            cloud = _anchored(cloud, anchor)
        rule, levers = self.rules(sample, ends)
        solution = solve(cloud, rule)
        if solution.status != solver.SOLVED:
            raise NoLine(_REFUSALS[solution.status].format(name=self.name), solver.OUTCOMES[solution.status])
        if cloud.x_ss and solution.cos and math.isinf(solution.slope):
            raise NoLine("The slope is too large for float64. Rescale x or y.", "out of range")

        n = int(cloud.n)
        freedom = degrees_of_freedom(n, anchor)
        scatter = math.sqrt(cloud.residual_ss / freedom) if freedom > 0 else math.nan
        reading_sd = partial(_reading_sd, scatter, solution.tilt) if self.has_error_model else None
        return MomentEstimate(
            line=Line(cloud.origin_x, cloud.origin_y, cloud.offset_x, cloud.offset_y, solution.slope),
            n=n,
            anchor=anchor,
            direction=None if math.isnan(solution.direction) else solution.direction,
            reading_sd=reading_sd,
            method=self,
            cloud=cloud,
            rule=rule,
            solution=solution,
            levers=levers,
        )


def _reading_sd(scatter: float, tilt: float, line: Line, x: Any) -> Any:
    """Readings at an observed x scatter about y on x, which parts from this line away from the centre."""
    return np.hypot(scatter, tilt * line.run_to(x))


def _anchored(cloud: Summary, anchor: tuple[float, float]) -> Summary:
    anchored = about(cloud, *anchor)
    gaps = cloud.origin_x - anchor[0], cloud.origin_y - anchor[1]
    for spread, gap in zip((anchored.x_spread, anchored.y_spread), gaps, strict=True):
        if gap and not SMALLEST_SPREAD <= spread / math.sqrt(cloud.n) <= LARGEST_SPREAD:
            raise NoLine(
                "The distances from the points to `through` cannot be squared in float64. Rescale both.", "out of range"
            )
    return anchored
