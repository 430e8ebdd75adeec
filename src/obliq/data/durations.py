"""A length of time, as text or as a timedelta, becomes days."""

import re
from datetime import timedelta
from typing import Any

import numpy as np

from obliq.errors import ObliqError
from obliq.times import cell_as_days

_SECONDS = {
    name: seconds
    for names, seconds in {
        "w week weeks": 604_800,
        "d day days": 86_400,
        "h hr hour hours": 3_600,
        "m min minute minutes": 60,
        "s sec second seconds": 1,
        "ms": 1e-3,
        "us": 1e-6,
    }.items()
    for name in names.split()
}
_TERM = r"(\d+(?:\.\d+)?|\.\d+) *([A-Za-z]+) *"
# In pandas a capital M is a month, and MS its start.
_CALENDAR = r"M[SE]?|(?i:mo|months?|q[se]?|quarters?|y[se]?|yr|years?)"


def is_duration(value: Any) -> bool:
    return isinstance(value, str | timedelta | np.timedelta64)


def as_days(duration: Any, name: str) -> float:
    """Text is one term or several, such as "30d" or "1h 30min"."""
    if isinstance(duration, str):
        days = _read(duration, name)
    elif isinstance(duration, np.timedelta64) and np.datetime_data(duration.dtype)[0] in ("Y", "M"):
        raise _no_fixed_length(duration, name)
    else:
        days = cell_as_days(duration, name)
    if not 0 < days < np.inf:
        raise ObliqError(f"`{name}` is {duration}. Give a duration above zero.")
    return days


def _read(text: str, name: str) -> float:
    terms = re.findall(_TERM, text) if re.fullmatch(f" *(?:{_TERM})+", text) else []
    if any(re.fullmatch(_CALENDAR, unit) for _, unit in terms):
        raise _no_fixed_length(text, name)
    if not terms or any(unit.lower() not in _SECONDS for _, unit in terms):
        raise ObliqError(
            f"`{name}` is {text!r:.60}. Give a whole number of rows, or a duration such as 30d, 12h or 90min. "
            "The units are w, d, h, min, s, ms and us."
        )
    return sum(float(number) * _SECONDS[unit.lower()] for number, unit in terms) / _SECONDS["d"]


def _no_fixed_length(duration: Any, name: str) -> ObliqError:
    return ObliqError(
        f"`{name}` is {duration}, but months and years have no fixed length. Give days, such as 30d or 365d, "
        "or a number of rows if there is one for each month or year."
    )
