"""The first pass over the rows of a plane, and the checks that every method needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.factor import Factor, factor_of, merge_factors, triangular
from obliq.core.plane import Plane, lengths
from obliq.core.solver import ROUNDING
from obliq.core.summary import LARGEST_SPREAD, SMALLEST_SPREAD, Summary
from obliq.data.parts import Parts
from obliq.data.plane_rows import points_of, viewed
from obliq.data.provenance import Provenance
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.errors import NoLine
from obliq.methods.base import Estimate
from obliq.methods.batch import Summarised
from obliq.methods.classical import YOnX
from obliq.methods.summaries import Summaries

_EPSILON = np.finfo(float).eps
# A column is named among collinear ones if its term is this share of the largest.
_NAMED_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class PlaneCloud:
    """The points as measured."""

    rows: Sample | Parts
    sample: Sample
    """Complete. It has no rows if they are in parts."""
    factor: Factor
    anchor: Floats | None
    names: Sequence[str]
    """Of the variables, for messages."""

    @classmethod
    def of(cls, rows: Sample | Parts, anchor: Floats | None, names: Sequence[str]) -> "PlaneCloud":
        if isinstance(rows, Sample):
            rows = sample = rows if np.isfinite((factor := _factor(rows)).triangle).all() else rows.complete()
            factor = factor if np.isfinite(factor.triangle).all() else _factor(sample)
            rows = sample = replace(sample, provenance=sample.provenance._replace(is_complete=True))
        else:
            factor, n_dropped, n_omitted, notes = rows.fold(_of_part, _merge)
            provenance = Provenance(n_dropped=n_dropped, n_omitted=n_omitted)
            sample = Sample({}, rows.variables._replace(notes=notes), provenance)
        cloud = cls(rows, sample, factor, anchor, names)
        cloud._require_points()
        cloud._require_spread()
        return cloud

    @property
    def is_free(self) -> bool:
        return self.anchor is None

    @property
    def df(self) -> int:
        return self.factor.n - (len(self.names) - 1 + self.is_free)

    @property
    def counts(self) -> Floats:
        return self.sample.repeats

    def numbered(self) -> "PlaneCloud":
        """With the column "row", by which a method finds what it keeps of each row, in whatever order they come."""
        rows = for_kernels(np.arange(len(self.sample.x), dtype=np.float64))
        sample = replace(self.sample, columns=self.sample.columns | {"row": rows})
        return replace(self, rows=sample, sample=sample)

    def centre_and_root(self, factor: Factor) -> tuple[Plane, Floats]:
        """A level plane through the centroid or the anchor, and the root of the sums of squares about that point.

        Points that lie on a plane are given a thickness of less than a rounding, so that the root has an inverse.
        """
        level = np.zeros(len(factor.origin) - 1)
        if self.anchor is None:
            centre, root = Plane(factor.origin, factor.offset, level), factor.root.copy()
        else:
            centre, root = Plane(self.anchor, 0 * self.anchor, level), factor.root_about(self.anchor)
        root[-1, -1] = max(root[-1, -1], _EPSILON / 16 * (lengths(root)[-1] or _EPSILON * min(root[0, 0], 1.0)))
        return centre, root

    @property
    def least_squares(self) -> Plane:
        centre, root = self.centre_and_root(self.factor)
        return centre._replace(coefficients=np.linalg.solve(root[:-1, :-1], root[:-1, -1]).astype(float))

    def edge_on(self, plane: Plane) -> Estimate:
        """The line of y against the plane's own height. What is written for a line's rows serves a plane through it."""
        along = plane if plane.coefficients.any() else plane._replace(coefficients=np.eye(len(plane.coefficients))[0])
        factor, root = self.factor, self.factor.root
        (x_root, cross), (_, rest) = triangular(np.column_stack([root[:, :-1] @ along.coefficients, root[:, -1]]))
        origin = float(along.y_at(factor.origin[:-1])), float(factor.origin[-1])
        offset = float(along.coefficients @ factor.offset[:-1]), float(factor.offset[-1])
        sums = (x_root**2, cross / x_root, rest**2) if x_root else (1.0, 0.0, 0.0)
        summary = Summary(float(factor.n), *origin, *offset, *map(float, sums))
        estimate = YOnX().estimate_moments(summary, self.sample.variables, None)
        line = estimate.line._replace(slope=float(along is plane))
        if isinstance(rows := viewed(self.rows, partial(_edge_on, along)), Sample):
            rows.memo["summary"] = None, summary
            return replace(estimate, sample=rows, line=line)
        found = Summaries(np.array([summary]), np.array([self.sample.provenance.n_dropped]))
        return replace(estimate, line=line, batch=Summarised(found, self.sample.variables, rows))

    def _require_points(self) -> None:
        if self.df >= 0:
            return
        n = self.factor.n
        raise NoLine(
            f"There {'is 1 point' if n == 1 else f'are {n} points'}{self.sample.provenance.losses}. "
            f"This plane, with {len(self.names) - 1} x, needs at least {n - self.df}.",
            "too few points",
        )

    def _require_spread(self) -> None:
        with np.errstate(all="ignore"):
            centre, root = self.centre_and_root(self.factor)
            spreads = lengths(self.factor.root if self.is_free else self.factor.root_about(centre.center))
        for name, sd in zip(self.names, spreads / math.sqrt(self.factor.n), strict=True):
            if sd and not SMALLEST_SPREAD <= sd <= LARGEST_SPREAD:
                raise NoLine(
                    f"The spread of {name!r} cannot be squared in float64. Rescale it, so that its standard deviation "
                    f"is between {SMALLEST_SPREAD:g} and {LARGEST_SPREAD:g}.",
                    "out of range",
                )
        # A column that was computed from others differs from their sum by the rounding of the stored values.
        rounding = ROUNDING * spreads + _EPSILON * math.sqrt(self.factor.n) * np.abs(centre.center)
        for j, name in enumerate(self.names[:-1]):
            terms = np.abs(np.append(np.linalg.solve(root[:j, :j], root[:j, j]), 1.0))
            if root[j, j] > terms @ rounding[: j + 1]:
                continue
            if spreads[j] <= rounding[j]:
                raise NoLine(f"{name!r} is constant, so it cannot carry a coefficient. Leave it out.", "constant x")
            terms *= spreads[: j + 1]
            others = [repr(self.names[k]) for k in range(j) if terms[k] > _NAMED_SHARE * terms.max()]
            raise NoLine(
                f"{name!r} is collinear with {' and '.join(others)}: it follows from "
                f"{'that' if len(others) == 1 else 'those'} at every point, so their coefficients cannot be told "
                "apart. Leave one of them out.",
                "collinear",
            )


def _factor(sample: Sample) -> Factor:
    return factor_of(points_of(sample), sample.n, sample.counts)


class _Counted(NamedTuple):
    factor: Factor
    n_dropped: int
    n_omitted: int
    notes: tuple[str, ...]


def _of_part(sample: Sample) -> _Counted:
    sample = sample.complete()
    return _Counted(_factor(sample), sample.provenance.n_dropped, sample.provenance.n_omitted, sample.variables.notes)


def _merge(parts: list[_Counted]) -> _Counted:
    factors, n_dropped, n_omitted, notes = zip(*parts, strict=True)
    return _Counted(merge_factors(factors), sum(n_dropped), sum(n_omitted), tuple(dict.fromkeys(sum(notes, ()))))


def _edge_on(plane: Plane, sample: Sample) -> Sample:
    sample = sample.complete()
    *x, y = points_of(sample)
    heights = np.full(len(y), plane.offset[-1])
    for column, coefficient, origin, offset in zip(x, plane.coefficients, plane.origin, plane.offset, strict=False):
        heights += coefficient * ((column - origin) - offset)
    return replace(sample, columns=sample.columns | {"x": for_kernels(heights + plane.origin[-1]), "y": for_kernels(y)})
