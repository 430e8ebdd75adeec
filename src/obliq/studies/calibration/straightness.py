"""Two tests of whether the standards lie on a straight line."""

from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.studies.calibration.findings import FTest
from obliq.studies.calibration.least_squares import Design

# A test speaks against the line below the first p-value, and raises a doubt below the second.
_AGAINST, _DOUBT = 0.01, 0.05


def judge(of_means: FTest | None, of_curve: FTest | None) -> tuple[str, list[str]]:
    """A word for the two tests together, and a note if they speak against the line."""
    if not (p_values := [test.p_value for test in (of_means, of_curve) if test]):
        return "untested", []
    if (least := min(p_values)) >= _AGAINST:
        return "ok" if least >= _DOUBT else "in doubt", []
    if of_curve and of_curve.p_value < _AGAINST:
        return "curved", ["The standards show curvature, so results may be biased. Narrow the range, or fit a curve."]
    return "lack of fit", [
        "The line shows lack of fit: the levels stray from it by more than their replicates scatter, so results may be "
        "biased. Look at the standards' errors, and check how each level was made."
    ]


def lack_of_fit(design: Design, weights: Floats) -> FTest | None:
    """The line against the means of repeated standards. It needs replicates that differ, and levels to spare."""
    levels, codes = design.levels()
    pure_df = len(design.x) - len(levels)
    if pure_df < 1 or design.df <= pure_df or len(np.unique(design.x + 1j * design.y)) == len(levels):
        return None
    residuals = design.residuals(weights)
    means = (np.bincount(codes, weights * residuals) / np.bincount(codes, weights))[codes]
    return _f_test(weights @ means**2, design.df - pure_df, weights @ (residuals - means) ** 2, pure_df)


def curvature(design: Design, weights: Floats) -> FTest | None:
    """The line against a parabola (Mandel's test)."""
    squares = ((design.x - design.center(weights)[0]) / (np.ptp(design.x) or 1.0)) ** 2
    parabola = Design(design.x, squares, design.anchor and (design.anchor[0], 0.0))
    if design.df < 2 or design.is_exact or parabola.is_exact:
        return None
    residuals, bow = design.residuals(weights), parabola.residuals(weights)
    curve = bow * (weights @ (residuals * bow)) / (weights @ bow**2)
    return _f_test(weights @ curve**2, 1, weights @ (residuals - curve) ** 2, design.df - 1)


def _f_test(explained: Any, explained_df: int, left: Any, left_df: int) -> FTest:
    from scipy.special import fdtrc

    with np.errstate(divide="ignore"):
        statistic = float(np.divide(explained / explained_df, left / left_df))
    return FTest(statistic, (explained_df, left_df), float(fdtrc(explained_df, left_df, statistic)))
