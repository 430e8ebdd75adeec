"""The parts that figures of a cloud have in common."""

import math
from dataclasses import replace

from matplotlib.axes import Axes

from obliq.core.ellipse import Ellipse
from obliq.fitting.result import Fit
from obliq.show.dates import date_axes
from obliq.show.equation import equation
from obliq.show.figures.canvas import Canvas, Place
from obliq.show.figures.labels import label_axes
from obliq.show.figures.style import INK
from obliq.studies.cloud import Cloud

_LONGEST_NAME_IN_EQUATION = 20


def draw_cloud(ax: Axes, cloud: Cloud, *also_in_view: Place, equal: bool = False) -> Canvas:
    """The points, the anchor and the axes' names. `equal` is for a figure that shows a right angle."""
    sample = cloud.sample
    anchors = [cloud.anchor] if cloud.anchor else []
    canvas = Canvas(
        ax,
        sample.scales,
        [(sample.x, sample.y), cloud.omitted, *anchors, *also_in_view],
        equal=equal,
        dates=date_axes(sample),
    )
    dropped = f", {sample.provenance.n_dropped:,} dropped" if sample.provenance.n_dropped else ""
    canvas.points(sample.x, sample.y, sample.counts, f"n = {sample.n:,}{dropped}")
    unseen = sample.provenance.n_omitted - len(cloud.omitted.x)
    omitted = f"{sample.provenance.n_omitted:,} omitted" + (f", {unseen:,} not drawn" if unseen else "")
    canvas.hollow(*cloud.omitted, omitted)
    if unseen and unseen == sample.provenance.n_omitted:
        canvas.remark(omitted)
    for anchor in anchors:
        canvas.curve(*anchor, marker="P", color=INK, linestyle="none", zorder=5, label="fixed point")
    label_axes(ax, sample.scales.x.titled(cloud.name("x")), sample.scales.y.titled(cloud.name("y")))
    return canvas


def draw_concentration_ellipse(canvas: Canvas, cloud: Cloud, ellipse: Ellipse) -> None:
    name = "ellipse about the fixed point" if cloud.anchor else "concentration ellipse"
    canvas.curve(*ellipse.outline(), color=INK, linewidth=1.0, label=name)


def draw_tangents(canvas: Canvas, ellipse: Ellipse, slope: float, color: str) -> None:
    """The ellipse's two tangents of this slope, and where they touch it."""
    if not (ellipse.half_width and ellipse.half_thickness):
        return
    touching = ellipse.tangent_points(slope)
    reach = scaled(ellipse, 0.65).diameter(slope)
    for x, y in zip(*touching, strict=True):
        ends = x + (reach.x - ellipse.center[0]), y + (reach.y - ellipse.center[1])
        canvas.curve(*ends, color=color, linewidth=1.0)
    canvas.curve(*touching, marker="o", linestyle="none", color=color, markeredgecolor="white", zorder=4)


def scaled(ellipse: Ellipse, factor: float) -> Ellipse:
    return replace(ellipse, half_width=factor * ellipse.half_width, half_thickness=factor * ellipse.half_thickness)


def angle_caution(canvas: Canvas, fit: Fit) -> str:
    """For the title of a figure whose right angle is not drawn as one."""
    distorted = math.isclose(fit.slope * (fit.direction or 0.0), -1) and not canvas.is_equal
    return "The axes' scales differ, so right angles do not look square" if distorted else ""


def equation_of(cloud: Cloud, fit: Fit) -> str:
    names = fit.x_name, fit.y_name
    x_name, y_name = names if max(map(len, names)) <= _LONGEST_NAME_IN_EQUATION else ("x", "y")
    return equation(fit, x_name, y_name, x_sd=cloud.moments.y_given_x().x_sd)
