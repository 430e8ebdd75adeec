"""Two ways to the scatter model's maximum, behind one face: kernels for plain clouds, and the general likelihood."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.core.line import Line
from obliq.data.limits import SIDES, borrowed_errors, limits_of
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.errors import NoLine
from obliq.methods.clouds import Clouds
from obliq.methods.envelope import FAR_NOTE, SHAPE_NOTE
from obliq.methods.scatter.envelope import WIDEST, widest_each
from obliq.methods.scatter.kernels import (
    BASE,
    COVARIANCE,
    RESULTS,
    SCATTER_INFORMATION,
    fit_each,
    profile_each,
    refit_each,
)
from obliq.methods.scatter.likelihood import HEIGHT, SLOPE

if TYPE_CHECKING:
    from obliq.methods.true_cloud.peak import Peak

# A y whose error is this many times the range of all the y says nothing of the line.
_UNHEARD = 1e3


class PlainFits:
    """Of every cloud, if there are no limits and no outliers to find. It overwrites the points."""

    kept: Mask | None = None
    """Which rows are no outliers, if those were looked for."""

    def __init__(self, clouds: Clouds, points: Floats, anchored: bool) -> None:
        self.clouds, self.points, self.anchored, self.results = clouds, points, anchored, clouds.table(RESULTS)
        self.n = clouds.n
        """The points that the degrees of freedom are counted from."""
        self.n_fitted = clouds.n
        """Those, and the limits."""
        fit_each(points, clouds.counts, clouds.edges, anchored, clouds.status, self.results)

    @property
    def fitted(self) -> tuple[Floats, Floats, Indexes, bool, Floats]:
        return self.points, self.clouds.counts, self.clouds.edges, self.anchored, self.results

    def stand_ins(self, line: Line) -> Sample:
        """The rows in which to look for neighbours that move together."""
        return self.clouds.sample

    def extras(self) -> dict[str, Any]:
        return {}

    def rivals(self) -> Iterator[tuple["PlainFits", str]]:
        """The fits that do without a doubtful part of the data, each with the wording of its note."""
        yield from ()

    def residuals(self, rows: slice = slice(None)) -> tuple[Floats, Floats]:
        """Of a single cloud: these rows' from y on x, and their variances."""
        u, v, x_error, shared, y_error = self.points[:, rows]
        _, height, slope, _, variance = self.clouds.unpack(self.results[:COVARIANCE])
        return v - (height + slope * u), (shared - slope * x_error) ** 2 + (y_error * y_error + variance)

    def row_terms(self) -> Floats | None:
        """The rows' five scores and their information on the height, unless a kernel can find them from the points."""
        return None

    def widest(self, reaches: Floats) -> Floats:
        """As `widest_each` gives it."""
        widest_each(*self.fitted, reaches, found := self.clouds.table(WIDEST))
        return found

    def scatter_limits(self, drops: Floats) -> Floats:
        """Of the variance."""
        profile_each(*self.fitted, drops, limits := self.clouds.table(2))
        return limits

    def refit(self, counts: Floats) -> Floats:
        """A column of parameters for each row of counts."""
        best: Any = tuple(self.clouds.unpack(self.results[:COVARIANCE]))
        refit_each(self.points, counts, self.anchored, best, found := np.empty((5, len(counts))))
        return found


