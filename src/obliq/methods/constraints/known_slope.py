"""A line whose slope is known. Its height is the method's own kind of mean of y − slope·x."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.data.scales import Scales
from obliq.errors import NoLine
from obliq.methods.base import Anchor, Estimate, Influence, ReadingSd, require_points
from obliq.methods.clouds import Clouds
from obliq.methods.constraints.wrapper import Wrapper
from obliq.methods.dispersion import OVERDISPERSED, is_underdispersed, p_phrase, underdispersed_note
from obliq.methods.request import Request
from obliq.methods.weighting import Weighting, Weights, added_scatter, median, quantiles
from obliq.methods.york.spine import spine_width, widest_spine

_MOST_ROUNDS, _SETTLED = 500, 1e-10
# The scatter of a new reading is interpolated between those of at most this many rows.
_MOST_LEVELS = 64
_TOO_FEW = "There are too few points to give a median limits at this level, so the interval is unbounded."
_TIED = "So many points are tied that both limits are the same: the data are too coarse to show the error."


@dataclass(frozen=True, eq=False)
class KnownSlope(Wrapper):
    slope: float

    def constraints(self, scales: Scales) -> dict[str, Any]:
        return {"slope_is_known": True}

    def estimate_rows(self, rows: Sample | Parts, anchor: Anchor, request: Request) -> Estimate:
        assert isinstance(rows, Sample)
        sample = rows.complete()
        require_points(sample.n, (0.0, 0.0), sample.provenance)
        return self.estimate(sample, None)

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        counts, line = sample.repeats, Line.through(sample.x[0], sample.y[0], self.slope)
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isfinite(rises := line.steps(sample.x, sample.y, 0.0, 1.0)).all():
                raise NoLine("`slope` times x is too large for float64. Rescale x or y.", "out of range")
        height, runs = median(rises, counts), line.run_to(sample.x)
        # The weights may hang on the height, through the level, the scatter or the outliers.
        for _ in range(_MOST_ROUNDS):
            weighting = self.inner.weighting(sample, line._replace(offset_y=height))
            weights = Weights.of(weighting, rises - height, counts, sample.n - 1, self.is_resistant)
            shares = counts * weights.times(np.ones(len(runs)))
            step = 0.0 if weighting.is_median else float(shares @ (rises - height) / shares.sum())
            if abs(step) <= _SETTLED * weights.unit / math.sqrt(shares.sum()) + 4 * math.ulp(height):
                break
            height += step
        else:
            raise NoLine(f"The weights of {self.name} did not settle at this `slope`. Check it.", "no convergence")
        middle = float(counts @ runs / counts.sum() if weights.inverse is not None else shares @ runs / shares.sum())
        line = line._replace(offset_x=middle, offset_y=height + self.slope * middle)
        kind = MedianHeight if weighting.is_median else Height
        found = self._findings(sample, weighting, weights, residuals := rises - height)
        return kind(self, sample, line, weighting=weighting, weights=weights, residuals=residuals, **found)

    def _findings(self, sample: Sample, weighting: Weighting, weights: Weights, residuals: Floats) -> dict[str, Any]:
        """The estimate's extras, notes and defaults."""
        from scipy.special import chdtrc

        extras: dict[str, Any] = {"scatter": weights.scatter} if weighting.size == "least" else {}
        if self.is_resistant:
            extras["outlier_weights"] = sample.provenance.by_input_row(weights.discounts * np.ones(len(residuals)))
        if weighting.size != "known":
            return {"extras": extras}
        scaled, df = residuals / weights.unit, sample.n - 1 or math.nan
        chi2 = float(sample.repeats @ (scaled * weights.times(scaled) / weights.discounts))
        mswd, p_value = chi2 / df, float(chdtrc(df, chi2))
        has_scatter = p_value < OVERDISPERSED and not self.is_resistant
        notes = {
            f"The points scatter more than their errors allow (MSWD {mswd:.3g}, {p_phrase(p_value)}). "
            "Check that they follow this `slope`.": has_scatter,
            underdispersed_note(mswd): is_underdispersed(mswd, p_value),
        }
        if self.is_resistant and df > 0:
            extras["spine_width"] = width = spine_width(Clouds.single(sample), residuals / weighting.sd)
            note = f"Even the core of the points scatters more than their errors allow: the spine width is {width:.3g}."
            notes[f"{note} Check that they follow this `slope`."] = width > widest_spine(sample.n, df)
        wider = "envelope" if "envelope" in self.intervals else "scaled"
        extras |= {"mswd": mswd, "mswd_p_value": p_value}
        return {"extras": extras, "notes": notes, "defaults": {wider: has_scatter}}


