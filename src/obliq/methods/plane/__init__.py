"""What each method offers for a plane."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import getattr_static
from typing import Any

from obliq.data.plane_columns import LISTED, for_each, for_each_pair, in_order
from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.methods.classical import SMA, Oblique, Orthogonal, YOnX
from obliq.methods.deming import Deming
from obliq.methods.plane.base import PlaneMethod
from obliq.methods.plane.classical import DemingPlane, ObliquePlane, OrthogonalPlane, SMAPlane, YOnXPlane
from obliq.methods.plane.scatter import ScatterPlane
from obliq.methods.plane.york import YorkPlane
from obliq.methods.scatter.method import IntrinsicScatter
from obliq.methods.york.method import York

PLANES: dict[type[Method], type[PlaneMethod]] = {
    YOnX: YOnXPlane,
    Orthogonal: OrthogonalPlane,
    SMA: SMAPlane,
    Deming: DemingPlane,
    Oblique: ObliquePlane,
    York: YorkPlane,
    IntrinsicScatter: ScatterPlane,
}


def _built_in(kind: type[Method]) -> type[Method]:
    """A subclass has its parent's plane, unless it redefines something that the plane would pass over."""
    if (parent := next((each for each in kind.__mro__ if each in PLANES), None)) is None:
        raise ObliqError(f"{kind.name} takes one x. For a plane, choose from {', '.join(m.name for m in PLANES)}.")
    for name in dir(parent) if kind is not parent else ():
        own = getattr_static(kind, name)
        if not name.startswith("__") and hasattr(own, "__get__") and own is not getattr_static(parent, name):
            raise ObliqError(
                f"{kind.__name__} redefines {name}, which the plane of {parent.name} would not use. "
                f"For a plane, give {parent.__name__} itself."
            )
    return parent


def for_plane(method: Method, names: Sequence[str]) -> PlaneMethod:
    """The method, for a plane whose x have these names."""
    offer = PLANES[_built_in(type(method))]
    for name in method.parameters:
        if name not in offer.takes:
            raise ObliqError(f"{method.name} takes `{name}` only with one x. For a plane, leave it out.")
    if "x_sd" in method.per_point:
        method = replace(method, x_sd=in_order(method.per_point["x_sd"], names, "x_sd"))  # type: ignore[call-arg]
    return offer(method, len(names))


def for_line(method: Method) -> Method:
    """The method, with any list that is for one x replaced by what it holds."""
    changes: dict[str, Any] = {}
    for name in method.parameters.keys() & LISTED:
        value = getattr(method, name)
        if name == "corr":
            changes[name] = for_each_pair(value, 2).get((0, 1), 0.0)
        elif name != "direction":
            changes[name] = value if isinstance(value, float) else for_each(value, name, 1)[0]
        elif isinstance(value, tuple):
            run, rise = ObliquePlane(method, 1).direction
            changes[name] = rise / run if run else float("inf")
    return replace(method, **changes) if changes else method
