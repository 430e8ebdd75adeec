"""What the explorer shows: the summary of all rows, the points to draw, and the library's own lines."""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Indexes
from obliq.core.line import Points
from obliq.core.solver import ERROR_ELLIPSE, ROUNDING, solve
from obliq.errors import ObliqError
from obliq.fitting.result import Fit
from obliq.fitting.single import fit_rows, read_sample
from obliq.methods.base import Method
from obliq.methods.classical import SMA, Bisector, Oblique, Orthogonal, XOnY, YOnX
from obliq.methods.deming import Deming
from obliq.methods.ranged import RangedMA
from obliq.methods.request import Request
from obliq.studies.cloud import Cloud

# A phone redraws this many points smoothly while a finger drags.
MOST_DRAWN = 1500
SEED = 0
# The page names a line that the user has dragged as one of these.
FREE_LINES = {method.name: method.assumes for method in (Oblique, Deming)}

_CLASSICAL = (YOnX(), XOnY(), Orthogonal(), SMA(), Bisector(), RangedMA())


class NamedLine(NamedTuple):
    name: str
    assumes: str
    fit: Fit | None
    details: dict[str, Any]
    """Its slope, tilt, direction and error ratios or, if there is no fit, the refusal."""


class Exploration(NamedTuple):
    cloud: Cloud
    drawn: Indexes
    """The rows to draw."""
    omitted: Points
    lines: list[NamedLine]
    start: str
    base: Fit
    """y on x, from which the page measures every other line."""
    notes: tuple[str, ...]


def explore(x: Any, y: Any, method: Method | None = None, *, through: Any = None, **reading: Any) -> Exploration:
    """The arguments are those of `fit`; `method` gives the starting line."""
    if method is not None and not method.is_from_moments:
        raise ObliqError(
            f"{method.name} has no single direction of projection, so the explorer cannot start from it. "
            "Leave out `method`, or draw that line with obliq plot."
        )
    cloud = Cloud.of(read_sample(x, y, YOnX(), **reading), through)
    sample, summary = cloud.sample, cloud.moments.summary
    lines = {each: _named_line(cloud, each, through) for each in dict.fromkeys([*_CLASSICAL, method or SMA()])}
    if not (base := lines[YOnX()].fit) or math.sqrt(summary.residual_ss) <= ROUNDING * summary.y_spread:
        raise ObliqError(
            "The points lie exactly on one line, so the direction of projection changes nothing and there is no "
            "ellipse to explore. Check the columns, or get that line from obliq fit."
        )
    if not (start := lines[method or (SMA() if lines[SMA()].fit else YOnX())]).fit:
        raise ObliqError(start.details["refusal"])

    rows, notes = len(sample.x), sample.variables.notes
    if sample.provenance.n_dropped:
        notes += (f"Rows dropped for missing values: {sample.provenance.n_dropped:,}.",)
    if sample.provenance.n_omitted:
        notes += (f"Rows omitted from the fit, and drawn hollow: {sample.provenance.n_omitted:,}.",)
    if rows > MOST_DRAWN:
        notes += (
            f"The page draws a random {MOST_DRAWN:,} of the {rows:,} rows (seed {SEED}). "
            "Its lines, ellipse and numbers come from all of them.",
        )
    drawn = np.sort(np.random.default_rng(SEED).choice(rows, min(rows, MOST_DRAWN), replace=False))
    step = 1 + len(cloud.omitted.x) // (MOST_DRAWN + 1)
    omitted = Points(*(values[::step] for values in cloud.omitted))
    return Exploration(cloud, drawn, omitted, list(lines.values()), start.name, base, notes)


def _named_line(cloud: Cloud, method: Method, through: Any) -> NamedLine:
    try:
        fit, rule = fit_rows(cloud.sample, method, Request(), through), method.projection_rule(cloud.sample)
    except ObliqError as refusal:
        return NamedLine(method.name, method.assumes, None, {"refusal": str(refusal)})
    tilt = solve(cloud.moments.summary, rule).tilt
    details: dict[str, Any] = {"slope": fit.slope, "tilt": tilt, "direction": fit.direction}
    if rule.kind == ERROR_ELLIPSE and rule.x_error:
        sd_ratio = math.hypot(rule.shared, rule.y_error) / rule.x_error
        details["errors"] = {"lam": sd_ratio * sd_ratio, "mu": rule.shared / rule.x_error}
    return NamedLine(method.name, method.assumes, fit, details)