class GeneralFit(PlainFits):
    """Of one cloud, which may have limits and outliers."""

    def __init__(self, clouds: Clouds, points: Floats, anchored: bool, resistant: bool) -> None:
        from obliq.methods.true_cloud.model import Measurements
        from obliq.methods.true_cloud.outliers import resistant_peak
        from obliq.methods.true_cloud.peak import find_peak

        self.clouds, self.points, self.anchored, sample = clouds, points, anchored, clouds.sample
        x_sd, y_sd, sides, corr = points[2], np.hypot(points[3], points[4]), limits_of(sample.columns), None
        sd = np.array([borrowed_errors(sample.columns, "x", x_sd), borrowed_errors(sample.columns, "y", y_sd)])
        if (given := sample.columns["corr"]).any():
            corr = np.array([[ones := np.ones(len(given)), given], [given, ones]])
        self.readings = Measurements.of(
            points[:2], sd, corr, np.array([sides["x"], sides["y"]]) if sides else None, sample.counts, anchored
        )
        self._take(*resistant_peak(self.readings) if resistant else (find_peak(self.readings), None))

    def _take(self, peak: "Peak", kept: Mask | None) -> Self:
        self.peak, self.kept, self.results = peak, kept, np.zeros((RESULTS, 1))
        self.n, self.n_fitted = int(peak.readings.n_measured), int(peak.readings.counts.sum())
        self.results[:BASE, 0] = np.append(peak.parameters, peak.covariance)
        self.results[SCATTER_INFORMATION] = peak.scatter_information
        return self

    def rivals(self) -> Iterator[tuple[PlainFits, str]]:
        from obliq.methods.true_cloud.outliers import without_unchecked

        with suppress(NoLine):
            if peak := self._free_of_shape():
                yield copy(self)._take(peak, self.kept), SHAPE_NOTE
        if found := without_unchecked(self.readings, self.kept):
            yield copy(self)._take(*found), FAR_NOTE

    def _free_of_shape(self) -> "Peak | None":
        """The fit that ignores y wherever x is a limit. Only the normal shape places such a point, so a skew biases."""
        from obliq.methods.true_cloud.peak import find_peak

        readings = self.peak.readings
        if readings.sides is None or not (is_limit := readings.sides[0] != 0).any():
            return None
        values, sd, sides = readings.values.copy(), readings.sd.copy(), readings.sides.copy()
        values[1, is_limit], sides[1, is_limit] = readings.center[1], 0.0
        sd[1, is_limit] = _UNHEARD * np.ptp(readings.values[1])
        corr = None if readings.corr is None else np.where(is_limit, np.eye(2)[..., None], readings.corr)
        return find_peak(replace(readings, values=values, sd=sd, sides=sides, corr=corr), self.peak.parameters)

    def stand_ins(self, line: Line) -> Sample:
        """Tables often keep their limits or outliers together, which is no dependence, so those are put on the line.

        Near a limit only the points on one side of the line are measured. The bend that this gives is taken out.
        """
        sample, is_plain = self.clouds.sample, self.readings.is_measured & (True if self.kept is None else self.kept)
        x = np.where(is_plain, sample.x, np.clip(sample.x, sample.x[is_plain].min(), sample.x[is_plain].max()))
        y = line.y_at(x)
        residuals = (sample.y - y)[is_plain]
        if self.readings.sides is not None:
            powers = np.vander(self.points[0, is_plain], 3)
            residuals -= powers @ np.linalg.lstsq(powers, residuals)[0]
        y[is_plain] += residuals
        return replace(sample, columns=sample.columns | {"x": for_kernels(x), "y": for_kernels(y)})

    def extras(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.clouds.sample.columns.keys() & SIDES.values():
            found["censored"] = int(self.clouds.n - self.readings.n_measured)
        if self.kept is not None:
            found["outliers"] = int(self.clouds.counts @ ~self.kept)
            found["outlier_weights"] = self.clouds.sample.provenance.by_input_row(self.kept.astype(np.float64))
        return found

    def row_terms(self) -> Floats:
        from obliq.methods.true_cloud.likelihood import row_scores

        found = np.zeros((6, self.points.shape[1]))
        fitted = slice(None) if self.kept is None else self.kept
        found[:5, fitted], found[5, fitted] = row_scores(self.peak.readings, self.peak.parameters)
        return found

    def widest(self, reaches: Floats) -> Floats:
        from obliq.methods.true_cloud.profile import widest

        table = self.clouds.table(WIDEST)
        if reaches[0] > 0 and (found := widest(self.peak, reaches[0])):
            (peak, left, most), covariance = found, found[0].covariance
            moves, pivot = peak.parameters - self.peak.parameters, -covariance[HEIGHT, SLOPE] / covariance[SLOPE, SLOPE]
            variances = covariance[SLOPE, SLOPE], max(covariance[HEIGHT, HEIGHT] + pivot * covariance[HEIGHT, SLOPE], 0)
            margins = np.sqrt(left * np.array(variances))
            table[:, 0] = moves[HEIGHT], moves[SLOPE], pivot, *margins, peak.parameters[-1], most
        return table

    def scatter_limits(self, drops: Floats) -> Floats:
        from obliq.methods.true_cloud.profile import scatter_limits

        return np.array(scatter_limits(self.peak, drops[0]))[:, None]

    def refit(self, counts: Floats) -> Floats:
        from obliq.methods.true_cloud.outliers import resistant_peak
        from obliq.methods.true_cloud.peak import find_peak

        found = np.full((5, len(counts)), np.nan)
        for k, row in enumerate(counts):
            try:
                if self.kept is None:
                    found[:, k] = find_peak(self.readings.counted(row), self.peak.parameters).parameters
                else:
                    start = self.peak, self.kept[row > 0]
                    found[:, k] = resistant_peak(self.readings.counted(row), start)[0].parameters
            except NoLine:
                continue
        return found
