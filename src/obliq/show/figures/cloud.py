"""The parts that figures of a scene have in common."""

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
from obliq.studies.scene import Scene

_LONGEST_NAME_IN_EQUATION = 20


def draw_cloud(ax: Axes, scene: Scene, *also_in_view: Place, equal: bool = False) -> Canvas:
    """The points, the anchor and the axes' names. `equal` is for a figure that shows a right angle."""
    sample = scene.sample
    anchors = [scene.anchor] if scene.anchor else []
    canvas = Canvas(
        ax,
        sample.scales,
        [(sample.x, sample.y), scene.omitted, *anchors, *also_in_view],
        equal=equal,
        dates=date_axes(sample),
    )
    dropped = f", {sample.provenance.n_dropped:,} dropped" if sample.provenance.n_dropped else ""
    canvas.points(sample.x, sample.y, sample.counts, f"n = {scene.n:,}{dropped}")
    unseen = sample.provenance.n_omitted - len(scene.omitted.x)
    omitted = f"{sample.provenance.n_omitted:,} omitted" + (f", {unseen:,} not drawn" if unseen else "")
    canvas.hollow(*scene.omitted, omitted)
    if unseen and unseen == sample.provenance.n_omitted:
        canvas.remark(omitted)
    for anchor in anchors:
        canvas.curve(*anchor, marker="P", color=INK, linestyle="none", zorder=5, label="fixed point")
    label_axes(ax, sample.scales.x.titled(scene.x_name), sample.scales.y.titled(scene.y_name))
    return canvas


def draw_concentration_ellipse(canvas: Canvas, scene: Scene, ellipse: Ellipse) -> None:
    name = "ellipse about the fixed point" if scene.anchor else "concentration ellipse"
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
    distorted = is_perpendicular(fit) and not canvas.is_equal and fit.slope != 0 and math.isfinite(fit.slope)
    return "The axes' scales differ, so right angles do not look square" if distorted else ""


def is_perpendicular(fit: Fit) -> bool:
    return fit.method == "orthogonal" or math.isclose(fit.slope * (fit.direction or 0.0), -1)


def equation_of(scene: Scene, fit: Fit) -> str:
    names = fit.x_name, fit.y_name
    x_name, y_name = names if max(map(len, names)) <= _LONGEST_NAME_IN_EQUATION else ("x", "y")
    return equation(fit, x_name, y_name, x_sd=scene.moments.y_given_x().x_sd)
