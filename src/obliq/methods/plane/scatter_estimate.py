"""The scatter model's fitted plane, with its intervals, its refits and each row's influence."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.core.plane import Plane, lengths, root_of
from obliq.core.plane_uncertainty import Bending, PlaneUncertainty
from obliq.core.spread import leverage_df
from obliq.core.uncertainty import t_quantile
from obliq.data.plane_rows import points_of
from obliq.data.values import for_kernels
from obliq.methods import envelope
from obliq.methods.plane.base import IteratedEstimate, PlaneReadingSd
from obliq.methods.plane.cloud import PlaneCloud
from obliq.methods.plane.errors import PointErrors
from obliq.methods.plane.true_frame import TrueFrame
from obliq.methods.plane.york_search import least_vertical, misfit
from obliq.methods.request import Request
from obliq.methods.scatter.band import LevelScatter
from obliq.methods.scatter.checks import Checks, has_moved, is_biased
from obliq.methods.true_cloud.likelihood import row_scores
from obliq.methods.true_cloud.model import Measurements, places
from obliq.methods.true_cloud.outliers import resistant_peak, without_unchecked
from obliq.methods.true_cloud.peak import Peak, find_peak
from obliq.methods.true_cloud.profile import scatter_limits, widest

# With this many points' worth of information on the scatter, no scatter that the data allow changes the limits much.
_SETTLED_SCATTER = 500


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
        if name != "envelope":
            return found
        if (wide := self.widest(request.level)) is not None:
            if self._hangs_on_scatter:  # The analytic standard errors can then be too small by any factor.
                found = replace(found, root=wide[0].root).noting(envelope.ENVELOPE_NOTE.format("plane"))
            found = found.holding(*wide)
        if self.is_uneven:
            is_greater, sandwich = (self.sandwich.own_se > found.own_se)[:-1].any(), self.sandwich
            found = (sandwich.holding(found) if is_greater else found.holding(sandwich)).noting(envelope.UNEVEN_NOTE)
        if self._bias is not None:
            found = found.holding(self.sandwich if self.is_uneven else self.analytic, self._bias)
            found = found.noting(envelope.BIAS_NOTE.format(f"the coefficients are about {self._listed(self._bias)}"))
        if self._rival:
            note = envelope.FAR_NOTE.format(f"coefficients of {self._listed(self._rival[1])}")
            found = found.holding(*self._rival).noting(note)
        return found

    def _listed(self, changes: Floats) -> str:
        return ", ".join(f"{each:.4g}" for each in self.plane.coefficients + changes[:-1])

    @cached_property
    def _rival(self) -> tuple[PlaneUncertainty, Floats] | None:
        """The resistant fit without the far points that the others cannot check, if it parts from this one."""
        if not (others := without_unchecked(self.readings, self.kept)):
            return None
        found, changes = replace(self, peak=others[0]).analytic, self.frame.changes(others[0].parameters, self.plane)
        return (found, changes) if has_moved(changes, self.analytic.own_se, found.own_se)[:-1].any() else None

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
            rows_at: Any = lambda some: [for_kernels(each[some]) for each in rows]  # noqa: E731
            shape = LevelScatter.of(scatter, rows_at, len(levels), unit, independent_n)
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


def _reading_sd(plane: Plane, y_on_x: Plane, scatter: float, shape: LevelScatter | None, x: Floats) -> Any:
    level = y_on_x.y_at(x)
    return np.hypot(scatter if shape is None else shape.sd_at(None, level), level - plane.y_at(x))
