"""The line through a measured anchor, and what its rows and the anchor's own error do to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.spread import Changes, Spread
from obliq.core.summary import Summary
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.methods.base import Estimate, Influence, Method, ReadingSd
from obliq.methods.dispersion import overdispersed_note
from obliq.methods.weighting import Weights, added_scatter

# Beyond this many standard errors, which is p = 0.01, the anchor is said to disagree with the points.
_DISAGREES = 2.576


class Pull(NamedTuple):
    """How the points act on an anchor. Forces and variances are in the weights' unit, and its square."""

    weights: Weights
    force: float
    stiffness: float
    """How fast the force falls as the anchor rises: the reciprocal of the free line's variance there."""
    turn: float
    """How fast the slope grows as the anchor rises."""


def weighed(
    method: Method, fitted: Estimate, pull: Pull, sd: float, rise: float, freedom: float, rest: float
) -> Estimate:
    from scipy.special import chdtrc

    extras, notes = {**fitted.extras, **fitted.row_results()}, dict(fitted.notes)
    share = (rise / sd) ** 2 if sd else 0.0
    if "mswd" in extras and fitted.df > 0:
        chi2 = extras["mswd"] * fitted.df
        extras |= {"mswd": (chi2 + share) / fitted.df, "mswd_p_value": float(chdtrc(fitted.df, chi2 + share))}
        if notes.pop(overdispersed_note(fitted.extras["mswd"], fitted.extras["mswd_p_value"]), False):
            notes = {overdispersed_note(extras["mswd"], extras["mswd_p_value"]): True, **notes}
        if "chi2_shares" in extras and share:
            extras["chi2_shares"] = extras["chi2_shares"] * (chi2 / (chi2 + share))
    z = math.sqrt(share / freedom) if freedom > 1e-12 else 0.0
    note = (
        f"The `through` point is {z:.1f} standard errors from the line of the other points. Check it, and `through_sd`."
    )
    return Weighed(
        method,
        fitted.sample,
        fitted.line,
        anchor=fitted.anchor,
        direction=fitted.direction,
        extras=extras,
        notes={**notes, note: z > _DISAGREES},
        true_cloud=fitted.true_cloud,
        defaults=fitted.defaults,
        fitted=fitted,
        pull=pull,
        sd=sd,
        freedom=freedom,
        rest=rest,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighed(Estimate):
    """The intervals measure what the points do to the line, and `widened` adds what the anchor's own error does."""

    fitted: Estimate
    pull: Pull
    sd: float
    """The anchor's own, measured vertically from the line."""
    freedom: float
    rest: float
    """The shares of the points and of the anchor in the line's height there. They add up to 1."""

    @property
    def worst_slope(self) -> float | None:
        return self.fitted.worst_slope

    def observed_cloud(self) -> Summary:
        return self.fitted.observed_cloud()

    def needs_spare_points(self, name: str) -> bool:
        return self.fitted.needs_spare_points(name)

    def reading_sd_under(self, interval: str | None, independent_n: float | None) -> ReadingSd | None:
        return self.fitted.reading_sd_under(interval, independent_n)

    def extra_limits(self, level: float) -> Mapping[str, Any]:
        return self.fitted.extra_limits(level)

    def widened(self, found: Uncertainty, level: float) -> Uncertainty:
        return found.plus(self._lifted(self.sd * self.rest, t_quantile(level, math.inf)))

    def own_interval(self, name: str, level: float) -> Uncertainty:
        """The points' say in the anchor's place is independent of the turn about it."""
        se, quantile = self.sd * math.sqrt(self.freedom * self.rest), t_quantile(level, math.inf)
        if self.needs_spare_points(name):
            quantile = t_quantile(level, max(self.df - self.freedom, 1.0))
            if "mswd" in self.extras:
                se *= math.sqrt(self.extras["mswd"])
            if name == "envelope" and se:
                quantile *= max(self._rise_se_under_scatter() / se, 1.0)
        return self.fitted.own_interval(name, level).plus(self._lifted(se, quantile))

    def _rise_se_under_scatter(self) -> float:
        """What the points do to the anchor's place, if they have a real scatter beyond their errors."""
        weights, residuals = self.pull.weights, self.line.steps(self.sample.x, self.sample.y, 0.0, 1.0)
        sd, df = weights.unit / np.sqrt(weights.of_rows), max(self.df - self.freedom, 1.0)
        scatter = added_scatter(sd, residuals, self.sample.repeats, df, "outlier_weights" in self.extras)
        pulls = self._give * weights.stiffness * (1 + self.pull.turn * self._runs) * np.hypot(sd, scatter)
        return math.sqrt(self.total(pulls * pulls))

    def refit(self, counts: Floats) -> Changes:
        slopes, heights = self.fitted.refit(counts)
        forces = (counts - self.sample.repeats) @ self._weighted_residuals
        with np.errstate(invalid="ignore"):
            rises = self._give * (forces - slopes * (counts @ (self.pull.weights.stiffness * self._runs)))
        rises = np.where(np.isfinite(slopes), rises, 0.0)
        return Changes(slopes + self.pull.turn * rises, heights + rises)

    def leave_one_out(self) -> Changes:
        slopes, heights, _ = self.influence()
        return Changes(-slopes, -heights)

    def influence(self) -> Influence:
        """The anchored line's own, and the anchor's move. For least squares they are exactly those of the refits."""
        stiffness, runs, turn = self.pull.weights.stiffness, self._runs, self.pull.turn
        without = self.fitted.leave_one_out()
        slopes = self.fitted.influence().slope if without is None else -without.slope
        information, lever = self.total(stiffness * runs * runs), 1 + turn * runs
        anchored = 1 - stiffness * runs * runs / information
        remainder = anchored - self._give * stiffness * lever * lever
        with np.errstate(all="ignore"):
            slopes, remainder = slopes * anchored, np.where(remainder < 1e-12, np.nan, remainder)
            rises = self._give * (self._weighted_residuals - slopes * self.total(stiffness * runs))
            leverage = stiffness * (runs / information + turn * self._give * lever) ** 2
            return Influence((slopes + turn * rises) / remainder, rises / remainder, leverage / self.total(leverage))

    @cached_property
    def _runs(self) -> Any:
        return self.line.run_to(self.sample.x)

    @cached_property
    def _weighted_residuals(self) -> Floats:
        return self.pull.weights.times(self.line.steps(self.sample.x, self.sample.y, 0.0, 1.0))

    @property
    def _give(self) -> float:
        """How far the anchor rises for each unit of weighted residual."""
        return self.freedom / self.pull.stiffness if self.freedom else 0.0

    def _lifted(self, se: float, quantile: float) -> Uncertainty:
        """An error in the anchor's height, which turns the line about the points."""
        turn = self.pull.turn
        return symmetric(Spread(abs(turn) * se, -1 / turn, 0.0) if turn else Spread(0.0, 0.0, se), quantile)
