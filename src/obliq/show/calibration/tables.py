"""The sentences and tables of a calibration, which the text and the page share. A table's first row is its header."""

import math
from collections import Counter, defaultdict

import numpy as np

from obliq.show.equation import equation
from obliq.show.layout import printable, short_label
from obliq.show.numbers import format_level, format_number, format_range
from obliq.show.report.rows import Facts, Rows, with_rest
from obliq.show.text import correlation_facts, method_title, setting_facts, unit_facts
from obliq.studies.calibration.findings import FTest, Standard
from obliq.studies.calibration.result import Calibration, Calibrations
from obliq.words import counted

_MOST_REPLICATES_LISTED, _MOST_CORRELATED = 5, 6
_WEIGHTS = {"even": "Even.", "1/x2": "1/x².", "1/y2": "1/y².", "given": "From a column.", "errors": "", "method": ""}
_LINEARITY = {
    "ok": "No departure from the line shows.",
    "in doubt": "The line is in some doubt.",
    "curved": "The standards curve.",
    "lack of fit": "The line does not fit.",
    "untested": "It is not known.",
}
_LIMITS = (
    ("critical value", "critical_value", "a result above it is not a blank"),
    ("detection limit", "detection_limit", "a sample above it is detected"),
    ("quantification limit", "quantification_limit", "the interval is within a third of the result"),
)


def title(study: Calibration) -> str:
    return f"{short_label(study.fit.y_name)} against {short_label(study.fit.x_name)}"


def counts(study: Calibration) -> str:
    levels = counted(len({each.x for each in study.standards}), "level")
    return f"{counted(study.fit.n, 'reading')} of standards at {levels}, {counted(len(study.unknowns), 'unknown')}"


def findings(study: Calibration) -> Facts:
    fit = study.fit
    found = [
        ("Line", equation(fit, short_label(fit.x_name), short_label(fit.y_name))),
        ("Weights", f"{_WEIGHTS.get(study.weights, study.weights + '.')} {study.weights_reason}".strip()),
        ("Linearity", _linearity(study)),
        *correlation_facts(fit, "" if study.weights == "even" else ", unweighted"),
    ]
    if fit.mswd is not None and fit.mswd >= 0:
        found.append(("MSWD", f"{fit.mswd:.3g}, {_p(fit.mswd_p_value or 0.0)}"))
    if errors := [each for each in study.standards if not math.isnan(each.error_percent)]:
        worst = max(errors, key=lambda each: abs(each.error_percent))
        found.append(("Standards", f"The worst reads back at {_percent(worst.error_percent)} %, at x = {worst.x:.6g}."))
    if study.unknowns:
        marks = Counter(mark for each in study.unknowns for mark in each.marks)
        listed = "; ".join(f"{mark} ({count:,})" for mark, count in marks.items())
        found.append(("Unknowns", f"{_marked(study)} marked: {listed}." if marks else "None is marked."))
    return found


def _marked(study: Calibration) -> str:
    return f"{sum(bool(each.marks) for each in study.unknowns):,} of {len(study.unknowns):,}"


def _linearity(study: Calibration) -> str:
    tests = _test("Lack of fit", study.lack_of_fit), _test("curvature", study.curvature)
    return f"{_LINEARITY[study.linearity]} {'; '.join(tests)}."


def _test(name: str, test: FTest | None) -> str:
    if test is None:
        return f"{name} cannot be tested"
    return f"{name} F({test.df[0]}, {test.df[1]}) = {test.statistic:.3g}, {_p(test.p_value)}"


def _p(value: float) -> str:
    return "p < 1e-15" if value < 1e-15 else f"p = {value:.2g}"


def _percent(value: float) -> str:
    return "" if math.isnan(value) else f"{value:+z.1f}"


def _limit(value: float) -> str:
    return "not reached" if value == math.inf else format_number(value, value)


def limit_rows(study: Calibration) -> Rows:
    if math.isnan(study.critical_value):
        return []
    return [["", "x", "meaning"], *([name, _limit(getattr(study, key)), meaning] for name, key, meaning in _LIMITS)]


def limits_remark(study: Calibration) -> str:
    if math.isnan(study.critical_value):
        return study.limits_basis
    return f"These hold for one reading, at the {format_level(study.level)} level. {study.limits_basis}"


