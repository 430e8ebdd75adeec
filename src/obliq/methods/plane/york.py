"""York's plane: each point has its own error ellipsoid."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.factor import factor_of
from obliq.core.plane import Plane
from obliq.core.plane_uncertainty import Bending, PlaneUncertainty
from obliq.core.solver import ROUNDING
from obliq.core.spread import Changes
from obliq.data.plane_rows import points_of
from obliq.data.sample import Sample
from obliq.errors import NoLine
from obliq.memory import reuse_freed_memory
from obliq.methods import dispersion
from obliq.methods.plane.base import PlaneEstimate, Pulls, design_of, root_of_design
from obliq.methods.plane.cloud import PlaneCloud
from obliq.methods.plane.errors import PointErrorPlane, PointErrors
from obliq.methods.plane.scatter import fit_true_plane
from obliq.methods.plane.york_search import ChiSquareSurface, Minima, least_vertical, misfit
from obliq.methods.request import Request
from obliq.methods.york.line import RIVAL_GAP

# A vertical plane whose χ² is worse by this many times √n MSWDs is rejected at any level.
_FAR_FROM_VERTICAL = 30.0


class Adjusted(NamedTuple):
    """The points as seen from a plane."""

    weights: Floats
    residuals: Floats
    moves: Floats
    """Each point's likeliest error."""

    @classmethod
    def of(cls, plane: Plane, centred: Floats, errors: PointErrors) -> "Adjusted":
        weights, residuals = 1 / errors.across(plane.normal), plane.normal @ centred
        return cls(weights, residuals, errors.times(plane.normal) * (weights * residuals))


class YorkPlane(PointErrorPlane):
    takes = ("x_sd", "y_sd", "corr", "sigma", "percent")

    def estimate(self, cloud: PlaneCloud) -> PlaneEstimate:
        reuse_freed_memory()
        sample, errors = cloud.sample, self.checked_errors(cloud.sample)
        points, counts = np.array(points_of(sample)), cloud.counts
        surface = ChiSquareSurface.of(points, errors, counts, cloud.anchor)
        minima = surface.minima()
        if not (minima.chi2[0] >= 0 and abs(minima.planes[0, -1]) > ROUNDING):
            raise NoLine(
                "York's χ² has no minimum but at a vertical plane, or where a point has no error. Check the errors, "
                "or take another variable as y."
            )
        (coefficients,), (height,) = _in_original_frame(surface, minima.planes[:1])
        plane = Plane(surface.origin, np.append(surface.offset[:-1], surface.offset[-1] + height), coefficients)
        centred = plane.centred(points)
        weights, residuals, moves = Adjusted.of(plane, centred, errors)
        factor = factor_of(list(centred[:-1] - moves[:-1]), cloud.factor.n, counted := counts * weights)
        middle = cloud.is_free * (factor.origin + factor.offset)
        root = root_of_design(factor._replace(origin=factor.origin - middle), cloud.is_free)
        # The errors along the plane are what is left of each point's, once that across it is known.
        total, toward = errors.total(counted), errors.times(plane.normal)[:-1] * weights
        along = total[:-1, :-1] - (toward * counts) @ toward.T
        terms, by_row = counted * residuals * residuals, sample.provenance.by_input_row
        scales = sample.variables.axes.values()
        adjusted = [by_row(scale.back(row)) for scale, row in zip(scales, points - moves, strict=True)]
        estimate = YorkPlaneEstimate(
            cloud=cloud,
            plane=plane._replace(offset=plane.offset + np.append(middle, coefficients @ middle)),
            direction=total @ plane.normal / factor.weight,
            extras={"adjusted": np.array(adjusted).T, "chi2_shares": by_row(terms / (terms.sum() or math.inf))},
            method=self,
            surface=surface,
            minima=minima,
            root=root,
            error_share=float(np.linalg.eigvalsh(root[:, :-1] @ along @ root[:, :-1].T)[-1]),
            has_direction=False,
        )
        return _judged(estimate, float(terms.sum()), weights, residuals, centred[:-1] - moves[:-1] - middle[:, None])


