"""The ranged major axis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.ends import end_points, ends_of, ranges
from obliq.core.solver import Rule, error_rule
from obliq.data.sample import Sample
from obliq.data.variables import Variables
from obliq.elementwise import choose
from obliq.errors import NoLine
from obliq.methods.moment.line import MomentLine
from obliq.methods.moment.refits import Lever
from obliq.methods.request import RESAMPLING


@dataclass(frozen=True)
class RangedMA(MomentLine):
    """The major axis after dividing each variable by its range. Its name is "ranged-ma".

    Notes
    -----
    It assumes that each error is in proportion to its variable's range, the largest value minus the smallest. The line
    does not depend on the units, but one outlier can change a range and so move it.

    Its intervals are "robust" (the default), "hc3", "jackknife", "bootstrap" and "bca".

    References
    ----------
    Legendre, P. and Legendre, L. (2012). Numerical Ecology, 3rd English edition, section 10.3.2. Elsevier.

    Examples
    --------
    >>> from obliq import fit
    >>> round(fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], RangedMA()).slope, 3)
    1.993
    """

    name = "ranged-ma"
    assumes = "each error is in proportion to its variable's range"
    intervals = ("robust", "hc3", *RESAMPLING)
    has_error_model = False
    needs_ends = True

    def rule(self, variables: Variables) -> Rule:
        raise AssertionError("The rule comes from the points.")

    def rules(self, sample: Sample, ends: Floats | None) -> tuple[Rule, tuple[Lever, ...]]:
        ends = ends_of(sample) if ends is None else ends
        for axis, size in zip("xy", ranges(ends), strict=True):
            if ends.ndim == 2 and size == 0:
                message = f"{sample.describe(axis)} is constant, so it has no range. Use orthogonal instead."
                raise NoLine(message, f"constant {axis}")
        levers: list[Lever] = []
        for x, y in end_points(ends):
            is_repeat = sum((x == lever.x) & (y == lever.y) for lever in levers) > 0
            levers.append(Lever(choose(is_repeat, np.nan, x), y, _rule(*ranges(ends, (x, y)))))
        return _rule(*ranges(ends)), tuple(levers)

    def resampled_rules(self, sample: Sample, counts: Floats) -> list[Rule]:
        return [_rule(np.ptp(sample.x[taken]), np.ptp(sample.y[taken])) for taken in counts > 0]


def _rule(x_range: Any, y_range: Any) -> Rule:
    """With no range in x this is y on x, and with none in y it is x on y: either fails, as it should."""
    return error_rule(x_range, 0.0, choose((x_range > 0) | (y_range > 0), y_range, 1.0))
