"""Generalised least squares: York's line where the points share errors."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line, Points
from obliq.core.solver import CONSTANT_X, CONSTANT_Y, OUTCOMES, ROUNDING
from obliq.core.spread import Spread
from obliq.core.summary import summarise
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.data.sample import Sample
from obliq.data.variables import Variables
from obliq.errors import NoLine, ObliqError
from obliq.methods.alike import ComparedByValue
from obliq.methods.base import Anchor, Estimate, Method, degrees_of_freedom, parameter
from obliq.methods.dispersion import OVERDISPERSED, is_underdispersed, p_phrase, scaled_note
from obliq.methods.gls.matrices import Given, Matrices, is_zero
from obliq.methods.gls.search import search
from obliq.methods.point_errors import Frame
from obliq.methods.request import RESAMPLING, Request
from obliq.methods.weighting import Weighting


@dataclass(frozen=True, eq=False, kw_only=True)
class GLS(ComparedByValue, Method):
    """York's line for points that share errors, such as standards diluted from one stock. Its name is "gls".

    It minimises χ² = rᵀV⁻¹r over all angles, V being the covariance of the residuals r. With diagonal matrices it is
    `York`. The result also has `mswd`, `mswd_p_value` and `adjusted`.

    Parameters
    ----------
    x_cov, y_cov : array_like or path
        The covariances of the errors in x and in y, with a row and a column for each row of the data, in its order.
        A file is a table or a ``.npy`` array. Use 0 where a variable is exact. A row that is dropped or omitted leaves
        the matrices too, and NaN on a diagonal drops its row.
    xy_cov : array_like or path, optional
        Its row i and column j hold the covariance of the errors in x of point i and y of point j.

    See Also
    --------
    York : For errors that are independent from point to point.

    Notes
    -----
    The errors are assumed to be normal, and the only cause of scatter. The default interval is ``"analytic"``, which
    trusts the matrices. ``"scaled"`` multiplies the standard errors by √MSWD and uses Student's t, and is the default
    where χ² has p < 0.05. Points that share errors cannot be resampled. There may be at most 3,000 of them.

    References
    ----------
    ISO/TS 28037:2010. Determination and use of straight-line calibration functions.

    Examples
    --------
    A blank, known to ±0.3, was subtracted from every reading. That leaves the slope as it was, but not the intercept.

    >>> import numpy as np, obliq
    >>> x, y = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2.3, 3.6, 6.4, 7.7, 10.4, 11.8]
    >>> own = 0.3**2 * np.eye(6)
    >>> [round(obliq.fit(x, y, obliq.GLS(x_cov=0, y_cov=each)).intercept_se, 2) for each in (own, own + 0.3**2)]
    [0.28, 0.41]
    """

    x_cov: Any = parameter(None, "The covariance matrix of the errors in x: a file, or 0 if x is exact.", kind=str)
    y_cov: Any = parameter(None, "The covariance matrix of the errors in y: a file, or 0 if y is exact.", kind=str)
    xy_cov: Any = parameter(None, "A file of the covariances of the errors in x (rows) and y (columns).", kind=str)

    name = "gls"
    assumes = "the errors' covariances are known, within and between points, and explain all the scatter"
    intervals = ("analytic", "scaled")
    takes_anchor = takes_counts = knows_dependence = True

    @property
    def promises(self) -> tuple[str, ...]:
        return ("swap", "units", "shift")

    def __post_init__(self) -> None:
        if self.x_cov is None or self.y_cov is None:
            raise ObliqError(
                "gls needs `x_cov` and `y_cov`: matrices, or their files. Use 0 where a variable is exact."
            )
        for name in self.declared():
            if isinstance(value := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(value))
        self._given  # noqa: B018

    @cached_property
    def _given(self) -> Given:
        return Given.checked(self.x_cov, self.y_cov, self.xy_cov)

    @cached_property
    def per_point(self) -> dict[str, Any]:
        return {self._given.column: self._given.row_numbers()}

    @cached_property
    def parameters(self) -> dict[str, Any]:
        given = {name: value for name in self.declared() if (value := getattr(self, name)) is not None}
        return {
            name: 0.0 if is_zero(each) else each if isinstance(each, str) else "matrix" for name, each in given.items()
        }

    def request(self, interval: Any, level: Any = 0.95, resamples: Any = 1999, rng: Any = 0) -> Request:
        if interval not in (None, "auto", *self.intervals):
            reason = " Points that share errors cannot be resampled." * (interval in (*RESAMPLING, "serial"))
            raise ObliqError(f"gls has no interval {interval!r}.{reason} Choose analytic, scaled or None.")
        return super().request(interval, level, resamples, rng)

    def check(self, variables: Variables, anchor: Anchor) -> None:
        if variables.has_clusters:
            raise ObliqError("gls takes what the points share from its matrices. Leave out `cluster`, or use york.")

    def error_ellipses(self, sample: Sample) -> dict[str, Any]:
        x, y, shared = self._given.of(sample).variances()
        x_sd, y_sd = np.sqrt(x), np.sqrt(y)
        return {"x_sd": x_sd, "y_sd": y_sd, "corr": np.clip(shared / np.where(x * y > 0, x_sd * y_sd, 1.0), -1, 1)}

    def residual_covariance(self, sample: Sample, slopes: Any) -> Floats:
        return self._errors(sample).scaled(-slopes, 1.0).mixed(1.0, 1.0)

    def weighting(self, sample: Sample, line: Line) -> Weighting:
        covariance = self.residual_covariance(sample, line.slope)
        if not np.diagonal(covariance).all() or np.linalg.cond(covariance) > 1 / ROUNDING:
            raise NoLine(
                f"Along the slope {line.slope:g}, the matrices leave some combination of points with no error. "
                "Add each point's own variance to the diagonal of `y_cov`.",
                "exact points",
            )
        return Weighting(np.sqrt(np.diagonal(covariance)), "known", covariance, has_error_model=False)

    def _errors(self, sample: Sample) -> Matrices:
        """In the units of the line."""
        if sample.counts is not None and (sample.counts != 1).any():
            raise ObliqError("gls takes no `counts`. Give each repeat a row of its own, in the matrices too.")
        errors, pairs = self._given.of(sample), zip(sample.scales, (sample.x, sample.y), strict=True)
        if not sample.scales.log:
            return errors
        return errors.scaled(*(scale.forward_sd(np.ones(len(values)), scale.back(values)) for scale, values in pairs))

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        from scipy.special import chdtrc

        summarise(sample)  # This refuses values that cannot be squared.
        frame, errors = _frame(sample, anchor), self._errors(sample)
        points = np.array([(sample.x - frame.origin_x) / frame.unit_x, (sample.y - frame.origin_y) / frame.unit_y])
        for axis, values, matrix, status in zip("xy", points, errors, (CONSTANT_X, CONSTANT_Y), strict=False):
            if matrix is None and not values.any():
                raise NoLine(
                    f"{sample.describe(axis)} is constant and `{axis}_cov` is 0, so gls has no line. Check the column.",
                    OUTCOMES[status],
                )
        best = search(points, errors.scaled(1 / frame.unit_x, 1 / frame.unit_y), anchor is not None)

        cos, sin = math.cos(best.angle), math.sin(best.angle)
        slope = math.inf if abs(cos) < ROUNDING else 0.0 if abs(sin) < ROUNDING else sin / cos
        line = frame.line(best.middle * cos - best.distance * sin, best.middle * sin + best.distance * cos, slope)
        spread = Spread(best.angle_se / cos / cos * frame.unit_slope, 0.0, best.distance_se / abs(cos) * frame.unit_y)
        df = degrees_of_freedom(sample.n, anchor) or math.nan
        mswd, p_value = best.chi2 / df, float(chdtrc(df, best.chi2))
        adjusted = (
            sample.provenance.by_input_row(scale.back(origin + unit * values))
            for scale, origin, unit, values in zip(sample.scales, frame[:2], frame[2:], best.adjusted, strict=True)
        )
        notes = {
            f"The points scatter more than the matrices allow (MSWD {mswd:.3g}, {p_phrase(p_value)}). "
            "Look for a curve, an outlier, or a source of error that they leave out.": p_value < OVERDISPERSED,
            f"The errors are far too large for the scatter (MSWD {mswd:.3g}). Check that the matrices hold variances "
            "of 1σ in the units of the data, and not standard deviations.": is_underdispersed(mswd, p_value),
        }
        return _GLSEstimate(
            self,
            sample,
            line,
            anchor=anchor,
            extras={"mswd": mswd, "mswd_p_value": p_value, "adjusted": Points(*adjusted)},
            notes=notes,
            defaults={"scaled": p_value < OVERDISPERSED},
            spread=spread,
        )


def _frame(sample: Sample, anchor: Anchor) -> Frame:
    """Medians are used so that a wild point with a matching error costs no digits."""

    def unit(gaps: Floats) -> float:
        return float(np.median(gaps) or gaps.max() or 1.0)

    x, y = anchor or (float(np.median(sample.x)), float(np.median(sample.y)))
    return Frame(x, y, unit(np.abs(sample.x - x)), unit(np.abs(sample.y - y)))


@dataclass(frozen=True, eq=False, kw_only=True)
class _GLSEstimate(Estimate):
    spread: Spread

    def needs_spare_points(self, name: str) -> bool:
        return name != "analytic"

    def own_interval(self, name: str, level: float) -> Uncertainty:
        if name == "analytic":
            return symmetric(self.spread, t_quantile(level, math.inf))
        mswd = self.extras["mswd"]
        return symmetric(self.spread.times(mswd), t_quantile(level, self.df), {scaled_note(mswd): True})
