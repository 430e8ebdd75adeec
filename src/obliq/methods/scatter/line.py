"""The scatter model's line in each cloud, with its intervals, its refits and each row's influence."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.spread import Changes, Spread, leverage_df
from obliq.core.summary import Summary, summarise
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.data.values import for_kernels
from obliq.elementwise import anywhere, choose, larger, sqrt
from obliq.methods import envelope
from obliq.methods.base import Anchor, Influence, InfluenceSums, Method, Published, ReadingSd, degrees_of_freedom
from obliq.methods.clouds import CloudEstimate, Clouds
from obliq.methods.point_errors import Frame
from obliq.methods.scatter.band import LevelScatter, Rows
from obliq.methods.scatter.checks import Checks, has_moved, is_biased
from obliq.methods.scatter.fits import PlainFits
from obliq.methods.scatter.influence import SUMS, influence_each
from obliq.methods.scatter.kernels import BASE, COVARIANCE, SCATTER_INFORMATION
from obliq.methods.scatter.likelihood import HEIGHT, SCATTER_VARIANCE, SLOPE

_BIAS_NOTE = envelope.BIAS_NOTE.format("the slope is about {:.4g}")


def fit_scatter(method: Method, clouds: Clouds, frame: Frame, points: Floats, anchor: Anchor) -> "ScatterEstimate":
    """It overwrites the points. A cloud with no line is given its status, and NaN for its numbers."""
    return y_on_x(method, PlainFits(clouds, points, anchor is not None), frame, anchor)


def y_on_x(method: Method, fits: PlainFits, frame: Frame, anchor: Anchor) -> "ScatterEstimate":
    clouds = fits.clouds
    mean_x, height, slope, x_variance, variance = clouds.unpack(fits.results[:COVARIANCE])
    base_height, base_slope = clouds.unpack(fits.results[BASE : BASE + 2])
    middle, scatter = 0.0 if anchor else mean_x, sqrt(variance) * frame.unit_y
    mean_y, variances = (base_height + base_slope * mean_x) + (height + slope * mean_x), (x_variance, variance)
    line = frame.line(middle, (base_height + base_slope * middle) + (height + slope * middle), base_slope + slope)
    return ScatterEstimate(
        method,
        fits.stand_ins(line),
        line,
        anchor=anchor,
        reading_sd=partial(constant_scatter, reading_scatter(scatter, fits, frame, anchor is not None)),
        true_cloud=frame.cloud(clouds.n, mean_x, mean_y, base_slope + slope, *variances) if clouds.is_single else None,
        extras={"scatter": scatter, **fits.extras()},
        notes={envelope.NO_SCATTER_NOTE: variance == 0},
        frame=frame,
        fits=fits,
        **clouds.as_fields(),
    )


@np.errstate(all="ignore")
def reading_scatter(scatter: Any, fits: PlainFits, frame: Frame, is_anchored: bool) -> Any:
    variance, information = fits.results[SCATTER_VARIANCE], fits.results[SCATTER_INFORMATION]
    df = np.maximum(fits.n - 2 + is_anchored, 1)
    (added,) = fits.clouds.unpack(envelope.reading_allowance(variance, information, fits.n_fitted, fits.n, df)[None])
    return np.hypot(scatter, added * frame.unit_y)


def constant_scatter(scatter: float, line: Line, x: Any) -> float:
    return scatter


@dataclass(frozen=True, eq=False, kw_only=True)
class ScatterEstimate(CloudEstimate):
    """Its `sample` has stand-ins for limits and outliers. The rows as given are those of `clouds`."""

    frame: Frame
    fits: PlainFits
    _paths: dict[float, list[Any]] = field(default_factory=dict)
    _widths: dict[float, tuple[Uncertainty, Any, Any]] = field(default_factory=dict, init=False)

    @property
    def df(self) -> Any:
        return degrees_of_freedom(self.fits.n, self.anchor)

    def observed_cloud(self) -> Summary:
        """Limits are no measurements, so with them the true cloud is the only one."""
        if self.true_cloud is not None and self.method.limits(self.clouds.sample):
            return self.true_cloud
        return summarise(self.clouds.sample)[1]

    def own_interval(self, name: str, level: float) -> Uncertainty:
        if name == "analytic":
            return self._analytic(level)
        analytic, (widest, *shifts) = self._analytic(level), self._widest(level)
        # The analytic standard errors can be too small by any factor, so those at the larger scatter replace them.
        errors = replace(widest, slope_margins=(0.0, 0.0), height_margin=0.0)
        errors = analytic.unless(self._hangs_on_scatter, errors.noting(envelope.ENVELOPE_NOTE.format("line")))
        found = errors.holding(analytic).holding(widest, *shifts)
        is_greater = self._is_uneven & (self._sums.spread.slope_se > errors.slope_se)
        if anywhere(self._is_uneven):
            sandwich = self._sandwich(level)
            found = found.unless(self._is_uneven, found.holding(sandwich))
            found = found.unless(is_greater, sandwich.holding(replace(found, notes={})))
        has_bias, turn, lift = self._bias
        if anywhere(has_bias):
            notes = self.clouds.note(has_bias, _BIAS_NOTE.format, self.line.slope + turn)
            found = found.holding(replace(self._unshifted(level), notes=notes), turn, lift)
        for rival, own, wording in self._rivals:
            note = wording.format(f"a slope of {rival.line.slope + (self.line.slope - own.slope):.4g}")
            found = rival.held_by(found, own, level).noting(note)
        return found

    @cached_property
    def _rivals(self) -> list[tuple["ScatterEstimate", Line, str]]:
        """The fits that do without a doubtful part of the data, if they part from y on x; that line; and a note."""
        found = ((y_on_x(self.method, fits, self.frame, self.anchor), note) for fits, note in self.fits.rivals())
        return [
            (rival, self.line, note)
            for rival, note in found
            if has_moved(rival.line.slope - self.line.slope, self._spread.slope_se, rival._spread.slope_se)
        ]

    def reading_sd_under(self, interval: str | None, independent_n: float | None) -> ReadingSd | None:
        """A scatter that is in doubt is the least favourable one. Limits hide its shape, so then it is even."""
        sample, kept = self.clouds.sample, self.fits.kept
        if interval is None or self.line.is_vertical:
            return self.reading_sd
        assert self.reading_sd is not None
        scatter = self.reading_sd(self.line, 0.0)
        if interval != "analytic" and self._hangs_on_scatter:
            added = sqrt(self._along_scatter(0.95)[5] - self.fits.results.item(SCATTER_VARIANCE))
            scatter = max(scatter, math.hypot(self.extras["scatter"], added * self.frame.unit_y))
        if self.method.limits(sample):
            return partial(constant_scatter, scatter)

        def residuals_of(some: slice) -> Rows:
            rows, (residuals, variances) = slice(None) if kept is None else kept[some], self.fits.residuals(some)
            counts = None if sample.counts is None else for_kernels(sample.counts[some][rows])
            return for_kernels(sample.x[some][rows]), residuals[rows], np.sqrt(variances[rows]), counts

        found = LevelScatter.of(scatter, residuals_of, len(sample.x), self.frame.unit_y, independent_n)
        return partial(constant_scatter, scatter) if found is None else found.sd_at

    def published(self, level: float) -> Published:
        return Published("analytic", partial(replace, self._analytic(level)))

    def choose_default(self) -> None:
        """In place, so that what was worked out for the choice serves the interval too."""
        is_needed = self._is_uneven | self._bias[0] | self._hangs_on_scatter | bool(self._rivals)
        object.__setattr__(self, "defaults", {"envelope": is_needed})

    @cached_property
    def _hangs_on_scatter(self) -> Any:
        """Whether a scatter that the data allow leaves the line much less certain."""
        analytic, widest = self._analytic(0.95), self._widest(0.95)[0]
        for_slope = envelope.is_much_wider(widest.slope_margins[0], np.fmax(analytic.slope_margins[0], 0.0))
        return for_slope | envelope.is_much_wider(widest.height_margin, analytic.height_margin)

    def held_by(self, own: Uncertainty, line: Line, level: float) -> Uncertainty:
        """The uncertainty of another line in the same frame, with limits that also hold this model's envelope."""
        run = line.offset_x - self.line.offset_x
        parts = [(self._unshifted(level), 0.0, 0.0), self._widest(level)]
        if anywhere(self._bias[0]):
            parts.append((parts[0][0], *self._bias[1:]))
        for part, slope_shift, height_shift in parts:
            slope = self.line.slope + slope_shift
            height = self.line.offset_y + height_shift + slope * run
            own = own.holding(replace(part, pivot=part.pivot - run), slope - line.slope, height - line.offset_y)
        return own

    def _unshifted(self, level: float) -> Uncertainty:
        return self._analytic(level).unless(self._is_uneven, replace(self._sandwich(level), notes={}))

    @cached_property
    def _checks(self) -> Checks:
        return Checks.of_lines(self.fits)

    @cached_property
    @np.errstate(all="ignore")
    def _bias(self) -> tuple[Any, Any, Any]:
        """Whether the model's bias matters, and if so the changes of the slope and the central height that undo it."""
        (of_height, of_slope), moves = self.clouds.unpack(self._checks.free_scores), self._responses
        lift, turn = (moves[first + HEIGHT] * of_height + moves[first + SLOPE] * of_slope for first in (0, 5))
        lift, turn, spread = lift * self.frame.unit_y, turn * self.frame.unit_slope, self._spread
        matters = is_biased(turn, spread.slope_se) | is_biased(lift + turn * spread.pivot, spread.height_se)
        return matters, choose(matters, turn, 0.0), choose(matters, lift, 0.0)

    @cached_property
    def _spare(self) -> Any:
        """The degrees of freedom, or NaN if there are none."""
        return choose(self.df > 0, self.df, math.nan)

    @cached_property
    def _responses(self) -> list[Any]:
        """How far the height at the centre, and then the slope, move for a unit of each score, in the frame."""
        results, middle = self.clouds.unpack(self.fits.results[:BASE]), self.line.offset_x / self.frame.unit_x
        of_height, of_slope = (results[(first := COVARIANCE + 5 * row) : first + 5] for row in (HEIGHT, SLOPE))
        return [height + middle * slope for height, slope in zip(of_height, of_slope, strict=True)] + of_slope

    @cached_property
    def _covariance(self) -> list[Any]:
        """The variance of the height at the centre, its covariance with the slope, and the slope's, in the frame."""
        moves = self._responses
        return [moves[HEIGHT] + self.line.offset_x / self.frame.unit_x * moves[SLOPE], moves[SLOPE], moves[5 + SLOPE]]

    @cached_property
    def _spread(self) -> Spread:
        """From the observed information. With n/df and t, it gives the textbook interval when the errors vanish."""
        (height_variance, covariance, slope_variance), frame = self._covariance, self.frame
        # Rounding can spoil the information when one point has all but the whole weight. The envelope then serves.
        slope_variance = choose(slope_variance > 0, slope_variance, math.nan)
        height_per_slope = covariance / slope_variance
        height_variance = larger(height_variance - height_per_slope * covariance, 0.0)
        pivot = 0.0 if self.anchor else -height_per_slope * frame.unit_x
        spread = Spread(sqrt(slope_variance) * frame.unit_slope, pivot, sqrt(height_variance) * frame.unit_y)
        return spread.times(self.fits.n / self._spare)

    def _analytic(self, level: float) -> Uncertainty:
        return self._limits(self._spread, t_quantile(level, self._spare))

    def _limits(self, spread: Spread, quantile: Any) -> Uncertainty:
        return symmetric(spread, quantile)

    @cached_property
    def _sums(self) -> InfluenceSums:
        return self.influence_sums(0.95)

    @cached_property
    def _is_uneven(self) -> Any:
        spread, concentration = self._sums[:2]
        is_shown = self._has_trend | envelope.is_uneven(spread.slope_se, self._spread.slope_se, concentration)
        return (spread.failed == 0) & is_shown

    @cached_property
    def _has_trend(self) -> Any:
        """A growth of the scatter that is only likely counts where it would matter."""
        (spread, concentration), (may_grow, has_trend) = self._sums[:2], self.clouds.unpack(np.array(self._checks[1:]))
        margin = spread.slope_se * t_quantile(0.95, leverage_df(concentration, 1.0, self._spare))
        return has_trend | (may_grow & envelope.is_much_wider(margin, self._analytic(0.95).slope_margins[0]))

    def _sandwich(self, level: float) -> Uncertainty:
        spread, concentration = self._sums[:2]
        with np.errstate(all="ignore"):
            unevenness = np.fmax(self._has_trend * np.square(np.divide(spread.slope_se, self._spread.slope_se)), 1.0)
        t = t_quantile(level, leverage_df(concentration, unevenness, self._spare))
        return self._limits(spread, t).noting(envelope.UNEVEN_NOTE, self._is_uneven)

    def _widest(self, level: float) -> tuple[Uncertainty, Any, Any]:
        """At the least favourable scatter, with how much greater the slope and the central height are there."""
        if level not in self._widths:
            self._widths[level] = self._find_widest(level)
        return self._widths[level]

    def _find_widest(self, level: float) -> tuple[Uncertainty, Any, Any]:
        frame, t = self.frame, t_quantile(level, self._spare)
        height, slope, pivot, slope_margin, height_margin = self._along_scatter(level)[:5]
        slope, middle = slope * frame.unit_slope, self.line.offset_x
        spread = Spread(
            slope_margin / t * frame.unit_slope, pivot * frame.unit_x - middle, height_margin / t * frame.unit_y
        )
        return symmetric(spread, t), slope, height * frame.unit_y + slope * middle

    def _along_scatter(self, level: float) -> list[Any]:
        """As `widest_each` gives it."""
        if level not in self._paths:
            reaches = envelope.ratio_limit(t_quantile(level, self._spare), self._spare, self._spare)
            self._paths[level] = self.clouds.unpack(self.fits.widest(np.atleast_1d(reaches)))
        return self._paths[level]

    def refit(self, counts: Floats) -> Changes:
        moves = self.fits.refit(counts) - self.fits.results[:COVARIANCE]
        slopes = moves[SLOPE] * self.frame.unit_slope
        return Changes(slopes, moves[HEIGHT] * self.frame.unit_y + slopes * self.line.offset_x)

    def influence(self) -> Influence:
        """Each row's scores times the inverse of the observed information. A scatter of 0 is held there.

        As for weighted Deming, its residual is divided by 1 − h, h being the row's diagonal of the hat matrix.
        """
        self._add_influences(found := np.zeros((3, len(self.sample.x))))
        found[0] *= self.clouds.by_row(self.frame.unit_slope)
        found[1] *= self.clouds.by_row(self.frame.unit_y)
        return Influence(*found)

    def influence_sums(self, level: float) -> InfluenceSums:
        frame, (slope_se, pivot, height_se, failed, concentration) = self.frame, self._add_influences(None)
        spread = Spread(slope_se * frame.unit_slope, pivot * frame.unit_x, height_se * frame.unit_y, failed)
        return InfluenceSums(spread if self.is_batch else spread._replace(failed=int(failed)), concentration)

    def _add_influences(self, rows: Floats | None) -> list[Any]:
        clouds, fits, sums = self.clouds, self.fits, np.zeros((SUMS, len(self.clouds.status)))
        moves = np.array(self._responses).reshape(10, -1)
        influence_each(*fits.fitted, clouds.status, moves, fits.row_terms(), rows, sums)
        return clouds.unpack(sums)

    def extra_limits(self, level: float) -> dict[str, Any]:
        """Profile-likelihood limits for the scatter, which reach 0 where the data allow none."""
        clouds, df, n = self.clouds, self._spare, self.fits.n
        drops = np.atleast_1d(envelope.ratio_limit(t_quantile(level, df), df, n) / 2)
        low, high = clouds.unpack(self.fits.scatter_limits(drops))
        # Fitting the line uses up part of the scatter, which maximum likelihood does not give back.
        high = high * n / df
        if anywhere(self._hangs_on_scatter):
            # A precise point gives the likelihood a spike at no scatter, which the restricted likelihood lacks.
            most = self._along_scatter(level)[6]
            high = choose(self._hangs_on_scatter & (most > high), most, high)
        return {"scatter_ci": (sqrt(low) * self.frame.unit_y, sqrt(high) * self.frame.unit_y)}
