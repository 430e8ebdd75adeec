"""The intervals of moment lines, for many at once and for rows that come in parts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.core.solver import SOLVED
from obliq.core.stack import solve_each
from obliq.intervals.exact import exact
from obliq.intervals.passes import Passes
from obliq.intervals.robust import Frame, Scores, freedom_without_slack, own_frame, robust_from, sandwich
from obliq.intervals.uncertainty import CERTAIN, NO_POINTS_TO_SPARE, VERTICAL, Uncertainty
from obliq.methods.moment_line import MomentEstimate


def measure_streamed(estimate: MomentEstimate, passes: Passes, interval: str, level: float) -> Uncertainty:
    """The robust interval or the jackknife, of one line."""

    def score(frames: list[Frame]) -> list[Scores]:
        found = passes.scores(np.array([estimate.cloud]), frames)
        return [Scores(*(float(sums[0]) for sums in np.array(scores))) for scores in found]

    def jackknife(freedom: float) -> Uncertainty:
        return passes.jackknives({0: estimate}, {0: freedom}, level)[0]

    return (
        robust_from(estimate, score, jackknife, level)
        if interval == "robust"
        else jackknife(estimate.degrees_of_freedom)
    )


def measure_each(
    estimates: MomentEstimate,
    stack: Floats,
    one: Callable[[int], MomentEstimate],
    passes: Passes | None,
    level: float,
) -> Uncertainty:
    """The robust interval of each line or, with no passes, the exact one. `one` gives a single line's estimate."""
    is_solved, is_vertical = estimates.solution.status == SOLVED, np.isinf(estimates.line.slope)
    has_freedom = is_solved & (estimates.degrees_of_freedom >= 1)
    is_regular = has_freedom & ~is_vertical
    exceptions: list[tuple[Any, Uncertainty]] = [
        (~is_solved, Uncertainty()),
        (is_solved & ~has_freedom, NO_POINTS_TO_SPARE),
        (has_freedom & is_vertical, VERTICAL),
    ]
    if passes is None:
        return _overruled(exact(estimates, level), exceptions)

    (scores,) = passes.scores(stack, [own_frame(estimates)])
    turned = [solve_each(stack, lever.rule, 0) for lever in estimates.levers]
    result = sandwich(estimates, scores, turned, lambda frames: passes.scores(stack, frames), level)
    is_certain: Mask = is_regular & (estimates.cloud.residual_ss == 0)
    exceptions.append((is_certain, CERTAIN))
    if lack_slack := np.flatnonzero(is_regular & ~is_certain & ~scores.has_slack).tolist():
        freedom = freedom_without_slack(scores, estimates.degrees_of_freedom)
        lines, freedoms = {k: one(k) for k in lack_slack}, {k: float(freedom[k]) for k in lack_slack}
        exceptions += passes.jackknives(lines, freedoms, level).items()
    return _overruled(result, exceptions)


def _overruled(result: Uncertainty, exceptions: list[tuple[Any, Uncertainty]]) -> Uncertainty:
    """With another answer for some of the lines."""
    table = np.array(np.broadcast_arrays(*_numbers(result)))
    count = table.shape[1]
    cautions = {note: np.broadcast_to(applies, count).copy() for note, applies in result.cautions.items()}
    for where, other in exceptions:
        table.T[where] = _numbers(other)
        for note in cautions.keys() | other.notes:
            if note not in cautions:
                cautions[note] = np.zeros(count, bool)
            cautions[note][where] = note in other.notes
    slope_se, below, above, pivot, height_se, height_margin = table
    return replace(Uncertainty(slope_se, (below, above), pivot, height_se, height_margin), cautions=cautions)


def _numbers(each: Uncertainty) -> tuple[float, ...]:
    return each.slope_se, *each.slope_margins, each.pivot, each.height_se, each.height_margin
