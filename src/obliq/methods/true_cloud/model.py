"""The readings and the parameters of the scatter model.

The true x are Normal(mean, covariance), the true y is Normal(height + slopes·x, scatter variance), and all are read
with known normal errors.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.methods.weighting import quantiles

# The error across the plane is at least this share of the spread of y, so that rounding is never taken for scatter.
_LEAST_ERROR = 1e-10


@dataclass(frozen=True, eq=False)
class Measurements:
    """Each array has a row for each of the d variables, y last, and a column for each of the n points.

    The units are free, but the origin should lie among the points, and must be the anchor if there is one.
    """

    values: Floats
    sd: Floats
    corr: Floats | None
    """The correlations of each point's errors, d × d × n, or None if there are none."""
    sides: Floats | None
    """−1 for an upper limit, 1 for a lower one and 0 for a value, or None. x may have limits only if d is 2."""
    counts: Floats
    anchored: bool
    center: Floats
    spread: Floats
    """Each variable's median, and a standard deviation that outliers do not sway."""

    @classmethod
    def of(
        cls,
        values: Floats,
        sd: Floats,
        corr: Floats | None = None,
        sides: Floats | None = None,
        counts: Floats | None = None,
        anchored: bool = False,
    ) -> "Measurements":
        """`sd` and `corr` may have a single column that serves every point."""
        d, n = values.shape
        center = _medians(values, counts)
        distances = np.abs(values - center[:, None])
        spread = 1.4826 * _medians(distances, counts)
        if not spread.all():  # Most of the values are equal, as limits often are.
            spread = np.where(spread > 0, spread, 2 * np.average(distances, axis=1, weights=counts))
        has_corr = corr is not None and np.count_nonzero(corr) > d * corr.shape[2]
        return cls(
            values,
            np.broadcast_to(sd, (d, n)),
            np.broadcast_to(corr, (d, d, n)) if corr is not None and has_corr else None,
            sides if sides is not None and sides.any() else None,
            np.ones(n) if counts is None else counts,
            anchored,
            center,
            np.where(spread > 0, spread, 1.0),
        )

    def taken(self, rows: Any) -> "Measurements":
        """By a slice or indexes."""
        values, sd, corr, sides, counts = (
            each if each is None else each[..., rows] if isinstance(rows, slice) else each.take(rows, axis=-1)
            for each in (self.values, self.sd, self.corr, self.sides, self.counts)
        )
        return Measurements(values, sd, corr, sides, counts, self.anchored, self.center, self.spread)  # type: ignore[arg-type]

    def counted(self, counts: Floats) -> "Measurements":
        """With other counts, and without the rows whose count is 0."""
        return replace(self, counts=counts).taken(np.flatnonzero(counts))

    @cached_property
    def is_measured(self) -> Mask:
        """Whether none of a point's values is a limit."""
        return np.ones(len(self.counts), bool) if self.sides is None else np.asarray(~self.sides.any(axis=0))

    @cached_property
    def n_measured(self) -> float:
        return float(self.counts @ self.is_measured)

    @property
    def df(self) -> float:
        """The degrees of freedom that the plane leaves. Limits are not counted, since they may say next to nothing."""
        return self.n_measured - (len(self.values) - self.anchored)

    @cached_property
    def limit_rows(self) -> tuple[Indexes, Indexes]:
        """The points with one limit, and those with two."""
        number = np.zeros(0) if self.sides is None else np.abs(self.sides).sum(axis=0)
        return np.flatnonzero(number == 1), np.flatnonzero(number == 2)

    def error_variance(self, slopes: Floats) -> Floats:
        """Of each point's residual y − slopes·x. With a row of slopes for each of several planes, a row for each."""
        normal = np.concatenate([-slopes, np.ones((*slopes.shape[:-1], 1))], axis=-1)
        if self.corr is None:
            variance = (normal * normal) @ (self.sd * self.sd)
        else:
            parts = normal[..., None] * self.sd
            variance = ((self.corr * parts[..., None, :, :]).sum(axis=-2) * parts).sum(axis=-2)
        return np.maximum(variance, self.least_variance)

    @property
    def least_variance(self) -> float:
        return float(_LEAST_ERROR * self.spread[-1]) ** 2


def _medians(values: Floats, counts: Floats | None) -> Any:
    """The upper ones, of each row."""
    if counts is None:
        return np.partition(values, values.shape[1] // 2, axis=1)[:, values.shape[1] // 2]
    return np.array([quantiles(row, counts, counts.sum() // 2) for row in values])


class Slots(NamedTuple):
    """Where each parameter is in their vector. The variance of the scatter is last."""

    mean: slice
    height: int
    slopes: slice
    coefficients: slice
    """The height and the slopes."""
    size: int
    first: Indexes
    second: Indexes
    """The two variables of each cell of the d × d covariance, in the order of the parameters from the slopes on."""
    cells: Indexes
    """For each pair of variables, its place in `first` and `second`."""
    halves: Floats
    """½ for a variance and 1 for a covariance, which stands in the matrix twice."""


@cache
def places(d: int) -> Slots:
    p, (above, below) = d - 1, np.triu_indices(d - 1)
    first, second = np.r_[np.arange(p), above, p], np.r_[np.full(p, p), below, p]
    cells = np.empty((d, d), np.int64)
    cells[first, second] = cells[second, first] = np.arange(len(first))
    halves = np.where(first == second, 0.5, 1.0)
    return Slots(slice(p), p, slice(d, d + p), slice(p, d + p), d + len(first), first, second, cells, halves)


class TrueCloud(NamedTuple):
    mean: Floats
    """Of x."""
    height: float
    """Of the plane of y on x, where x is 0."""
    slopes: Floats
    covariance: Floats
    """Of x."""
    scatter_variance: float

    @classmethod
    def of(cls, parameters: Floats, d: int) -> "TrueCloud":
        at = places(d)
        covariance = parameters[d + at.cells[:-1, :-1]]
        return cls(parameters[at.mean], parameters[at.height], parameters[at.slopes], covariance, parameters[-1])

    @property
    def parameters(self) -> Floats:
        at, p = places(len(self.mean) + 1), len(self.mean)
        cells = self.covariance[at.first[p:-1], at.second[p:-1]]
        return np.concatenate([self.mean, [self.height], self.slopes, cells, [self.scatter_variance]])

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance of all d variables."""
        shared = self.covariance @ self.slopes
        last = np.append(shared, self.slopes @ shared + self.scatter_variance)
        covariance = np.vstack([np.column_stack([self.covariance, shared]), last])
        return np.append(self.mean, self.height + self.slopes @ self.mean), covariance

    def residuals(self, values: Floats) -> Floats:
        return values[-1] - self.height - self.slopes @ values[:-1]  # type: ignore[no-any-return]
