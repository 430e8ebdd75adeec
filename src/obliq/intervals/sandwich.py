"""The robust interval: a sandwich of the rows' influences, with fewer degrees of freedom under leverage."""

import math

from obliq.core.arc import UNSETTLED_DIRECTION
from obliq.core.spread import leverage_df
from obliq.core.uncertainty import Uncertainty, on_single_points, t_quantile
from obliq.elementwise import anywhere, choose
from obliq.methods.base import Estimate
from obliq.methods.request import Request


def sandwich(estimate: Estimate, request: Request) -> Uncertainty:
    spread, concentration, unevenness, arc, unbounded = estimate.influence_sums(request.level)
    t = t_quantile(request.level, leverage_df(concentration, unevenness, estimate.df))
    below, above = arc.margins(t * spread.slope_se / arc.slope_per_turn)
    reaches_vertical = below == math.inf
    for applies in unbounded.values():
        below, above = choose(applies, math.inf, below), choose(applies, math.inf, above)
        reaches_vertical = choose(applies, False, reaches_vertical)
    notes = {UNSETTLED_DIRECTION: reaches_vertical, **unbounded}
    found = Uncertainty(spread.slope_se, (below, above), spread.pivot, spread.height_se, t * spread.height_se, notes)
    return found.unless(spread.failed > 0, on_single_points(spread.failed)) if anywhere(spread.failed) else found
