"""Fit one line, to data or to their summary."""

from dataclasses import replace
from typing import Any

from obliq.data.provenance import Missing, Provenance
from obliq.data.variables import Variables
from obliq.errors import ObliqError
from obliq.fitting.assembly import as_anchor, assemble
from obliq.fitting.moments import Moments
from obliq.fitting.result import Fit
from obliq.fitting.single import fit_rows, read_rows
from obliq.forks import survives_fork
from obliq.methods import as_method
from obliq.methods.base import Method, require_points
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
    through: tuple[float, float] | None = None,
    log: str | None = None,
    interval: Interval | None = "auto",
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
    request = method.request(interval, level, resamples, rng)
    rows = read_rows(x, y, method, request, data=data, counts=counts, omit=omit, log=log, missing=missing)
    return fit_rows(rows, method, request, through)


def fit_moments(
    moments: Moments,
    method: Method | str,
    *,
    through: tuple[float, float] | None = None,
    interval: Interval | None = "auto",
    level: float = 0.95,
) -> Fit:
    """Fit a line from a summary alone. There is no interval unless "exact" is asked for: the others need the rows.

    >>> round(fit_moments(Moments.from_covariance([[1, 0.5], [0.5, 1]]), "x-on-y").slope, 12)
    2.0
    """
    method = as_method(method)
    if not isinstance(moments, Moments):
        raise ObliqError(f"moments is a {type(moments).__name__}. Make them with Moments.from_data or from_covariance.")
    if not method.is_from_moments:
        raise ObliqError(f"{method.name} needs the points themselves. Use fit on the data.")
    request = method.request(None if interval == "auto" else interval, level)
    if request.interval not in (None, "exact"):
        raise ObliqError(f'The {interval} interval needs the points themselves. Use fit, or interval="exact".')
    anchor, cloud = as_anchor(through, moments.scales), moments.summary
    if not (cloud.x_ss or cloud.residual_ss):
        require_points(moments.n, anchor, Provenance(n_dropped=moments.n_dropped, n_omitted=moments.n_omitted))
    elif request.interval and moments.n == 1:
        raise ObliqError("An interval needs the number of points. Give n when making the moments.")
    result = assemble(method.estimate_moments(cloud, Variables(scales=moments.scales), anchor), request, through)
    return replace(result, n_dropped=moments.n_dropped, n_omitted=moments.n_omitted)
