"""Results as plain text, for a terminal or `print`."""

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from obliq.arrays import Floats
from obliq.fitting.result import Fit
from obliq.show.equation import equation
from obliq.show.layout import labelled, note_lines, paragraphs, printable, table_lines, wrap
from obliq.show.numbers import error_of, format_level, format_number, format_p_value, format_range, least_error
from obliq.words import counted

if TYPE_CHECKING:
    from obliq.fitting.fits import Fits
    from obliq.fitting.plane_result import PlaneFit
    from obliq.studies.groups.result import GroupComparison
    from obliq.studies.which_line import LineComparison

# Published limits are shown too if one of them is this share of the default interval's width from the default limit.
_NOTABLE_SHIFT = 0.125
_OTHER_SCATTERS = {"horizontal_scatter": "in x", "orthogonal_scatter": "at right angles to the line"}
method_wording: ContextVar[Callable[[str, Mapping[str, Any]], str]] = ContextVar("method_wording")
"""The app sets it, so that reports and figures give a method and its parameters in the words of its form."""


def method_title(fit: "Fit | Fits | PlaneFit") -> str:
    if reword := method_wording.get(None):
        return reword(fit.method, fit.parameters)
    given = ", ".join(
        name if value is True else f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in fit.parameters.items()
    )
    return f"{fit.method} ({given})" if given else fit.method


def fit_facts(fit: Fit) -> list[tuple[str, str]]:
    """What a reader should know beside the numbers, as labels and values."""
    facts = [("Method", method_title(fit)), ("Assumes", fit.assumes), ("Points", points_used(fit))]
    facts += correlation_facts(fit)
    if fit.slope_se > 0 and (se := fit.height_se) > 0:
        run_se = fit._uncertainty.height_se / fit.slope_se
        pivot = format_number(fit.pivot, fit.pivot * run_se if "x" in (fit.log or "") else run_se)
        facts.append(("Pivot", f"at x = {pivot}, y = {format_number(fit.height, se)} ± {format_number(se, se)}"))
    facts += scatter_facts(fit, extras := dict(fit.extras))
    facts += [(name[:1].upper() + name[1:].replace("_", " "), f"{value:.6g}") for name, value in extras.items()]
    facts += unit_facts(fit) + setting_facts(through=fit.through, through_sd=fit.through_sd)
    if fit.direction is not None:
        along = {math.inf: "vertical", 0.0: "horizontal"}.get(abs(fit.direction), f"along slope {fit.direction:.5g}")
        facts.append(("Projection", along))
    return facts


def correlation_facts(fit: Fit, remark: str = "") -> list[tuple[str, str]]:
    if "censored" in fit.extras and fit.true_moments is not None:
        remark = ", of the true values"
    elif fit.outlier_weights is not None:
        remark = ", with any outliers counted in full"
    r = fit.r
    return [] if math.isnan(r) else [("r", f"{correlation_text(r)}, r² = {correlation_text(r * r)}{remark}")]


def scatter_facts(fit: "Fit | PlaneFit", extras: dict[str, Any] | None = None) -> list[tuple[str, str]]:
    """Those of the `extras` that it shows are taken out of them."""
    facts, extras = [], {} if extras is None else extras
    if fit.mswd is not None and fit.mswd_p_value is not None:
        facts.append(("MSWD", f"{fit.mswd:.4g}, {format_p_value(fit.mswd_p_value)}" if fit.mswd >= 0 else "n/a"))
    if "spine_width" in extras:
        facts.append(("Spine width", f"{extras.pop('spine_width'):.3g}; near 1 if the errors explain all but outliers"))
    if fit.scatter is not None:
        limits = ", interval {:.4g} to {:.4g}".format(*fit.scatter_ci) if fit.scatter_ci else ""
        across = [f"; {extras.pop(name):.4g} {way}" for name, way in _OTHER_SCATTERS.items() if name in extras]
        facts.append(("Scatter", f"{fit.scatter:.4g} in y{limits}{''.join(across)}"))
    if "censored" in extras:
        facts.append(("Limits", f"{extras.pop('censored'):,} of the points"))
    if fit.outlier_weights is not None:
        facts.append(("Outliers", _discounted(fit.outlier_weights, extras.pop("outliers", None))))
    return facts


def _discounted(weights: Floats, set_aside: int | None) -> str:
    """Huber's weights are a little below 1 for many innocent points, so only those below a half are counted."""
    if set_aside is not None:
        return f"{set_aside:,} set aside" if set_aside else "none set aside"
    rows = int(np.count_nonzero(weights < 0.5))
    some = "no row counts" if not rows else "1 row counts" if rows == 1 else f"{rows:,} rows count"
    return f"{some} for less than half; the least weight is {np.nanmin(weights):.2g}"


def correlation_text(r: float) -> str:
    """Near ±1 it has the digits that show how near."""
    return format_number(r, min(max(1 - abs(r), 1e-10), 0.1)) if abs(r) < 1 - 1e-13 else f"{r:.0f}"


def coefficient_rows(fit: Fit) -> list[list[str]]:
    """A header, then the slope and the intercept."""
    rows = [["", "estimate", "std. error", f"{format_level(fit.level)} interval ({fit.interval})"]]
    for name, value, se, limits in (
        ("slope", fit.slope, fit.slope_se, fit.slope_ci),
        ("intercept", fit.intercept, fit.intercept_se, fit.intercept_ci),
    ):
        rows.append(estimate_row(name, value, se, limits))
    if fit.slope_is_known:
        rows[1][1:] = f"{fit.slope:.15g}", "", "given"
    if fit.interval == "rank":
        return [[*row[:2], row[3]] for row in rows]
    if published := _published_column(fit):
        return [[*row, cell] for row, cell in zip(rows, published, strict=True)]
    return rows if fit.interval else [row[:2] for row in rows]


