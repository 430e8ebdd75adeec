"""Fit one line, to data or to their summary."""

from dataclasses import replace
from typing import Any

from obliq.core.moments import Moments
from obliq.core.tally import summarise_any
from obliq.data.parts import Parts
from obliq.data.sample import Missing, Sample
from obliq.data.scales import LINEAR, Scales
from obliq.data.units import unit_name
from obliq.errors import ObliqError
from obliq.fitting.reading import find_rows
from obliq.fitting.result import Fit
from obliq.forks import survives_fork
from obliq.intervals import Request, Rng, measure
from obliq.methods import as_method
from obliq.methods.base import Anchor, Estimate, Method, require_points
from obliq.methods.moment_line import MomentLine

VERTICAL_NOTE = "The line is vertical, so its slope is infinite and it has no intercept."


@survives_fork()
def fit(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    through: tuple[float, float] | None = None,
    log: str | None = None,
    interval: str | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
) -> Fit:
    """Fit a straight line. There is no default method: `compare_lines` helps to choose one.

    Args:
        x, y: values, or names of columns in `data`. If they have units, errors and `through` are converted to those.
        method: a method object, such as `Deming(lam=4)`, or a name, such as "orthogonal".
        data: a mapping of columns, a data frame, or the path of a file, a folder or a glob.
        counts: whole numbers of repeats of each point.
        omit: for each point, true or a reason in words to leave it out of the fit. It is counted in `n_omitted`.
        through: a point (x, y), in the original units, that the line must pass through.
        log: "x", "y" or "xy", to fit the base-10 logarithm of those variables.
        interval: "auto" for the method's default, another that the method has, or None.
        level: the confidence level.
        resamples, rng: for the bootstrap, how many, and a seed or NumPy Generator.
        missing: "drop" leaves out incomplete rows and counts them; "raise" names the first.

    >>> line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "orthogonal")
    >>> round(line.slope, 3), line.interval
    (1.994, 'robust')
    """
    method = as_method(method)
    request = Request.of(method, interval, level, resamples, rng)
    can_stream = request.can_stream(method)
    rows = find_rows(x, y, method, can_stream, data=data, counts=counts, omit=omit, log=log, missing=missing)
    if isinstance(rows, Sample):
        sample, estimate = method.estimate_for(rows, as_anchor(through, rows.scales), request.interval, request.level)
        return report(method, estimate, sample, request, through)
    assert isinstance(method, MomentLine)
    anchor = as_anchor(through, rows.selection.scales)
    outline, cloud, ends = summarise_any(rows, method.needs_ends)
    require_points(int(cloud.n), outline.n_dropped, anchor, outline.n_omitted)
    return report(method, method.estimate_from(cloud, anchor, outline, ends), outline, request, through, rows)


def fit_moments(
    moments: Moments,
    method: Method | str,
    *,
    through: tuple[float, float] | None = None,
    interval: str | None = "auto",
    level: float = 0.95,
) -> Fit:
    """Fit a line from a summary alone. There is no interval unless "exact" is asked for: the others need the rows.

    >>> round(fit_moments(Moments.from_covariance([[1, 0.5], [0.5, 1]]), "x-on-y").slope, 12)
    2.0
    """
    method = as_method(method)
    if not isinstance(moments, Moments):
        raise ObliqError(f"moments is a {type(moments).__name__}. Make them with Moments.from_data or from_covariance.")
    if not isinstance(method, MomentLine):
        raise ObliqError(f"{method.name} needs the points themselves. Use fit on the data.")
    interval = None if interval == "auto" else interval
    request = Request.of(method, interval, level)
    if interval not in (None, "exact"):
        raise ObliqError(f'The {interval} interval needs the points themselves. Use fit, or interval="exact".')
    through = moments.scales.point(through)
    anchor, cloud = as_anchor(through, LINEAR), moments.summary
    if not (cloud.x_ss or cloud.residual_ss):
        require_points(moments.n, moments.n_dropped, anchor, moments.n_omitted)
    elif interval and moments.n == 1:
        raise ObliqError("An interval needs the number of points. Give n when making the moments.")
    result = report(method, method.estimate_from(cloud, anchor, None), None, request, through)
    scales = moments.scales
    return replace(
        result, n_dropped=moments.n_dropped, n_omitted=moments.n_omitted, **scales.unit_names, _scales=scales
    )


def as_anchor(through: Any, scales: Scales) -> Anchor:
    if (point := scales.point(through)) is None:
        return None
    x, y = point
    return float(scales.x.forward(x, "through")), float(scales.y.forward(y, "through"))


def report(
    method: Method,
    estimate: Estimate,
    sample: Sample | None,
    request: Request,
    through: Any,
    parts: Parts | None = None,
) -> Fit:
    """Measure an estimate's uncertainty, and put the two in the user's terms."""
    request = request.resolved(method, estimate)
    uncertainty = measure(estimate, sample, request, parts)
    statistics = estimate.statistics
    if request.interval and estimate.degrees_of_freedom > 0:
        statistics = statistics | estimate.statistics_at(request.level)
    line = estimate.line
    scales, labels, notes = (LINEAR, {}, ()) if sample is None else (sample.scales, sample.labels, sample.notes)
    notes += estimate.notes

    if line.is_vertical:
        notes += (VERTICAL_NOTE,)
    through = scales.point(through)
    center_x, center_y = line.center
    return Fit(
        method=method.name,
        parameters=method.parameters.copy(),
        slope=line.slope,
        intercept=line.intercept,
        **uncertainty.coefficients(line),
        center=through or (float(scales.x.back(center_x)), float(scales.y.back(center_y))),
        direction=estimate.direction,
        n=estimate.n,
        n_dropped=0 if sample is None else sample.n_dropped,
        n_omitted=0 if sample is None else sample.n_omitted,
        interval=request.interval,
        level=request.level,
        failed_resamples=uncertainty.failed_resamples,
        log=scales.log,
        through=through,
        x_name=labels.get("x", "x"),
        y_name=labels.get("y", "y"),
        x_unit=unit_name(scales.x.unit),
        y_unit=unit_name(scales.y.unit),
        notes=notes + uncertainty.all_notes,
        _scales=scales,
        _line=line,
        _uncertainty=uncertainty,
        _reading_sd=estimate.reading_sd,
        _degrees_of_freedom=estimate.degrees_of_freedom,
        **statistics,
    )
