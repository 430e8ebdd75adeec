"""What the columns of a fit are measured in: units, percentages and days."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from obliq.data.containers import holds_uncertain
from obliq.data.units import PERCENT, convert
from obliq.data.values import for_kernels
from obliq.data.variables import describe, is_axis
from obliq.errors import ObliqError
from obliq.io.columns import Table


def percent_factors(table: Table, labels: Mapping[str, str], of: Mapping[str, str], percent: bool) -> dict[str, float]:
    """What errors that are shown as 5% must be multiplied by. They are relative, unless the values are percentages.

    `of` gives each argument of errors the argument of its values.
    """
    factors = {}
    for errors in filter(labels.__contains__, of):
        if (stored := table.one_percent(name := labels[errors])) is None:
            continue
        values = labels.get(of[errors])
        if (wanted := 1 if percent else values and table.one_percent(values)) is None:
            raise ObliqError(
                f"The errors in column {name!r} are written as percentages, and would be taken as absolute. "
                "Add `percent=True`, or give them in the units of the values."
            )
        factors[errors] = float(wanted) / stored
    return factors


def put_in_units(
    columns: dict[str, Any], units: Mapping[str, Any], labels: Mapping[str, str], percent: bool, one_unit: bool
) -> tuple[Any, Any]:
    """Convert each of `columns` to its variable's unit, and return the units of x and y."""
    own = targets = {axis: units.get(axis) for axis in "xy"}
    if one_unit:
        results = (unit for name, unit in units.items() if name[-1] in "xy")
        targets = dict.fromkeys("xy", units.get("x", next(results, None)))
    for name, column in columns.items():
        unit, is_error = units.get(name), name in ("x_sd", "y_sd")
        if is_error and percent:
            target: Any = PERCENT
        elif is_error:
            unit, target = units.get(name, own[name[0]]), targets[name[0]]
        elif name[-1] in "xy":
            target = targets[name[-1]]
        elif name == "corr":
            target = ""
        else:
            continue
        converted = convert(column, unit, target, describe(name, labels), difference=is_error)
        columns[name] = for_kernels(np.asarray(converted))
    return targets["x"], targets["y"]


def measure_notes(
    given: Mapping[str, Any], labels: Mapping[str, str], constants: Collection[str], time_units: Mapping[str, str]
) -> tuple[str, ...]:
    """How times were counted, and that the standard deviations of uncertain numbers went unused."""
    notes = [f"{describe(name, labels)} {unit}" for name, unit in time_units.items() if is_axis(name)]
    for axis in "xy":
        errors = f"{axis}_sd"
        if errors in given and holds_uncertain(given[errors]):
            raise ObliqError(f"{errors} holds numbers with uncertainties. Give unumpy.std_devs({axis}) instead.")
        if errors not in given and errors not in constants and holds_uncertain(given[axis]):
            notes.append(
                f"Only the nominal values of {describe(axis, labels)} are used. "
                f"To use its standard deviations, give york {errors}=unumpy.std_devs({axis})."
            )
    return tuple(notes)
