"""The points of a fit with all that is known of them: their errors, limits and outlier weights."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from obliq.arrays import Floats, Indexes, Mask
from obliq.core.line import Points
from obliq.data.limits import limits_of
from obliq.data.sample import Sample
from obliq.show.figures.canvas import MOST_MARKERS, Canvas, Place
from obliq.show.figures.look import Look
from obliq.show.figures.style import Pen
from obliq.words import counted

DISCOUNTED = 0.5
"""A point is marked if its outlier weight is below this."""
_MOST_ERRORS_UNASKED = 1000
_MOST_MARKS = 500

# A bar at the limit, and from it an arrow that points down.
_ARROW = Path(
    [(-0.3, 0), (0.3, 0), (0, 0), (0, -1), (-0.28, -0.6), (0, -1), (0.28, -0.6)],
    [Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.LINETO],
)
_TURNS = {("y", -1): 0, ("y", 1): 180, ("x", -1): -90, ("x", 1): 90}


class MarkedPoints(NamedTuple):
    """Points in the units of the line."""

    x: Floats
    y: Floats
    rows: Indexes
    counts: Floats | None
    errors: tuple[Floats, ...]
    """x_sd, y_sd and corr, or nothing."""
    limits: dict[str, Any]
    """For each axis, -1 where the true value lies below the point, 1 where above, and 0 where it was measured."""

    @classmethod
    def of(cls, sample: Sample, errors: tuple[Floats, ...] = ()) -> "MarkedPoints":
        n, limits = len(sample.x), limits_of(sample.columns)
        sides = {axis: limits.get(axis, np.zeros(n)) for axis in "xy"}
        return cls(sample.x, sample.y, sample.provenance.input_rows(n), sample.counts, errors, sides)

    @property
    def is_limit(self) -> Mask:
        return np.asarray((self.limits["x"] != 0) | (self.limits["y"] != 0))

    def count(self, which: Mask) -> int:
        return int(which.sum() if self.counts is None else self.counts[which].sum())


def error_strokes(marks: MarkedPoints, look: Look) -> list[Points]:
    """The bars and ellipses, each a row of x and a row of y. A limit has an arrow in place of its own bar."""
    most = _MOST_ERRORS_UNASKED if look.errors == "auto" else MOST_MARKERS
    if not marks.errors or look.errors == "none" or len(marks.x) > most:
        return []
    x, y, x_sd, y_sd, corr = (values[:, None] for values in (marks.x, marks.y, *marks.errors))
    as_ellipses = look.errors == "ellipses" or (look.errors == "auto" and corr.any())
    oval = ~marks.is_limit & as_ellipses
    turn, ends = np.linspace(0, 2 * np.pi, 49), look.bar_sigmas * np.array([-1.0, 1.0])
    cos, sin = look.ellipse_sigmas * np.cos(turn), look.ellipse_sigmas * np.sin(turn)
    shapes = [
        (oval, x_sd * cos, y_sd * (corr * cos + np.sqrt(1 - corr**2) * sin)),
        (~oval & (marks.limits["x"] == 0), x_sd * ends, 0 * y_sd * ends),
        (~oval & (marks.limits["y"] == 0), 0 * x_sd * ends, y_sd * ends),
    ]
    shapes = [(which & (run.any(axis=1) | rise.any(axis=1)), run, rise) for which, run, rise in shapes]
    return [Points((x + run)[which], (y + rise)[which]) for which, run, rise in shapes if which.any()]


def arrow_room(marks: MarkedPoints) -> Place:
    """Where the arrows end, roughly: their length is fixed on the page and not in the data."""
    return tuple(
        (values + 0.04 * np.ptp(values) * marks.limits[axis])[marks.is_limit]
        for axis, values in (("x", marks.x), ("y", marks.y))
    )


def draw_marks(canvas: Canvas, marks: MarkedPoints, pen: Pen, label: str | None = None) -> None:
    """A marker for each measured point, and arrows for each limit."""
    limited = marks.is_limit
    measured = ~limited if limited.any() else slice(None)
    counts = None if marks.counts is None else marks.counts[measured]
    style = {"color": pen.point_color, "marker": pen.marker}
    canvas.points(marks.x[measured], marks.y[measured], counts, label, rows=marks.rows[measured], **style)
    canvas.remember(marks.x[limited], marks.y[limited], marks.rows[limited])
    draw_arrows(canvas, marks, pen, labelled=label is not None)


def draw_arrows(canvas: Canvas, marks: MarkedPoints, pen: Pen, labelled: bool = False) -> None:
    size = canvas.record.font_size * float(np.interp(len(marks.x), [100, 1000], [1.8, 1.1]))
    for (axis, side), turn in _TURNS.items():
        if (which := marks.limits[axis] == side).any():
            name = counted(marks.count(which), f"{'upper' if side < 0 else 'lower'} limit") + f" on {axis}"
            arrow = _ARROW.transformed(Affine2D().rotate_deg(turn))
            style = {"marker": arrow, "s": size**2, "edgecolors": pen.point_color, "linewidths": 0.7, "alpha": 0.8}
            arrows = _draw_some(canvas, marks, which, name if labelled else None, facecolors="none", **style)
            canvas.record.stand_ins[arrows] = arrow_key(canvas, pen.point_color, turn)


def arrow_key(canvas: Canvas, color: Any, turn: float = 0, label: str | None = None) -> Line2D:
    """An arrow hangs from its point, so in the legend it is centred or it would reach into the next line."""
    centred = _ARROW.transformed(Affine2D().translate(0, 0.5).rotate_deg(turn))
    style: dict[str, Any] = {"markersize": 0.75 * canvas.record.font_size, "markeredgewidth": 0.7, "linestyle": "none"}
    return Line2D([], [], marker=centred, color=color, markerfacecolor="none", label=label, **style)


def draw_errors(canvas: Canvas, strokes: list[Points], pen: Pen, label: str | None = None) -> None:
    if strokes:
        curves = [curve for each in strokes for curve in np.stack(canvas.shown(*each), axis=-1)]
        alpha = np.interp(len(curves), [100, 2000], [0.55, 0.2])
        style: dict[str, Any] = {"colors": pen.point_color, "alpha": alpha, "linewidths": 0.6, "zorder": 1.8}
        canvas.ax.add_collection(LineCollection(curves, label=label, **style), autolim=False)
        canvas.record.obstacles += [canvas.shown(each.x.ravel(), each.y.ravel()) for each in strokes]


def draw_discounted(
    canvas: Canvas, marks: MarkedPoints, weights: Floats | None, pen: Pen, labelled: bool = False
) -> None:
    if weights is not None and (which := weights < DISCOUNTED).any():
        name = f"{marks.count(which):,} discounted (weight < {DISCOUNTED})" if labelled else None
        style = {"s": (0.75 * canvas.record.font_size) ** 2, "color": pen.color, "linewidths": 1.0}
        _draw_some(canvas, marks, which, name, marker="x", **style)


def _draw_some(canvas: Canvas, marks: MarkedPoints, which: Mask, label: str | None, **style: Any) -> Artist:
    """Over a density, more than a few marks would hide it."""
    rows = np.flatnonzero(which)
    if len(marks.x) > MOST_MARKERS and len(rows) > _MOST_MARKS:
        rows = np.random.default_rng(0).choice(rows, _MOST_MARKS, replace=False)
        label = label and f"{label}, {_MOST_MARKS} drawn"
    return canvas.ax.scatter(*canvas.shown(marks.x[rows], marks.y[rows]), zorder=2.5, label=label, **style)