def _in_original_frame(surface: ChiSquareSurface, planes: Floats) -> tuple[Floats, Floats]:
    """The coefficients of each, and its height above the centre of the frame."""
    normals = planes[:, 1:] @ surface.whitening.T
    with np.errstate(all="ignore"):
        return 0.0 - normals[:, :-1] / normals[:, -1:], -planes[:, 0] / normals[:, -1]


def _judged(
    estimate: "YorkPlaneEstimate", chi2: float, weights: Floats, residuals: Floats, runs: Floats
) -> PlaneEstimate:
    """With what χ² says of the errors."""
    df, counts, minima = estimate.df or math.nan, estimate.surface.counts, estimate.minima
    mswd, p_value = chi2 / df, dispersion.p_value_of(chi2, df)
    notes = [dispersion.overdispersed_note(mswd, p_value, "plane")] * (p_value < dispersion.OVERDISPERSED)
    may_hide = False
    if not notes:
        # This is the line's score test of a variance that is added to every point (Lin 1997).
        design, shares = design_of(estimate.root, runs, weights), weights / weights.max()
        leverage, counted = np.einsum("ij,ij->j", design, design), counts * shares
        trace = counted @ (1 - leverage)
        squares = counted @ (shares * (1 - 2 * leverage)) + np.square(added := (design * counted) @ design.T).sum()
        score, squares = counted @ (weights * residuals * residuals), min(squares, trace * trace)
        exposure, *test = math.inf, math.nan, math.nan
        if squares > 1e-12:
            # The exposure is that of the mix of coefficients and height whose variance a scatter raises fastest.
            exposure, *test = np.array([np.linalg.eigvalsh(added)[-1], score, trace]) * trace / squares
        precise = dispersion.p_value_of(test[0], test[1])
        notes += [dispersion.precise_points_note(precise)] * bool(dispersion.precise_points_disagree(p_value, precise))
        may_hide = (
            not notes and df > 0 and bool(dispersion.may_hide_scatter(exposure, test[0], test[1], estimate.error_share))
        )
    has_scatter = bool(notes)
    notes += [dispersion.underdispersed_note(mswd)] * dispersion.is_underdispersed(mswd, p_value)
    if len(minima.chi2) > 1 and minima.chi2[1] <= chi2 + RIVAL_GAP * max(chi2 / estimate.n, 1.0):
        rival = ", ".join(f"{each:.4g}" for each in _in_original_frame(estimate.surface, minima.planes[1:2])[0][0])
        notes.append(dispersion.rival_note(f"coefficients {rival}", minima.chi2[1], chi2, "plane"))
    extras = {"mswd": mswd, "mswd_p_value": p_value, **estimate.extras}
    return replace(estimate, extras=extras, notes=tuple(notes), has_scatter=has_scatter, may_hide_scatter=may_hide)


