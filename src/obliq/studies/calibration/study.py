"""The analyst's whole job: from a table of standards and unknowns to results."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, overload

import numpy as np

from obliq.arrays import Floats
from obliq.data.provenance import Missing
from obliq.data.sample import Sample
from obliq.errors import NoLine, ObliqError
from obliq.forks import survives_fork
from obliq.io.columns import list_names
from obliq.methods import as_method
from obliq.methods.base import Method
from obliq.methods.classical import YOnX
from obliq.methods.constraints import refuse_constraints
from obliq.methods.request import Interval, Request, Rng
from obliq.studies.calibration.curve import Curve, fit_curve
from obliq.studies.calibration.findings import Standard, Unknown
from obliq.studies.calibration.limits import LowerLimits, lower_limits
from obliq.studies.calibration.links import find_links
from obliq.studies.calibration.result import Calibration, Calibrations
from obliq.studies.calibration.rows import Run, Worksheet, read_worksheet
from obliq.studies.calibration.straightness import curvature, judge, lack_of_fit
from obliq.studies.calibration.unknowns import ABOVE, BELOW, as_given, in_table, read_back

_GRID_POINTS = 120


@contextmanager
def _advice_on_limits() -> Iterator[None]:
    """The reader's way out for a cell such as <5 is a method that would not help here."""
    from obliq.io.cells import LIMIT_WAY_OUT

    try:
        yield
    except ObliqError as refusal:
        advice = "Give the instrument's own reading, however small or large, and the result will be marked"
        refusal.args = (str(refusal).replace(LIMIT_WAY_OUT, advice), *refusal.args[1:])
        raise


