"""The scatter model's plane: the true cloud is found by likelihood, and then handed to the one solver."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from obliq.core.plane import Plane, lengths
from obliq.data.limits import SIDES, borrowed_errors
from obliq.data.plane_rows import points_of
from obliq.errors import NoLine, ObliqError
from obliq.methods import envelope
from obliq.methods.base import Method
from obliq.methods.plane.base import PlaneEstimate
from obliq.methods.plane.cloud import PlaneCloud
from obliq.methods.plane.errors import PointErrorPlane, PointErrors
from obliq.methods.plane.scatter_estimate import ScatterPlaneEstimate
from obliq.methods.plane.true_frame import TrueFrame
from obliq.methods.true_cloud.model import Measurements
from obliq.methods.true_cloud.outliers import resistant_peak
from obliq.methods.true_cloud.peak import Peak, find_peak

_LINES = ("y-on-x", "orthogonal", "sma")
# With this many rows, the search starts from the peak of one row in so many.
_MANY_ROWS, _THINNING = 20_000, 16
# Their scatter must be this many standard errors from 0.
_CLEAR_SCATTER = 5
# So many rows make the likelihood so nearly quadratic that a step of this squared length, in standard errors, ends it.
_LAST_STEP = 0.01


class ScatterPlane(PointErrorPlane):
    takes = ("x_sd", "y_sd", "corr", "sigma", "percent", "line", "y_upper_limit", "y_lower_limit", "resistant")

    def __init__(self, method: Method, count: int) -> None:
        super().__init__(method, count)
        if self.method.line not in _LINES:
            raise ObliqError(f"For a plane, `line` is one of {', '.join(_LINES)}, not {self.method.line}.")

    def estimate(self, cloud: PlaneCloud) -> PlaneEstimate:
        sample = cloud.sample
        if SIDES["x"] in sample.columns:
            way_out = "A plane takes limits only on y. Leave the row out with `omit`."
            sample.refuse_rows(sample.columns[SIDES["x"]] != 0, "x1", "a limit", way_out)
        return fit_true_plane(cloud, self.checked_errors(sample), self.method.line, self.method.resistant)


def fit_true_plane(
    cloud: PlaneCloud, errors: PointErrors, line: str = "y-on-x", resistant: bool = False, at: Plane | None = None
) -> ScatterPlaneEstimate:
    """The plane has its centre at the x of that of `at`, if that is given."""
    sample, (zero, root) = cloud.sample, cloud.centre_and_root(cloud.factor)
    points = np.array(points_of(sample))
    if cloud.is_free:  # A wild value would put the mean far from all the others.
        zero = zero._replace(origin=np.median(points[:, :: 1 + len(sample.x) // 512], axis=1), offset=0 * zero.offset)
    frame = TrueFrame(zero, lengths(root) / math.sqrt(cloud.factor.n), line, cloud.is_free)
    sds, corr, sides = np.sqrt(errors.variances), None, None
    if errors.covariances:
        corr = np.repeat(np.eye(len(points))[..., None], points.shape[1], axis=2)
        for (j, k), values in errors.covariances.items():
            corr[j, k] = corr[k, j] = np.divide(values, sds[j] * sds[k], out=0 * values, where=values != 0)
    if SIDES["y"] in sample.columns:
        (sides := np.zeros(points.shape))[-1] = sample.columns[SIDES["y"]]
        sds = np.vstack([sds[:-1], borrowed_errors(sample.columns, "y", sds[-1])])
    # Only y on x is anchored in the likelihood. The other planes are those of the true cloud about the anchor.
    units, is_anchored = frame.units[:, None], not cloud.is_free and line == "y-on-x"
    readings = Measurements.of(zero.centred(points) / units, sds / units, corr, sides, sample.counts, is_anchored)
    peak, kept = resistant_peak(readings) if resistant else (_peak(readings), None)

    projection = frame.projection(peak.parameters)
    projection.refuse_unsettled(line)
    plane = projection.plane
    if at is not None:
        offset = (at.origin - plane.origin) + at.offset
        offset[-1] = plane.offset[-1] + plane.coefficients @ (offset - plane.offset)[:-1]
        plane = plane._replace(offset=offset)
    variance = peak.cloud.scatter_variance
    extras: dict[str, Any] = {
        "scatter": frame.scatter(peak.parameters),
        "true_covariance": peak.cloud.moments()[1] * units * frame.units,
    }
    notes = [envelope.NO_SCATTER_NOTE] * bool(variance == 0)
    if kept is not None:
        extras["outlier_weights"] = sample.provenance.by_input_row(kept.astype(float))
        if outliers := int(readings.counts @ ~kept):
            notes.append(f"{outliers:,} of the points {'is' if outliers == 1 else 'are'} set aside as outlying.")
    if limits := int(readings.counts.sum() - readings.n_measured):
        notes.append(
            f"{limits:,} of the {cloud.factor.n:,} values of y {'is a limit' if limits == 1 else 'are limits'}."
        )
    return ScatterPlaneEstimate(
        cloud=cloud.numbered(),
        plane=plane,
        direction=projection.direction,
        has_direction=line != "y-on-x",
        extras=extras,
        notes=tuple(notes),
        frame=frame,
        errors=errors,
        readings=readings,
        peak=peak,
        kept=kept,
    )


def _peak(readings: Measurements) -> Peak:
    """Many rows need only a step or two from the peak of a few, unless there may be a second peak at no scatter."""
    if len(readings.counts) >= _MANY_ROWS:
        with suppress(NoLine):
            near = find_peak(readings.counted(readings.counts * (np.arange(len(readings.counts)) % _THINNING == 0)))
            if 0 < near.covariance[-1, -1] < (near.parameters[-1] / _CLEAR_SCATTER) ** 2:
                return find_peak(readings, near.parameters, _LAST_STEP)
    return find_peak(readings)
