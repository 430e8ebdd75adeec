"""The figures of lines, planes and groups, drawn as `obliq plot` draws them."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from obliq.app.analysis import Analysis
from obliq.app.words import methods_in_words
from obliq.arrays import Floats, Indexes
from obliq.methods import method_class
from obliq.show.figures.look import Look
from obliq.studies.figures import study_figure
from obliq.studies.groups.study import study_groups
from obliq.studies.placed_plane import place_plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCREEN_DPI = 140
_WITH_INTERVAL = ("fit", "band", "error-ratio", "partial")
_OF_INTERVAL = ("interval", "level", "resamples", "rng", "cluster", "time")
# Matplotlib's settings belong to the whole process.
_DRAWING = threading.Lock()


class Picture(NamedTuple):
    content: bytes
    size: tuple[int, int]
    places: Floats
    """Of each point, as shares of the width and the height from the top left."""
    rows: Indexes
    n_first: int
    """How many of them are on the first panel."""


def kinds_of(analysis: Analysis) -> dict[str, str]:
    """The figures that it has, the usual one first."""
    if analysis.is_plane:
        return {"edge-on": "Edge on", "partial": "Against each x"} if analysis.method else {}
    if analysis.verb != "fit":
        return {"groups": "Groups"} if analysis.verb == "groups" else {}
    if analysis.method is None:
        return {"lines": "Three lines", "error-ratio": "Slope by error ratio", "sheared": "Sheared"}
    kinds = {"fit": "Fit and residuals", "band": "Fit", "projections": "Projections"}
    is_free = not {"slope", "through_sd"} & analysis.keywords.keys()
    is_diameter = is_free and method_class(analysis.method).is_from_moments
    return kinds | ({"diameters": "Ellipse"} if is_diameter else {})


def drawing(analysis: Analysis, table: Any, kind: str) -> Callable[[], "Axes"]:
    """Does the fitting, which needs no lock, and returns what draws the result."""
    from obliq.show.figures import groups, kinds, planes
    from obliq.show.figures.page import offscreen_axes

    x, y, method, arguments = analysis.x, analysis.y, analysis.built_method(), analysis.arguments
    if analysis.verb == "groups":
        study = study_groups(x, y, method, data=table, **arguments)

        def draw_groups() -> "Axes":
            groups.draw_groups(ax := offscreen_axes(groups.SIZE), study)
            return ax

        return draw_groups
    if kind in _WITH_INTERVAL:
        arguments = {"interval": "auto"} | arguments
    else:
        arguments = {name: value for name, value in arguments.items() if name not in _OF_INTERVAL} | {"interval": None}
    if analysis.is_plane:
        return partial(
            planes.draw_plane, kind, place_plane(x, y, method, data=table, **arguments), offscreen_axes, Look()
        )
    return partial(kinds.draw, study_figure(kind, x, y, method, data=table, **arguments), offscreen_axes)


def picture(draw: Callable[[], "Axes"], format: str = "png", dpi: int = SCREEN_DPI) -> Picture:
    from obliq.show.figures.page import file_settings, to_bytes
    from obliq.show.figures.record import record_of

    with _DRAWING, file_settings(), methods_in_words():
        content = to_bytes(ax := draw(), format, dpi)
        size = ax.figure.bbox.size
        drawn = [(panel, each) for panel in ax.figure.axes for each in record_of(panel).drawn]
        pixels = [panel.transData.transform(np.column_stack([each.x, each.y])) for panel, each in drawn]
    places = np.concatenate([np.zeros((0, 2)), *pixels]) / size * [1, -1] + [0, 1]
    rows = np.concatenate([np.zeros(0, int), *(each.rows for _, each in drawn)])
    return Picture(
        content,
        (round(size[0]), round(size[1])),
        places,
        rows,
        sum(len(each.rows) for panel, each in drawn if panel is ax),
    )


def warm_up() -> None:
    """Matplotlib and Numba load while the browser opens."""
    table = {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 6]}
    picture(drawing(Analysis("fit", "x", "y", "sma", {}, {}), table, "band"), dpi=20)