@overload
def calibrate(
    x: Any, y: Any, method: Method | str | None = None, unknowns: Any = None, *, by: None = None, **keywords: Any
) -> Calibration: ...
@overload
def calibrate(x: Any, y: Any, method: Method | str | None = None, *, by: Any, **keywords: Any) -> Calibrations: ...
@survives_fork()  # type: ignore[misc]
@_advice_on_limits()
def calibrate(
    x: Any,
    y: Any,
    method: Method | str | None = None,
    unknowns: Any = None,
    *,
    data: Any = None,
    sample: Any = None,
    by: Any = None,
    kind: Any = None,
    standard: Any = None,
    counts: None = None,
    omit: Any = None,
    cluster: None = None,
    time: None = None,
    through: tuple[float, float] | None = None,
    through_sd: None = None,
    slope: None = None,
    log: str | None = None,
    interval: Interval = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
    weights: None = None,
) -> Calibration | Calibrations:
    """Fit a calibration line to standards, find its lower limits, and read unknowns back from it.

    Parameters
    ----------
    x : array_like or str
        The known value of each standard, or the name of that column in `data`. A row with no x is an unknown.
    y : array_like, str or list of str
        The readings. Replicates are further rows, or further columns: a list of names, or a two-dimensional array.
    method : Method or str, optional
        By default x is taken as exact, and even, 1/x or 1/x² weights are chosen from the data. Name "y-on-x" for even
        weights, ``YOnX(weights="1/x2")`` to fix others, or `York` or `GLS` if the standards are uncertain.
    unknowns : float, sequence or mapping, optional
        Readings of unknowns that are not in the table: for each a number or a list of replicates, by name or in order.
    data : mapping, data frame or path, optional
        A table, as for `fit`.
    sample : array_like or str, optional
        The name of each row. Unknowns with one name are replicates, and their mean is read back.
    by : array_like, str or list of str, optional
        The analyte or run of each row. Each gets a calibration of its own.
    kind : array_like or str, optional
        What each row is, for a table in which rows that are not standards have an x too, such as controls.
    standard : str or list of str, optional
        The words in `kind` that mark standards. Every other row is then an unknown.
    omit : array_like or str, optional
        For each row, true or a reason in words to leave it out. It is listed in `excluded`.
    counts, cluster, time : None
        Any value is refused. Each reading has a row of its own, and errors that readings share go to `GLS`.
    through : (float, float), optional
        A point that the line must pass through, such as (0, 0).
    through_sd, slope : None
        Any value is refused. A measured anchor is one more standard.
    log : {"x", "y", "xy"}, optional
        Fit the base-10 logarithm of these variables. There are then no lower limits.
    interval : str, default "auto"
        The line's interval, as for `fit`. For y on x, "auto" is the textbook's "exact", as the standards require.
    level : float, default 0.95
        The confidence level of the intervals, and one-sided that of the critical value and the detection limit.
    resamples, rng : int, and int or numpy.random.Generator
        For a bootstrap interval, how many resamples, and their seed.
    missing : {"drop", "raise"}, default "drop"
        Whether a standard with a missing value is left out and listed, or refused.
    weights : None
        Refused, since weights belong to the method: give ``YOnX(weights=…)``.

    Returns
    -------
    Calibration or Calibrations
        Print it for a report, or call `to_html`. With `by` it is a mapping from each label to its calibration.

    Raises
    ------
    ObliqError
        If the standards give no line, or there are more than 100,000 readings. With `by`, an analyte that has no line
        is listed in `refusals`, and the others go on.

    Notes
    -----
    With "y-on-x" the limits are those of DIN 32645, and an unknown is `Fit.band_x` of its mean reading. So they are if
    even weights are chosen, unless the scatter leans either way. Then, and under other chosen weights, the uncertainty
    of a reading is averaged over many ways in which it may change with x, each by how well it fits the residuals.
    Under weights that you name, only the lower limits and the least scatter of a reading come from that average.

    Examples
    --------
    >>> import obliq
    >>> x = [1, 1, 2, 2, 5, 5, 10, 10, 20, 20, 50, 50]
    >>> y = [2.02, 1.97, 4.1, 3.95, 9.8, 10.2, 20.6, 19.7, 39.1, 40.8, 102.0, 97.5]
    >>> result = obliq.calibrate(x, y, unknowns={"well": [14.1, 14.5], "river": 130})
    >>> result.weights
    '1/x2'
    >>> [(each.name, round(each.value, 1), each.marks) for each in result.unknowns]
    [('well', 7.1, ()), ('river', 64.9, ('above the standards',))]
    """
    refuse_constraints("A calibration takes its line from the standards alone.", through_sd=through_sd, slope=slope)
    refuse_constraints('To fix the weights, give the method YOnX(weights="1/x2") or the like.', weights=weights)
    refuse_constraints("A calibration needs each reading, on a row or in a column of its own.", counts=counts)
    refuse_constraints(
        "A calibration takes readings as independent. Give each run a line with `by`, or give shared errors to gls.",
        cluster=cluster,
        time=time,
    )
    named = None if method is None else as_method(method)
    request = _request(named or YOnX(), interval, level, resamples, rng)
    if by is not None and unknowns is not None:
        raise ObliqError("With `by`, put the unknowns in the table, as rows with no x, so that each has its label.")
    sheet = read_worksheet(
        x,
        y,
        named or YOnX(),
        data,
        sample=sample,
        kind=kind,
        standard=standard,
        log=log,
        by=by,
        omit=omit,
        missing=missing,
    )
    if sheet.groups is None:
        return _calibration(sheet.whole, sheet, named, request, through, unknowns)
    studies, refusals = {}, {}
    for label, rows in sheet.groups.items():
        try:
            studies[label] = _calibration(sheet.whole.only(rows), sheet, named, request, through, None)
        except NoLine as error:
            refusals[label] = str(error)
    if not studies:
        reasons = [f"For {Calibrations.name_of(label)!r}: {reason}" for label, reason in refusals.items()]
        raise NoLine(f"No label under `by` has a line. {reasons[0] if reasons else 'Check that column.'}")
    return Calibrations(by_name=sheet.by_name, studies=studies, refusals=refusals, notes=sheet.notes)


def _request(method: Method, interval: Any, level: Any, resamples: Any, rng: Rng) -> Request:
    if interval is None:
        raise ObliqError("A calibration needs the line's uncertainty. Leave out `interval`, or name one.")
    interval = "exact" if interval == "auto" and "weights" in method.declared() else interval
    request = method.request(interval, level, resamples, rng)
    if request.level <= 0.5:
        raise ObliqError(f"`level` is {request.level:g}. Limits of detection need one above 0.5, such as 0.95.")
    return request


