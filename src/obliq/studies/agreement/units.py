"""Differences mean nothing unless every column is in one unit."""

import re
import unicodedata

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.studies.agreement.readings import Readings
from obliq.studies.agreement.samples import Samples

# Troponin assays can differ fivefold in one unit. Past that, a header is more likely to be wrong.
_SUSPECT, _GROSS, _GROSS_IN_ONE_UNIT = 1.5, 3.0, 8.0
_UNIT = re.compile(r"(?<![a-z])([kdmμunpf]|mc|)(g|mol|i?u|eq|kat) ?/ ?([dmμu]?)l(?![a-z])")
_POWERS = {"k": 3, "": 0, "d": -1, "m": -3, "μ": -6, "u": -6, "mc": -6, "n": -9, "p": -12, "f": -15}


def check_units(samples: Samples) -> list[str]:
    """Refuse a gross difference in scale, between the methods or among the replicates of one. Note a lesser one."""
    readings, notes = samples.readings, []
    for keys, columns in zip(readings.arguments, (readings.x, readings.y), strict=True):
        for key, column in zip(keys[1:], columns[1:], strict=True):
            if (both := ~np.isnan(columns[0] + column)).sum() > 2:
                notes += _compare(readings, keys[0], columns[0][both], key, column[both])
    return notes + _compare(readings, "x", samples.x.mean, "y", samples.y.mean)


def _compare(readings: Readings, first: str, a: Floats, second: str, b: Floats) -> list[str]:
    """A change of unit multiplies the size of the results and their spread alike; a constant bias does not."""
    sizes, spreads = zip(*map(_size_and_spread, (a, b)), strict=True)
    small = int(sizes[1] < sizes[0])
    if not sizes[small] or not (spreads[small] or not spreads[1 - small]):
        return []
    keys, ratio = (first, second), sizes[1 - small] / sizes[small]
    stretch = spreads[1 - small] / spreads[small] if spreads[small] else ratio
    larger, smaller = (readings.rows.describe(keys[k]) for k in (1 - small, small))
    found = f"The results of {larger} are about {ratio:,.3g} times those of {smaller}"
    units = [_unit_in(readings.headings.get(key, "")) for key in keys]
    if readings.y_unit is not None:  # The values were converted, whatever their headings say.
        units = [("", 0)] * 2
    most = _GROSS if None in units else _GROSS_IN_ONE_UNIT if units[0] == units[1] else _SUSPECT
    # Noise can widen the lesser spread, so the spreads need not differ quite as much.
    if min(ratio, 1.5 * stretch) > most:
        could_be_named = None in units and ratio <= _GROSS_IN_ONE_UNIT
        raise ObliqError(
            f"{found}, so they seem to be in different units, and their differences would mean nothing. "
            "Convert one to the other's unit or, for the line alone, use fit."
            + " If they do share a unit of concentration, put it in both columns' names, as in 'old ng/L'."
            * could_be_named
        )
    if min(ratio, stretch) > _SUSPECT:
        return [f"{found}. Check that they are in the same unit."]
    if ratio > _GROSS:
        return [f"The results of {larger} are offset far from those of {smaller}. Check their units and their zeros."]
    return []


def _unit_in(name: str) -> tuple[str, int] | None:
    """What is measured, and its power of ten per litre, so that ng/mL and µg/L are one unit."""
    if not (found := _UNIT.search(unicodedata.normalize("NFKC", name).lower())):
        return None
    prefix, amount, volume = found.groups()
    return amount.removeprefix("i"), _POWERS[prefix] - _POWERS[volume]


def _size_and_spread(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.125, 0.875])
    return float(max(-low, high)), float(high - low)
