"""The look of every figure, set on each artist so that the caller's rcParams are left alone."""

from typing import Any, NamedTuple

from matplotlib.axes import Axes

from obliq.show.figures.look import Look
from obliq.show.figures.record import AxesRecord, record_of

# Okabe and Ito's colours. Each line also has its own dashes, so that none is told apart by colour alone.
ORANGE, GREEN, PURPLE, BLUE, VERMILION = "#E69F00", "#009E73", "#CC79A7", "#0072B2", "#D55E00"
INK, GREY = "#333333", "#8a8a8a"

_LINES = {"y-on-x": (ORANGE, "-"), "x-on-y": (GREEN, (0, (5, 2))), "orthogonal": (PURPLE, (0, (6, 1.5, 1.2, 1.5)))}
_IN_TURN = [(BLUE, "-"), (VERMILION, "--"), (GREEN, "-."), (PURPLE, ":"), (ORANGE, "-")]
SHAPES = "os^DvPX"
FIT_WIDTH = 1.8
SCATTER_LINE: dict[str, Any] = {"linewidth": 0.8, "linestyle": (0, (1.5, 2))}


class Pen(NamedTuple):
    """How one fit and its points are drawn."""

    color: Any = BLUE
    linestyle: Any = "-"
    point_color: Any = INK
    marker: Any = "o"


def line_style(method: str, width: float = FIT_WIDTH) -> dict[str, Any]:
    """For a line that is drawn beside others."""
    color, dashes = _LINES.get(method, (BLUE, (0, (1.2, 1.2))))
    return {"color": color, "linestyle": dashes, "linewidth": width}


def next_pen(record: AxesRecord, look: Look, has_new_points: bool) -> Pen:
    """For a fit on axes that may already hold others. The first points are dark, and later ones match their line."""
    color, dashes = _IN_TURN[record.n_fits % len(_IN_TURN)]
    record.n_fits, record.n_clouds = record.n_fits + 1, record.n_clouds + has_new_points
    is_dark = record.n_clouds == 1 and (look.color is None or not has_new_points)
    color = color if look.color is None else look.color
    point_color = look.point_color if look.point_color is not None else INK if is_dark else color
    marker = SHAPES[(record.n_clouds - 1) % len(SHAPES)] if look.marker is None else look.marker
    return Pen(color, look.linestyle or dashes, point_color, marker)


def tidy(ax: Axes) -> None:
    size = 0.9 * record_of(ax).font_size
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=size)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(size)
