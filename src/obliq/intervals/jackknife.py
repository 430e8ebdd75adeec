"""The jackknife, for any method that can be refitted without a row."""

from obliq.core.spread import Spread
from obliq.core.uncertainty import Uncertainty, on_single_points, symmetric, t_quantile
from obliq.intervals.resampling import left_out
from obliq.methods.base import Estimate
from obliq.methods.request import Request


def jackknife(estimate: Estimate, request: Request) -> Uncertainty:
    """estimate ± t·se, with no bias correction."""
    spread = estimate.left_out_spread() or Spread.of(left_out(estimate, "jackknife"), estimate.sample.counts)
    if spread.failed:
        return on_single_points(spread.failed)
    return symmetric(spread.as_jackknife(estimate.n), t_quantile(request.level, estimate.df))
