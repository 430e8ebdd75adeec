"""Weighted least squares of y on x. The weights enter the summary as counts do, but add no degrees of freedom."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.solver import ROUNDING, SOLVED
from obliq.core.spread import Changes, Spread, leverage_df
from obliq.core.stack import new_stack, summarise_spans
from obliq.core.summary import Summary, about, summarise_rows
from obliq.core.uncertainty import Uncertainty, on_single_points, t_quantile
from obliq.data.runs import Split
from obliq.data.values import for_kernels
from obliq.elementwise import choose, larger, sqrt
from obliq.methods.base import Anchor, ClusterChanges, Influence, Published, ReadingSd
from obliq.methods.batch import Batch, InMemory
from obliq.methods.clouds import CloudEstimate, Clouds
from obliq.methods.moment.clusters import without_clusters
from obliq.methods.moment.exact import exact
from obliq.methods.moment.line import MomentLine
from obliq.methods.moment.refits import Solved, change, refit_counted
from obliq.methods.moment.weights import row_weights, scatter_by_weight

# Where a row's leverage is within this of 1, its residual is only rounding error, so the line is refitted without it.
_LEAST_REMAINDER = 1e-6


def estimate_weighted(method: MomentLine, clouds: Clouds, anchor: Anchor, rule: str | None) -> "WeightedLine":
    sample, weights = clouds.sample, for_kernels(row_weights(clouds, rule))
    masses, stack = for_kernels(weights * clouds.counts), new_stack(len(clouds.status), "F")
    summarise_spans(sample.x, sample.y, masses, *clouds.bounds, stack)
    stack[:, 0] = clouds.n
    solved = method.solve_clouds(clouds, stack, anchor)
    return WeightedLine(
        method,
        replace(sample, columns=sample.columns | {"masses": masses}),
        Line(*solved.cloud[1:5], solved.solution.slope),
        anchor=anchor,
        direction=solved.solution.direction,
        solved=solved,
        weights=weights,
        rule=rule,
        **clouds.as_fields(),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedLine(CloudEstimate):
    """Its sample has the column "masses", which is the weights times the counts."""

    solved: Solved
    weights: Floats
    rule: str | None
    own_intervals = ("robust",)

    def own_interval(self, name: str, level: float) -> Uncertainty:
        return self._robust(level) if name == "robust" else exact(self.solved, level)

    def published(self, level: float) -> Published:
        return Published("exact", partial(exact, self.solved, level))

    def reading_sd_under(self, interval: str | None, independent_n: float | None) -> ReadingSd:
        sd = math.sqrt(self.solved.cloud.residual_ss / self.df) if self.df > 0 else math.nan
        return scatter_by_weight(self.sample, self.weights, self.rule, sd).sd_at

    def refit(self, counts: Floats) -> Changes:
        sample, solved, changes = self.sample, self.solved, np.empty((2, len(counts)))
        rules, anchored = np.array([solved.rule], dtype=np.float64), self.anchor is not None
        refit_counted(sample.x, sample.y, counts * self.weights, solved.cloud, anchored, rules, changes)
        return Changes(*changes)

    def without_clusters(self, split: Split, batch: Batch | None, refitted: bool) -> ClusterChanges:
        sample = (spans := batch.spans if batch else self.spans).sample
        weighted = replace(sample, columns=sample.columns | {"counts": sample.columns["masses"]})
        return without_clusters(InMemory(spans._replace(sample=weighted)), split, self.solved)

    def leave_one_out(self) -> Changes:
        return Changes(-self._influence.slope, -self._influence.height)

    def influence(self) -> Influence:
        return self._influence

    @cached_property
    @np.errstate(all="ignore")
    def _influence(self) -> Influence:
        """For least squares the first-order changes, each over 1 − leverage, are those of the refits exactly."""
        by_row, weights, cloud = self.clouds.by_row, self.weights, self.solved.cloud
        line = Line._make(map(by_row, (*cloud[1:5], cloud.slope)))
        run = line.run_to(self.sample.x)
        pull = weights * (run / by_row(cloud.x_ss))
        leverage, share = pull * run, weights * by_row((self.anchor is None) / np.float64(self.n))
        remainder = 1 - leverage - share
        residuals = (line.rise_to(self.sample.y) - line.slope * run) / remainder
        found = Influence(pull * residuals, share * residuals, leverage)
        is_regular = by_row((self.status == SOLVED) & (self.df > 0))
        for row in np.flatnonzero((remainder < _LEAST_REMAINDER) & is_regular).tolist():
            found.slope[row], found.height[row] = np.negative(self._without(row))
        return found

    def _without(self, row: int) -> tuple[float, float]:
        edges, (cloud, anchor, rule, _, _), sample = self.clouds.edges, self.solved, self.sample
        k = int(np.searchsorted(edges, row, "right")) - 1
        masses = sample.columns["masses"][(rows := slice(edges[k], edges[k + 1]))].copy()
        masses[row - rows.start] -= self.weights[row]
        rest = summarise_rows(sample.x[rows], sample.y[rows], for_kernels(masses))
        own = Summary._make(float(np.ravel(each)[k]) for each in cloud)
        return change(own, 0.0, rest if anchor is None else about(rest, *anchor), rule)

    def _robust(self, level: float) -> Uncertainty:
        """As the shared sandwich, but heavy rows carry the height, which may rest on fewer points than the slope."""
        (slope_se, pivot, height_se, failed), unit = self.hc3_spread(level), self.solved.solution.unit
        even_se = unit / sqrt(self.df)
        # In rounded data all the scatter may sit at the centre, where it cannot affect the slope.
        slope_se = choose(slope_se < math.sqrt(ROUNDING) * even_se, even_se, slope_se)
        unevenness = (slope_se / choose(unit > 0, even_se, math.inf)) ** 2
        on_slope, on_height = self.total(self._influence.leverage**2), self.total(self.weights**2) / self.n / self.n
        slope_t, height_t = (
            t_quantile(level, leverage_df(each, unevenness, self.df))
            for each in (on_slope, larger(on_slope, on_height))
        )
        found = Uncertainty(slope_se, (slope_t * slope_se,) * 2, pivot, height_se, height_t * height_se)
        return found.unless(failed > 0, on_single_points())

    @np.errstate(all="ignore")
    def hc3_spread(self, level: float) -> Spread:
        """The changes are measured from the fit, and not from their own mean as in the jackknife."""
        by_row, (slope, height, _) = self.clouds.by_row, self._influence
        is_exact = self.solved.cloud.residual_ss == 0
        slope_unit = choose(is_exact, 1.0, self.solved.solution.unit)
        height_unit = choose(is_exact, 1.0, sqrt(self.solved.cloud.residual_ss))
        slope, height = slope / by_row(slope_unit), height / by_row(height_unit)
        turns: Any = self.total(slope * slope)
        lift = self.total(slope * height) / choose(turns > 0, turns, math.inf)
        rest = self.total((height - by_row(lift) * slope) ** 2)
        changes = Summary(self.n, 0.0, 0.0, 0.0, 0.0, turns, lift, rest)
        return Spread.from_summary(changes, slope_unit, height_unit, self.total(~np.isfinite(slope) * 1.0))
