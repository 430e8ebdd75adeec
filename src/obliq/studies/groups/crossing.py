"""Tests where clusters span the groups, as when the same specimens are measured with each of several lots.

The groups' errors are then correlated. Leaving each cluster out of every group at once shows by how much, which gives
each pair a paired t test. The test of all groups is that of the pair that differs most, with Bonferroni's adjustment:
a joint test would need more clusters than there are groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import direction_of
from obliq.data.runs import by_cluster
from obliq.fitting.single import estimate_line
from obliq.intervals.clusters import cluster_changes
from obliq.methods.base import Method
from obliq.methods.request import Request
from obliq.studies.groups.centroids import left_out
from obliq.studies.groups.members import FittedGroup
from obliq.studies.groups.outcomes import Outcome, Quantity, squared_deviates
from obliq.studies.groups.weighing import Common, Weighing

_SLOPE, _HEIGHT, _X, _Y = range(4)
# Where the errors of two groups cancel altogether, what is left of them is rounding, and so is the difference.
_LEAST_VARIANCE = 1e-10


def shared_clusters(members: Sequence[FittedGroup]) -> int:
    """How many clusters have rows in more than one group."""
    if not members[0].sample.variables.has_clusters:
        return 0
    keys = np.concatenate([np.unique(member.sample.columns["cluster"]) for member in members])
    return int(np.count_nonzero(np.unique(keys, return_counts=True)[1] > 1))


def correlations(members: Sequence[FittedGroup], method: Method, request: Request) -> Any:
    """Between the errors of each group's slope, height, centroid's x and rest of its y: [group, group, part, part]."""
    from scipy.sparse import csr_array

    keys, pulls = [], []
    for member in members:
        # Sorted, the clusters come in one order whichever way the method finds their changes.
        sample = member.sample.taken(np.argsort(member.sample.columns["cluster"], kind="stable"))
        estimate = estimate_line(sample, method, Request())
        slope, height = cluster_changes(estimate, by_cluster, refitted=request.interval == "jackknife").changes
        run = estimate.line.run_to(np.average(sample.x, weights=sample.counts))
        own_keys, labels = np.unique(member.sample.columns["cluster"], return_inverse=True)
        x, y = (_unit(each) for each in left_out(member, labels))
        keys += [own_keys] * 4
        pulls += [_unit(slope), _unit(height + run * slope), x, _unit(y - (x @ y) * x)]
    rows, columns = np.repeat(np.arange(len(keys)), list(map(len, keys))), np.concatenate(keys)
    table = csr_array((np.concatenate(pulls), (rows, np.unique(columns, return_inverse=True)[1])))
    return (table @ table.T).toarray().reshape(len(members), 4, len(members), 4).transpose(0, 2, 1, 3)


def _unit(changes: Floats) -> Any:
    """Centred, and of length 1. A group whose changes are not finite has no limits, and so no part in the tests."""
    centred = changes - changes.mean()
    return np.nan_to_num(centred / np.hypot.reduce(centred), posinf=0.0, neginf=0.0)


@dataclass(frozen=True)
class Crossed(Weighing):
    correlations: Floats

    def among(self, groups: Any) -> "Crossed":
        return Crossed(
            **vars(super().among(groups)), correlations=self.correlations[groups[:, :, None], groups[:, None, :]]
        )

    def error_of_sum(self, parts: Floats, df: Floats) -> tuple[Any, Any]:
        shares = parts / parts.sum(axis=-1, keepdims=True)
        return self._error({_SLOPE: parts}), 1 / (shares / df).sum(axis=-1)

    def all_slopes_are(self, slope: float) -> Outcome:
        each = self.each_slope_is(slope)
        return _bonferroni(each.p_value[0], self.gaps(slope).count)

    def tests(self, common: Common) -> tuple[Outcome, Outcome, Outcome]:
        """Of pairs only."""
        gaps, heights, places, signs = common.gaps, self.heights(common), self.places(common), np.array([1.0, -1.0])
        lever = direction_of(common.slope)[0] * common.pace * (self.x @ signs)
        of_slope = -lever[:, None] * np.where(common.shares > 0, common.shares * gaps.errors, 0.0)
        (of_x, of_y), centroids = self.along(common), self.centroids
        scale = signs * places.errors / centroids.error_of(of_x, of_y)
        moves = {_X: scale * (of_x + of_y * centroids.lean) * centroids.x_se, _Y: scale * of_y * centroids.rest_se}
        return (
            self._paired(gaps, {_SLOPE: signs * gaps.errors}),
            self._paired(heights, {_SLOPE: of_slope, _HEIGHT: signs * heights.errors}),
            self._paired(places, moves),
        )

    def tests_of_all(self, common: Common, pairs: Sequence[Outcome]) -> Sequence[Outcome]:
        return [_bonferroni(each.p_value, common.gaps.count - 1) for each in pairs]

    def _paired(self, measured: Quantity, parts: dict[int, Any]) -> Outcome:
        t = (measured.values[:, 0] - measured.values[:, 1]) / self._error(parts)
        return Outcome.of(squared_deviates(t, measured.df.min(axis=-1)), measured.count - 1)

    def _error(self, parts: dict[int, Any]) -> Any:
        """Of a sum, given how much of each group's errors it holds."""
        stacked = np.zeros((*self.lines.slope.shape, 4))
        for kind, part in parts.items():
            stacked[..., kind] = part
        size = np.abs(stacked).max(axis=(1, 2))
        stacked /= size[:, None, None]
        variance = np.einsum("cgp,cghpq,chq->c", stacked, self.correlations, stacked)
        return size * np.sqrt(variance.clip(_LEAST_VARIANCE))


def _bonferroni(p_values: Floats, df: Any) -> Outcome:
    """The statistic is the χ² that has this p-value."""
    from scipy.special import chdtri

    p_value = np.minimum(np.fmin.reduce(p_values, keepdims=True) * np.isfinite(p_values).sum(), 1.0)
    return Outcome(chdtri(df, p_value), df, p_value)