def estimate_row(name: str, value: float, se: float, limits: tuple[float, float]) -> list[str]:
    error = error_of(se, limits)
    return [name, format_number(value, error), format_number(se, error), format_range(limits, error)]


def _published_column(fit: Fit) -> list[str]:
    """The limits that other programs give, if they differ enough to matter."""
    if fit._published is None or fit._published.name == fit.interval or math.isinf(fit.slope):
        return []
    found, cells, differs = fit._published.uncertainty().coefficients(fit._line), [], False
    for name, se, (low, high) in (
        ("slope_ci", fit.slope_se, fit.slope_ci),
        ("intercept_ci", fit.intercept_se, fit.intercept_ci),
    ):
        other = found[name]
        differs |= limits_differ((low, high), other)
        cells.append(format_range(other, min(error_of(se, (low, high)), error_of(math.nan, other))))
    return [f"published ({fit._published.name})", *cells] if differs else []


def limits_differ(own: tuple[float, float], published: tuple[float, float]) -> bool:
    """Enough to matter."""
    low, high = own
    shift = max(abs(published[0] - low), abs(published[1] - high))
    return shift > _NOTABLE_SHIFT * (high - low) or math.isinf(high) != math.isinf(published[1])


def comparison_rows(comparison: "LineComparison") -> list[list[str]]:
    """A header, then one row for each line, all with the digits of the best-known one."""
    fits = list(comparison.fits.values())
    slope_se, intercept_se = least_error(fit.slope_se for fit in fits), least_error(fit.intercept_se for fit in fits)
    interval = f"{format_level(fits[0].level)} interval"
    rows = [["line", "slope", interval, "intercept", interval]]
    for fit in fits:
        slope = [format_number(fit.slope, slope_se), format_range(fit.slope_ci, slope_se)]
        intercept = [format_number(fit.intercept, intercept_se), format_range(fit.intercept_ci, intercept_se)]
        rows.append([fit.method, *slope, *intercept])
    return rows if fits[0].interval else [[row[0], row[1], row[3]] for row in rows]


def slope_range_sentence(comparison: "LineComparison") -> str:
    error = least_error(fit.slope_se for fit in comparison.fits.values())
    low, high = ("vertical" if math.isinf(slope) else format_number(slope, error) for slope in comparison.slope_range)
    slopes = (
        f"a slope from {low} to {high}"
        if low != high
        else "a vertical line"
        if low == "vertical"
        else f"the slope {low}"
    )
    return f"If the errors in x and y are uncorrelated, every error ratio gives {slopes}."


def describe_fit(fit: Fit, answers: str = "") -> str:
    return paragraphs(
        [printable(equation(fit, fit.x_name, fit.y_name, rounded=False))],
        table_lines(coefficient_rows(fit)),
        labelled(fit_facts(fit)),
        answers.splitlines(),
        note_lines(fit.notes),
    )


def unit_facts(result: "Fit | Fits | GroupComparison") -> list[tuple[str, str]]:
    units = [f"{axis} in {unit}" for axis, unit in (("x", result.x_unit), ("y", result.y_unit)) if unit]
    return [("Units", ", ".join(units))] if units else []


def left_out(result: "Fit | PlaneFit | GroupComparison") -> str:
    """To follow the number of points used."""
    dropped = f", {counted(result.n_dropped, 'row')} dropped" if result.n_dropped else ""
    return dropped + (f", {result.n_omitted:,} omitted" if result.n_omitted else "")


def setting_facts(
    log: str | None = None,
    through: tuple[float, float] | None = None,
    interval: str | None = None,
    through_sd: tuple[float, float] | None = None,
) -> list[tuple[str, str]]:
    facts = [("Log", f"base 10, of {' and '.join(log)}")] if log else []
    if through:
        errors = [f" ± {sd:.6g}" if sd else "" for sd in through_sd or (0, 0)]
        point = ", ".join(f"{value:.15g}{error}" for value, error in zip(through, errors, strict=True))
        facts.append(("Through", f"{point} (1σ), weighed against the points" if any(errors) else point))
    return [*facts, ("Interval", interval)] if interval else facts


def describe_comparison(comparison: "LineComparison") -> str:
    first = next(iter(comparison.fits.values()))
    facts = [("x", first.x_name), ("y", first.y_name), *unit_facts(first), ("Points", points_used(first))]
    if not math.isnan(comparison.r):
        facts.append(("r", correlation_text(comparison.r)))
    return paragraphs(
        labelled(facts + setting_facts(first.log, first.through, _intervals(comparison), first.through_sd)),
        table_lines(comparison_rows(comparison)),
        ["What each line assumes", *labelled(comparison.assumptions.items())],
        [*wrap(slope_range_sentence(comparison)), *wrap(comparison.verdict)],
        note_lines(comparison.notes),
    )


def _intervals(comparison: "LineComparison") -> str:
    lines: dict[str, list[str]] = {}
    for fit in comparison.fits.values():
        if fit.interval:
            lines.setdefault(fit.interval, []).append(fit.method)
    return "; ".join(f"{name} for {', '.join(some)}" if len(lines) > 1 else name for name, some in lines.items())


def in_clusters(n_clusters: int | None) -> str:
    """To follow the number of points or samples."""
    return f" in {counted(n_clusters, 'cluster')}" if n_clusters else ""


def points_used(fit: "Fit | PlaneFit") -> str:
    used, others = in_clusters(fit.n_clusters), left_out(fit)
    return f"{fit.n:,}{used or (others and ' used')}{others}"
