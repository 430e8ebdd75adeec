"""Bias at decision levels, and the verdict on it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from obliq.arrays import Floats
from obliq.core.uncertainty import t_quantile
from obliq.fitting.result import Band, Fit
from obliq.studies.agreement.allowance import POWER_Z, Allowance, rounded_up
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.findings import Bias, Limits, Nearby, Verdict
from obliq.studies.agreement.nearby import Neighbourhoods
from obliq.studies.agreement.ratio import Leeway
from obliq.studies.agreement.rounding import NEGLIGIBLE
from obliq.studies.agreement.samples import Samples

FEWEST_TO_BOOTSTRAP = 10
# A verdict rests on one end of a 95% interval, so it is still wrong less than 5% of the time if the interval is out by
# this share of its width. So little leeway is not held against it.
_SPARE = 0.06
STRADDLES = "the interval straddles the limit"
ANOTHER_RATIO = "another ratio of the two methods' errors would change the verdict"
CONTRADICTED = "the samples near this level do not bear the line out"
BENT = "a slight curve, which the samples leave open, would change the verdict"
# Fewer samples than this may be mere outliers, so cannot fail a level by themselves.
_FEWEST_TO_FAIL = 3


@dataclass(frozen=True, eq=False)
class BiasCurve:
    fit: Fit
    samples: Samples
    dependence: Dependence | None
    allowance: Allowance
    leeway: Leeway
    is_curved: bool
    is_related: bool
    is_from_ranks: bool

    def band(self, levels: Floats) -> Band[Floats]:
        """A median of rounded results moves in whole steps, so no resampling can place it within half of one."""
        value, low, high = self.fit.bias(levels)
        half = self.samples.step / 2 if self.is_from_ranks else 0.0
        return Band(value, np.minimum(low, value - half), np.maximum(high, value + half))

    def at(self, levels: Floats) -> tuple[Bias, ...]:
        rows = np.column_stack([levels, *self.band(levels)]).tolist()
        return tuple(
            self._judged(limit, *row) for limit, row in zip(self.allowance.at_levels(levels), rows, strict=True)
        )

    def notes(self, levels: Floats) -> list[str]:
        notes = []
        first, last = self.samples.x_range
        if outside := [f"{level:.10g}" for level in levels if not first <= level <= last]:
            notes.append(
                f"The samples run from {first:.6g} to {last:.6g}, so the bias at {', '.join(outside)} is an "
                "extrapolation. It cannot pass: measure samples on both sides of each decision level."
            )
        if not np.array_equal(self.band(levels).low, self.fit.bias(levels).low, equal_nan=True):
            notes.append(
                f"The differences come in steps of {self.samples.step:.3g}, and a median cannot see within a step. "
                "So the interval of the bias reaches at least half a step each way. Use unrounded results, or deming."
            )
        return notes

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.fit, self.samples, self.dependence)

    def _judged(self, limit: float | None, at: float, value: float, low: float, high: float) -> Bias:
        first, last = self.samples.x_range
        is_inside, nearby, bent = first <= at <= last, None, (low, high)
        if is_inside:
            # The nearby samples helped to place the line, so only half of its error counts against their departure.
            nearby = self._neighbourhoods.doubt(at, np.nan_to_num(self.fit.bias(at).se) / 2, self.is_curved)
            bent = bent if nearby else self._neighbourhoods.with_bend(at, value, low, high)
        verdict, reason = (None, None) if limit is None else self._verdict(at, low, high, limit, nearby, bent)
        is_short = reason in (STRADDLES, ANOTHER_RATIO, BENT) and not nearby and is_inside
        needed = self._needed(at, value, (high - low) / 2, limit) if limit and is_short else None
        per_level = 100 / abs(at) if at else math.nan
        return Bias(
            at=at,
            value=value,
            low=low,
            high=high,
            percent=value * per_level,
            percent_low=low * per_level,
            percent_high=high * per_level,
            extrapolated=not is_inside,
            nearby=nearby,
            if_curved=bent if reason == BENT else None,
            allowable=limit,
            verdict=verdict,
            reason=reason,
            samples_needed=needed,
        )

    def _side(self, low: float, high: float, limit: float) -> Verdict:
        limit += NEGLIGIBLE * self.samples.size
        return "fail" if max(low, -high) > limit else "pass" if max(high, -low) <= limit else "inconclusive"

    def _verdict(
        self, at: float, low: float, high: float, limit: float, nearby: Nearby | None, bent: Limits
    ) -> tuple[Verdict, str]:
        if math.isnan(low) or math.isnan(high):
            return "inconclusive", "there is no interval"
        if math.isinf(high - low):
            return "inconclusive", "the interval is unbounded"
        count, units = (self.fit.n_clusters, "clusters") if self.fit.n_clusters else (self.fit.n, "samples")
        if (self.is_from_ranks or self.fit.interval in ("bootstrap", "bca")) and count < FEWEST_TO_BOOTSTRAP:
            return "inconclusive", f"this interval of fewer than {FEWEST_TO_BOOTSTRAP} {units} cannot be trusted"
        side, (down, up), value = self._side(low, high, limit), self._leeway(at, high - low), self.fit.predict(at) - at
        if side != "fail" and not self.is_related:
            return "inconclusive", "y is not shown to rise with x"
        if nearby and self._side(nearby.low, nearby.high, limit) != side:
            # The nearby samples' own line cuts the corner of a strong curve, so it needs twice its margin to fail.
            # Across a gap it is a guess, so the next sample on each side must be beyond the limit too.
            (least, most), margin = self._neighbourhoods.flanks(at), nearby.high - nearby.low
            beyond = self._side(min(nearby.value - margin + down, least), max(nearby.value + margin + up, most), limit)
            if self.is_curved and nearby.n >= _FEWEST_TO_FAIL and beyond == "fail":
                return "fail", "the relation is curved, and their whole interval is beyond the limit"
            return "inconclusive", CONTRADICTED
        if side == "inconclusive":
            # More samples would narrow the interval, but would leave the leeway as it is.
            is_hopeless = self._side(value + down, value + up, limit) == side and up - down > (high - low) / 4
            return side, ANOTHER_RATIO if is_hopeless else STRADDLES
        if self._side(low + down, high + up, limit) != side:
            return "inconclusive", ANOTHER_RATIO
        if side == "fail":
            return side, "the whole interval is beyond the limit"
        if self._has_no_width(at):
            return "inconclusive", "the fit's own interval has no width: the results are too coarse, or exactly in line"
        if not self.samples.x_range[0] <= at <= self.samples.x_range[1]:
            return "inconclusive", "the level is outside the range of the samples"
        if self._side(*bent, limit) != side:
            return "inconclusive", BENT
        return side, "the whole interval is within the limit"

    def _leeway(self, at: float, width: float) -> Limits:
        down, up = self.leeway.at(at)
        return min(down + _SPARE * width, 0.0), max(up - _SPARE * width, 0.0)

    def _has_no_width(self, at: float) -> bool:
        _, low, high = self.fit.bias(at)
        return bool(high - low <= NEGLIGIBLE * self.samples.size)

    def _needed(self, at: float, value: float, margin: float, limit: float) -> int | None:
        """How many samples would most likely clear the limit, if the bias is as it seems. Margins go as 1/√n."""
        least, most = (value + change for change in self.leeway.at(at))
        gap = max(limit - max(most, -least), max(least, -most) - limit)
        if gap <= (self.samples.step / 2 if self.is_from_ranks else 0.0):
            return None
        z = t_quantile(self.fit.level, math.inf)
        # Only a pass has to hold for a slight curve too.
        se = math.hypot(margin / z, self._neighbourhoods.usual_bend_se(at, value) if abs(value) < limit else 0.0)
        return rounded_up(self.fit.n * ((z + POWER_Z) * se / gap) ** 2, self.fit.n)
