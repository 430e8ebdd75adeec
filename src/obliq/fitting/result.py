"""The result of one fit."""

import math
from dataclasses import dataclass, field
from typing import Any

from obliq.arrays import Floats
from obliq.core.line import Line, Points
from obliq.core.summary import Summary
from obliq.core.uncertainty import Uncertainty
from obliq.data.scales import Scales
from obliq.data.values import as_number
from obliq.errors import ObliqError
from obliq.fitting.band import Band as Band
from obliq.fitting.moments import Moments
from obliq.fitting.plain import public_fields
from obliq.fitting.predictions import Predictions
from obliq.fitting.projections import Projections
from obliq.fitting.significance import Inversion, LineTest
from obliq.methods.base import Published, ReadingSd

PER_ROW = ("adjusted", "chi2_shares", "outlier_weights")
EXTRAS_WITH_FIELDS = ("mswd", "mswd_p_value", "scatter", "scatter_ci", *PER_ROW)


@dataclass(frozen=True, kw_only=True)
class Fit(Predictions, Projections):
    """The line y = intercept + slope·x, and how far it can be trusted. `fit` returns one; print it for a report.

    Attributes
    ----------
    slope, intercept : float
        The line. A vertical one has an infinite slope and a NaN intercept.
    slope_se, intercept_se, slope_intercept_cov : float
        Their standard errors and covariance. They are NaN without an interval.
    slope_ci, intercept_ci : (float, float)
        Their confidence limits, low first. An interval that reaches the vertical is (-inf, inf).
    center : (float, float)
        A point on the line, among the data unless `through` was given.
    r : float
        Pearson's correlation of the points as measured, unweighted; under `log`, of their logarithms.
        With upper or lower limits, it is that of `true_moments`.
    pivot : float
        The x at which the line's slope and height are uncorrelated, where its standard error is least.
    height, height_se : float
        The line's y there, and its standard error. All three are NaN if the fit has no standard errors.
    direction : float or None
        The slope along which points are projected onto the line, or None if the method has no such slope.
    mswd, mswd_p_value : float or None
        York's χ² over its degrees of freedom, and the chance of one as large if the stated errors are all the scatter.
    adjusted : Points or None
        York's estimate of each true point. It follows the input's rows, with NaN where one was dropped.
    chi2_shares : ndarray or None
        Each row's fraction of York's χ², in the same order.
    outlier_weights : ndarray or None
        With `resistant`, how much each row counted, from 0 to 1, in the same order.
    true_moments : Moments or None
        The cloud of the true values, in the line's units, from a method that estimates it.
    scatter, scatter_ci : float, (float, float) or None
        From `IntrinsicScatter`, the standard deviation of the true y about the line, and its limits.
    extras : dict
        Further results by name, such as "spine_width", or those of a method from outside the package.
    n, n_dropped, n_omitted : int
        The number of points used (repeats included), of incomplete rows, and of rows that `omit` marked.
    n_clusters : int or None
        With `cluster`, how many clusters the interval rests on.
    effective_n : float or None
        With the serial interval, about how many independent points the data are worth.
    method, assumes, parameters : str, str, dict
        The method's name, what it assumes about the errors, and what it was given, such as lam.
    interval, level : str or None, float
        The kind of interval that was used, and its confidence level.
    failed_resamples : int or None
        How many of the bootstrap's resamples had no line.
    log, through, through_sd
        As given to `fit`.
    slope_is_known : bool
        Whether `slope` was given, so that only the height was fitted.
    x_name, y_name : str
        The names of the variables.
    x_unit, y_unit : str or None
        Their units, if the data had any. Every number here is a plain number in those units.
    notes : tuple of str
        What a reader should know about this fit.

    Notes
    -----
    Under `log`, slope, intercept, direction and residuals are in log₁₀ units. Predictions and points, including
    `center` and `through`, are in the original units.

    Examples
    --------
    >>> from obliq import fit
    >>> line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "y-on-x")
    >>> print(f"{line.intercept:.2f} + {line.slope:.2f} x, from {line.n} points")
    0.05 + 1.99 x, from 5 points
    """

    method: str
    assumes: str
    parameters: dict[str, Any] = field(hash=False)
    slope: float
    intercept: float
    slope_se: float = math.nan
    intercept_se: float = math.nan
    slope_intercept_cov: float = math.nan
    slope_ci: tuple[float, float] = (math.nan, math.nan)
    intercept_ci: tuple[float, float] = (math.nan, math.nan)
    center: tuple[float, float]
    direction: float | None
    mswd: float | None = None
    mswd_p_value: float | None = None
    scatter: float | None = None
    scatter_ci: tuple[float, float] | None = None
    adjusted: Points | None = field(default=None, repr=False, compare=False)
    chi2_shares: Floats | None = field(default=None, repr=False, compare=False)
    outlier_weights: Floats | None = field(default=None, repr=False, compare=False)
    true_moments: Moments | None = field(default=None, repr=False, compare=False)
    extras: dict[str, Any] = field(hash=False)
    n: int
    n_dropped: int
    n_omitted: int
    n_clusters: int | None = None
    effective_n: float | None = None
    interval: str | None
    level: float
    failed_resamples: int | None
    log: str | None
    through: tuple[float, float] | None
    through_sd: tuple[float, float] | None = None
    slope_is_known: bool = False
    x_name: str
    y_name: str
    x_unit: str | None
    y_unit: str | None
    notes: tuple[str, ...]
    _scales: Scales = field(repr=False, compare=False)
    _line: Line = field(repr=False)
    _uncertainty: Uncertainty = field(repr=False, compare=False)
    _reading_sd: ReadingSd | None = field(repr=False, compare=False)
    _cloud: Summary = field(repr=False, compare=False)
    _df: int = field(repr=False)
    _published: Published | None = field(repr=False, compare=False)

    @property
    def r(self) -> float:
        """Pearson's correlation of the points. It is NaN if x or y is constant."""
        return Moments(self._cloud).r

    @property
    def pivot(self) -> float:
        """The x at which slope and height are uncorrelated, in the original units."""
        if not self.slope_se < math.inf:
            return math.nan
        run = self._uncertainty.pivot
        return float(self._scales.x.back(self._line.center[0] + run)) if run else self.center[0]

    @property
    def height(self) -> float:
        """The line's y at the pivot, in the original units."""
        return math.nan if math.isnan(self.pivot) else float(self.predict(self.pivot))

    @property
    def height_se(self) -> float:
        """The standard error of `height`."""
        return math.nan if math.isnan(self.pivot) else float(self.band(self.pivot).se)

    def test(self, *, slope: float | None = None, intercept: float | None = None) -> LineTest:
        """Test a slope, an intercept or both, such as those that a theory gives.

        Parameters
        ----------
        slope, intercept : float, optional
            The values to test. Under `log` they are in log₁₀ units, like the fit's own.

        Returns
        -------
        LineTest
            Its `p_value` for one value is below 1 − `level` just when that value is outside the fit's interval,
            whatever its kind. For both it is that of a joint test, which allows for their correlation.

        Examples
        --------
        >>> from obliq import fit
        >>> line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "y-on-x", interval="exact")
        >>> print(f"{line.test(slope=2).p_value:.2f}")
        0.88
        """
        if slope is None and intercept is None:
            raise ObliqError("There is nothing to test. Give a slope, an intercept or both.")
        slope = None if slope is None else as_number(slope, "The slope to test")
        intercept = None if intercept is None else as_number(intercept, "The intercept to test")
        if math.isnan(self.slope_ci[0]):
            raise ObliqError("A test needs an interval, and this fit has none. Choose an `interval`, or add points.")
        if intercept is not None and self._line.is_vertical:
            raise ObliqError("The line is vertical, so it has no intercept to test. Swap x and y.")
        if slope is not None and self.slope_is_known:
            raise ObliqError("The slope was given, not fitted, so it cannot be tested. Leave out `slope` to test it.")
        is_anchored = self.through and not any(self.through_sd or ())
        if intercept is not None and is_anchored and (slope is not None or self._line.center[0] == 0):
            raise ObliqError(
                "`through` fixes the line's height, so only its slope is left to test. Test that alone, or leave "
                "`through` out."
            )
        is_grouped = bool(self.n_clusters or self.effective_n)
        df = self.n_clusters - 1 if self.n_clusters else self._df
        return Inversion(self._line, self._uncertainty, 1 - self.level, max(df, 1), is_grouped).test(slope, intercept)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain Python values.

        Returns
        -------
        dict
            By name, with a list for each pair. `true_moments` and the values for each row are left out.

        Examples
        --------
        >>> from obliq import fit
        >>> line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "y-on-x")
        >>> line.to_dict()["method"]
        'y-on-x'
        """
        return public_fields(self) | {name: getattr(self, name) for name in ("r", "pivot", "height", "height_se")}

    def __str__(self) -> str:
        from obliq.show.text import describe_fit

        return describe_fit(self)

    def _repr_html_(self) -> str:
        from obliq.show.notebook import fit_html

        return fit_html(self)
