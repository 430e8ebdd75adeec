"""The classical lines side by side, and whether the choice among them matters."""

import math
from dataclasses import dataclass
from typing import Any

from obliq.data.provenance import Missing
from obliq.errors import ObliqError
from obliq.fitting.plain import public_fields
from obliq.fitting.result import Fit
from obliq.forks import survives_fork
from obliq.methods.classical import SMA, Bisector, Orthogonal, XOnY, YOnX
from obliq.methods.request import Rng
from obliq.studies.scene import Scene

_LINES = (YOnX(), XOnY(), Orthogonal(), SMA(), Bisector())


@dataclass(frozen=True, kw_only=True)
class LineComparison:
    """The result of `compare_lines`. Print it for the table."""

    fits: dict[str, Fit]
    """By method name. A line that the data do not determine is left out, with a note."""
    assumptions: dict[str, str]
    slope_range: tuple[float, float]
    """The slopes that some ratio of uncorrelated errors gives: from y on x to x on y, low first."""
    choice_matters: bool | None
    """Whether that range is wider than the margin of error of y on x. None if there is no such margin."""
    verdict: str
    r: float
    """The correlation; about `through`, if that is given."""
    n: int
    n_dropped: int
    n_omitted: int
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return public_fields(self)

    def __str__(self) -> str:
        from obliq.show.text import describe_comparison

        return describe_comparison(self)

    def _repr_html_(self) -> str:
        from obliq.show.notebook import comparison_html

        return comparison_html(self)


@survives_fork()
def compare_lines(
    x: Any,
    y: Any,
    *,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    through: tuple[float, float] | None = None,
    log: str | None = None,
    interval: str | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
) -> LineComparison:
    """Fit y on x, x on y, the orthogonal line, SMA and the bisector. The arguments are those of `fit`.

    >>> lines = compare_lines([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1])
    >>> [round(slope, 3) for slope in lines.slope_range], lines.choice_matters
    ([1.99, 1.995], False)
    """
    interval = YOnX.intervals[0] if interval == "auto" else interval
    scene = Scene(
        x,
        y,
        data=data,
        counts=counts,
        omit=omit,
        through=through,
        log=log,
        interval=interval,
        level=level,
        resamples=resamples,
        rng=rng,
        missing=missing,
        may_stream=True,
    )
    sample = scene.sample

    fits: dict[str, Fit] = {}
    refusals: dict[str, str] = {}
    for method in _LINES:
        try:
            fits[method.name] = scene.fit(method, bare=interval not in method.intervals)
        except ObliqError as refusal:
            refusals[method.name] = str(refusal)
    if not fits:
        raise ObliqError(refusals[YOnX.name])

    notes = [*sample.variables.notes, *refusals.values()]
    notes += [f"{name} has no {interval} interval." for name, fit in fits.items() if fit.interval != interval]
    for note in dict.fromkeys(
        note for fit in fits.values() for note in fit.notes if note not in sample.variables.notes
    ):
        notes.append(f"{', '.join(name for name, fit in fits.items() if note in fit.notes)}: {note}")
    ends = [fits[name].slope for name in (YOnX.name, XOnY.name) if name in fits]
    slope_range = min(ends), max(ends)
    choice_matters, verdict = _judge(fits, slope_range)
    return LineComparison(
        fits=fits,
        assumptions={method.name: method.assumes for method in _LINES if method.name in fits},
        slope_range=slope_range,
        choice_matters=choice_matters,
        verdict=verdict,
        r=scene.moments.r,
        n=scene.n,
        n_dropped=sample.provenance.n_dropped,
        n_omitted=sample.provenance.n_omitted,
        notes=tuple(notes),
    )


def _judge(fits: dict[str, Fit], slope_range: tuple[float, float]) -> tuple[bool | None, str]:
    low, high = slope_range
    if low == high or math.isclose(low, high, rel_tol=1e-13):
        return False, "The choice of line does not matter: the points lie on one line."
    first, last = fits[YOnX.name].slope_ci
    if math.isnan(first):
        return None, "Without an interval, there is no sampling error to weigh the choice of line against."
    if math.isinf(first):
        return None, "The line rests on single points, so there is no sampling error to weigh the choice against."
    if first <= 0 <= last:
        return True, (
            "The choice of line matters: the data show no clear trend, or too few points carry it, so the slope "
            "comes more from what is assumed than from the points."
        )
    ratio = (high - low) / ((last - first) / 2) if last > first else math.inf
    if ratio <= 1:
        return False, "The choice of line matters little: the slopes differ by less than the sampling error."
    return True, (
        f"The choice of line matters: the slopes differ by {ratio:,.1f} times the sampling margin of error, "
        "so choose by what you know of the errors."
    )
