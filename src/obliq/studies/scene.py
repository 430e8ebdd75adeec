"""One cloud, read and summarised once, for the several fits that a study or figure needs."""

from typing import Any

import numpy as np

from obliq.core.line import Points
from obliq.core.moments import Moments
from obliq.core.summary import about
from obliq.core.tally import summarise_any
from obliq.data.sample import Missing, Sample
from obliq.errors import ObliqError
from obliq.fitting.reading import find_rows
from obliq.fitting.result import Fit
from obliq.fitting.verbs import as_anchor, report
from obliq.intervals import Request, Rng
from obliq.methods import as_method
from obliq.methods.base import Estimate, Method, require_points
from obliq.methods.classical import Orthogonal, XOnY, YOnX
from obliq.methods.moment_line import MomentEstimate, MomentLine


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
        can_stream = may_stream and request.can_stream(reader)
        rows = find_rows(x, y, reader, can_stream, data=data, counts=counts, omit=omit, log=log, missing=missing)
        self._parts = None if isinstance(rows, Sample) else rows
        self.sample, self._cloud, _ = summarise_any(
            rows.complete() if isinstance(rows, Sample) and reader.per_point() else rows
        )
        self.anchor = as_anchor(through, self.sample.scales)
        self.n = int(self._cloud.n)
        require_points(self.n, self.sample.n_dropped, self.anchor, self.sample.n_omitted)
        self.x_name, self.y_name = (self.sample.labels.get(axis, axis) for axis in "xy")
        self.notes = list(self.sample.notes)

    @property
    def omitted(self) -> Points:
        """The omitted points that have a place on the axes, in the units of the line."""
        if self.sample.omitted is None:
            return Points(np.empty(0), np.empty(0))
        x, y = self.sample.omitted.on_scales(self.sample.scales)
        return Points(x[~np.isnan(x)], y[~np.isnan(x)])

    @property
    def moments(self) -> Moments:
        """About the anchor if there is one: anchored lines are diameters of that ellipse, and not of the cloud's."""
        return Moments(self._cloud if self.anchor is None else about(self._cloud, *self.anchor))

    def request(self, method: Method) -> Request:
        return Request.of(method, *self._asked)

    def moment_estimate(self, method: MomentLine) -> MomentEstimate:
        return method.estimate_from(self._cloud, self.anchor, self.sample)

    def estimate(self, method: Method, interval: str | None = None) -> Estimate:
        if isinstance(method, MomentLine):
            return self.moment_estimate(method)
        return method.estimate_for(self.sample, self.anchor, interval, self.level)[1]

    def fit(self, method: Method | str, *, noted: bool = True, bare: bool = False) -> Fit:
        """A `bare` fit has no interval."""
        method = as_method(method)
        request = Request(None, self.level, 0, 0) if bare else self.request(method)
        fit = report(method, self.estimate(method, request.interval), self.sample, request, self.through, self._parts)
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