def _calibration(
    run: Run, sheet: Worksheet, method: Method | None, request: Request, through: Any, unknowns: Any
) -> Calibration:
    if not run.is_standard.any():
        raise NoLine("There are no standards. Give each its known value as x, and leave x empty for the unknowns.")
    sample = run.standards()
    curve = fit_curve(sample, method, request, through)
    fit, standards = curve.fit, _standards(run, sample, curve)
    x_range = min(each.x for each in standards), max(each.x for each in standards)
    limits = LowerLimits()
    if curve.near_zero is not None:
        limits = lower_limits(curve.near_zero, curve.noise, fit.slope, request.level, x_range[1])
    readings = in_table(run, method or YOnX(), curve.error_factor)
    readings += [] if unknowns is None else as_given(unknowns, run.scales.y)
    links = find_links(readings, run.readings, sample, method or YOnX(), curve)
    found, shared = read_back(readings, fit, curve.noise, links, limits, x_range)
    # Where x is uncertain, levels stray from the line by more than their replicates even if it is straight.
    of_means = lack_of_fit(curve.design, curve.row_weights) if curve.has_exact_x else None
    linearity, warnings = judge(of_means, of_curve := curvature(curve.design, curve.row_weights))
    return Calibration(
        fit=fit,
        weights=curve.weights,
        weights_reason=curve.weights_reason,
        standards=standards,
        lack_of_fit=of_means,
        curvature=of_curve,
        linearity=linearity,
        **limits._asdict(),
        limits_basis=curve.limits_basis,
        unknowns=found,
        excluded=tuple(run.left_out()),
        x_range=x_range,
        level=request.level,
        file_name=sheet.file_name,
        sha256=sheet.sha256,
        notes=(*warnings, *fit.notes, *curve.notes, *_notes(run, curve, found)),
        _shared=shared,
        _band=_band(curve),
    )


def _standards(run: Run, sample: Sample, curve: Curve) -> tuple[Standard, ...]:
    used = np.flatnonzero(run.is_standard)
    used = used if sample.provenance.kept is None else used[sample.provenance.kept]
    x, y = run.readings.x[used], run.readings.y[used]
    values = curve.fit.predict_x(y)
    numbers = np.array([x, y, values, 100 * (values - x) / np.where(x == 0, np.nan, abs(x))]).T.tolist()
    return tuple(Standard(run.name(index), *own) for index, own in zip(used.tolist(), numbers, strict=True))


def _band(curve: Curve) -> Floats:
    """The grid is even in x and, for a figure with a logarithmic axis, in its logarithm too."""
    x = curve.design.x
    grid = np.linspace(x.min(), x.max(), _GRID_POINTS)
    if x.min() >= 0 and curve.weights != "even":
        grid = np.union1d(grid, np.geomspace(curve.design.lowest, x.max(), _GRID_POINTS // 3))
    return np.array([grid, *curve.noise.margins(grid, curve.fit.level)])


def _notes(run: Run, curve: Curve, unknowns: tuple[Unknown, ...]) -> Iterator[str]:
    low, high = curve.fit.slope_ci
    if low <= 0 <= high or math.isinf(low):
        yield "The slope cannot be told from 0, so the standards set no limits on any unknown. Check the columns."
    if curve.design.is_exact and curve.error_factor is None:
        yield "The standards lie exactly on the line, so every uncertainty and limit is 0. Give the readings unrounded."
    if outside := sum(ABOVE in each.marks or BELOW in each.marks for each in unknowns):
        count = "1 unknown is" if outside == 1 else f"{outside:,} unknowns are"
        yield f"{count} outside the range of the standards, where nothing shows that the line still holds."
    of_standards = {name for name, is_standard in zip(run.ids, run.is_standard, strict=True) if is_standard}
    of_others = [name for name, is_standard in zip(run.ids, run.is_standard, strict=True) if name and not is_standard]
    if both := [name for name in dict.fromkeys(of_others) if name in of_standards]:
        yield (
            f"Both a standard and an unknown are named {list_names(both)}. "
            "If those rows are replicates of a standard, give each of them its x."
        )
