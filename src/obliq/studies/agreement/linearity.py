"""Passing and Bablok's CUSUM test: do the points lie above their line in one part of the range, below in another?"""

import math

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.methods.median.methods import PassingBablok
from obliq.methods.request import Request
from obliq.studies.agreement.correlation import centred_ranks
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.regression import line_through
from obliq.studies.agreement.result import Linearity
from obliq.studies.agreement.rounding import NEGLIGIBLE
from obliq.studies.agreement.samples import Samples

# Signs balance about a median line. About a least-squares line, one outlier would pass for a curve.
_METHOD = PassingBablok()
_FEWEST_OFF_THE_LINE = 6
_MOST_DRAWS, _MOST_REDRAWN, _MOST_DEPENDENT_REDRAWN = 999, 200, 1000
# A curve adds to the correlation of neighbours, so blocks that are sized by it would be too few to show the curve.
_FEWEST_BLOCKS = 12
# The rank correlation of order and level above which the samples count as sorted.
_IN_ORDER = 0.9
# The largest of n steps of a walk falls short of a continuous one's by this many steps: −ζ(½)/√(2π).
_SHORTFALL = 0.5826


def cusum_test(samples: Samples, dependence: Dependence | None, request: Request) -> Linearity:
    """The p-value is simulated. Kolmogorov's table is for a line that is given, not fitted to these points.

    Each draw mirrors a random half of the points in the line, which makes the relation straight but keeps the
    size of each error, and fits it anew. Drawing stops once the answer is plain (Besag and Clifford 1991).
    Samples that depend on each other are mirrored together.
    """
    x, y, size = samples.x.mean, samples.y.mean, samples.size
    if (line := line_through(_METHOD, x, y)) is None:
        return Linearity(math.nan, None, math.nan, 0, 0)
    largest, above, below = _cusum(line, x, y, size)
    if above + below < _FEWEST_OFF_THE_LINE or not (above and below):
        return Linearity(math.nan, None, largest, above, below)

    # Standardised, the statistic has one distribution at any size, so part of a large study will do.
    generator, rows = np.random.default_rng([request.seed, 1]), np.lexsort((y, x))
    if len(rows) > _MOST_REDRAWN:
        rows = rows[np.sort(generator.choice(len(rows), _MOST_REDRAWN, replace=False))]
    observed, labels = _standardised(largest, above, below), np.arange(len(rows))
    if dependence is not None and not is_in_order_of_level(samples, dependence):
        # Here the statistic grows with the number of samples in a set, so it is taken from the part as well.
        rows = np.lexsort((y, x))[:: 1 + len(x) // _MOST_DEPENDENT_REDRAWN]
        line = line_through(_METHOD, x[rows], y[rows]) or line
        observed = _standardised(*_cusum(line, x[rows], y[rows], size))
        labels = dependence.in_at_least(_FEWEST_BLOCKS).select(rows).labels
        if 0.5 ** labels.max() > 1 - request.level:  # So few clusters have too few mirrorings ever to reject.
            return Linearity(math.nan, None, largest, above, below)
    points = np.array([x[rows], y[rows]])
    mirrored = 2 * np.array(line.project(x[rows], y[rows], -line.slope, 1.0)) - points

    needed = min(math.ceil(2 / (1 - request.level)), 20 * _MOST_DRAWS)
    draws = max(min(request.resamples, _MOST_DRAWS), needed)
    made = reached = 0
    for _ in range(draws):
        x, y = np.where(generator.random(labels.max() + 1)[labels] < 0.5, mirrored, points)
        if (line := line_through(_METHOD, x, y)) is not None:
            made += 1
            reached += _standardised(*_cusum(line, x, y, size)) >= observed - 1e-9
        if reached > draws * max(0.1, 1 - request.level):
            break
    p_value = (reached + 1) / (made + 1)
    return Linearity(p_value, p_value <= 1 - request.level + 1e-12, largest, above, below)


def is_in_order_of_level(samples: Samples, dependence: Dependence) -> bool:
    """In that order a curve is itself what makes neighbours move together, and allowing for them would hide it."""
    if dependence.places is None:
        return False
    places, levels = dependence.places - dependence.places.mean(), centred_ranks(samples.mean)
    return bool(abs(places @ levels) > _IN_ORDER * np.linalg.norm(places) * np.linalg.norm(levels))


def _cusum(line: Line, x: Floats, y: Floats, size: float) -> tuple[float, int, int]:
    """The largest running sum of the scores along the line, and the numbers of points above and below it."""
    residuals = y - line.y_at(x)
    is_above, is_below = residuals > NEGLIGIBLE * size, residuals < -NEGLIGIBLE * size
    above, below = int(np.count_nonzero(is_above)), int(np.count_nonzero(is_below))
    if not (above and below):
        return 0.0, above, below
    places = x + line.slope * y
    order = places.argsort()
    sums = (is_above * math.sqrt(below / above) - is_below * math.sqrt(above / below))[order].cumsum()
    # Points at one place count together, so that the order of the rows does not matter.
    places = places[order]
    return float(np.abs(sums[:-1][places[1:] - places[:-1] > NEGLIGIBLE * size]).max(initial=0.0)), above, below


def _standardised(largest: float, above: int, below: int) -> float:
    return (largest + _SHORTFALL) / math.sqrt(max(above + below, 1))
