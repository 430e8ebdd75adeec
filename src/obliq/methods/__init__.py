"""The methods, and their names in text. A new method is one file and one entry in METHODS."""

from functools import cache
from typing import Any

from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.methods.bces import BCES
from obliq.methods.classical import SMA, Bisector, Oblique, Orthogonal, XOnY, YOnX
from obliq.methods.deming import Deming
from obliq.methods.gls.method import GLS
from obliq.methods.median.methods import PassingBablok, RepeatedMedian, TheilSen
from obliq.methods.ranged import RangedMA
from obliq.methods.scatter.method import IntrinsicScatter
from obliq.methods.weighted_deming import WeightedDeming
from obliq.methods.york.method import York

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        *(YOnX, XOnY, Orthogonal, SMA, Bisector, RangedMA, Oblique, Deming),
        *(WeightedDeming, York, GLS, BCES, IntrinsicScatter),
        *(TheilSen, PassingBablok, RepeatedMedian),
    )
}

_ALIASES = {
    "ols": "y-on-x",
    "linreg": "y-on-x",
    "wls": "y-on-x",
    "paba": "passing-bablok",
    "wdeming": "weighted-deming",
    "tls": "orthogonal",
    "ma": "orthogonal",
    "major-axis": "orthogonal",
    "geometric-mean": "sma",
    "standardised-major-axis": "sma",
    "standardized-major-axis": "sma",
    "ranged-major-axis": "ranged-ma",
}


def _key(name: str) -> str:
    return name.strip().casefold().replace("_", "-").replace(" ", "-")


def method_class(name: str) -> type[Method]:
    key = _key(name)
    if key == "rma":
        raise ObliqError(
            "rma names two different lines. Choose sma for the reduced (standardised) major axis, "
            "or ranged-ma for the ranged major axis."
        )
    method = METHODS.get(_ALIASES.get(key, key))
    if method is None:
        raise ObliqError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return method


def method_named(name: str, **parameters: Any) -> Method:
    method = method_class(name)
    for parameter in sorted(parameters.keys() - method.declared().keys()):
        takers = [other.name for other in METHODS.values() if parameter in other.declared()]
        raise ObliqError(f"{method.name} takes no `{parameter}`. Leave it out, or choose {' or '.join(takers)}.")
    if _key(name) == "wls" and parameters.get("weights") is None:
        raise ObliqError(
            'wls is y-on-x with `weights`: 1/x, 1/x2, 1/y, 1/y2 or a column. In Python, give YOnX(weights="1/x2").'
        )
    return method(**parameters)


# A method cannot change, so one will do for every fit that names it.
_plain_method = cache(method_named)


def as_method(method: Any) -> Method:
    if isinstance(method, Method):
        return method
    if isinstance(method, str):
        return _plain_method(method)
    if isinstance(method, type) and issubclass(method, Method):
        raise ObliqError(f"method is the class {method.__name__}. Call it: {method.__name__}(…).")
    raise ObliqError(
        f"method must be a method object or one of {', '.join(METHODS)}. To choose one, see compare_lines(x, y)."
    )
