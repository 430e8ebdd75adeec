"""Which axes are to be labelled as dates."""

from obliq.data.sample import Sample


def date_axes(sample: Sample, x: str = "x") -> str:
    """Which of "xy" hold dates. For a plane, `x` is the column that is drawn across."""
    variables = sample.variables
    scales = (variables.axes[x], variables.axes["y"]) if variables.axes else sample.scales
    columns = zip("xy", ("x" if x == "x1" else x, "y"), scales, strict=True)
    return "".join(axis for axis, name, scale in columns if variables.holds_dates(name) and not scale.is_log)
