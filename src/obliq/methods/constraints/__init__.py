"""What is known of a line before it is fitted: its slope, or a measured point on it.

Each wraps a method in another, so that every route, interval and figure takes it as it takes any method.
"""

from typing import Any

from obliq.data.values import as_number
from obliq.errors import ObliqError
from obliq.methods.base import Method


def constrained(method: Method, through: Any, through_sd: Any, slope: Any = None) -> Method:
    if through_sd is None and slope is None:
        return method
    from obliq.methods.constraints.known_slope import KnownSlope
    from obliq.methods.constraints.measured_anchor import MeasuredAnchor

    if through_sd is not None and through is None:
        raise ObliqError("`through_sd` gives the errors of the `through` point. Give that point too.")
    if slope is None:
        return MeasuredAnchor.of(method, through_sd)
    if through is not None:
        raise ObliqError("`slope` and `through` together leave nothing to fit. Give one of them.")
    return KnownSlope(method, as_number(slope, "`slope`"))


def refuse_constraints(reason: str, **given: Any) -> None:
    """For a verb in which these arguments have no meaning."""
    for name, value in given.items():
        if value is not None:
            raise ObliqError(f"{reason} Leave out `{name}`.")
