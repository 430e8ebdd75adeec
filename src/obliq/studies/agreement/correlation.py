"""Do the two methods follow each other at all? A median line has a slope near 1 even through unrelated results."""

import math
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.uncertainty import t_quantile
from obliq.fitting.moments import Moments
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.samples import Samples

# Stricter than the study's own level, since any real pair of methods clears it.
_LEVEL = 0.99
# This is less strict, since a few clusters or blocks give few degrees of freedom.
_DEPENDENT_P = 0.05
UNRELATED = (
    "y is not shown to rise with x, so the line says little, and no level can pass. "
    "Check that each row holds one sample's results, or add samples over a wider range."
)


class Correlation(NamedTuple):
    r: float
    is_clear: bool
    """Whether it is significantly above 0, in the values or, since one outlier can hide that, in their ranks."""

    @classmethod
    def of(cls, samples: Samples, dependence: Dependence | None) -> "Correlation":
        x, y = samples.x.mean, samples.y.mean
        t = t_quantile(_LEVEL, len(x) - 2)
        least, r = t / math.sqrt(t * t + len(x) - 2), Moments.from_data(x, y).r
        ranks = centred_ranks(x), centred_ranks(y)
        is_clear = r > least or Moments.from_data(*ranks).r > least
        # Two series that wander on their own are often correlated by chance.
        return cls(r, is_clear and (dependence is None or dependence.slope_p_value(*ranks) < _DEPENDENT_P))


def centred_ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2 - len(values) / 2)[places]
    return ranks
