"""Refits of a moment line: of resampled points, and without each row in O(n)."""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import Rule, Solution, solve
from obliq.core.spread import Changes
from obliq.core.summary import EMPTY, Summary, about, merge_all, summarise_rows
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.kernels import kernel
from obliq.methods.base import Anchor, degrees_of_freedom
from obliq.threads import map_chunks

# A row that leaves less than this share of a sum of squares is refitted, since subtracting it would lose
# digits. Shares add up to 1, so there are at most a handful of such rows.
_LEAST_REMAINDER = 0.01


class Lever(NamedTuple):
    """A point without which a rule taken from the data would differ, and how. x is NaN where there is none."""

    x: Any
    y: Any
    rule: Rule


class Solved(NamedTuple):
    """A cloud with its line. For a batch the numbers are arrays."""

    cloud: Summary
    """About the anchor, if there is one."""
    anchor: Anchor
    rule: Rule
    levers: tuple[Lever, ...]
    solution: Solution

    @property
    def df(self) -> Any:
        return degrees_of_freedom(self.cloud.n, self.anchor)


@kernel
def _downdate(
    x: Floats, y: Floats, cloud: Summary, anchored: bool, rule: Rule, slopes: Floats, heights: Floats
) -> None:
    """Undo the merge of each row. The slope is NaN where it takes a true refit, and infinite where there is no line."""
    tilt = solve(cloud, rule).tilt
    pull = 0.0 if anchored else 1 / (cloud.n - 1)
    for i in range(len(x)):
        u = (x[i] - cloud.origin_x) - cloud.offset_x
        residual = ((y[i] - cloud.origin_y) - cloud.offset_y) - cloud.slope * u
        x_ss = cloud.x_ss - (1 + pull) * u * u
        turn = -(1 + pull) * u * residual / x_ss
        residual_ss = cloud.residual_ss - (1 + pull) * residual * residual * (cloud.x_ss / x_ss)
        if x_ss < _LEAST_REMAINDER * cloud.x_ss or residual_ss < _LEAST_REMAINDER * cloud.residual_ss:
            slopes[i] = math.nan
            continue
        tilt_without = solve(Summary(1.0, 0.0, 0.0, 0.0, 0.0, x_ss, cloud.slope + turn, residual_ss), rule).tilt
        slopes[i] = math.inf if math.isnan(tilt_without) else turn + (tilt_without - tilt)
        heights[i] = pull * ((turn + tilt_without) * u - residual)


@kernel
def change(cloud: Summary, tilt: float, other: Summary, rule: Rule) -> tuple[float, float]:
    """In slope and height, from the fit, whose tilt is given, to the line of another summary."""
    refit = solve(other, rule)
    run = (cloud.origin_x - other.origin_x) + (cloud.offset_x - other.offset_x)
    rise = (cloud.origin_y - other.origin_y) + (cloud.offset_y - other.offset_y)
    return (other.slope - cloud.slope) + (refit.tilt - tilt), refit.slope * run - rise


@kernel
def refit_counted(
    x: Floats, y: Floats, counts: Floats, cloud: Summary, anchored: bool, rules: Floats, changes: Floats
) -> None:
    """`rules` has a row for the fit, and then one for each refit or none more."""
    tilt = solve(cloud, Rule(int(rules[0, 0]), rules[0, 1], rules[0, 2], rules[0, 3])).tilt
    for k in range(len(counts)):
        other = summarise_rows(x, y, counts[k])
        if anchored:
            other = about(other, cloud.origin_x, cloud.origin_y)
        j = min(k + 1, len(rules) - 1)
        rule = Rule(int(rules[j, 0]), rules[j, 1], rules[j, 2], rules[j, 3])
        changes[0, k], changes[1, k] = change(cloud, tilt, other, rule)


class Downdated(NamedTuple):
    """Rows left out by subtraction, but for the heavy ones."""

    changes: Changes
    heavy: Indexes


def downdate(sample: Sample, solved: Solved) -> Downdated:
    """`sample` may be any part of the cloud."""
    (cloud, anchor, rule, levers, _), (slopes, heights) = solved, np.zeros((2, len(sample.x)))

    def work(rows: slice) -> None:
        _downdate(sample.x[rows], sample.y[rows], cloud, anchor is not None, rule, slopes[rows], heights[rows])

    map_chunks(work, len(slopes))
    for lever in levers:
        if lever.rule != rule:
            slopes[(sample.x == lever.x) & (sample.y == lever.y)] = math.nan
    return Downdated(Changes(slopes, heights), np.flatnonzero(np.isnan(slopes)))


def light_counts(sample: Sample, heavy: Indexes) -> Floats:
    counts = np.ones(len(sample.x)) if sample.counts is None else sample.counts.copy()
    counts[heavy] = 0
    return for_kernels(counts)


def heavy_points(sample: Sample, heavy: Indexes) -> list[Summary]:
    counts = np.ones(len(heavy)) if sample.counts is None else sample.counts[heavy]
    return [
        Summary._make([*row, *EMPTY[3:]])
        for row in np.column_stack([counts, sample.x[heavy], sample.y[heavy]]).tolist()
    ]


def refit_heavy(light: Summary, points: list[Summary], solved: Solved) -> Changes:
    """The refit without each heavy point, from the others and the summary of the light rows."""
    cloud, anchor, rule, levers, solution = solved
    changes, tilt = np.empty((2, len(points))), solution.tilt
    for k, point in enumerate(points):
        rest = merge_all([light, *points[:k], *points[k + 1 :], point._replace(n=point.n - 1)])
        own = next((lever.rule for lever in levers if lever[:2] == (point.origin_x, point.origin_y)), rule)
        changes[:, k] = change(cloud, tilt, rest if anchor is None else about(rest, *anchor), own)
    return Changes(*changes)


def leave_one_out(sample: Sample, solved: Solved) -> Changes:
    changes, heavy = downdate(sample, solved)
    if len(heavy):
        light = summarise_rows(sample.x, sample.y, light_counts(sample, heavy))
        refits = refit_heavy(light, heavy_points(sample, heavy), solved)
        changes.slope[heavy], changes.height[heavy] = refits
    return changes
