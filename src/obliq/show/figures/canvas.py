"""Axes that take coordinates in the units of the fit, and show them in the user's own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from obliq.arrays import Floats
from obliq.core.line import Points, direction_of
from obliq.data.scales import Scale, Scales
from obliq.fitting.result import Fit
from obliq.show.figures.labels import clusters_remark
from obliq.show.figures.style import GREY, INK, SMALL, legend, tidy
from obliq.show.numbers import format_level

MOST_MARKERS = 5000
_CELLS = 160
# The colour map starts well short of white, so that a cell with one stray point shows.
_DENSITY = LinearSegmentedColormap.from_list("density", ["#dfe2e6", "#767c85"])
# Beyond this, equal scales would squeeze the cloud into a strip.
_MOST_STRETCH = 3.0
# The years 1000 and 9000. Ticks reach beyond the view, and Matplotlib has none outside the years 1 to 9999.
_FIRST_DAY, _LAST_DAY = -354_285, 2_567_655

Span = tuple[float, float]
Place = tuple[Any, Any]


class Canvas:
    """The view holds everything in `around`. With `equal`, both axes get one scale if the cloud's shape allows.

    `dates` names the axes, of "xy", whose values are days since 1970.
    """

    def __init__(
        self, ax: Axes, scales: Scales, around: Sequence[Place], *, equal: bool = False, dates: str = ""
    ) -> None:
        self.ax, self.scales, self._is_dense = ax, scales, False
        xs, ys = [x for x, _ in around], [y for _, y in around]
        if ax.has_data():
            for values, scale, drawn in ((xs, scales.x, ax.dataLim.intervalx), (ys, scales.y, ax.dataLim.intervaly)):
                values.append(scale.forward(drawn[drawn > 0] if scale.is_log else drawn, "ax"))
        self.x_span, self.y_span = span_of(xs, scales.x.is_log), span_of(ys, scales.y.is_log)
        stretch = _length(self.y_span) / _length(self.x_span) * ax.bbox.width / ax.bbox.height
        self.is_equal = equal and 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH
        if self.is_equal:
            self.x_span, self.y_span = _widened(self.x_span, stretch), _widened(self.y_span, 1 / stretch)
            ax.set_aspect("equal")
        for name, axis, scale, span in (("x", ax.xaxis, scales.x, self.x_span), ("y", ax.yaxis, scales.y, self.y_span)):
            if scale.is_log:
                ax.set(**{f"{name}scale": "log"})
                _plain_log_ticks(axis, _length(span))
            elif name in dates and _FIRST_DAY < span[0] < span[1] < _LAST_DAY:
                _date_ticks(axis)
            ax.set(**{f"{name}lim": _shown(scale, span)})
        tidy(ax)

    def points(self, x: Floats, y: Floats, counts: Floats | None = None, label: str | None = None) -> None:
        """Markers, with areas in proportion to their counts; or, for many points, their density."""
        if len(x) > MOST_MARKERS:
            self._density(x, y, counts, label)
            return
        area: Any = np.interp(len(x), [100, 1000, MOST_MARKERS], [18, 8, 4])
        if counts is not None:
            area = np.maximum(counts * min(area, 8 * area / counts.max()), 2)
            label = label and f"{label}, area by count"
        self.ax.scatter(*self.shown(x, y), s=area, color=INK, alpha=0.55, linewidths=0, zorder=2, label=label)

    def hollow(self, x: Floats, y: Floats, label: str | None = None, color: str = INK, marker: str = "o") -> None:
        """Draw omitted points."""
        if len(x):
            style: dict[str, Any] = {"facecolors": "none", "edgecolors": color, "linewidths": 0.9, "marker": marker}
            self.ax.scatter(*self.shown(x, y), s=26, zorder=2, label=label, rasterized=len(x) > MOST_MARKERS, **style)

    def curve(self, x: Any, y: Any, **style: Any) -> None:
        self.ax.plot(*self.shown(x, y), **{"zorder": 3, **style})

    def line(self, through: Place, slope: float, **style: Any) -> None:
        """Draw a line from one edge of the view to the other."""
        step = [float(part) for part in direction_of(slope)]
        spans = zip((self.x_span, self.y_span), through, step, strict=True)
        reaches = [sorted((float(end) - float(at)) / pace for end in span) for span, at, pace in spans if pace]
        ends = np.array([max(first for first, _ in reaches), min(last for _, last in reaches)])
        self.curve(through[0] + ends * step[0], through[1] + ends * step[1], **style)

    def fitted_line(self, fit: Fit, **style: Any) -> None:
        self.line(center_of(fit), fit.slope, **style)

    def band(self, fit: Fit, color: str) -> None:
        """The fit's pointwise band. Where it has none to draw, the legend says why."""
        if fit.interval is None:
            return
        if fit.interval == "rank":
            self.remark("no band: the rank interval has none")
            return
        name = f"{format_level(fit.level)} band ({fit.interval}{clusters_remark(fit)})"
        if not np.isfinite(fit.slope_ci).all():
            self.remark(f"{name}: {'too few points' if math.isnan(fit.slope_ci[0]) else 'unbounded'}")
            return
        x = _shown(self.scales.x, np.linspace(*self.x_span, 401))
        _, *limits = fit.band(x)
        low, high = np.clip(limits, *_shown(self.scales.y, _widened(self.y_span, 3)))
        self.ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0, zorder=1.5, label=name)

    def remark(self, words: str) -> None:
        """An entry in the legend with no symbol."""
        self.ax.plot([], [], linestyle="none", color=GREY, label=words)

    def legend(self, slope: float) -> None:
        # Matplotlib's search for the best place does not see a density.
        legend(self.ax, ("upper left" if slope >= 0 else "upper right") if self._is_dense else "best")

    def shown(self, x: Any, y: Any) -> Points:
        return Points(_shown(self.scales.x, x), _shown(self.scales.y, y))

    def _density(self, x: Floats, y: Floats, counts: Floats | None, label: str | None) -> None:
        column, row = (
            np.clip(((values - span[0]) * (_CELLS / _length(span))).astype(np.intp), 0, _CELLS - 1)
            for values, span in ((x, self.x_span), (y, self.y_span))
        )
        cells = np.bincount(row * _CELLS + column, counts, _CELLS**2).reshape(_CELLS, _CELLS)
        edges = self.shown(np.linspace(*self.x_span, _CELLS + 1), np.linspace(*self.y_span, _CELLS + 1))
        shades = LogNorm(1, max(cells.max(), 10))
        mesh = self.ax.pcolormesh(*edges, np.ma.masked_equal(cells, 0), cmap=_DENSITY, norm=shades, rasterized=True)
        key = self.ax.figure.colorbar(mesh, cax=self.ax.inset_axes((1.02, 0, 0.025, 1)), format="{x:,.0f}")
        key.set_label("points per cell", fontsize=SMALL)
        key.ax.tick_params(labelsize=SMALL)
        key.minorticks_off()
        if label:
            self.ax.plot([], [], "s", color=GREY, label=label)
        self._is_dense = True


