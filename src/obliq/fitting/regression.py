"""Fit one line, to data or to their summary."""

from dataclasses import replace
from typing import Any

from obliq.data.provenance import Missing, Provenance
from obliq.data.variables import Variables
from obliq.errors import ObliqError
from obliq.fitting.answers import Answers, Questions
from obliq.fitting.assembly import as_anchor, assemble
from obliq.fitting.moments import Moments
from obliq.fitting.result import Fit
from obliq.fitting.single import estimate_line, fit_rows, read_rows
from obliq.forks import survives_fork
from obliq.methods import as_method
from obliq.methods.base import Method, require_points
from obliq.methods.constraints import constrained
from obliq.methods.request import Interval, Rng


@survives_fork()
def fit(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    cluster: Any = None,
    time: Any = None,
    through: tuple[float, float] | None = None,
    through_sd: tuple[float, float] | None = None,
    slope: float | None = None,
    log: str | None = None,
    interval: Interval | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
    weights: None = None,
) -> Fit:
    """Fit a straight line to points whose x and y may both carry error.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`. Dates and durations are counted in days. If the values have astropy
        or pint units, the method's errors and `through` are converted to those.
    method : Method or str
        A method object, such as ``Deming(lam=4)``, or the name of one that needs no parameters, such as "orthogonal",
        "sma" or "theil-sen". There is no default: `compare_lines` helps to choose.
    data : mapping, data frame or path, optional
        A mapping of columns; a pandas, Polars, PyArrow, DuckDB or Dask table; or the path of a file, folder or glob.
    counts : array_like or str, optional
        How many times each point is repeated. They are whole numbers, not weights.
    omit : array_like or str, optional
        For each point, true or a reason in words to leave it out of the fit. Such rows are counted in `n_omitted`.
    cluster : array_like or str, optional
        For each point, the subject, species or site that it belongs to. The interval then allows for any dependence
        within a cluster, and takes the clusters as independent. The line is the same.
    time : array_like or str, optional
        Numbers or dates that give the points their order. Dates as x, or a pandas index of dates, do so unasked.
        The default interval looks for neighbours that move together in that order, and in the order of the rows.
    through : (float, float), optional
        A point (x, y), in the original units, that the line must pass through. It frees one degree of freedom.
    through_sd : (float, float), optional
        The standard deviations (1σ) of that point's x and y, if it is itself measured. It is then weighed against the
        other points, so the line passes near it, and the interval allows for its error.
    slope : float, optional
        A slope that is known, in log units under `log`. Only the line's height is fitted.
    log : {"x", "y", "xy"}, optional
        Fit the base-10 logarithm of these variables. Slope and intercept are then in log units.
    interval : str or None, default "auto"
        How the standard errors and confidence limits are found. A method's `intervals` lists those that it has.

        - "auto": the method's default, or "serial" where neighbours move together.
        - "serial": the default, widened by leaving out blocks of neighbouring points. Every method has it.
        - "robust": from an HC3 sandwich variance, or a median line's ranks, with allowance for uneven errors.
        - "hc3": estimate ± t·se from that variance, as in the textbooks, with none of the robust interval's care.
        - "exact": the textbook interval, which holds only for even, normal errors.
        - "analytic": the method's own formula. "scaled" is York's, multiplied by √MSWD.
        - "envelope": for York and the scatter model, limits widened to hold where the model is in doubt.
        - "rank": from the ranks of the slopes between pairs of points.
        - "jackknife": from the lines that each leave one point out.
        - "bootstrap", "bca": percentile, or bias-corrected and accelerated, limits from resampled points.
        - None: no interval, which is fastest.
    level : float, default 0.95
        The confidence level, between 0 and 1.
    resamples : int, default 1999
        How many resamples the bootstrap draws.
    rng : int, numpy.random.Generator or None, default 0
        The bootstrap's seed. The same seed gives the same limits, and None gives fresh ones.
    missing : {"drop", "raise"}, default "drop"
        Whether a row with NaN, None or a masked entry is left out and counted in `n_dropped`, or refused.
    weights : None
        Refused, since weights belong to the method: give ``YOnX(weights=…)``.

    Returns
    -------
    Fit
        The line and its uncertainty. Print it for a report, and read its `notes`.

    Raises
    ------
    ObliqError
        If an argument or a value cannot be used. It is a `NoLine` if the input is sound but determines no line.

    Notes
    -----
    Every method assumes that the true relation is straight. What it assumes about the errors is in its own docstring,
    and in the result's `assumes`.

    Examples
    --------
    >>> line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "orthogonal")
    >>> round(line.slope, 3), line.interval
    (1.994, 'robust')
    >>> plants = {"mass": [1, 10, 100], "area": [3, 300, 30000]}
    >>> round(fit("mass", "area", "sma", data=plants, log="xy").slope, 3)
    2.0
    """
    if weights is not None:
        raise ObliqError(
            'weights belong to the method. Give YOnX(weights=…) for relative weights, such as "1/x2" or a column; '
            "York for errors of known size; or `counts` for repeated points."
        )
    method = constrained(as_method(method), through, through_sd, slope)
    request = method.request(interval, level, resamples, rng)
    rows = read_rows(
        x, y, method, request, data=data, counts=counts, omit=omit, cluster=cluster, time=time, log=log, missing=missing
    )
    return fit_rows(rows, method, request, through)


