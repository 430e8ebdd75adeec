"""Checks of what the scatter model assumes, for a line or a plane.

The model takes the scatter to be the same at every x. It also draws every true x from one normal distribution,
whatever the size of its error. Where either fails, the default interval allows for it.
"""

import math
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.kernels import formula, kernel
from obliq.methods.clouds import rows_of
from obliq.methods.point_errors import add_five, point_at
from obliq.methods.scatter.fits import GeneralFit, PlainFits
from obliq.methods.scatter.likelihood import MEAN_X, SCATTER_VARIANCE

if TYPE_CHECKING:
    from obliq.methods.true_cloud.peak import Peak

# A bias of this many standard errors takes two points from the coverage of a 95 % interval.
_HARMLESS_BIAS = 0.4
# Even scatter seems to grow in this share of data sets whose x is skewed, and shows a plain trend in the second share.
# The first bar is low, because a growth that 20 points cannot prove may still treble the slope's error.
_CHANCE_OF_GROWTH, _CHANCE_OF_TREND = 0.15, 0.002
# A part of the data is doubted if it moves a slope by this many standard errors of that move. This bar is low too,
# because a bias that is too small to prove can still spoil the interval.
_DOUBTED_MOVE = 1.25


def has_moved(shift: Any, own_se: Any, rival_se: Any) -> Any:
    """Whether a fit to a part of the data differs from the whole one, by the test of Hausman (1978)."""
    return (shift * shift > _DOUBTED_MOVE**2 * (rival_se**2 - own_se**2)) & (rival_se > own_se)


def is_biased(shift: Any, se: Any) -> Any:
    return (abs(shift) > _HARMLESS_BIAS * se) & (se > 0)


@formula
def _terms(run: Any, shared: Any, residual: Any, variance: Any, hidden: Any) -> Any:
    """`shared` is the covariance of x with the residual. A limit hides a variance about its expected residual."""
    pull, size, square = residual / variance, abs(residual) / np.sqrt(variance), run * run
    turn = pull * run - (pull * pull + hidden / variance / variance) * shared
    return (pull, turn, size, size * size, size * run), (run**0, run, square, square * run, 0 * run)


@kernel
def _sum_each(points: Floats, counts: Floats, edges: Indexes, anchored: bool, results: Floats, sums: Floats) -> None:
    for k in range(len(edges) - 1):
        mean_x, height, slope, _, scatter = point_at(results, k)
        first = second = (0.0, 0.0, 0.0, 0.0, 0.0)
        for i in rows_of(edges[k], edges[k] if math.isnan(slope) else edges[k + 1]):
            u, v, x_error, shared, y_error = point_at(points, i)
            shared -= slope * x_error
            variance = shared * shared + y_error * y_error + scatter
            of_residual, of_x = _terms(u - mean_x, shared * x_error, v - height - slope * u, variance, 0.0)
            first, second = add_five(first, counts[i], of_residual), add_five(second, counts[i], of_x)
        for j, value in enumerate(first + second):
            sums[j, 0, k] = value


class Checks(NamedTuple):
    """In the frame of the fit. Each field ends in an axis for the clouds."""

    free_scores: Floats
    """Those of the height and of each slope in York's equations, with the scatter added to the errors.

    They are 0 on average wherever the true x lie. The model's own are not, since it draws a point toward the mean of x
    by as much as its error allows. So the model's covariance times these is the step that undoes its bias.
    """
    may_grow: Mask
    """Whether there is scatter, and it likely grows toward the long tail of an x, which carries the slope."""
    has_trend: Mask
    """Whether it plainly changes with an x."""

    @classmethod
    def of_lines(cls, fits: PlainFits) -> "Checks":
        if isinstance(fits, GeneralFit):
            return cls.of_peak(fits.peak)
        _sum_each(*fits.fitted, sums := np.empty((10, 1, fits.results.shape[1])))
        return cls._of_sums(sums, fits.results[None, MEAN_X], fits.results[SCATTER_VARIANCE], fits.anchored)

    @classmethod
    @np.errstate(all="ignore")
    def of_peak(cls, peak: "Peak") -> "Checks":
        """A point whose x is a limit has no residual. Any limits hide scatter at one end, which is no trend."""
        from obliq.methods.true_cloud.likelihood import residual_blocks

        readings, mean = peak.readings, peak.cloud.mean[:, None]
        sums = np.zeros((10, len(mean), 1))
        if readings.sides is None or not readings.sides[:-1].any():
            for block, *residuals in residual_blocks(readings, peak.cloud):
                for total, values in zip(sums, chain(*_terms(block.values[:-1] - mean, *residuals)), strict=True):
                    total[:, 0] += values @ block.counts
        found = cls._of_sums(sums, mean, peak.cloud.scatter_variance, readings.anchored)
        return found if readings.sides is None else cls(found.free_scores, *np.zeros((2, 1), bool))

    @classmethod
    @np.errstate(all="ignore")
    def _of_sums(cls, sums: Floats, centre: Floats, scatter: Any, is_anchored: bool) -> "Checks":
        """The sums have axes for the terms, the x and the clouds. Their runs are measured from `centre`.

        The trend is the correlation of x with the sizes of the standardised residuals. It also learns from the small
        residuals at the quiet end, as a sandwich cannot.
        """
        from scipy.special import ndtri

        (pull, turn), n = sums[:2], sums[5]
        size, square, product, _, run, second, third, _ = sums[2:] / n
        z = (product - size * run) * np.sqrt((n - 1) / (square - size * size) / (second - run * run))
        # Where x is symmetric about the pivot, the small scatter at one end nearly makes up for the large at the other.
        to = centre if is_anchored else -run
        skew = (third + to * (3 * second + to * (3 * run + to))) / (second + to * (2 * run + to)) ** 1.5
        return cls(
            np.vstack([pull[:1], turn + centre * pull]),
            (z * np.clip(skew, -1.0, 1.0) > -ndtri(_CHANCE_OF_GROWTH)).any(axis=0) & (scatter > 0),
            (abs(z) > -ndtri(_CHANCE_OF_TREND / 2 / len(centre))).any(axis=0),
        )
