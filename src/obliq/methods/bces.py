"""BCES: the classical lines, from moments with the known errors taken out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.solver import ROUNDING
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.data.sample import Sample
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Estimate, Influence, parameter
from obliq.methods.point_errors import Frame, PointErrorMethod
from obliq.threads import map_chunks

LINES = ("y-on-x", "x-on-y", "bisector", "orthogonal")


@dataclass(frozen=True, eq=False, kw_only=True)
class BCES(PointErrorMethod):
    """The `line` that the points would give without their measurement errors: one of LINES. It weights none."""

    line: str | None = parameter(None, "Which line.", kind=str, choices=LINES)

    name = "bces"
    assumes = "each point's errors are known; scatter beyond them is allowed"

    @property
    def promises(self) -> tuple[str, ...]:
        return ("units", "shift") if self.line in ("y-on-x", "x-on-y") else ("swap", "shift")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.line not in LINES:
            raise ObliqError(f"bces needs line (--line) to be one of {', '.join(LINES)}, not {self.line!r}.")

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        assert self.line is not None
        sample, cloud, frame, (u, v, x_error, shared, y_error), counts = self.measure(sample, anchor)
        middle = (0.0, 0.0) if anchor else (float(np.average(u, weights=counts)), float(np.average(v, weights=counts)))
        u, v = u - middle[0], v - middle[1]
        terms = np.array([u, v, u * u - x_error**2, v * v - shared**2 - y_error**2, u * v - x_error * shared])
        means = np.einsum("ij,j->i", terms, counts) / cloud.n
        _, _, x_var, y_var, covariance = means.tolist()
        for axis, variance, spared in (("x", x_var, "x-on-y"), ("y", y_var, "y-on-x")):
            if variance <= 0 and self.line != spared:
                raise NoLine(
                    f"The errors in {sample.describe(axis)} are as large as its whole spread, which leaves it no "
                    f"variance of its own, so the {self.line} line has no meaning. Check that {axis}_sd is 1σ.",
                    f"constant {axis}" if np.ptp(sample.columns[axis]) == 0 else "not determined",
                )
        if self.line != "y-on-x" and abs(covariance) <= ROUNDING * np.abs(terms[4]).mean():
            raise NoLine(
                f"x and y are uncorrelated, so the {self.line} line is not determined. Use y-on-x.", "uncorrelated"
            )

        slope, gradient = _line(self.line, frame.unit_slope, x_var, y_var, covariance)
        return _Estimate(
            self,
            sample,
            frame.line(*middle, float(slope)),
            anchor=anchor,
            gradient=gradient,
            kind=self.line,
            frame=frame,
            terms=terms,
            sums=means * cloud.n,
        )


def _line(kind: str, unit: float, x_var: Any, y_var: Any, covariance: Any) -> tuple[Any, tuple[Any, Any, Any]]:
    """The slope in a frame whose slope of 1 is truly `unit`, and its gradient in the three moments."""
    if kind == "y-on-x":
        slope = covariance / x_var
        return slope, (-slope / x_var, 0.0, 1 / x_var)
    if kind == "x-on-y":
        slope = y_var / covariance
        return slope, (0.0, 1 / covariance, -slope / covariance)
    (first, by_first), (second, by_second) = (_line(parent, unit, x_var, y_var, covariance) for parent in LINES[:2])
    if kind == "bisector":
        ratio = np.hypot(1, first * unit) / np.hypot(1, second * unit)
        slope = (first + ratio * second) / (1 + ratio)
        share = (np.hypot(1, slope * unit) / np.hypot(1, first * unit)) ** 2 / 2
        shares = share, share * ratio * ratio
    else:
        gap = second * unit - 1 / (first * unit)
        root = np.hypot(2, gap)
        steep = (np.abs(gap) + root) / 2  # The root that does not cancel; the other is its reciprocal.
        slope = np.sign(covariance) * np.where(gap * covariance > 0, steep, 1 / steep) / unit
        shares = np.abs(slope / first) / (np.abs(first * unit) * root), np.abs(slope) * (unit / root)
    x_part, y_part, cross_part = (shares[0] * a + shares[1] * b for a, b in zip(by_first, by_second, strict=True))
    return slope, (x_part, y_part, cross_part)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Estimate(Estimate):
    kind: str
    frame: Frame
    terms: Floats
    """Each point's u and v from the centre, and its three terms of the corrected moments."""
    sums: Floats
    gradient: tuple[Any, Any, Any]

    @property
    def worst_slope(self) -> float | None:
        return None if self.kind == "y-on-x" else 0.0

    def influence(self) -> Influence:
        u, v, slope = self.terms[0], self.terms[1], self.line.slope / self.frame.unit_slope
        turns = np.einsum("i,ij->j", self.gradient, self.terms[2:]) * (self.frame.unit_slope / self.n)
        lifts = np.zeros_like(u) if self.anchor else (v - slope * u) * (self.frame.unit_y / self.n)
        along = (u if self.kind == "y-on-x" else v if self.kind == "x-on-y" else slope * u + v) ** 2
        return Influence(turns, lifts, along / self.total(along))

    def own_interval(self, name: str, level: float) -> Uncertainty:
        """The published standard errors are too small unless many points share the spread evenly.

        They stay, and the limits are widened until the slope's margin is that of the jackknife with t on
        1/(1.4·(Σh² − 1.5/n)), h being a point's leverage. The constants keep simulated coverage close to 95 %
        (benchmarks/interval_coverage.py).
        """
        spread, concentration, *_ = self.influence_sums(level)
        if spread.slope_se == 0:
            return symmetric(spread, t_quantile(level, self.df))
        df = 1 / min(max(1.4 * (concentration - 1.5 / self.n), 1 / self.df), 1 / 1.5)
        slopes = self.leave_one_out().slope
        is_rough = not (has_line := np.isfinite(slopes)).all()
        left_out = Spread.of(Changes(np.where(has_line, slopes, 0.0), 0 * self.terms[0]), self.sample.counts)
        widening = max(left_out.as_jackknife(self.n).slope_se / spread.slope_se, 1.0)
        note = "The line rests on single points: without one of them there is none. Its limits are rough."
        return symmetric(spread, widening * t_quantile(level, 1 if is_rough else df), {note: is_rough})

    def refit(self, counts: Floats) -> Changes:
        return self._changes(np.einsum("ij,kj->ik", self.terms, counts) / counts.sum(axis=1))

    def leave_one_out(self) -> Changes:
        def work(rows: slice) -> Changes:
            return self._changes((self.sums[:, None] - self.terms[:, rows]) / (self.n - 1))

        return Changes(*np.concatenate(map_chunks(work, self.terms.shape[1], 1 << 14), axis=1))

    def _changes(self, means: Floats) -> Changes:
        u, v = (0.0, 0.0) if self.anchor else means[:2]
        x_var, y_var, covariance = means[2] - u * u, means[3] - v * v, means[4] - u * v
        valid = ((x_var > ROUNDING) | (self.kind == "x-on-y")) & ((y_var > ROUNDING) | (self.kind == "y-on-x"))
        with np.errstate(all="ignore"):
            slopes = np.where(valid, _line(self.kind, self.frame.unit_slope, x_var, y_var, covariance)[0], np.nan)
            return Changes(slopes * self.frame.unit_slope - self.line.slope, (v - slopes * u) * self.frame.unit_y)
