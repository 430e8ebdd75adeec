"""One cloud, read and summarised once, for the several fits that a study or figure needs."""

from typing import Any

import numpy as np

from obliq.core.line import Points
from obliq.core.summary import about
from obliq.data.provenance import Missing
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.fitting.assembly import as_anchor
from obliq.fitting.moments import Moments
from obliq.fitting.result import Fit
from obliq.fitting.single import fit_rows, read_rows
from obliq.methods import as_method
from obliq.methods.base import Method, require_points
from obliq.methods.classical import Orthogonal, XOnY, YOnX
from obliq.methods.moment.estimate import MomentEstimate
from obliq.methods.moment.line import MomentLine
from obliq.methods.request import Request, Rng
from obliq.methods.summaries import summarise_any


class Scene:
    """The arguments are those of `fit`. `method` is one whose errors must be read with the points.

    `notes` collects what the reader should know. With `may_stream`, `sample` may have no rows.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        method: Method | str | None = None,
        *,
        data: Any = None,
        counts: Any = None,
        omit: Any = None,
        through: tuple[float, float] | None = None,
        log: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        resamples: int = 1999,
        rng: Rng = 0,
        missing: Missing = "drop",
        may_stream: bool = False,
    ) -> None:
        self.through, self._asked = through, (interval, level, resamples, rng)
        self.method = None if method is None else as_method(method)
        reader = self.method or YOnX()
        self.level = (request := self.request(reader)).level
        reading = {"data": data, "counts": counts, "omit": omit, "log": log, "missing": missing}
        rows = read_rows(x, y, reader, request if may_stream else None, **reading)
        self._rows = rows.complete() if isinstance(rows, Sample) and reader.per_point else rows
        self.sample, self._cloud, _ = summarise_any(self._rows)
        self.anchor = as_anchor(through, self.sample.scales)
        self.n = int(self._cloud.n)
        require_points(self.n, self.anchor, self.sample.provenance)
        self.x_name, self.y_name = (self.sample.variables.labels.get(axis, axis) for axis in "xy")
        self.notes = list(self.sample.variables.notes)

    @property
    def omitted(self) -> Points:
        """The omitted points that have a place on the axes, in the units of the line."""
        if self.sample.provenance.omitted is None:
            return Points(np.empty(0), np.empty(0))
        x, y = self.sample.provenance.omitted.on_scales(self.sample.scales)
        return Points(x[~np.isnan(x)], y[~np.isnan(x)])

    @property
    def moments(self) -> Moments:
        """About the anchor if there is one: anchored lines are diameters of that ellipse, and not of the cloud's."""
        return Moments(self._cloud if self.anchor is None else about(self._cloud, *self.anchor))

    def request(self, method: Method) -> Request:
        return method.request(*self._asked)

    def moment_estimate(self, method: MomentLine) -> MomentEstimate:
        return method.estimate_rows(self._rows, self.anchor, Request())

    def fit(self, method: Method | str, *, noted: bool = True, bare: bool = False) -> Fit:
        """A `bare` fit has no interval."""
        method = as_method(method)
        request = Request(None, self.level, 0, 0) if bare else self.request(method)
        fit = fit_rows(self._rows, method, request, self.through)
        if noted:
            self.notes += [note for note in fit.notes if note not in self.notes]
        return fit

    def three_lines(self) -> list[Fit]:
        """y on x, x on y and the orthogonal line. One that the data do not determine is left out, with a note."""
        fits, refusals = [], []
        for method in (YOnX(), XOnY(), Orthogonal()):
            try:
                fits.append(self.fit(method))
            except ObliqError as refusal:
                refusals.append(str(refusal))
        if not fits:
            raise ObliqError(refusals[0])
        self.notes += refusals
        return fits
