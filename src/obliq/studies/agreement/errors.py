"""The errors of the means that are fitted: from the replicates, or from what is known of one measurement."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from obliq.data.sample import Sample
from obliq.data.units import Amount
from obliq.data.values import in_unit
from obliq.errors import ObliqError
from obliq.methods import as_method, method_class
from obliq.methods.base import Method
from obliq.methods.deming import Deming
from obliq.methods.weighted_deming import WeightedDeming
from obliq.methods.york import York
from obliq.studies.agreement.samples import Samples

_ENOUGH_DF = 10


class Chosen(NamedTuple):
    method: Method
    sample: Sample
    notes: tuple[str, ...] = ()


def as_choice(method: Any) -> Method | type[Method]:
    """A method or, for one that is named without its errors, its class."""
    if isinstance(method, str) and (kind := method_class(method)) in (Deming, WeightedDeming, York):
        return kind
    return as_method(method)


def with_errors(choice: Method | type[Method], samples: Samples) -> Chosen:
    if isinstance(choice, Method):
        return _for_means(_in_one_unit(choice, samples), samples)
    x, y = samples.x, samples.y
    are_enough = all(means.df >= min(_ENOUGH_DF, len(means.repeats) / 2) and means.squares.any() for means in (x, y))
    if are_enough and samples.paired is None:
        return _from_replicates(choice, samples)
    if choice is York:
        raise ObliqError("york needs replicates by both methods, or else x_sd and y_sd. Give those, or use deming.")
    why = "The replicates do not show the errors of both methods" if x.df or y.df else "No errors were given"
    note = (
        f"{why}, so one measurement is taken to be as precise by either method (lam = 1). "
        "If it is not, give lam = var(y error)/var(x error)."
    )
    chosen = _for_means(Deming(lam=1) if choice is Deming else WeightedDeming(lam=1), samples)
    return chosen._replace(notes=(note, *chosen.notes))


def _in_one_unit(method: Method, samples: Samples) -> Method:
    """Deming's errors are no columns, so they were not converted with y. A plain y_sd is in the unit that y had."""
    if not isinstance(method, Deming) or method.x_sd is None:
        return method
    unit, y_unit = samples.readings.rows.scales.x.unit, samples.readings.y_unit
    y_sd = method.y_sd if isinstance(method.y_sd, Amount) else Amount(method.y_sd, y_unit)
    errors = {"x_sd": method.x_sd, "y_sd": y_sd}
    return replace(method, **{name: in_unit(sd, unit, name, difference=True) for name, sd in errors.items()})


def _from_replicates(kind: type[Method], samples: Samples) -> Chosen:
    x, y = samples.x, samples.y
    notes = ("The errors of the means come from the scatter of the replicates and their number.",)
    if kind is York:
        sds = {name: np.sqrt(means.variance() / means.repeats) for name, means in (("x_sd", x), ("y_sd", y))}
        return Chosen(York(x_sd=sds["x_sd"], y_sd=sds["y_sd"]), samples.for_fitting(**sds, corr=0 * x.mean), notes)
    # The line is consistent if it has the average error variances, however the numbers of replicates differ.
    if kind is Deming:
        x_sd, y_sd = (math.sqrt(means.variance() * means.share) for means in (x, y))
        return Chosen(Deming(x_sd=x_sd, y_sd=y_sd), samples.for_fitting(), notes)
    sample = samples.for_fitting()
    for axis in "xy":
        way_out = "A CV needs positive levels. Remove the sample, or use deming."
        sample.refuse_rows(sample.columns[axis] <= 0, axis, "not positive", way_out)
    x_cv, y_cv = (math.sqrt(means.variance(means.mean) * means.share) for means in (x, y))
    return Chosen(WeightedDeming(x_cv=x_cv, y_cv=y_cv), sample, notes)


def _for_means(method: Method, samples: Samples) -> Chosen:
    if not samples.has_replicates:
        return Chosen(method, samples.for_fitting())
    if method.per_point:
        raise ObliqError(
            f"With replicates, {method.name} cannot take x_sd and y_sd. Name york or deming without them, "
            "to take the errors from the replicates, or give them to deming."
        )
    of_x, of_y = math.sqrt(samples.x.share), math.sqrt(samples.y.share)
    factors = {"x_sd": of_x, "x_cv": of_x, "y_sd": of_y, "y_cv": of_y, "lam": (of_y / of_x) ** 2, "mu": of_y / of_x}
    scaled = {name: value * factors[name] for name, value in method.parameters.items() if name in factors}
    if (adjusted := replace(method, **scaled)) == method:
        return Chosen(method, samples.for_fitting())
    note = "The errors of one measurement were scaled, by the numbers of replicates, to those of the means."
    return Chosen(adjusted, samples.for_fitting(), (note,))
