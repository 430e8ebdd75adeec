"""The public figures. Each takes the data arguments of `obliq.fit`, draws on `ax` or a new figure, and returns it."""

from functools import partial
from typing import Any, TypedDict, Unpack

from matplotlib.axes import Axes

from obliq.data.provenance import Missing
from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.methods.request import Rng
from obliq.show.figures.groups import SIZE, draw_groups
from obliq.show.figures.kinds import draw
from obliq.show.figures.page import axes_or_new
from obliq.studies.groups.study import study_groups
from obliq.studies.scene import Scene


class Data(TypedDict, total=False):
    """As for `obliq.fit`."""

    data: Any
    counts: Any
    omit: Any
    through: tuple[float, float] | None
    log: str | None
    missing: Missing


def fit(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    residuals: bool | None = None,
    interval: str | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    ax: Axes | None = None,
    **data: Unpack[Data],
) -> Axes:
    """The points, the line and its pointwise band.

    `residuals` adds their panel underneath, within the room of `ax`. By default only a new figure has it.
    """
    kind = "fit" if (ax is None if residuals is None else residuals) else "band"
    return _figure(kind, x, y, method, ax, data, interval=interval, level=level, resamples=resamples, rng=rng)


def residuals(x: Any, y: Any, method: Method | str, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """Each point's height above the line, against the place where the method projects it onto the line."""
    return _figure("residuals", x, y, method, ax, data)


def lines(x: Any, y: Any, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """y on x, x on y and the orthogonal line on the concentration ellipse, with the tangents they pass through."""
    return _figure("lines", x, y, None, ax, data)


def projections(x: Any, y: Any, method: Method | str, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """Each point joined to the line along the method's direction. `Oblique(direction=s)` chooses any direction."""
    return _figure("projections", x, y, method, ax, data)


def diameters(x: Any, y: Any, method: Method | str, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """The method's best and worst lines, as conjugate diameters of the concentration and inertia ellipses."""
    return _figure("diameters", x, y, method, ax, data)


def sheared(
    x: Any, y: Any, method: Method | str | None = None, *, ax: Axes | None = None, **data: Unpack[Data]
) -> Axes:
    """The cloud less a line: horizontally for x on y, and otherwise vertically.

    With no method, the three lines of `lines` get a panel each, within the room of `ax`, which becomes the first.
    """
    return _figure("sheared", x, y, method, ax, data)


def error_ratio(
    x: Any,
    y: Any,
    method: Method | str | None = None,
    *,
    interval: str | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    ax: Axes | None = None,
    **data: Unpack[Data],
) -> Axes:
    """Deming's slope and its interval against λ = var(y error)/var(x error). A `Deming` method is marked on it."""
    return _figure("error-ratio", x, y, method, ax, data, interval=interval, level=level, resamples=resamples, rng=rng)


def groups(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    by: Any,
    level: float = 0.95,
    ax: Axes | None = None,
    **data: Unpack[Data],
) -> Axes:
    """Each group's points and line, and the common slope unless `obliq.compare_groups` finds that the slopes differ."""
    _check_keywords(data)
    study = study_groups(x, y, method, by, interval=None, level=level, **data)
    draw_groups(ax := axes_or_new(ax, SIZE), study)
    return ax


def _figure(kind: str, x: Any, y: Any, method: Any, ax: Axes | None, data: Data, **band: Any) -> Axes:
    _check_keywords(data)
    return draw(kind, Scene(x, y, method, **data, **band), method, partial(axes_or_new, ax))


def _check_keywords(data: Data) -> None:
    for keyword in sorted(data.keys() - Data.__annotations__.keys()):
        raise ObliqError(f"This figure takes no {keyword}. Its data keywords are {', '.join(Data.__annotations__)}.")
