"""Each kind of figure: what it asks of the scene, and how much room it takes."""

from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes

from obliq.errors import ObliqError
from obliq.methods import as_method
from obliq.methods.base import Method
from obliq.methods.moment.line import MomentLine
from obliq.show.figures.ellipses import draw_diameters, draw_three_lines
from obliq.show.figures.fitted import draw_fit, draw_fit_and_residuals, draw_projections, draw_residuals
from obliq.show.figures.page import ONE_PANEL, THREE_COLUMNS, TWO_ROWS, Size
from obliq.show.figures.ratio import draw_error_ratio
from obliq.show.figures.sheared import draw_sheared
from obliq.studies.error_ratio import slope_by_ratio
from obliq.studies.scene import Scene

_OF_ONE_FIT = {
    "fit": (draw_fit_and_residuals, TWO_ROWS),
    "band": (draw_fit, ONE_PANEL),
    "residuals": (draw_residuals, (6.4, 3.2)),
    "projections": (draw_projections, ONE_PANEL),
    "diameters": (draw_diameters, ONE_PANEL),
}


def draw(kind: str, scene: Scene, method: Method | str | None, axes_of_size: Callable[[Size], Axes]) -> Axes:
    """The axes are asked for last, so that a refusal leaves no empty figure behind."""
    size = ONE_PANEL
    if kind == "lines":
        paint = partial(draw_three_lines, fits=scene.three_lines())
    elif kind == "error-ratio":
        paint = partial(draw_error_ratio, curve=slope_by_ratio(scene, method))
    elif kind == "sheared":
        lines = scene.three_lines()
        subtracted = lines if method is None else [scene.fit(method)]
        lines = list({fit.method: fit for fit in lines + subtracted}.values())
        paint = partial(draw_sheared, subtracted=subtracted, lines=lines)
        size = THREE_COLUMNS if len(subtracted) > 1 else ONE_PANEL
    else:
        method = as_method(method)
        if kind == "diameters" and not isinstance(method, MomentLine):
            raise ObliqError(f"The {method.name} line is not a diameter of the cloud's ellipse. Draw the fit instead.")
        painter, size = _OF_ONE_FIT[kind]
        paint = partial(painter, fit=scene.fit(method))
    ax = axes_of_size(size)
    paint(ax, scene)
    return ax
