"""Unknowns: their readings gathered, read back from the line, and marked."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.fieller import margins_in_x
from obliq.data.sample import Sample
from obliq.data.scales import Scale
from obliq.data.values import for_kernels, is_many
from obliq.errors import ObliqError
from obliq.fitting.band import band_on
from obliq.fitting.result import Fit
from obliq.methods.base import Method
from obliq.studies.calibration.findings import Shared, Unknown
from obliq.studies.calibration.limits import LowerLimits
from obliq.studies.calibration.links import Links
from obliq.studies.calibration.noise import Noise
from obliq.studies.calibration.rows import MOST_READINGS, Run

ABOVE, BELOW = "above the standards", "below the standards"
NO_READING, DISAGREE = "no reading", "replicates disagree"
_UNDER_LIMITS = ("not detected", "below detection limit", "below quantification limit")
# Replicates are marked if scatter like the standards' would set them so far apart less often than this.
_DISAGREEMENT = 0.001


class Repeats(NamedTuple):
    """The readings of one unknown, in the units of the line."""

    name: str
    y: list[float]
    stated_sd: float = math.nan
    """The root mean square of their errors, if the table gives them."""
    rows: list[int] | None = None
    """Which of the run's readings they are."""


def in_table(run: Run, method: Method, error_factor: float | None) -> list[Repeats]:
    """The rows that are not standards. Those with one id are replicates."""
    run = run.only(places := np.flatnonzero(~run.is_standard))
    readings, scale = run.readings, run.scales.y
    y = np.where(run.omits, np.nan, readings.y)
    readings.refuse_rows(np.isinf(y), "y", "infinite", "Correct it, or mark it as missing with NaN.")
    if scale.is_log:
        readings.refuse_rows(y <= 0, "y", "not positive", "It has no logarithm. Leave the row out with `omit`.")
    errors = error_factor * scale.forward_sd(_stated_errors(readings, y, method), y) if error_factor else y * np.nan
    members: dict[object, list[int]] = {}
    is_read = (~np.isnan(y)).tolist()
    for index, (name, row) in enumerate(zip(run.ids, run.rows.tolist(), strict=True)):
        if name is not None or is_read[index]:
            members.setdefault(name or row, []).append(index)
    values, variances, rows, found = scale.forward(y, "y").tolist(), (errors**2).tolist(), places.tolist(), []
    for indexes in members.values():
        read = [index for index in indexes if is_read[index]]
        stated = math.sqrt(sum(variances[k] for k in read) / len(read)) if read else math.nan
        found.append(Repeats(run.name(indexes[0]), [values[k] for k in read], stated, [rows[k] for k in read]))
    return found


def _stated_errors(readings: Sample, y: Floats, method: Method) -> Floats:
    """As absolute standard deviations, or NaN where there is none."""
    errors = np.full(len(y), np.nan)
    stated = next((name for name in ("y_sd", "y_cov") if name in readings.columns), None)
    if stated and (rows := np.flatnonzero(~np.isnan(y + readings.columns[stated]))).size:
        own = readings.taken(rows)
        no_x = {name: for_kernels(np.zeros(len(rows))) for name in own.columns if name not in ("y", stated)}
        errors[rows] = method.error_ellipses(Sample(own.columns | no_x, own.variables, own.provenance))["y_sd"]
    return errors


def as_given(unknowns: Any, scale: Scale) -> list[Repeats]:
    """The argument `unknowns`."""
    if isinstance(unknowns, str):
        raise ObliqError("`unknowns` takes readings, not a column's name. In a table, leave x empty for the unknowns.")
    if isinstance(unknowns, Mapping) or (hasattr(unknowns, "iloc") and unknowns.ndim == 1):
        named = [(str(name), readings) for name, readings in unknowns.items()]
    else:
        each = np.asarray(unknowns) if hasattr(unknowns, "columns") else unknowns if is_many(unknowns) else [unknowns]
        named = [(f"unknown {number}", readings) for number, readings in enumerate(each, 1)]
    if len(named) > MOST_READINGS:
        raise ObliqError(f"There are {len(named):,} unknowns. Calibrate at most {MOST_READINGS:,} at a time.")
    found = []
    for name, readings in named:
        y = np.atleast_1d(scale.forward(readings, f"`unknowns` ({name})"))
        if y.ndim > 1 or np.isinf(y).any():
            raise ObliqError(f"`unknowns` ({name}) must be a finite reading, or a list of its replicates.")
        found.append(Repeats(name, y[~np.isnan(y)].tolist()))
    return found


