"""Differences mean nothing unless every column is in one unit."""

import re
from collections.abc import Iterable

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.studies.agreement.readings import PairedReadings
from obliq.studies.agreement.samples import Samples
from obliq.studies.labels import as_labels, folded

# Troponin assays can differ fivefold in one unit. Past that, a header is more likely to be wrong.
_SUSPECT, _GROSS, _GROSS_IN_ONE_UNIT = 1.5, 3.0, 8.0
# A name that ends in a quotient, such as "old (ng/L)", or in a share, such as "old [ppb]".
_IN_A_NAME = re.compile(r"(?:^|[ _(\[,])([^ _(\[,/]{1,8}/[^ _)\]]{1,8})[)\]]?$|[(\[](%|pp[mbt])[)\]]$")
# Another row of a header may instead name the analyte or the instrument.
_NO_UNIT = re.compile(r"[A-Z][a-z]{3,}|[^/]{9,}|[A-Z0-9]{3,}|[0-9.]*")


def as_unit(unit: object) -> str | None:
    if unit is not None and not (isinstance(unit, str) and unit.strip()):
        raise ObliqError(f"`unit` is {unit!r}. Give the unit of the results as text, such as mg/dL.")
    return unit.strip() if isinstance(unit, str) else None


def stated_unit(readings: PairedReadings) -> str | None:
    """The unit that the header or a column of units gives the results, unless they give two."""
    units = [unit for key in "xy" if (unit := _unit_of(readings, key))]
    if readings.table and (name := unit_column(readings.table.names)):
        units += [unit for unit in dict.fromkeys(as_labels(readings.table.read([], [name]).values[0], name)) if unit]
    return units[0] if len(set(map(folded, units))) == 1 else None


def check_units(samples: Samples, is_settled: bool) -> list[str]:
    """Refuse a gross difference in scale, between the methods or among the replicates of one. Note a lesser one."""
    readings, notes = samples.readings, []
    for keys, columns in zip(readings.arguments, (readings.x, readings.y), strict=True):
        for key, column in zip(keys[1:], columns[1:], strict=True):
            if (both := ~np.isnan(columns[0] + column) & (samples.owners >= 0)).sum() > 2:
                notes += _compare(readings, keys[0], columns[0][both], key, column[both], is_settled)
    return notes if is_settled else notes + _compare(readings, "x", samples.x.mean, "y", samples.y.mean, False)


def _compare(readings: PairedReadings, first: str, a: Floats, second: str, b: Floats, is_settled: bool) -> list[str]:
    """A change of unit multiplies the size of the results and their spread alike; a constant bias does not."""
    sizes, spreads = zip(*map(_size_and_spread, (a, b)), strict=True)
    small = int(sizes[1] < sizes[0])
    if not sizes[small] or not (spreads[small] or not spreads[1 - small]):
        return []
    keys, ratio = (first, second), sizes[1 - small] / sizes[small]
    stretch = spreads[1 - small] / spreads[small] if spreads[small] else ratio
    larger, smaller = (readings.rows.describe(keys[k]) for k in (1 - small, small))
    found = f"The results of {larger} are about {ratio:,.3g} times those of {smaller}"
    units = [folded(_unit_of(readings, key) or "") for key in keys]
    if readings.y_unit is not None:  # The values were converted, whatever their headings say.
        most = _GROSS_IN_ONE_UNIT
    else:
        most = _GROSS if "" in units else _GROSS_IN_ONE_UNIT if units[0] == units[1] else _SUSPECT
    # Noise can widen the lesser spread, so the spreads need not differ quite as much.
    if min(ratio, 1.5 * stretch) > most and not is_settled:
        raise ObliqError(
            f"{found}, so they seem to be in different units, and their differences would mean nothing. "
            "Convert one to the other's unit. If they do share a unit, name it with `unit`."
        )
    if min(ratio, stretch) > _SUSPECT:
        return [f"{found}. Check that they are in the same unit."]
    if ratio > _GROSS:
        return [f"The results of {larger} are offset far from those of {smaller}. Check their units and their zeros."]
    return []


def _unit_of(readings: PairedReadings, key: str) -> str | None:
    """From the row of units under a column's name, or else from the end of the name."""
    name = readings.rows.variables.labels.get(key, "")
    below = readings.headings.get(key, "").removeprefix(name).split()
    if below and not _NO_UNIT.fullmatch(last := below[-1].strip("()[]")):
        return last
    return (found := _IN_A_NAME.search(name.strip())) and (found[1] or found[2])


def unit_column(names: Iterable[str]) -> str | None:
    found = [name for name in names if re.fullmatch("(?i)(result[ _])?units?|uom", str(name))]
    return found[0] if len(found) == 1 else None


def _size_and_spread(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.125, 0.875])
    return float(max(-low, high)), float(high - low)