def standard_rows(study: Calibration, most: int | None = None) -> Rows:
    """A row for each level."""
    levels = defaultdict[float, list[Standard]](list)
    for each in study.standards:
        levels[each.x].append(each)
    rows = [["x", "n", "mean y", "read back", "error %", "each reading %"]]
    grid, below, _ = study._band
    for x, own in sorted(levels.items())[:most]:
        y, value, errors = np.array([(each.y, each.value, each.error_percent) for each in own]).T
        margin = float(np.interp(x, grid, below)) / abs(study.fit.slope)
        shown = _reading(value.mean()) if study.fit.log else format_number(value.mean(), margin)
        each_one = " ".join(map(_percent, errors))
        if len(own) > _MOST_REPLICATES_LISTED and x:
            each_one = f"{_percent(errors.min())} to {_percent(errors.max())}"
        rows.append(
            [f"{x:.10g}", f"{len(own):,}", _reading(y.mean()), shown, _percent(errors.mean()), each_one.strip()]
        )
    rows = with_rest(rows, len(levels))
    return (
        rows
        if len(levels) < len(study.standards)
        else [[row[0], row[2].removeprefix("mean "), *row[3:5]] for row in rows]
    )


def _reading(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:z.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:z.5g}"


def unknown_rows(study: Calibration, most: int | None = None) -> Rows:
    rows = [["unknown", "n", "mean y", "x", "std. error", f"{format_level(study.level)} interval", "marks"]]
    for each in study.unknowns[:most]:
        # Two digits of the error are enough for a result that is to be reported.
        error = 10 * each.se
        numbers = format_number(each.value, error), format_number(each.se, error)
        limits, marks = format_range((each.low, each.high), error), "; ".join(each.marks)
        rows.append([short_label(each.name), f"{each.n:,}", _reading(each.y), *numbers, limits, marks])
    return with_rest(rows, len(study.unknowns))


def correlation_rows(study: Calibration) -> Rows:
    """For a few unknowns."""
    kept = [k for k, each in enumerate(study.unknowns) if 0 < each.se < math.inf]
    if len(kept) < 2 or len(study.unknowns) > _MOST_CORRELATED:
        return []
    names, matrix = [short_label(study.unknowns[k].name, 10) for k in kept], study.covariance[np.ix_(kept, kept)]
    errors = np.sqrt(np.diagonal(matrix))
    cells = [[f"{value:z.2f}" for value in row] for row in matrix / errors / errors[:, None]]
    return [["", *names], *([name, *row] for name, row in zip(names, cells, strict=True))]


def covariance_remark(study: Calibration) -> str:
    if len(study.unknowns) < 2:
        return ""
    return (
        "The unknowns share the line's error, so a sum, mean or difference of them needs their covariance. "
        "The JSON result has it."
    )


def excluded_rows(study: Calibration, most: int | None = None) -> Rows:
    rows = [["row", "x", "y", "reason"]]
    for each in study.excluded[:most]:
        place = f"{short_label(each.name)}, {each.place}" if each.name else each.place
        x, y = ("" if math.isnan(value) else f"{value:.10g}" for value in (each.x, each.y))
        rows.append([printable(place), x, y, printable(each.reason)])
    return with_rest(rows, len(study.excluded))


def settings(study: Calibration) -> Facts:
    from obliq import __version__

    fit = study.fit
    facts = [("Method", method_title(fit)), ("Assumes", fit.assumes), *unit_facts(fit)]
    facts += setting_facts(through=fit.through)
    facts += [("File", study.file_name)] if study.file_name else []
    facts += [("SHA-256", study.sha256), ("Program", f"obliq {__version__}")]
    return [(name, printable(value)) for name, value in facts]


def summary_rows(panel: Calibrations) -> Rows:
    rows = [[short_label(panel.by_name), "weights", "slope", "linearity", "detection", "quantification", "marked"]]
    for label, study in panel.items():
        slope = format_number(study.fit.slope, 10 * study.fit.slope_se)
        limits = _limit(study.detection_limit), _limit(study.quantification_limit)
        weights = study.weights.replace("2", "²")
        rows.append([short_label(panel.name_of(label)), weights, slope, study.linearity, *limits, _marked(study)])
    return rows


def panel_notes(panel: Calibrations) -> list[str]:
    refused = [f"{panel.name_of(label)} has no calibration. {reason}" for label, reason in panel.refusals.items()]
    return [*refused, *panel.notes]
