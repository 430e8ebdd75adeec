"""What the explorer shows: the summary of all rows, the points to draw, and the library's own lines."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.core.line import Points
from obliq.core.solver import ROUNDING
from obliq.data.provenance import Missing
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.methods.classical import SMA, Bisector, Orthogonal, XOnY, YOnX
from obliq.methods.moment.estimate import MomentEstimate
from obliq.methods.moment.line import MomentLine
from obliq.methods.ranged import RangedMA
from obliq.studies.scene import Scene

# As many as a phone redraws smoothly while a finger drags.
MOST_DRAWN = 1500
SEED = 0

_CLASSICAL = (YOnX(), XOnY(), Orthogonal(), SMA(), Bisector(), RangedMA())


@dataclass(frozen=True, eq=False)
class Stage:
    sample: Sample
    drawn: Any
    """The indexes of the rows to draw."""
    omitted: Points
    lines: dict[MomentLine, MomentEstimate | str]
    """Each button's line, or the reason that it has none."""
    start: MomentLine
    base: MomentEstimate
    """y on x, from which the page measures every other line."""
    notes: tuple[str, ...]


def build_scene(
    x: Any,
    y: Any,
    method: Method | None = None,
    *,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    through: tuple[float, float] | None = None,
    log: str | None = None,
    missing: Missing = "drop",
) -> Stage:
    """The arguments are those of `fit`; `method` gives the starting line."""
    if method is not None and not isinstance(method, MomentLine):
        raise ObliqError(
            f"{method.name} has no single direction of projection, so the explorer cannot start from it. "
            "Leave --method out, or draw that line with obliq plot."
        )
    scene = Scene(x, y, data=data, counts=counts, omit=omit, through=through, log=log, missing=missing)
    sample = scene.sample

    lines: dict[MomentLine, MomentEstimate | str] = {}
    for each in _CLASSICAL if method is None or method in _CLASSICAL else (*_CLASSICAL, method):
        try:
            lines[each] = scene.moment_estimate(each)
        except ObliqError as refusal:
            lines[each] = str(refusal)

    base = lines[YOnX()]
    if isinstance(base, str) or math.sqrt(base.solved.cloud.residual_ss) <= ROUNDING * base.cloud.y_spread:
        raise ObliqError(
            "The points lie exactly on one line, so the direction of projection changes nothing and there is no "
            "ellipse to explore. Check the columns, or get that line from obliq fit."
        )
    start = method or (YOnX() if isinstance(lines[SMA()], str) else SMA())
    if isinstance(reason := lines[start], str):
        raise ObliqError(reason)

    rows, notes = len(sample.x), sample.variables.notes
    if sample.provenance.n_dropped:
        notes += (f"Rows dropped for missing values: {sample.provenance.n_dropped:,}.",)
    if sample.provenance.n_omitted:
        notes += (f"Rows omitted from the fit, and drawn hollow: {sample.provenance.n_omitted:,}.",)
    if rows > MOST_DRAWN:
        notes += (
            f"The page draws a random {MOST_DRAWN:,} of the {rows:,} rows (seed {SEED}). "
            "Its lines, ellipse and numbers come from all of them.",
        )
    drawn = np.sort(np.random.default_rng(SEED).choice(rows, min(rows, MOST_DRAWN), replace=False))
    step = 1 + len(scene.omitted.x) // (MOST_DRAWN + 1)
    return Stage(sample, drawn, Points(*(values[::step] for values in scene.omitted)), lines, start, base, notes)
