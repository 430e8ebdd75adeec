"""Which axes are to be labelled as dates."""

from obliq.data.sample import Sample
from obliq.times import DATE_UNIT


def date_axes(sample: Sample) -> str:
    """Which of "xy" hold dates."""
    scales = zip("xy", sample.scales, strict=True)
    return "".join(axis for axis, scale in scales if sample.variables.is_noted_as(axis, DATE_UNIT) and not scale.is_log)
