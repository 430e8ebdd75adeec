"""Each kind of figure: what draws it, and how much room it takes."""

from collections.abc import Callable

from matplotlib.axes import Axes

from obliq.show.figures.ellipses import draw_diameters, draw_three_lines
from obliq.show.figures.fitted import draw_fit, draw_fit_and_residuals, draw_projections, draw_residuals
from obliq.show.figures.page import ONE_PANEL, THREE_COLUMNS, TWO_ROWS, Size
from obliq.show.figures.ratio import draw_error_ratio
from obliq.show.figures.sheared import draw_sheared
from obliq.studies.figures import FigureStudy

_OF_ONE_FIT = {
    "fit": (draw_fit_and_residuals, TWO_ROWS),
    "band": (draw_fit, ONE_PANEL),
    "residuals": (draw_residuals, (6.4, 3.2)),
    "projections": (draw_projections, ONE_PANEL),
    "diameters": (draw_diameters, ONE_PANEL),
}


def draw(study: FigureStudy, axes_of_size: Callable[[Size], Axes]) -> Axes:
    kind, cloud, fit, classical, curve, _ = study
    if curve:
        draw_error_ratio(ax := axes_of_size(ONE_PANEL), cloud, curve)
    elif kind == "sheared":
        subtracted = [fit] if fit else classical
        lines = list({each.method: each for each in classical + subtracted}.values())
        draw_sheared(ax := axes_of_size(THREE_COLUMNS if len(subtracted) > 1 else ONE_PANEL), cloud, subtracted, lines)
    elif fit:
        draw_one, size = _OF_ONE_FIT[kind]
        draw_one(ax := axes_of_size(size), cloud, fit)
    else:
        draw_three_lines(ax := axes_of_size(ONE_PANEL), cloud, classical)
    return ax
