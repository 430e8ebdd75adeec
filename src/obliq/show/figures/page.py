"""Where a figure is drawn, and how it becomes a file."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from obliq.errors import ObliqError

Size = tuple[float, float]
ONE_PANEL: Size = (6.4, 5.0)
TWO_ROWS: Size = (6.4, 6.4)
THREE_COLUMNS: Size = (11.0, 4.0)

# Text stays editable text, and the same figure gives the same bytes.
_SAVING: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "obliq", "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def axes_or_new(ax: Axes | None, size: Size = ONE_PANEL) -> Axes:
    """A new figure is pyplot's, so that `plt.show()` and notebooks show it."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained").add_subplot()
    if not isinstance(ax, Axes):
        raise ObliqError(f"`ax` is a {type(ax).__name__}. Give one Matplotlib Axes, or leave it out for a new figure.")
    return ax


def offscreen_axes(size: Size = ONE_PANEL) -> Axes:
    """On a figure that needs neither pyplot nor a display."""
    return Figure(figsize=size, layout="constrained").add_subplot()


def split(ax: Axes, heights: Sequence[float] = (1,), widths: Sequence[float] = (1,)) -> list[Axes]:
    """Share the room of `ax` among several panels, of which it becomes the first."""
    if (place := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        place = GridSpec(1, 1, cast(Figure, ax.figure), left, bottom, right, top)[0]
    gap = None if ax.figure.get_constrained_layout() else 0.4
    cells = place.subgridspec(
        len(heights), len(widths), height_ratios=heights, width_ratios=widths, hspace=gap, wspace=gap
    )
    ax.set_subplotspec(cells[0])
    return [ax, *(ax.figure.add_subplot(cells[index]) for index in range(1, len(heights) * len(widths)))]


def to_bytes(ax: Axes, format: str, dpi: int = 200) -> bytes:
    """The figure that holds `ax`, as "png", "svg" or "pdf". See `letters_without_font` for what may be missing."""
    file, figure = io.BytesIO(), ax.figure
    assert isinstance(figure, Figure)
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        figure.savefig(file, format=format, dpi=dpi, metadata=_UNDATED.get(format))
    return file.getvalue()
