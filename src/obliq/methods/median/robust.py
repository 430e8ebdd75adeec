"""The robust interval of Theil-Sen and Passing-Bablok, for one line or a batch."""

from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.arc import UNSETTLED_DIRECTION
from obliq.core.uncertainty import Uncertainty, t_quantile, unbounded
from obliq.elementwise import anywhere
from obliq.methods.base import Influence
from obliq.methods.median.clouds import CloudRows, columns_of
from obliq.methods.median.listing import LOW
from obliq.methods.median.pulls import FINDINGS, find_pulls
from obliq.methods.median.rank import OFF_THE_LIST
from obliq.methods.ties import TIED

_NO_LIMITS, _TO_THE_VERTICAL = unbounded(OFF_THE_LIST), unbounded(UNSETTLED_DIRECTION)


class Pulled(NamedTuple):
    """What the pass over the rows finds. It serves every level."""

    influence: Influence
    table: Floats
    findings: Floats

    @classmethod
    def of(cls, clouds: CloudRows, table: Floats, kind: int, is_log_y: bool) -> "Pulled":
        """`table` holds the lines, with their rank limits at MEASURED_LEVEL."""
        pulls, findings = np.empty((3, len(clouds.x))), np.empty((len(table), FINDINGS))
        find_pulls(*clouds, table, kind, is_log_y, pulls, findings)
        return cls(Influence(pulls[0], pulls[1], pulls[2]), table, findings)

    def interval(self, is_batch: bool, level: float, df: Any) -> Uncertainty:
        slope_se, below, above, pivot, height_se, turn, rise, is_tied = columns_of(self.findings, is_batch)
        # A sum of bounded scores has a steadier variance than one of squares, so t has twice the degrees of freedom.
        t, notes = t_quantile(level, 2 * df), {TIED: is_tied == 1}
        found = Uncertainty(slope_se, (t * below, t * above), pivot, height_se, t * height_se, notes)
        if anywhere((abs(turn) > 0) | (abs(rise) > 0)):
            # On rounded data those limits are about another line, and may have to be stretched to hold this one.
            found = Uncertainty(slope_se, (0.0, 0.0), pivot, height_se, 0.0).holding(found, turn, rise)
        if anywhere(has_none := slope_se != slope_se):
            least = columns_of(self.table, is_batch)[LOW]
            found = found.unless(has_none, _TO_THE_VERTICAL).unless(least != least, _NO_LIMITS)
        return found
