"""Fit a line for each row, to the moving window that ends there."""

from datetime import timedelta
from typing import Any, SupportsFloat

import numpy as np

from obliq.data.durations import as_days, is_duration
from obliq.data.frames import FrameKind
from obliq.data.gather import refuse_distributed
from obliq.data.provenance import Missing
from obliq.data.tables import as_table
from obliq.data.timeline import TimedSelection
from obliq.data.values import as_number
from obliq.errors import ObliqError
from obliq.fitting.answers import Questions
from obliq.fitting.fits import Fits
from obliq.fitting.many import as_job, fit_all
from obliq.fitting.windows import NO_KEY, NO_TIME, Windows
from obliq.forks import survives_fork
from obliq.methods.base import Method, degrees_of_freedom
from obliq.methods.request import Interval, Rng
from obliq.times import TIME_CELLS
from obliq.words import counted


@survives_fork()
def fit_rolling(
    x: Any,
    y: Any,
    method: Method | str,
    window: int | str | timedelta | np.timedelta64 | None = None,
    *,
    span: float | None = None,
    time: Any = None,
    by: Any = None,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    cluster: Any = None,
    through: tuple[float, float] | None = None,
    through_sd: tuple[float, float] | None = None,
    slope: float | None = None,
    log: str | None = None,
    interval: Interval | None = None,
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
    ask: Questions | None = None,
) -> Fits:
    """Fit one line for each row, to the moving window that ends there.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        The method of every line.
    window : int, str or timedelta
        A number of rows, or a duration such as "30d", "12h" or "90min". With a duration w, the window of a row at
        time t holds every row later than t − w and no later than t. An incomplete or omitted row keeps its place in
        the window, but is not fitted.
    span : float, optional
        In place of `window`, a length of time in the units of `time`, for times that are plain numbers.
    time : array_like or str, optional
        The time of each row, in any order. Without it, a number of rows is counted in the given order, and a duration
        is measured on x if that holds dates, or else on a pandas index of times.
    by : array_like, str, list or mapping, optional
        A key for each row, as in `fit_groups`. A window then holds rows of one group only.
    data : mapping, data frame or path, optional
        The table that holds the named columns.
    counts, omit : array_like or str, optional
        How many times each point is repeated, and which points to leave out.
    cluster : array_like or str, optional
        Which points belong together, for the interval.
    through : (float, float), optional
        A point that every line must pass through.
    through_sd, slope : optional
        The errors of that point, or a slope that is known. The lines are then fitted one by one, which is slower.
    log : {"x", "y", "xy"}, optional
        Fit the base-10 logarithm of these variables.
    interval : str or None, default None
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
        One entry for each row, in the order of the input. A row with no window has NaN, and the status "no time",
        "no key" or, for the first ``window - 1`` rows of each group, "window not full".

    See Also
    --------
    fit : The shared arguments in full.

    Notes
    -----
    A window in time is fitted to whatever rows it holds, at the start as after a gap, and `n` says how many. Rows of
    the same time share one such window. In a window of rows, they keep their given order.

    Windows that overlap share points, so their lines are not independent.

    Examples
    --------
    >>> fit_rolling([1, 2, 3, 4], [1, 2, 4, 8], "y-on-x", window=2).slope.tolist()
    [nan, 1.0, 2.0, 4.0]
    >>> import numpy as np
    >>> days = np.array(["2024-03-01", "2024-03-02", "2024-03-04", "2024-03-05"], "datetime64[D]")
    >>> fit_rolling([1, 2, 3, 4], [1, 2, 4, 8], "y-on-x", "2d", time=days).slope.tolist()
    [nan, 1.0, nan, 4.0]
    """
    job = as_job(method, through, through_sd, slope, ask, interval, level, resamples, rng)
    window = window[()] if isinstance(window, np.ndarray) else window
    length, in_rows = _length(window, span, -degrees_of_freedom(0, through) - (slope is not None))
    columns = {"cluster": cluster, "time": time} | job.method.reading()
    refuse_distributed(x, y, data, counts, by, omit, *columns.values())
    table = None if data is None else as_table(data)
    selection = TimedSelection(x, y, table, counts, log, missing, by, omit, **columns)
    selection.needs_times, selection.needs_days = not in_rows, is_duration(window)
    sample = selection.read(table)
    layout = Windows(sample, selection.times, length, in_rows, job.needs_rows)

    notes: tuple[str, ...] = ()
    for status, argument in ((NO_KEY, "by"), (NO_TIME, "time")):
        if count := layout.places.blanks.get(status):
            if count == layout.n_rows:
                raise ObliqError(f"`{argument}` is missing in every row. Check that it is the right column.")
            notes += (f"Left out {counted(count, 'row')} with {status}.",)
    if sample.grouping is not None:
        from obliq.data.keys import doubts_about

        notes += doubts_about(sample.grouping.keys)
    if in_rows and not layout.count:
        there = "there are" if by is None else "the largest group has"
        notes += (f"The window of {length:,.0f} rows is never full: {there} {layout.largest_group:,}.",)

    def name_of(index: int) -> str:
        return f"The window that ends in {sample.provenance.locate(layout.last_row(index))}"

    return fit_all(job, layout, name_of, FrameKind.of(data, x, y, time, by_row=True), notes)


def _length(window: Any, span: Any, fewest: int) -> tuple[float, bool]:
    """And whether it is counted in rows."""
    if span is not None:
        if window is not None:
            raise ObliqError("`window` and `span` each give the window's length. Give one of them.")
        if is_duration(span) or isinstance(span, TIME_CELLS):
            raise ObliqError(f"`span` is {span}, but takes a plain number. Give a duration as `window`.")
        if (length := as_number(span, "span")) <= 0:
            raise ObliqError(f"`span` is {length:g}. Give a length of time above zero.")
        return length, False
    if is_duration(window):
        return as_days(window, "window"), False
    if isinstance(window, TIME_CELLS) or not isinstance(window, SupportsFloat):
        raise ObliqError(f"window must be a number of rows or a duration such as 30d, not {window!r:.60}.")
    size = as_number(window, "window")
    if not size.is_integer() or size < fewest:
        raise ObliqError(
            f"window is {size:g}. Give a whole number of rows, from {fewest} up. For a length of time, give a "
            "duration such as 30d, or `span` if the times are plain numbers."
        )
    return size, True