@survives_fork()
def fit_and_ask(x: Any, y: Any, method: Method, questions: Questions, **arguments: Any) -> Answers:
    """`fit` with its arguments, and the answers to these questions. Their notes join the fit's."""
    through, through_sd, slope = (arguments.pop(name, None) for name in ("through", "through_sd", "slope"))
    method = constrained(method, through, through_sd, slope)
    asked = {name: arguments.pop(name) for name in ("level", "resamples", "rng") if name in arguments}
    request = method.request(arguments.pop("interval", "auto"), **asked)
    estimate = estimate_line(read_rows(x, y, method, request, **arguments), method, request, through)
    answers = Answers.of(questions, line := assemble(estimate, request, through), estimate)
    return replace(answers, fit=replace(line, notes=(*line.notes, *answers.notes)))


def fit_moments(
    moments: Moments,
    method: Method | str,
    *,
    through: tuple[float, float] | None = None,
    through_sd: tuple[float, float] | None = None,
    slope: float | None = None,
    interval: Interval | None = "auto",
    level: float = 0.95,
) -> Fit:
    """Fit a line from the count, means and covariance of the points alone.

    Parameters
    ----------
    moments : Moments
        The summary of the points.
    method : Method or str
        `YOnX`, `XOnY`, `Orthogonal`, `Oblique`, `Deming`, `SMA` or `Bisector`. The others need the points.
    through : (float, float), optional
        A point that the line must pass through.
    through_sd, slope : optional
        The errors of that point, or a slope that is known, as for `fit`.
    interval : {"auto", "exact", None}, default "auto"
        "auto" gives no interval here. "exact" assumes even, normal errors, and needs the true number of points.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Fit
        The line that `fit` would give on points with these moments.

    Examples
    --------
    >>> round(fit_moments(Moments.from_covariance([[1, 0.5], [0.5, 1]]), "x-on-y").slope, 12)
    2.0
    """
    method = as_method(method)
    if not isinstance(moments, Moments):
        raise ObliqError(f"moments is a {type(moments).__name__}. Make them with Moments.from_data or from_covariance.")
    if not method.is_from_moments:
        raise ObliqError(f"{method.name} needs the points themselves. Use fit on the data.")
    method = constrained(method, through, through_sd, slope)
    request = method.request(None if interval == "auto" else interval, level)
    if request.interval not in (None, "exact"):
        raise ObliqError(f'The {interval} interval needs the points themselves. Use fit, or `interval="exact"`.')
    anchor, cloud = as_anchor(through, moments.scales), moments.summary
    method.check(variables := Variables(scales=moments.scales), anchor)
    if not (cloud.x_ss or cloud.residual_ss):
        require_points(
            moments.n + (slope is not None),
            anchor,
            Provenance(n_dropped=moments.n_dropped, n_omitted=moments.n_omitted),
        )
    elif request.interval and moments.n == 1:
        raise ObliqError("An interval needs the number of points. Give n when making the moments.")
    estimate = method.estimate_moments(cloud, variables, anchor)
    result = assemble(estimate, request, through, cloud)
    return replace(result, n_dropped=moments.n_dropped, n_omitted=moments.n_omitted)
