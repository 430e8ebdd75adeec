"""The scatter model's plane: the true cloud is found by likelihood, and then handed to the one solver."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.core.plane import Plane, lengths, root_of
from obliq.core.plane_uncertainty import Bending, PlaneUncertainty
from obliq.core.spread import leverage_df
from obliq.core.uncertainty import t_quantile
from obliq.data.limits import SIDES, borrowed_errors
from obliq.data.plane_rows import points_of
from obliq.data.values import for_kernels
from obliq.errors import NoLine, ObliqError
from obliq.methods import envelope
from obliq.methods.base import Method
from obliq.methods.plane.base import IteratedEstimate, PlaneEstimate, PlaneReadingSd
from obliq.methods.plane.cloud import PlaneCloud
from obliq.methods.plane.errors import PointErrorPlane, PointErrors
from obliq.methods.plane.true_frame import TrueFrame
from obliq.methods.plane.york_search import least_vertical, misfit
from obliq.methods.request import Request
from obliq.methods.scatter_band import LevelScatter
from obliq.methods.scatter_checks import BIAS_NOTE, FAR_NOTE, UNEVEN_NOTE, Checks, has_moved, is_biased
from obliq.methods.true_cloud.likelihood import row_scores
from obliq.methods.true_cloud.model import Measurements, places
from obliq.methods.true_cloud.outliers import resistant_peak, without_unchecked
from obliq.methods.true_cloud.peak import Peak, find_peak
from obliq.methods.true_cloud.profile import scatter_limits, widest

_LINES = ("y-on-x", "orthogonal", "sma")
# With this many points' worth of information on the scatter, no scatter that the data allow changes the limits much.
_SETTLED_SCATTER = 500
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
) -> "ScatterPlaneEstimate":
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


@dataclass(frozen=True, eq=False, kw_only=True)
class ScatterPlaneEstimate(IteratedEstimate):
    frame: TrueFrame
    errors: PointErrors
    readings: Measurements
    peak: Peak
    kept: Mask | None
    _paths: dict[float, tuple[Peak, float, float] | None] = field(default_factory=dict)

    @property
    def df(self) -> int:
        return int(self.peak.readings.n_measured) - (self.n - self.cloud.df)

    @cached_property
    def stand_ins(self) -> PlaneCloud:
        """As for a line, limits and outliers are put on the plane, and the bend that limits give is taken out."""
        is_plain = self.readings.is_measured & (True if self.kept is None else self.kept)
        if is_plain.all():
            return self.cloud
        *x, y = points_of(self.sample)
        heights = self.plane.y_at(x)
        residuals = (y - heights)[is_plain]
        if self.readings.sides is not None:
            powers = np.vander((heights[is_plain] - self.plane.center[-1]) / self.frame.units[-1], 3)
            residuals -= powers @ np.linalg.lstsq(powers, residuals)[0]
        heights[is_plain] += residuals
        sample = replace(self.sample, columns=self.sample.columns | {"y": heights})
        return PlaneCloud.of(sample, self.cloud.anchor, self.cloud.names)

    @cached_property
    def defaults(self) -> dict[str | None, Any]:
        return {"envelope": self.is_uneven or self._bias is not None or bool(self._rival) or self._hangs_on_scatter}

    @cached_property
    def _hangs_on_scatter(self) -> bool:
        wide = self.widest(0.95)
        return wide is not None and bool(envelope.is_much_wider(wide[0].own_se, self.analytic.own_se).any())

    def own_interval(self, name: str, request: Request) -> PlaneUncertainty:
        bending = self.bending if request.interval == "auto" else None
        found = PlaneUncertainty.of(self.analytic.root, self.df, bending)
        if name == "envelope" and (wide := self.widest(request.level)) is not None:
            # The analytic standard errors can be too small by any factor, so those at the larger scatter replace them.
            notes = [envelope.ENVELOPE_NOTE.format("plane")] * self._hangs_on_scatter
            found = replace(found, root=wide[0].root).holding(*wide).noting(*notes)
        if name == "envelope" and self.is_uneven:
            is_greater = (self.sandwich.own_se > found.own_se)[:-1].any()
            found = (self.sandwich.holding(found) if is_greater else found.holding(self.sandwich)).noting(UNEVEN_NOTE)
        if name == "envelope" and self._bias is not None:
            found = found.holding(self.sandwich if self.is_uneven else self.analytic, self._bias)
            found = found.noting(BIAS_NOTE.format(f"the coefficients are about {self._listed(self._bias)}"))
        if name == "envelope" and self._rival:
            return found.holding(*self._rival).noting(
                FAR_NOTE.format(f"coefficients of {self._listed(self._rival[1])}")
            )
        return found

    def _listed(self, changes: Floats) -> str:
        return ", ".join(f"{each:.4g}" for each in self.plane.coefficients + changes[:-1])

    @cached_property
    def _rival(self) -> tuple[PlaneUncertainty, Floats] | None:
        """The resistant fit without the far points that the others cannot check, if it parts from this one."""
        with suppress(NoLine):
            if self.kept is not None and (others := without_unchecked(self.readings, self.kept)):
                peak = others[0]
                found, changes = replace(self, peak=peak).analytic, self.frame.changes(peak.parameters, self.plane)
                return (found, changes) if has_moved(changes, self.analytic.own_se, found.own_se)[:-1].any() else None
        return None

    @cached_property
    def _checks(self) -> Checks:
        return Checks.of_peak(self.peak)

    @cached_property
    def _bias(self) -> Floats | None:
        """The changes of the coefficients and of the height that undo it, if it matters."""
        responses = self._gradients @ self.peak.covariance[:, places(len(self.direction)).coefficients]
        changes = responses @ self._checks.free_scores[:, 0]
        return changes if is_biased(changes, self.analytic.own_se).any() else None

    @cached_property
    def _gradients(self) -> Floats:
        return self.frame.gradients(self.peak, self.plane)

    @cached_property
    def analytic(self) -> PlaneUncertainty:
        """From the observed information. With n/df and t, it gives the textbook interval when the errors vanish."""
        covariance = self._gradients @ self.peak.covariance @ self._gradients.T
        if self.peak.parameters[-1] == 0:  # The scatter was held there, but a larger one would turn some planes.
            covariance += np.outer(self._gradients[:, -1], self._gradients[:, -1]) / self.peak.scatter_information
        return PlaneUncertainty.of(root_of(covariance * (self.peak.readings.n_measured / self.df)), self.df)

    def _along_scatter(self, level: float) -> tuple[Peak, float, float] | None:
        if level not in self._paths:
            total = self.peak.cloud.scatter_variance + self.peak.readings.error_variance(self.peak.cloud.slopes).min()
            is_settled = 2 * self.peak.scatter_information * total**2 > _SETTLED_SCATTER
            reach = envelope.ratio_limit(t_quantile(level, self.df), self.df, self.df)
            self._paths[level] = None if is_settled else widest(self.peak, reach)
        return self._paths[level]

    def widest(self, level: float) -> tuple[PlaneUncertainty, Floats] | None:
        """At the least favourable scatter, with how the plane there differs. None if the scatter is well known."""
        if (found := self._along_scatter(level)) is None:
            return None
        (peak, reach, _), t = found, t_quantile(level, self.df)
        gradients = self.frame.gradients(peak, self.plane)
        root = root_of(gradients @ peak.covariance @ gradients.T) * math.sqrt(reach) / t
        return PlaneUncertainty.of(root, self.df), self.frame.changes(peak.parameters, self.plane)

    @cached_property
    def _uneven(self) -> tuple[Floats, Floats]:
        """The root of the sandwich, and for each coefficient the sum of the squares of the rows' shares in it."""
        (design, scores, residuals), counts = self.rows[0], self.readings.counts
        with np.errstate(all="ignore"):
            # As for a line, only the residual gets back what its point's leverage took from it.
            hidden = residuals * (1 / (1 - np.square(design).sum(axis=0)) - 1)
            scores = scores + design * np.nan_to_num(hidden, posinf=0.0, neginf=0.0)
            shares = np.nan_to_num(np.square(self.basis.T @ design / lengths(self.basis)[:, None]))
        return root_of((scores * counts) @ scores.T) @ self.basis, np.square(shares) @ counts

    @cached_property
    def sandwich(self) -> PlaneUncertainty:
        root, concentration = self._uneven
        with np.errstate(all="ignore"):
            unevenness = np.fmax(np.square(lengths(root) / self.analytic.own_se), 1.0) if self._has_trend else 1.0
        return PlaneUncertainty.of(root, leverage_df(concentration, unevenness, self.df))

    @cached_property
    @np.errstate(all="ignore")
    def _has_trend(self) -> bool:
        """A growth of the scatter that is only likely counts where it would matter."""
        root, concentration = self._uneven
        margins = lengths(root) * t_quantile(0.95, leverage_df(concentration, 1.0, self.df))
        matters = envelope.is_much_wider(margins, self.analytic.own_se * t_quantile(0.95, self.df))[:-1].any()
        return bool(self._checks.has_trend | (self._checks.may_grow & matters))

    @cached_property
    def is_uneven(self) -> bool:
        root, concentration = self._uneven
        return self._has_trend or bool(
            envelope.is_uneven(lengths(root), self.analytic.own_se, concentration)[:-1].any()
        )

    def row_changes(self) -> tuple[Floats, Floats, Floats, Floats]:
        """An outlier makes none."""
        readings, peak, at = self.readings, self.peak, places(len(self.direction))
        mixture = np.vstack([self._gradients @ peak.covariance, np.eye(at.size)[: at.height + 1]])
        found, weights = row_scores(readings, peak.parameters, mixture)
        if self.kept is not None:
            found, weights = np.where(self.kept, found, 0.0), np.where(self.kept, weights, 0.0)
        changes, of_mean, (of_height,) = np.split(found, [len(self.direction), -1])
        true_x = (peak.cloud.mean[:, None] + peak.cloud.covariance @ of_mean) * self.frame.units[:-1, None]
        runs = true_x - ((self.plane.origin - self.frame.zero.origin) + self.plane.offset)[:-1, None]
        # This is the residual of y given the x that was read, and for a limit the one that would pull as it does.
        return changes, runs, weights, np.divide(of_height, weights, out=0 * weights, where=weights > 0)

    @cached_property
    def bending(self) -> Bending:
        """No plane is settled if the errors in x could explain all their spread in some direction."""
        x, counts = np.array(points_of(self.sample)[:-1]), self.readings.counts
        chi2 = least_vertical(x, self.errors.of_x, counts, self.cloud.anchor, enough=3 * self.n + 100)
        vertical = misfit(chi2, self.cloud.df + 1)
        if not self.has_direction:
            return Bending(vertical=vertical)
        return replace(self.frame.projection(self.peak.parameters).bending, vertical=vertical)

    def changes_with(self, counts: Floats) -> Floats:
        readings = self.readings.counted(counts)
        if self.kept is None:
            peak = find_peak(readings, self.peak.parameters)
        else:
            peak = resistant_peak(readings, (self.peak, self.kept[counts > 0]))[0]
        return self.frame.changes(peak.parameters, self.plane)

    @property
    def observed_root(self) -> Floats:
        """Limits are no measurements, so with them the true cloud is the only one."""
        if self.readings.is_measured.all():
            return super().observed_root
        return replace(self.frame, is_free=True).projection(self.peak.parameters).root

    def reading_sd(self, interval: str | None, independent_n: float | None) -> PlaneReadingSd | None:
        """As for a line. The scatter may follow the height of the plane."""
        peak, true = self.peak, replace(self.frame, line="y-on-x").projection(self.peak.parameters).plane
        sizes = peak.readings.counts.sum(), peak.readings.n_measured, max(self.df, 1)
        added = envelope.reading_allowance(peak.parameters[-1], peak.scatter_information, *sizes)
        if interval not in (None, "analytic") and self._hangs_on_scatter and (found := self._along_scatter(0.95)):
            added = max(added, math.sqrt(found[0].parameters[-1] - peak.parameters[-1]))
        readings, unit, shape = peak.readings, self.frame.units[-1], None
        scatter = math.hypot(self.extras["scatter"], added * unit)
        if interval is not None and readings.sides is None:
            levels = true.y_at(np.array(points_of(self.sample)[:-1]))[slice(None) if self.kept is None else self.kept]
            sd = np.sqrt(readings.error_variance(peak.cloud.slopes) + peak.cloud.scatter_variance)
            rows = levels, peak.cloud.residuals(readings.values), sd, readings.counts
            shape = LevelScatter.of(scatter, partial(_some, rows), len(levels), unit, independent_n)
        return partial(_reading_sd, self.plane, true, scatter, shape)

    def extra_limits(self, level: float) -> dict[str, Any]:
        """Profile-likelihood limits for the scatter, found as for a line."""
        n, df, fitted = self.peak.readings.n_measured, self.df, self.peak.parameters
        low, high = scatter_limits(self.peak, envelope.ratio_limit(t_quantile(level, df), df, n) / 2)
        found = self._along_scatter(level) if self._hangs_on_scatter else None
        high = np.fmax(high * n / df, found[2] if found else 0.0)
        ends = np.array([self.frame.scatter(np.append(fitted[:-1], end)) for end in (low, high)])
        if self.has_direction and (scatter := self.extras["scatter"]):
            # The vertical scatter about another plane than y on x also moves with the slopes.
            at = places(len(self.direction)).slopes
            moves = np.zeros((len(self.direction) - 1, len(fitted)))
            moves[:, at] = t_quantile(level, df) * root_of(self.peak.covariance[at, at] * n / df)
            pairs = [[self.frame.scatter(fitted + side * move) for side in (1, -1)] for move in moves]
            with np.errstate(divide="ignore"):
                turned = np.hypot.reduce(np.diff(np.log(pairs)).ravel()) / 2
                ends = scatter * np.exp(np.hypot(np.log(ends / scatter), turned) * [-1, 1])
        return {"scatter_ci": tuple(ends.tolist())}


def _some(rows: tuple[Floats, ...], some: slice) -> Any:
    return [for_kernels(each[some]) for each in rows]


def _reading_sd(plane: Plane, y_on_x: Plane, scatter: float, shape: LevelScatter | None, x: Floats) -> Any:
    level = y_on_x.y_at(x)
    return np.hypot(scatter if shape is None else shape.sd_at(None, level), level - plane.y_at(x))
