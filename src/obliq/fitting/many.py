"""Fit many lines: one for each group, or for each line of an array."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from obliq.data.frames import FrameKind
from obliq.data.grid import SeriesArray
from obliq.data.parts import Parts
from obliq.data.provenance import Missing
from obliq.errors import ObliqError
from obliq.fitting.answers import Questions
from obliq.fitting.assembly import as_anchor, settings
from obliq.fitting.batch import Job
from obliq.fitting.collector import Collector
from obliq.fitting.fits import NUMBERS, Fits
from obliq.fitting.layouts import Axis, Groups, GroupsInParts, Layout
from obliq.fitting.single import read_rows
from obliq.forks import survives_fork
from obliq.methods import as_method
from obliq.methods.base import Method
from obliq.methods.constraints import constrained
from obliq.methods.request import Interval, Rng
from obliq.words import counted

if TYPE_CHECKING:
    import polars as pl


@survives_fork(groups=True)
def fit_groups(
    x: Any,
    y: Any,
    method: Method | str,
    by: Any = None,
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
    ask: Questions | None = None,
) -> Fits:
    """Fit one line for each group of points.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        The method of every line.
    by : array_like, str, list or mapping
        A key for each point (text, numbers or dates) or a column's name, or a list or mapping of several. It is
        required. Rows with no key are left out, with a note.
    data : mapping, data frame or path, optional
        The table that holds the named columns.
    counts, omit : array_like or str, optional
        How many times each point is repeated, and which points to leave out.
    cluster, time : array_like or str, optional
        Which points belong together, or their order in time.
    through : (float, float), optional
        A point that every line must pass through.
    through_sd, slope : optional
        The errors of that point, or a slope that is known. The lines are then fitted one by one, which is slower.
    log : {"x", "y", "xy"}, optional
        Fit the base-10 logarithm of these variables.
    interval : str or None, default "auto"
        The kind of confidence interval: "auto" for the method's default, or None for none.
    level : float, default 0.95
        The confidence level.
    resamples, rng : optional
        The bootstrap's number of resamples (1999), and its seed (0).
    missing : {"drop", "raise"}, default "drop"
        Whether incomplete rows are left out or refused.
    ask : Questions, optional
        Values to read off each line, and tests of it. The lines are then fitted one by one.

    Returns
    -------
    Fits
        One line for each key, in the order of its `keys`. A group with no line has NaN, and `status` says why.

    See Also
    --------
    fit : The shared arguments in full.
    compare_groups : Test whether the lines differ.

    Examples
    --------
    >>> fits = fit_groups([1, 2, 3, 1, 2, 1], [2, 4, 6, 5, 8, 7], "orthogonal", by=list("aaabbc"))
    >>> fits.keys.tolist(), fits.slope.tolist(), fits.status.tolist()
    (['a', 'b', 'c'], [2.0, 3.0, nan], ['ok', 'ok', 'too few points'])
    """
    from obliq.data.keys import as_text, doubts_about

    job = as_job(method, through, through_sd, slope, ask, interval, level, resamples, rng)
    if by is None:
        raise ObliqError("fit_groups needs by: a key for each point, or a column's name. For one line, use fit.")
    request = None if job.fits_singly else job.request
    columns = {"counts": counts, "omit": omit, "cluster": cluster, "time": time}
    rows = read_rows(x, y, job.method, request, data=data, log=log, missing=missing, by=by, **columns)
    job.method.check(rows.variables, as_anchor(through, rows.variables.scales))
    layout = (
        GroupsInParts(rows, job.needs_rows, job.method.needs_ends)
        if isinstance(rows, Parts)
        else Groups(rows, job.needs_rows or job.method.needs_ends)
    )
    keys, n_keyless = layout.keys, layout.n_keyless
    if n_keyless and not len(keys):
        raise ObliqError("by is missing in every row, so there are no groups. Check that it is the right column.")
    keys = as_text(keys)
    notes: tuple[str, ...] = (f"Left out {counted(n_keyless, 'row')} with no key.",) if n_keyless else ()
    notes += doubts_about(keys)

    def name_of(index: int) -> str:
        return "Group " + ", ".join(map(str, keys.row(index)))

    return fit_all(job, layout, name_of, FrameKind.of(data, x, y), notes, keys)


@survives_fork()
def fit_axis(
    x: Any,
    y: Any,
    method: Method | str,
    axis: int = -1,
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
    ask: Questions | None = None,
) -> Fits:
    """Fit one line to each series along an axis of an array, such as each pixel's time series.

    Parameters
    ----------
    x, y : array_like or str
        The arrays, or their names in `data`. They broadcast, except that a one-dimensional one lies along the axis.
    method : Method or str
        The method of every line.
    axis : int, default -1
        The axis along which the points of one line lie.
    data : mapping, data frame or path, optional
        The table that holds the named columns.
    counts, omit : array_like or str, optional
        How many times each point is repeated, and which points to leave out.
    cluster, time : array_like or str, optional
        Which points belong together, or their order in time.
    through : (float, float), optional
        A point that every line must pass through.
    through_sd, slope : optional
        The errors of that point, or a slope that is known. The lines are then fitted one by one, which is slower.
    log : {"x", "y", "xy"}, optional
        Fit the base-10 logarithm of these variables.
    interval : str or None, default "auto"
        The kind of confidence interval: "auto" for the method's default, or None for none.
    level : float, default 0.95
        The confidence level.
    resamples, rng : optional
        The bootstrap's number of resamples (1999), and its seed (0).
    missing : {"drop", "raise"}, default "drop"
        Whether incomplete rows are left out or refused.
    ask : Questions, optional
        Values to read off each line, and tests of it. The lines are then fitted one by one.

    Returns
    -------
    Fits
        Its arrays have the shape of the other axes. A series with no line has NaN, and `status` says why.

    See Also
    --------
    fit : The shared arguments in full.

    Examples
    --------
    >>> fit_axis([1, 2, 3], [[2, 4, 6], [9, 6, 3]], "y-on-x").slope.tolist()
    [2.0, -3.0]
    """
    job = as_job(method, through, through_sd, slope, ask, interval, level, resamples, rng)
    columns = {"counts": counts, "omit": omit, "cluster": cluster, "time": time} | job.method.reading()
    grid = SeriesArray(x, y, axis, data=data, log=log, missing=missing, **columns)

    def name_of(index: int) -> str:
        return f"Fit {[int(i) for i in np.unravel_index(index, grid.shape)]}"

    return fit_all(
        job, Axis(grid, job.needs_rows or job.method.needs_ends), name_of, FrameKind.of(data, x, y), shape=grid.shape
    )


def as_job(method: Any, through: Any, through_sd: Any, slope: Any, ask: Any, *asked: Any) -> Job:
    method = constrained(as_method(method), through, through_sd, slope)
    if not (ask is None or isinstance(ask, Questions)):
        raise ObliqError(f"ask is a {type(ask).__name__}. Give obliq.Questions, such as Questions(at=[5]).")
    return Job(method, method.request(*asked), through, ask)


def fit_all(
    job: Job,
    layout: Layout,
    name_of: Callable[[int], str],
    frame_kind: FrameKind,
    notes: tuple[str, ...] = (),
    keys: "pl.DataFrame | None" = None,
    shape: tuple[int, ...] | None = None,
) -> Fits:
    job.run(layout, found := Collector(layout.places))
    found.finish(layout.n_omitted)
    shape = found.codes.shape if shape is None else shape
    nothing = np.broadcast_to(math.nan, shape)
    numbers: dict[str, Any] = dict.fromkeys(
        ("slope", "intercept", "slope_se", "intercept_se", "slope_intercept_cov"), nothing
    )
    numbers |= dict.fromkeys(("slope_ci", "intercept_ci", "center"), (nothing, nothing))
    for name, parts in found.values.items():
        numbers[name] = parts[0].reshape(shape) if len(parts) == 1 else tuple(part.reshape(shape) for part in parts)
    if "serial" not in found.intervals:
        numbers.pop("effective_n", None)
    interval = job.request.interval
    if interval == "auto":  # The default interval may differ from fit to fit, so name all that were used.
        used = [name for name in dict.fromkeys((*job.method.intervals, "robust", "serial")) if name in found.intervals]
        interval = " or ".join(used) or (None if found.intervals else job.method.intervals[0])
    return Fits(
        extras={name: numbers.pop(name) for name in list(numbers) if name not in (*NUMBERS, "n_omitted")},
        **numbers,
        **settings(job.method, layout.variables, job.request, job.through),
        interval=interval,
        notes=(*layout.variables.notes, *notes, *found.notes(name_of)),
        _keys=keys,
        _codes=found.codes.reshape(shape),
        _statuses=tuple(found.statuses),
        _frame_kind=frame_kind,
    )
