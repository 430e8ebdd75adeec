"""Fit many lines: one for each group, for each line of an array, or for each window."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from obliq.core.tally import tally_parts
from obliq.data.frames import FrameKind
from obliq.data.grid import Grid
from obliq.data.parts import Parts
from obliq.data.sample import Missing, Sample
from obliq.data.spans import count_before, omitted_by_group
from obliq.data.values import as_number
from obliq.errors import ObliqError
from obliq.fitting.collector import Collector
from obliq.fitting.each import Job
from obliq.fitting.fits import Fits
from obliq.fitting.layouts import Axis, Groups, Windows
from obliq.fitting.reading import find_rows, gather_for
from obliq.fitting.verbs import as_anchor
from obliq.forks import survives_fork
from obliq.intervals import Request, Rng
from obliq.intervals.passes import Streamed
from obliq.methods import as_method
from obliq.methods.base import Method, degrees_of_freedom
from obliq.times import TIME_CELLS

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
    through: tuple[float, float] | None = None,
    log: str | None = None,
    interval: str | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
) -> Fits:
    """One line for each group. The other arguments are those of `fit`.

    `by` is a key for each point (text, numbers or dates) or a column's name, or a list or mapping of several.

    >>> fits = fit_groups([1, 2, 3, 1, 2, 1], [2, 4, 6, 5, 8, 7], "orthogonal", by=list("aaabbc"))
    >>> fits.keys.tolist(), fits.slope.tolist(), fits.status.tolist()
    (['a', 'b', 'c'], [2.0, 3.0, nan], ['ok', 'ok', 'too few points'])
    """
    from obliq.data.keys import as_text, doubts_about

    job = _job(method, through, interval, level, resamples, rng)
    if by is None:
        raise ObliqError("fit_groups needs by: a key for each point, or a column's name. For one line, use fit.")
    rows = find_rows(
        x, y, job.method, job.is_vectorised, data=data, counts=counts, omit=omit, log=log, missing=missing, by=by
    )
    if isinstance(rows, Parts):
        outline, keys, n_keyless, found = _fit_parts(job, rows)
    else:
        assert rows.grouping is not None
        outline, keys, n_keyless = rows, rows.grouping.keys, rows.grouping.n_keyless
        layout = Groups(rows, needs_rows=not job.is_vectorised or job.needs_second_pass or job.needs_ends)
        job.run(layout, outline, found := Collector(layout.count))
        if omit is not None:
            found.values["n_omitted"] = omitted_by_group(rows)
    if n_keyless and not len(keys):
        raise ObliqError("by is missing in every row, so there are no groups. Check that it is the right column.")
    keys = as_text(keys)
    notes: tuple[str, ...] = (
        (f"Left out {n_keyless:,} {'row' if n_keyless == 1 else 'rows'} with no key.",) if n_keyless else ()
    )
    notes += doubts_about(keys)

    def name_of(index: int) -> str:
        return "Group " + ", ".join(map(str, keys.row(index)))

    return _result(job, outline, found, name_of, FrameKind.of(data, x, y), notes, keys)


def _fit_parts(job: Job, parts: Parts) -> tuple[Sample, "pl.DataFrame", int, Collector]:
    from obliq.data.keys import from_text

    as_anchor(job.through, parts.selection.scales)
    tally, keys, n_keyless, notes, n_omitted = tally_parts(parts, job.needs_ends)
    assert keys is not None
    shown = keys
    if parts.selection.has_text_keys:
        shown, places = from_text(keys)
        keys, tally = keys[order := np.argsort(places)], tally.select(order)
        n_omitted = n_omitted[order]
    outline, found = parts.selection.outline(notes), Collector(len(keys))
    if parts.selection.omit is not None:
        found.values["n_omitted"] = n_omitted
    if len(keys):
        job.fit_tally(
            tally, Streamed(parts, keys) if job.needs_second_pass else None, outline, slice(0, len(keys)), found
        )
    return outline, shown, n_keyless, found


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
    through: tuple[float, float] | None = None,
    log: str | None = None,
    interval: str | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
) -> Fits:
    """One line along `axis` at each place of the other axes, whose shape the results take.

    The arrays broadcast, except that a one-dimensional one lies along the axis. The rest is as for `fit`.

    >>> fit_axis([1, 2, 3], [[2, 4, 6], [9, 6, 3]], "y-on-x").slope.tolist()
    [2.0, -3.0]
    """
    job = _job(method, through, interval, level, resamples, rng)
    grid = Grid(x, y, axis, data=data, counts=counts, omit=omit, log=log, missing=missing, **job.method.reading())
    outline = grid.selection.outline(grid.notes)
    job.run(Axis(grid), outline, found := Collector(grid.count))
    if grid.omits is not None:
        found.values["n_omitted"] = grid.omits.sum(axis=1)

    def name_of(index: int) -> str:
        return f"Fit {[int(i) for i in np.unravel_index(index, grid.shape)]}"

    return _result(job, outline, found, name_of, FrameKind.of(data, x, y), shape=grid.shape)


@survives_fork()
def fit_rolling(
    x: Any,
    y: Any,
    method: Method | str,
    window: int | None = None,
    *,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    through: tuple[float, float] | None = None,
    log: str | None = None,
    interval: str | None = None,
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
) -> Fits:
    """One line for each row, through the `window` rows that end there. The rest is as for `fit`.

    An incomplete or omitted row keeps its place in the window, but is not fitted. There is no interval unless asked.

    >>> fit_rolling([1, 2, 3, 4], [1, 2, 4, 8], "y-on-x", window=2).slope.tolist()
    [nan, 1.0, 2.0, 4.0]
    """
    job = _job(method, through, interval, level, resamples, rng)
    if isinstance(window[()] if isinstance(window, np.ndarray) else window, TIME_CELLS):
        raise ObliqError(f"window is the time {window}, but a window is counted in rows. Give a whole number of rows.")
    size, fewest = as_number(window, "window"), -degrees_of_freedom(0, through)
    if not size.is_integer() or size < fewest:
        raise ObliqError(f"window is {size:g}. Give a whole number of rows, from {fewest} up.")
    sample = gather_for(job.method, x, y, data=data, counts=counts, omit=omit, log=log, missing=missing)
    layout = Windows(sample, int(size))
    job.run(layout, sample, found := Collector(layout.n_rows, layout.n_rows - layout.count))
    if sample.omitted is not None:
        before = count_before(np.isin(np.arange(layout.n_rows), sample.omitted.rows))
        found.values["n_omitted"] = n_omitted = np.zeros(layout.n_rows, np.int64)
        n_omitted[found.skipped :] = before[found.skipped + 1 :] - before[: layout.count]
    notes = () if layout.count else (f"The window of {size:,.0f} rows is never full: there are {layout.n_rows:,}.",)
    kind = FrameKind.of(data, x, y, by_row=True)
    return _result(job, sample, found, lambda index: f"The window that ends in {sample.locate(index)}", kind, notes)


def _job(method: Any, through: Any, *asked: Any) -> Job:
    method = as_method(method)
    return Job(method, Request.of(method, *asked), through)


def _result(
    job: Job,
    outline: Sample,
    found: Collector,
    name_of: Callable[[int], str],
    frame_kind: FrameKind,
    notes: tuple[str, ...] = (),
    keys: "pl.DataFrame | None" = None,
    shape: tuple[int, ...] | None = None,
) -> Fits:
    shape = (found.count,) if shape is None else shape
    nothing = np.broadcast_to(math.nan, shape)
    numbers: dict[str, Any] = dict.fromkeys(
        ("slope", "intercept", "slope_se", "intercept_se", "slope_intercept_cov"), nothing
    )
    numbers |= dict.fromkeys(("slope_ci", "intercept_ci", "center"), (nothing, nothing))
    for name, values in found.values.items():
        numbers[name] = values.reshape(shape) if values.ndim == 1 else tuple(part.reshape(shape) for part in values)
    interval = job.request.interval
    if interval == "auto":  # It may differ from fit to fit.
        used = [name for name in job.method.intervals if name in found.intervals]
        interval = " or ".join(used) or (None if found.intervals else job.method.intervals[0])
    return Fits(
        method=job.method.name,
        parameters=job.method.parameters.copy(),
        **numbers,
        interval=interval,
        level=job.request.level,
        log=outline.scales.log,
        through=outline.scales.point(job.through),
        x_name=outline.labels.get("x", "x"),
        y_name=outline.labels.get("y", "y"),
        **outline.scales.unit_names,
        notes=(*outline.notes, *notes, *found.notes(name_of)),
        _keys=keys,
        _codes=found.codes.reshape(shape),
        _statuses=tuple(found.statuses),
        _frame_kind=frame_kind,
    )