@dataclass(frozen=True, eq=False, kw_only=True)
class YorkPlaneEstimate(PlaneEstimate):
    method: YorkPlane
    surface: ChiSquareSurface
    minima: Minima
    root: Floats
    """Of the analytic covariance, which comes from the adjusted points."""
    error_share: float
    """How much of the information is only error, in the direction where that is most."""
    has_scatter: bool = False
    may_hide_scatter: bool = False

    @property
    def defaults(self) -> dict[str | None, Any]:
        return dispersion.york_defaults(self.has_scatter or self.may_hide_scatter, self.error_share, self.df)

    def needs_spare_points(self, name: str) -> bool:
        return name != "analytic"

    def own_interval(self, name: str, request: Request) -> PlaneUncertainty:
        """Asked for by name they are the published limits. As the default they are unbounded where they must be."""
        mswd = 1.0 if name == "analytic" else self.extras["mswd"]
        bending = Bending(vertical=self._to_vertical(mswd)) if request.interval == "auto" else None
        if name == "analytic":
            return PlaneUncertainty.of(self.root, math.inf, bending)
        found = PlaneUncertainty.of(self.root * math.sqrt(mswd), self.df, bending)
        if name == "scaled":
            return found.noting(dispersion.scaled_note(mswd))
        if self.may_hide_scatter:
            found = self.own_interval("analytic", request).holding(found)
        try:
            scatter = fit_true_plane(self.cloud, self.surface.errors, at=self.plane)
        except NoLine:
            return found if self.may_hide_scatter else found.noting(dispersion.no_envelope_note(mswd, "plane"))
        other = replace(scatter.own_interval("envelope", request), notes=())
        shift = scatter.frame.changes(scatter.peak.parameters, self.plane)
        hidden = dispersion.HIDDEN_SCATTER_NOTE.format("plane")
        return found.holding(other, shift).noting(hidden if self.may_hide_scatter else dispersion.envelope_note(mswd))

    def _to_vertical(self, mswd: float) -> float:
        """How firmly the best plane that leaves y out is rejected, both beside the fit and by its own χ².

        The first alone would settle a plane among points whose spread is all error.
        """
        surface, least, x = self.surface, self.minima.chi2[0], np.array(points_of(self.sample)[:-1])
        enough = max(least, self.n * mswd) + _FAR_FROM_VERTICAL * mswd * math.sqrt(self.n)
        chi2 = least_vertical(x, surface.errors.of_x, surface.counts, self.cloud.anchor, enough)
        return min(math.sqrt(max(chi2 - least, 0.0) / mswd), misfit(chi2 / mswd, self.df + 1))

    def _pulls(self, sample: Sample) -> tuple[Pulls, Adjusted, Floats]:
        centred = self.plane.centred(points_of(sample))
        weights, residuals, moves = adjusted = Adjusted.of(self.plane, centred, self.method.point_errors(sample))
        design, residuals = design_of(self.root, centred[:-1] - moves[:-1], weights), residuals * np.sqrt(weights)
        return Pulls(design, design * residuals, residuals), adjusted, centred

    @property
    def pulls(self) -> Callable[[Sample], Pulls]:
        return lambda sample: self._pulls(sample)[0]

    @cached_property
    def basis(self) -> Floats:
        """With the observed Hessian of χ²/2."""
        (_, (weights, residuals, moves), centred), counts = self._pulls(self.sample), self.surface.counts
        reflected, of_x = design_of(self.root, centred[:-1] - 2 * moves[:-1], counts * weights), self.root[:, :-1]
        curvature = self.surface.errors.total(counts * np.square(weights * residuals))[:-1, :-1]
        return np.linalg.lstsq(reflected @ reflected.T - of_x @ curvature @ of_x.T, self.root)[0].astype(float)

    @cached_property
    def bending(self) -> Bending:
        return Bending(self.plane.lean(self.direction), vertical=self._to_vertical(self.extras["mswd"] or 1e-100))

    def refit(self, counts: Floats) -> Changes:
        surface = self.surface
        planes, chi2 = surface.descend(np.tile(self.minima.planes[0], (len(counts), 1)), counts)
        coefficients, heights = _in_original_frame(surface, planes)
        moved = self.plane.offset - surface.offset
        # Points whose x are collinear leave the plane free to turn, wherever the search stopped.
        rows = surface.points[int(not self.cloud.is_free) : -1]
        sums = np.linalg.eigvalsh((rows * counts[:, None]) @ rows.T)
        is_lost = np.isnan(chi2) | (sums[:, 0] <= ROUNDING * sums[:, -1])
        changes: Any = np.where(is_lost[:, None], np.nan, coefficients - self.plane.coefficients)
        return Changes(changes, heights + coefficients @ moved[:-1] - moved[-1])
