"""What has been drawn on one axes, for the next fit that shares it and for a click on it."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from obliq.arrays import Floats, Indexes

# A panel narrower than this, on a figure no wider than a page, gets the lettering of a journal's column.
_COLUMN_INCHES, _PAGE_INCHES, _COLUMN_FONT_SIZE = 3.3, 7.3, 8.0


class DrawnRows(NamedTuple):
    """Points in the units of the axes, each with its place in the input."""

    x: Floats
    y: Floats
    rows: Indexes


class AxesRecord(Artist):
    """It is an invisible artist so that it is cleared, copied and pickled with its axes."""

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.set(visible=False, in_layout=False)
        figure = ax.figure
        width, page = ax.bbox.width / figure.dpi, figure.bbox.width / figure.dpi
        self.is_narrow = width < _COLUMN_INCHES and page < _PAGE_INCHES
        is_chosen = rcParams["font.size"] != rcParamsDefault["font.size"]
        self.font_size: float = _COLUMN_FONT_SIZE if self.is_narrow and not is_chosen else rcParams["font.size"]
        self.is_own_figure = self.can_grow = False
        """Whether we made the figure, and whether its height is ours to choose."""
        self.lift = 0.0
        """The height, in points, of a legend that stands between the axes and their title."""
        self.drawn: list[DrawnRows] = []
        self.obstacles: list[tuple[Any, Any]] = []
        """The places, in the units of the axes, that a legend should leave free."""
        self.users_keys: list[Any] = []
        """The labelled artists that the user drew, whose labels Matplotlib reads in its own way."""
        self.own_keys: list[Any] = []
        self.lines: dict[Any, tuple[str, bool]] = {}
        """Each line's words in the legend, and whether they hold mathematics."""
        self.stand_ins: dict[Any, Artist] = {}
        """What the legend shows in place of an artist."""
        self.anchors: list[tuple[float, float]] = []
        self.n_fits = self.n_clouds = 0
        self.has_errors = self.has_equation = False
        self.settings: dict[str, Any] = {}
        """The choices that hold for the whole axes, whichever fit made them."""
        self.residual_panel: Axes | None = None

    def holds(self, x: Floats, y: Floats) -> bool:
        """Whether all these points are on the axes already."""
        earlier = [each.x + 1j * each.y for each in self.drawn]
        return bool(earlier) and bool(np.isin(x + 1j * y, np.concatenate(earlier)).all())


def record_of(ax: Axes) -> AxesRecord:
    for artist in ax.artists:
        if isinstance(artist, AxesRecord):
            return artist
    ax.add_artist(record := AxesRecord(ax))
    return record
