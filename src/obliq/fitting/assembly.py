"""An estimate and its uncertainty become a result in the user's terms, for one line or a batch alike."""

import math
from typing import Any, NamedTuple

from obliq.core.summary import Summary
from obliq.core.uncertainty import Uncertainty
from obliq.data.scales import Scales
from obliq.data.variables import Variables
from obliq.fitting.moments import Moments
from obliq.fitting.result import EXTRAS_WITH_FIELDS, Fit
from obliq.intervals import measure
from obliq.methods.base import Anchor, Estimate, Method
from obliq.methods.request import Request

VERTICAL_NOTE = "The line is vertical, so its slope is infinite and it has no intercept."


class Findings(NamedTuple):
    numbers: dict[str, Any]
    """Under the names that results give them."""
    notes: dict[str, Any]
    """Each with whether it applies."""
    intervals: list[str | None]
    uncertainty: Uncertainty


def as_anchor(through: Any, scales: Scales) -> Anchor:
    if (point := scales.point(through)) is None:
        return None
    x, y = point
    return float(scales.x.forward(x, "through")), float(scales.y.forward(y, "through"))


def findings(estimate: Estimate, request: Request, through: Any) -> Findings:
    line, scales = estimate.line, estimate.sample.scales
    uncertainty, intervals, counts = measure(estimate, request)
    center_x, center_y = line.center
    is_fixed = through is not None and not estimate.method.constraints(scales)
    numbers = {
        "slope": line.slope,
        "intercept": line.intercept,
        "center": (is_fixed and scales.point(through)) or (scales.x.back(center_x), scales.y.back(center_y)),
        "direction": estimate.direction,
        "n": estimate.n,
        **counts,
        **estimate.extras,
    }
    # Every block of a batch must give the same names, even if none of its clouds has a line.
    is_batch = estimate.is_batch
    if any(intervals) or (is_batch and request.interval):
        numbers |= uncertainty.coefficients(line)
        numbers |= estimate.extra_limits(request.level) if is_batch or estimate.df > 0 else {}
    notes = {**estimate.notes, VERTICAL_NOTE: abs(line.slope) == math.inf, **uncertainty.notes}
    return Findings(numbers, notes, intervals, uncertainty)


def settings(method: Method, variables: Variables, request: Request, through: Any) -> dict[str, Any]:
    """The fields of a result that say what was asked."""
    return {
        "method": method.name,
        "assumes": method.assumes,
        "parameters": method.parameters.copy(),
        "level": request.level,
        "log": variables.scales.log,
        "through": None if through is None else variables.scales.point(through),
        **method.constraints(variables.scales),
        "x_name": variables.name("x"),
        "y_name": variables.name("y"),
        **variables.scales.unit_names,
    }


def assemble(estimate: Estimate, request: Request, through: Any = None, cloud: Summary | None = None) -> Fit:
    """`cloud` summarises the points, if the estimate has none."""
    return as_fit(estimate, findings(estimate, request, through), request, through, cloud)


def as_fit(estimate: Estimate, found: Findings, request: Request, through: Any, cloud: Summary | None = None) -> Fit:
    """It uses up the findings' numbers."""
    numbers, notes, (interval,), uncertainty = found
    variables, provenance = estimate.sample.variables, estimate.sample.provenance
    numbers["center"] = float(numbers["center"][0]), float(numbers["center"][1])
    # A frozen class's own __init__ sets its forty fields one by one, which would take a tenth of a small fit.
    vars(fit := object.__new__(Fit)).update(
        extras={name: numbers.pop(name) for name in estimate.extras if name not in EXTRAS_WITH_FIELDS},
        **numbers,
        **estimate.row_results(),
        **settings(estimate.method, variables, request, through),
        n_dropped=provenance.n_dropped,
        n_omitted=provenance.n_omitted,
        true_moments=None if estimate.true_cloud is None else Moments(estimate.true_cloud),
        interval=interval,
        failed_resamples=uncertainty.failed_resamples,
        notes=(*variables.notes, *[note for note, applies in notes.items() if applies]),
        _scales=variables.scales,
        _line=estimate.line,
        _uncertainty=uncertainty,
        _reading_sd=estimate.reading_sd_under(interval, numbers.get("effective_n", numbers.get("n_clusters"))),
        _cloud=cloud or estimate.observed_cloud(),
        _df=estimate.df,
        _published=estimate.published(request.level) if request.interval == "auto" and estimate.df > 0 else None,
    )
    return fit