@dataclass(frozen=True, eq=False, kw_only=True)
class Height(Estimate):
    """No row moves its slope, so each shared interval finds that the slope has no error."""

    weighting: Weighting
    weights: Weights
    residuals: Floats

    @property
    def df(self) -> Any:
        return self.n - 1

    def needs_spare_points(self, name: str) -> bool:
        return name != "analytic" or self.weighting.size != "known"

    def refit(self, counts: Floats) -> Changes:
        """This is one Newton step, which is exact unless the weights hang on the height."""
        with np.errstate(all="ignore"):
            heights = counts @ self.weights.times(self.residuals) / (counts @ self.weights.stiffness)
        return Changes(np.where(np.isfinite(heights), 0.0, np.nan), heights)

    def influence(self) -> Influence:
        """The leverage is on the height here."""
        total = self.total(stiffness := self.weights.stiffness)
        with np.errstate(all="ignore"):
            heights = self.weights.times(self.residuals) / (total - stiffness)
        return Influence(np.where(np.isfinite(heights), 0.0, np.nan), heights, stiffness / total)

    def leave_one_out(self) -> Changes:
        slopes, heights, _ = self.influence()
        return Changes(slopes, -heights)

    def own_interval(self, name: str, level: float) -> Uncertainty:
        se, size = self._se(self.weights), self.weighting.size
        if size == "known" and name == "analytic":
            return _about_height(se, t_quantile(level, math.inf))
        t = t_quantile(level, self.df)
        if size == "known":
            mswd = self.extras["mswd"]
            note = f"The standard error is scaled by √MSWD = {math.sqrt(mswd):.3g}, and the limits use t."
            found = _about_height(se * math.sqrt(mswd), t).noting(note)
        else:
            found = _about_height(se, t)
        if name != "envelope" and size != "least":
            return found
        # A scatter that is too small by chance gives the precise points too much weight. So the limits also hold those
        # under the fitted scatter and, for the envelope, under the greatest that the data allow.
        counts = self.sample.repeats
        for chi2 in (self.df, self._chi2_limits(0.5)[1]) if name == "envelope" else ():
            other = Weights.of(self.weighting._replace(size="least"), self.residuals, counts, chi2, self._is_resistant)
            shift = self.total(other.times(self.residuals)) / self.total(other.stiffness)
            found = found.holding(_about_height(self._se(other), t), 0.0, shift)
        return found

    def extra_limits(self, level: float) -> dict[str, Any]:
        """The scatters at which χ² reaches its own limits (Viechtbauer 2007)."""
        if self.weighting.size != "least":
            return {}
        given = self.weighting.sd, self.residuals, self.sample.repeats
        return {"scatter_ci": tuple(added_scatter(*given, k, self._is_resistant) for k in self._chi2_limits(level))}

    def reading_sd_under(self, interval: str | None, independent_n: float | None) -> ReadingSd | None:
        if not self.weighting.has_error_model:
            return None
        if self.weighting.size == "least":
            return partial(_interpolated, np.zeros(1), np.array([self.weights.scatter]))
        x, weights = self.sample.x, self.weights.of_rows
        rows = np.array([0]) if np.ndim(self.weighting.sd) == 0 else np.argsort(x)
        rows = rows[np.linspace(0, len(rows) - 1, _MOST_LEVELS).round().astype(int)]
        return partial(_interpolated, x[rows], self.weights.unit / np.sqrt(weights[rows]))

    @property
    def _is_resistant(self) -> bool:
        return "outlier_weights" in self.extras

    def _se(self, weights: Weights) -> float:
        return weights.unit / math.sqrt(self.total(weights.stiffness))

    def _chi2_limits(self, level: float) -> list[float]:
        from scipy.special import chdtri

        return [float(chdtri(self.df, share)) for share in ((1 - level) / 2, (1 + level) / 2)]


@dataclass(frozen=True, eq=False, kw_only=True)
class MedianHeight(Height):
    own_intervals = ("robust",)

    def refit(self, counts: Floats) -> Changes:
        order = np.argsort(self.residuals)
        ends = np.cumsum(counts[:, order], axis=1)
        middle = ends[:, -1:] / 2
        below, above = (self.residuals[order[is_past.argmax(axis=1)]] for is_past in (ends >= middle, ends > middle))
        return Changes(np.zeros(len(counts)), (below + above) / 2)

    def influence(self) -> Influence:
        """Each row pulls by its sign alone. The pulls together give the standard error of the sign test's limits."""
        signs, n = np.sign(self.residuals), self.n
        pulls = signs * self._standard_error / math.sqrt(max(self.total(signs * signs), 1)) * n / (n - 1)
        return Influence(np.zeros(len(signs)), pulls, np.full(len(signs), 1 / n))

    def own_interval(self, name: str, level: float) -> Uncertainty:
        """The sign test's limits, which hold whatever the errors are."""
        from scipy.special import bdtrik

        outside = math.floor(np.nan_to_num(bdtrik((1 - level) / 2, self.n, 0.5)) + 1e-9)
        if 0.5**self.n > (1 - level) / 2:
            return Uncertainty(0.0, (0.0, 0.0), 0.0, math.inf, math.inf, {_TOO_FEW: True})
        low, high = quantiles(self.residuals, self.sample.repeats, np.array([outside, self.n - 1 - outside])).tolist()
        z = t_quantile(level, math.inf)
        limits = _about_height((high - low) / (2 * z), z).noting(_TIED, low == high and bool(self.residuals.any()))
        return _about_height(self._standard_error, 0.0).holding(limits, 0.0, (low + high) / 2)

    @cached_property
    def _standard_error(self) -> float:
        """From the spacing of the middle values (McKean and Schrader 1984)."""
        middle = (self.n - 1) / 2
        reach = min(math.sqrt(self.n), middle)
        low, high = quantiles(self.residuals, self.sample.repeats, np.array([middle - reach, middle + reach]))
        return float((high - low) * math.sqrt(self.n) / (4 * reach))


def _about_height(se: float, quantile: float) -> Uncertainty:
    return symmetric(Spread(0.0, 0.0, se), quantile)


def _interpolated(levels: Floats, sds: Floats, line: Line, x: Any) -> Any:
    return np.interp(x, levels, sds)