def center_of(fit: Fit) -> tuple[float, float]:
    """The fit's centre, in the units of the line."""
    scales = Scales.from_log(fit.log)
    return float(scales.x.forward(fit.center[0], "x")), float(scales.y.forward(fit.center[1], "y"))


def span_of(arrays: Sequence[Any], is_log: bool = False) -> Span:
    """The range of the finite values, with a margin, and never so short that an axis cannot tell its ends apart."""
    parts = [part[np.isfinite(part)] for part in map(np.atleast_1d, arrays)]
    low = min((float(part.min()) for part in parts if part.size), default=0.0)
    high = max((float(part.max()) for part in parts if part.size), default=0.0)
    size = max(abs(low), abs(high), 10.0 * is_log)
    margin = max(0.06 * (high - low), 1e-13 * size) if high > low else (0.5 if is_log else 0.05 * size or 1.0)
    return low - margin, high + margin


def _shown(scale: Scale, values: Any) -> Any:
    return scale.back(np.clip(values, -307, 308) if scale.is_log else values)


def _length(span: Span) -> float:
    return span[1] - span[0]


def _widened(span: Span, factor: float) -> Span:
    extra = _length(span) * max(factor - 1, 0) / 2
    return span[0] - extra, span[1] + extra


def _date_ticks(axis: Axis) -> None:
    locator = AutoDateLocator("UTC", minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator, "UTC"))  # type: ignore[no-untyped-call]


def _plain_log_ticks(axis: Axis, decades: float) -> None:
    """Label ticks 20, 50, 100 where Matplotlib would write 2 × 10¹."""
    axis.set_minor_formatter(ticker.NullFormatter())
    if decades < 1:
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.set_major_formatter(ticker.ScalarFormatter())
        axis.set_minor_locator(ticker.NullLocator())
    elif decades < 6:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=12))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