@np.errstate(divide="ignore", invalid="ignore")
def read_back(
    given: list[Repeats], fit: Fit, noise: Noise, links: Links, limits: LowerLimits, x_range: tuple[float, float]
) -> tuple[tuple[Unknown, ...], Shared]:
    from scipy.special import fdtrc

    if not given:
        return (), Shared(*[np.empty((0, 0))] * 3)
    counts, line, scales = np.array([len(each.y) for each in given]), fit._line, fit._scales
    owners, readings = np.repeat(np.arange(len(given)), counts), np.array([y for each in given for y in each.y])
    means = np.bincount(owners, readings, len(given)) / counts
    x = line.x_at(means)
    # A reading with an error of its own counts as the number of ordinary readings that would be as precise.
    usual, stated = noise.reading_sd(x), np.array([each.stated_sd for each in given])
    repeats = np.maximum(counts, 1) * np.where((usual > 0) & (stated >= 0), (usual / stated) ** 2, 1.0)

    def widening(at: Floats) -> Any:
        if not (added := links.added_variance(at)).any():
            return 1.0
        return np.sqrt(np.maximum(1 + added / noise.spread(at, repeats)[0] ** 2, 0.0))

    def margins(at: Floats) -> tuple[Any, Any]:
        (below, above), factor = noise.margins(at, fit.level, repeats), widening(at)
        return below * factor, above * factor

    sd, df = noise.spread(x, repeats)
    se = np.where(counts > 0, sd * widening(x) / abs(line.slope), np.nan)
    left, right = margins_in_x(x, line.slope, fit.slope_ci, margins)
    band = band_on(scales.x, x, left, right, se)

    squares = np.bincount(owners, (readings - means[owners]) ** 2, len(given))
    ratio = squares / (counts - 1) / (usual**2 * counts / repeats)
    disagree = fdtrc(counts - 1, np.minimum(df, 1e9), ratio) < _DISAGREEMENT
    numbers = np.array([scales.y.back(means), band.value, band.se, band.low, band.high]).T.tolist()
    unknowns = tuple(
        Unknown(name, len(y), mean, value, se, low, high, _marks(value, high, limits, x_range) + (DISAGREE,) * is_apart)
        for (name, y, *_), (mean, value, se, low, high), is_apart in zip(given, numbers, disagree.tolist(), strict=True)
    )
    per_y = np.where(se == 0, 0.0, band.se / se / abs(line.slope))[:, None]
    of_line = np.where(per_y == 0, 0.0, per_y * sd[:, None] * noise.shared(x, repeats))
    linked, places = per_y * links.with_line, per_y * np.column_stack([np.ones(len(x)), x - links.center])
    first = per_y[: len(links.between)]
    factors = np.hstack([of_line, linked, places]), np.hstack([of_line, -places, -linked])
    return unknowns, Shared(*factors, first * links.between * first.T)


def _marks(value: float, upper: float, limits: LowerLimits, x_range: tuple[float, float]) -> tuple[str, ...]:
    if math.isnan(value):
        return (NO_READING,)
    under = [mark for mark, limit in zip(_UNDER_LIMITS, limits, strict=True) if value < limit][:1]
    # The margin keeps a reading that is exactly an end standard's from being marked through rounding error.
    low, high = x_range
    margin = 1e-12 * (high - low)
    # Half of all blanks read back below 0, which is no sign of extrapolation.
    is_below = (upper if low == 0 and under else value) < low - margin
    return (*under, *[BELOW] * is_below, *[ABOVE] * (value > high + margin))
