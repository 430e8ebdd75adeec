"""York regression: each point has its own error ellipse."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from obliq.core.line import Line
from obliq.core.solver import CONSTANT_X, CONSTANT_Y, NO_CONVERGENCE, OUTCOMES
from obliq.data.sample import Sample
from obliq.elementwise import choose, larger
from obliq.errors import NoLine
from obliq.methods import dispersion
from obliq.methods.base import Anchor, Estimate, degrees_of_freedom
from obliq.methods.clouds import Clouds, as_no_line
from obliq.methods.point_errors import PointErrorMethod
from obliq.methods.request import RESAMPLING, Request
from obliq.methods.resistance import checked_resistant, resistant_parameter
from obliq.methods.weighting import Weighting


@dataclass(frozen=True, eq=False, kw_only=True)
class York(PointErrorMethod):
    """York's line, for points whose errors are known one by one.

    It minimises χ² = Σ residual²/(its variance) over all angles, so it cannot stop at a local minimum. With equal
    errors it is Deming's line. The result also has `mswd`, `mswd_p_value`, `adjusted` and `chi2_shares`.

    Parameters
    ----------
    x_sd, y_sd : float, array_like or str
        The standard deviations of the errors: one number, a value for each point, or a column's name. Use 0 where a
        variable is exact.
    corr : float, array_like or str, default 0
        The correlation of each point's two errors.
    sigma : float, default 1
        2 if the errors are given as 2σ.
    percent : bool, default False
        Whether the errors are given as percentages of the values.
    resistant : bool, default False
        Fit the spine of the points: a residual beyond 1.4 standard deviations adds to the loss only linearly. The
        result then has `outlier_weights`, and ``extras["spine_width"]``, which is near 1 if the errors explain the
        scatter of the core. The default interval is then ``"robust"``, and ``"analytic"`` is that of Powell and others.

    See Also
    --------
    IntrinsicScatter : For points that scatter by more than their errors.

    Notes
    -----
    The errors are assumed to be normal, independent from point to point, and the only cause of scatter. The default
    interval is ``"analytic"``, which trusts them. ``"scaled"`` multiplies the standard errors by √MSWD and uses
    Student's t, which is right if all the errors are understated by one factor. ``"envelope"`` has limits that
    hold both those and the limits of `IntrinsicScatter`. It is the default where χ² has p < 0.05, or a score test for
    real scatter has p < 0.01, and then has the scaled standard errors. It is also the default, with the analytic
    standard errors, where a scatter that the data cannot rule out would multiply them by 2.5. Otherwise, where the
    errors in x are large beside its spread, the default is ``"robust"``, with limits that also hold the analytic ones.

    References
    ----------
    York, D., Evensen, N. M., López Martínez, M. and De Basabe Delgado, J. (2004). Unified equations for the slope,
    intercept, and standard errors of the best straight line. American Journal of Physics 72, 367–375.

    Powell, R., Green, E. C. R., Marillo Sialer, E. and Woodhead, J. (2020). Robust isochron calculation. Geochronology
    2, 325–342.

    Lin, X. (1997). Variance component testing in generalised linear models with random effects. Biometrika 84,
    309–326.

    Examples
    --------
    >>> import obliq
    >>> x, y = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2.3, 3.6, 6.4, 7.7, 10.4, 11.8]
    >>> line = obliq.fit(x, y, obliq.York(x_sd=0.1, y_sd=[0.2, 0.2, 0.3, 0.3, 0.4, 0.4]))
    >>> round(line.slope, 2), round(line.mswd, 2)
    (1.98, 1.5)
    """

    resistant: bool = resistant_parameter()

    name = "york"
    takes_replicates = True
    assumes = "each point's errors are known, and explain all the scatter"
    intervals = ("analytic", "scaled", "envelope", "robust", *RESAMPLING)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "resistant", checked_resistant(self.resistant))
        if self.resistant:
            assumes = "each point's errors are known, and explain the scatter of all but outliers"
            vars(self).update(assumes=assumes, intervals=("robust", "analytic", *RESAMPLING))

    def weighting(self, sample: Sample, line: Line) -> Weighting:
        return Weighting.of_errors(self.scaled_errors(sample), line.slope, "known")

    def estimate_clouds(self, clouds: Clouds, anchor: Anchor, request: Request) -> Estimate:
        from obliq.methods.york.line import RIVAL_GAP, Minimum, YorkEstimate, fit_minima
        from obliq.methods.york.spine import fit_spine, spine_estimate

        sample, (frame, points), spine = clouds.sample, self.measure(clouds, anchor), None
        if self.resistant:
            best = (spine := fit_spine(clouds, points, anchor is not None)).minimum
            chi2 = clouds.reduce(np.add, clouds.counts * spine.residuals**2)
        else:
            fit_minima(clouds, points, clouds.counts, anchor is not None, minima := clouds.table(len(Minimum._fields)))
            chi2 = (best := Minimum(*clouds.unpack(minima))).chi2
        if clouds.failure:
            self._refuse(sample, clouds.failure)
        cos, sin, distance, middle = best[:4]
        is_level = (clouds.low_y == frame.origin_y) & (clouds.high_y == frame.origin_y)
        height = choose(is_level, 0.0, middle * sin + distance * cos)
        line = frame.line(middle * cos - distance * sin, height, best.slope)

        df = degrees_of_freedom(clouds.n, anchor)
        df = choose(df > 0, 1.0 * df, math.nan)
        mswd, p_value = chi2 / df, dispersion.p_value_of(chi2, df)
        extras: dict[str, Any] = {"mswd": mswd, "mswd_p_value": p_value}
        notes = clouds.note(dispersion.is_underdispersed(mswd, p_value), dispersion.underdispersed_note, mswd)
        own = {"anchor": anchor, "frame": frame, "minimum": best, **clouds.as_fields()}
        own |= {"chi2": chi2, "held": [points], "measure": partial(self.measure, clouds, anchor)}
        if spine is not None:
            return spine_estimate(self, line, spine, extras, notes, **own)

        is_overdispersed = p_value < dispersion.OVERDISPERSED
        precise_p_value = dispersion.p_value_of(best.scatter_chi2, best.scatter_df)
        disagree = dispersion.precise_points_disagree(p_value, precise_p_value)
        has_scatter = is_overdispersed | disagree
        has_rival = best.rival_chi2 <= best.chi2 + RIVAL_GAP * larger(best.chi2 / clouds.n, 1.0)
        notes |= clouds.note(is_overdispersed, dispersion.overdispersed_note, mswd, p_value)
        notes |= clouds.note(disagree, dispersion.precise_points_note, precise_p_value)
        notes |= clouds.note(has_rival, _rival_note, best.rival_angle, frame.unit_slope, best.rival_chi2, best.chi2)
        may_hide = dispersion.may_hide_scatter(best.exposure, best.scatter_chi2, best.scatter_df, best.error_share)
        own["may_hide_scatter"] = may_hide = choose(has_scatter, False, may_hide & (df > 0))
        is_widened = has_scatter | may_hide if request.interval == "auto" else df > 0
        is_widened = clouds.is_single or is_widened & (best.slope != math.inf)
        defaults = dispersion.york_defaults(has_scatter | may_hide, best.error_share, df)
        return YorkEstimate(
            self, sample, line, extras=extras, notes=notes, defaults=defaults, is_widened=is_widened, **own
        )

    def _refuse(self, sample: Sample, status: int) -> None:
        from obliq.methods.york.spine import MOST_STEPS

        if status in (CONSTANT_X, CONSTANT_Y):
            axis = "xy"[row := int(status == CONSTANT_Y)]
            fault = "a percentage of zero" if self.percent and sample.columns[f"{axis}_sd"].all() else "zero"
            way_out = f"{axis} is constant, so the line runs where this point has no error. Give it one."
            with as_no_line(OUTCOMES[status]):
                sample.refuse_rows(self.scaled_errors(sample)[row] == 0, f"{axis}_sd", fault, way_out)
        if status == NO_CONVERGENCE:
            raise NoLine(
                f"The resistant line did not settle in {MOST_STEPS} steps: the points hardly choose between very "
                "different lines, or their errors are far too small. Check the errors, or leave out `resistant`.",
                OUTCOMES[status],
            )
        raise NoLine(
            "The points are all in one place, or their cloud is round, with the shape of their errors: "
            "every line through it fits equally well. Check the columns and the errors.",
            OUTCOMES[status],
        )


def _rival_note(angle: float, unit_slope: float, rival_chi2: float, chi2: float) -> str:
    return dispersion.rival_note(f"slope {math.tan(angle) * unit_slope:.4g}", rival_chi2, chi2, "line")
