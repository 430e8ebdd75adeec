"""One line: with its band, its residuals, or the projection of each point."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from obliq.arrays import Floats
from obliq.core.line import Points, direction_of
from obliq.data.scales import Scales
from obliq.fitting.result import Fit
from obliq.show.dates import date_axes
from obliq.show.figures.canvas import MOST_MARKERS, Canvas, center_of
from obliq.show.figures.cloud import angle_caution, draw_cloud, equation_of
from obliq.show.figures.labels import label_axes, line_words, set_title, shortened, slope_words
from obliq.show.figures.page import split
from obliq.show.figures.style import BLUE, GREY, VERMILION, next_style
from obliq.show.text import method_title
from obliq.studies.cloud import Cloud

_RAYS_OVER_DENSITY = 200
_MOST_ELLIPSES = 1000


def draw_fit(ax: Axes, cloud: Cloud, fit: Fit) -> None:
    errors = cloud.errors
    outlines = _error_outlines(cloud, errors) if errors and len(cloud.sample.x) <= _MOST_ELLIPSES else []
    canvas = draw_cloud(ax, cloud, *outlines)
    style = next_style(ax)
    for outline in outlines:
        curves = list(np.stack(canvas.shown(*outline), axis=-1))
        ax.add_collection(
            LineCollection(curves, colors=GREY, linewidths=0.6, zorder=1.8, label="1σ errors"), autolim=False
        )
    if errors and not outlines:
        canvas.remark("too many points for error ellipses")
    canvas.fitted_line(fit, **style, label=fit.method if errors else method_title(fit))
    canvas.band(fit, style["color"])
    if fit.scatter:
        x, y = center_of(fit)
        for side, label in ((1, f"± intrinsic scatter, {fit.scatter:.3g}"), (-1, None)):
            canvas.line(
                (x, y + side * fit.scatter), fit.slope, color=style["color"], linewidth=0.9, linestyle="--", label=label
            )
    title = equation_of(cloud, fit), "with dates as days since 1970-01-01" if date_axes(cloud.sample) else ""
    set_title(ax, *(title if style["color"] == BLUE else ()))  # Axes that hold several fits get no equation.
    canvas.legend(fit.slope)


def _error_outlines(cloud: Cloud, errors: tuple[Floats, ...]) -> list[Points]:
    """The 1σ ellipse of each point, as a row of x and a row of y."""
    x_sd, y_sd, corr = (values[:, None] for values in errors)
    turn = np.linspace(0, 2 * np.pi, 49)
    rise = y_sd * (corr * np.cos(turn) + np.sqrt(1 - corr**2) * np.sin(turn))
    return [Points(cloud.sample.x[:, None] + x_sd * np.cos(turn), cloud.sample.y[:, None] + rise)]


def draw_fit_and_residuals(ax: Axes, cloud: Cloud, fit: Fit) -> None:
    above, below = split(ax, heights=(2.6, 1))
    draw_fit(above, cloud, fit)
    draw_residuals(below, cloud, fit)


def draw_residuals(ax: Axes, cloud: Cloud, fit: Fit) -> None:
    """Against each point's place on the line. Against x itself, any line but y on x would show a false trend."""
    sample, projected = cloud.sample, _projected(fit, cloud)
    if fit._line.is_vertical:
        place, name, scales = projected.y, cloud.name("y"), Scales(sample.scales.y, sample.scales.x)
        residuals, measured, is_moved = fit._line.run_to(sample.x), "x", fit.direction != 0
    else:
        place, name, scales = projected.x, cloud.name("x"), sample.scales
        residuals, measured, is_moved = (
            fit._line.steps(sample.x, sample.y, 0.0, 1.0),
            "y",
            bool((projected.x != sample.x).any()),
        )
    # An omitted point's errors were never checked, so it takes the direction of the fit.
    feet = fit._line.project(*cloud.omitted, *direction_of(0.0 if measured == "x" else _projection_slope(fit)))
    hollow = (
        (feet.y, fit._line.run_to(cloud.omitted.x))
        if measured == "x"
        else (feet.x, fit._line.steps(*cloud.omitted, 0.0, 1.0))
    )
    reach = max(np.abs(residuals).max(), np.abs(hollow[1]).max(initial=0))
    dates = "x" if date_axes(sample).replace(measured, "") else ""
    canvas = Canvas(ax, scales, [(place, [-reach, reach]), hollow], dates=dates)
    canvas.points(place, residuals, sample.counts)
    canvas.hollow(*hollow)
    canvas.line((place[0], 0.0), 0.0, color=BLUE, linewidth=1.2)
    label_axes(
        ax,
        f"{scales.x.titled(shortened(name, 40))}, projected onto the line" if is_moved else scales.x.titled(name),
        f"{measured} / line" if scales.y.is_log else scales.y.titled(f"residual in {measured}"),
    )


def draw_projections(ax: Axes, cloud: Cloud, fit: Fit) -> None:
    x, y, which = cloud.sample.x, cloud.sample.y, ""
    projected = _projected(fit, cloud)
    if len(x) > MOST_MARKERS:
        rows = np.random.default_rng(0).choice(len(x), _RAYS_OVER_DENSITY, replace=False)
        x, y, which = x[rows], y[rows], f" ({len(rows)} random points)"
        projected = Points(projected.x[rows], projected.y[rows])
    canvas = draw_cloud(ax, cloud, projected, equal=cloud.is_projected_perpendicularly(fit))
    has_errors = bool(cloud.errors)
    starts, ends = (np.column_stack(canvas.shown(*points)) for points in ((x, y), projected))
    rays = LineCollection(
        list(np.stack([starts, ends], axis=1)),
        colors=VERMILION,
        linewidths=0.8 if len(x) <= 300 else 0.3,
        alpha=0.8,
        zorder=1.8,
        label=f"projection: {'along each error' if has_errors else slope_words(_projection_slope(fit))}{which}",
    )
    canvas.fitted_line(fit, color=BLUE, linewidth=1.6, label=line_words(fit))
    ax.add_collection(rays, autolim=False)
    if len(x) <= 300:
        canvas.curve(*projected, marker="o", markersize=2.5, linestyle="none", color=VERMILION, zorder=4)
    is_undirected = fit.direction is None and not has_errors
    undirected = f"{fit.method} has no direction of its own, so these are vertical" if is_undirected else ""
    set_title(ax, f"Projection onto the line: {method_title(fit)}", undirected or angle_caution(canvas, fit))
    canvas.legend(fit.slope)


def _projection_slope(fit: Fit) -> float:
    """The slope of projection, as in `Fit.project`."""
    return math.inf if fit.direction is None else fit.direction


def _projected(fit: Fit, cloud: Cloud) -> Points:
    ray = fit._line.error_direction(*cloud.errors) if cloud.errors else direction_of(_projection_slope(fit))
    return fit._line.project(cloud.sample.x, cloud.sample.y, *ray)
