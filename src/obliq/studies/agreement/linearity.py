"""Is the relation straight? The differences are held against a set of bends, and the best match is tested."""

import math

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.fitting.single import estimate_line
from obliq.methods.median.methods import PassingBablok
from obliq.methods.request import Request
from obliq.studies.agreement.correlation import centred_ranks
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.findings import Test
from obliq.studies.agreement.rounding import NEGLIGIBLE
from obliq.studies.agreement.samples import Samples
from obliq.studies.agreement.scatter import FARTHEST_SCORE

FEWEST_TESTED = 7
# The shares of the samples that lie below each kink.
_KINKS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95])
_MOST_DRAWS, _MOST_SHUFFLED, _MOST_SETS = 999, 300, 1000
# A curve adds to the correlation of neighbours, so blocks that are sized by it would be too few to show the curve.
_FEWEST_BLOCKS = 12
# The rank correlation of order and level above which the samples count as sorted.
_IN_ORDER = 0.9
# Neighbours still move together about the curve if their correlation is this many standard errors.
_NEIGHBOURS_Z = 2.3


def linearity_test(samples: Samples, dependence: Dependence | None, request: Request) -> Test:
    """The statistic is the largest correlation of the residuals with a parabola, a cubic or a kink.

    Its p-value comes from shuffling the residuals. If samples depend on each other, it comes from turning whole sets
    of them over.
    """
    residuals, sd = samples.scatter
    scores, p_value = samples.scatter.scores, math.nan
    if len(scores) >= FEWEST_TESTED and np.abs(residuals).max() > NEGLIGIBLE * samples.size:
        # On a narrow range, the noisier method's errors bend the differences at its ends. So a curve must show
        # against each method's own results too.
        for share in (0.0, -0.5, 0.5):
            p_value = max(_p_value(samples, samples.mean + share * scores * sd, scores, dependence, request), p_value)
            if not p_value <= 1 - request.level:
                break
    return Test(p_value, None if math.isnan(p_value) else p_value <= 1 - request.level + 1e-12)


def _p_value(samples: Samples, level: Floats, scores: Floats, dependence: Dependence | None, request: Request) -> float:
    rows = np.lexsort((samples.y.mean, samples.x.mean))
    level, scores, sd = level[rows], scores[rows], samples.scatter.sd[rows]
    if not len(bends := _bends(level, sd)):
        return math.nan
    generator, alpha = np.random.default_rng([request.seed, 1]), 1 - request.level
    draws = max(min(request.resamples, _MOST_DRAWS), min(math.ceil(2 / alpha), 20 * _MOST_DRAWS))
    if dependence is None or _is_only_the_curve(samples, dependence, rows, scores, bends):
        observed = np.abs(bends @ scores).max() / (scores.std() or 1.0)
        # The statistic has one distribution at any size, so part of a large study will do.
        some = slice(None, None, 1 + len(rows) // _MOST_SHUFFLED)
        shuffled = generator.permuted(np.tile(scores[some], (draws, 1)), axis=1) / (scores[some].std() or 1.0)
        drawn = shuffled @ (bends if some.step == 1 else _bends(level[some], sd[some])).T
    else:
        labels = dependence.in_at_least(_FEWEST_BLOCKS).select(rows).labels % _MOST_SETS
        if 0.5 ** labels.max() > alpha:  # So few clusters can be turned over in too few ways ever to reject.
            return math.nan
        parts = np.array([np.bincount(labels, bend * scores) for bend in bends]).T
        parts = parts / np.maximum(np.linalg.norm(parts, axis=0), 1e-300)
        observed = np.abs(parts.sum(axis=0)).max()
        drawn = generator.choice([-1.0, 1.0], (draws, len(parts))) @ parts
    return (int((np.abs(drawn).max(axis=1, initial=0.0) >= observed - 1e-9).sum()) + 1) / (draws + 1)


def _bends(level: Floats, sd: Floats) -> Floats:
    """A row of length 1 for each shape, in SDs, less whatever a straight line could take up."""
    level, weights = (level - level.mean()) / (np.ptp(level) or 1.0), sd.min() / sd
    kinks = np.sort(level)[np.unique(np.rint(_KINKS * (len(level) - 1)).astype(int))]
    shapes = np.vstack([level**2, level**3, np.abs(level - kinks[:, None])]) * weights
    bends, lengths = _less(shapes, np.array([weights, weights * level])), np.linalg.norm(shapes, axis=1)
    left = np.linalg.norm(bends, axis=1)
    found: Floats = bends[left > 1e-9 * lengths] / left[left > 1e-9 * lengths, None]
    return found


def _less(values: Floats, shapes: Floats) -> Floats:
    """What least squares on the shapes leaves of the values."""
    left: Floats = values - np.linalg.lstsq(shapes.T, values.T)[0].T @ shapes
    return left


def _is_only_the_curve(samples: Samples, dependence: Dependence, rows: Indexes, scores: Floats, bends: Floats) -> bool:
    """A curve itself makes neighbours move together where their levels are alike. Allowing for that would hide it."""
    if dependence.places is None:
        return False
    is_usual, left = np.abs(scores) < FARTHEST_SCORE, np.zeros(len(scores))
    left[is_usual] = _less(
        scores[is_usual], np.vstack([bends, np.ones(len(scores)), samples.mean[rows] / samples.size])[:, is_usual]
    )
    left = left[dependence.places[rows].argsort()]
    is_independent = left[1:] @ left[:-1] < _NEIGHBOURS_Z * (left @ left) / math.sqrt(len(left))
    return bool(is_independent) or is_in_order_of_level(samples, dependence)


def is_in_order_of_level(samples: Samples, dependence: Dependence) -> bool:
    if dependence.places is None:
        return False
    places, levels = dependence.places - dependence.places.mean(), centred_ranks(samples.mean)
    return bool(abs(places @ levels) > _IN_ORDER * np.linalg.norm(places) * np.linalg.norm(levels))


def cusum(samples: Samples) -> tuple[float, int, int]:
    """Passing and Bablok's largest running sum along their line, and the numbers of points above and below it."""
    x, y, negligible = samples.x.mean, samples.y.mean, NEGLIGIBLE * samples.size
    try:
        line = estimate_line(Sample.of(x=x, y=y), PassingBablok(), Request(None)).line
    except ObliqError:
        return math.nan, 0, 0
    if line.is_vertical:
        return math.nan, 0, 0
    residuals = y - line.y_at(x)
    is_above, is_below = residuals > negligible, residuals < -negligible
    above, below = int(np.count_nonzero(is_above)), int(np.count_nonzero(is_below))
    if not (above and below):
        return 0.0, above, below
    places = x + line.slope * y
    order = places.argsort()
    sums = (is_above * math.sqrt(below / above) - is_below * math.sqrt(above / below))[order].cumsum()
    # Points at one place count together, so that the order of the rows does not matter.
    return float(np.abs(sums[:-1][np.diff(places[order]) > negligible]).max(initial=0.0)), above, below
