"""What χ² says of the stated errors: that they are too small for the scatter, or far too large."""

import math
from typing import Any

# Below this p-value of χ², the points count as scattering more than their errors allow.
OVERDISPERSED = 0.05
# Errors are far too large where so small a χ² is this rare, and the MSWD is also below the second number. That leaves
# room for chance above the 0.25 of 2σ errors that are taken as 1σ.
_UNDERDISPERSED, _SMALL_MSWD = 0.01, 0.4
# The test of the precise points is a second look at the same residuals, so it is held to a stricter level than χ².
_PRECISE_POINTS_DISAGREE = 0.01
# York's adjusted points keep their errors along the line or plane, which his covariance takes for information. His
# standard errors are too small by the share of it that they make up, and at this share 95 % limits cover 92 %.
_LARGE_ERRORS = 0.1
# The data do not rule out a scatter whose variance is this many standard errors above its estimate. It matters if it
# would multiply a standard error of the line by the second number.
_NOT_RULED_OUT, _MATTERS = 2, 2.5
HIDDEN_SCATTER_NOTE = (
    "The errors explain the scatter, but too few points carry the {} to rule out a real scatter that would make it "
    "far less certain. The limits allow for that. If there can be none, give `interval='analytic'`."
)


def p_value_of(chi2: Any, df: Any) -> Any:
    """A plain number for one line, since NumPy's own are slow in all that follows."""
    import scipy.special

    found = scipy.special.chdtrc(df, chi2)
    return found if found.ndim else float(found)


def p_phrase(p_value: Any, digits: int = 2) -> str:
    """A tail too thin for float64 is not 0."""
    return "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.{digits}g}"


def is_underdispersed(mswd: Any, p_value: Any) -> Any:
    return (p_value > 1 - _UNDERDISPERSED) & (mswd < _SMALL_MSWD)


def precise_points_disagree(p_value: Any, precise_p_value: Any) -> Any:
    """Whether the score test finds a scatter that χ² misses."""
    return (p_value >= OVERDISPERSED) & (precise_p_value < _PRECISE_POINTS_DISAGREE)


def may_hide_scatter(exposure: Any, score_chi2: Any, score_df: Any, error_share: Any) -> Any:
    """Whether a scatter that the score test cannot rule out would make the analytic errors far too small.

    A real scatter raises the mean of score_chi2/score_df from 1 to 1 + s, and a variance of the line by the factor
    1 + exposure·s. With even errors the exposure is 1. It is large where the line passes through a few precise points,
    whose scatter it then hides. Large errors in x have a default of their own, which the scatter model cannot replace.
    """
    allowed = score_chi2 / score_df - 1 + _NOT_RULED_OUT * (2 / score_df) ** 0.5
    return ((exposure == math.inf) | (1 + exposure * allowed > _MATTERS**2)) & (error_share <= _LARGE_ERRORS)


def york_defaults(may_scatter: Any, error_share: Any, df: Any) -> dict[str | None, Any]:
    """What takes the place of the analytic interval, where that share of its information is only error."""
    return {"envelope": may_scatter, "robust": (error_share > _LARGE_ERRORS) & (df > 0)}


def overdispersed_note(mswd: float, p_value: float, what: str = "slope") -> str:
    return (
        f"The points scatter more than their errors allow (MSWD {mswd:.3g}, {p_phrase(p_value)}). "
        f"If that scatter is real, this {what} may be biased: fit intrinsic-scatter."
    )


def precise_points_note(p_value: float) -> str:
    return (
        f"The most precise points scatter more than their errors allow ({p_phrase(p_value)}), though the MSWD does "
        "not show it. If that scatter is real, fit intrinsic-scatter."
    )


def rival_note(place: str, rival_chi2: float, chi2: float, shape: str) -> str:
    return (
        f"χ² has a rival minimum at the {place}: {rival_chi2:.4g} against {chi2:.4g}. "
        f"The data hardly choose between the two {shape}s, which the interval may not show."
    )


def underdispersed_note(mswd: float) -> str:
    return (
        f"The errors are far too large for the scatter (MSWD {mswd:.3g}). Check how they are meant: percentages "
        "need `percent=True`, and 2σ errors `sigma=2`. If they are only relative, fit y-on-x with `weights`."
    )


def scaled_note(mswd: float) -> str:
    return f"The standard errors are scaled by √MSWD = {math.sqrt(mswd):.3g}, and the limits use t."


def envelope_note(mswd: float) -> str:
    return (
        f"The standard errors are scaled by √MSWD = {math.sqrt(mswd):.3g}, as if the errors were understated. "
        "The limits also allow for real scatter in y, so rely on them."
    )


def no_envelope_note(mswd: float, shape: str = "line") -> str:
    return f"{scaled_note(mswd)} They do not allow for real scatter, since intrinsic-scatter finds no {shape} here."
