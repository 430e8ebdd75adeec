"""A comparison of groups, as text and for a notebook."""

import math
from itertools import compress, islice

from obliq.show.layout import labelled, note_lines, paragraphs, short_label, table_lines, wrap
from obliq.show.notebook import display
from obliq.show.numbers import error_of, format_level, format_number, format_range, least_error
from obliq.show.text import left_out, setting_facts, unit_facts
from obliq.studies.groups.result import ChiSquare, GroupComparison, Pair, WaldTest

_MOST_GROUPS, _MOST_PAIRS = 50, 15

Rows = list[list[str]]


def describe_groups(result: GroupComparison) -> str:
    tables = [[*wrap(title), *table_lines(rows)] for title, rows in _tables(result)]
    return paragraphs(labelled(_facts(result)), *tables, wrap(result.verdict), note_lines(result.notes))


def groups_html(result: GroupComparison) -> str:
    *first, last = _tables(result)
    remarks = [result.verdict, *(f"{label}: {value}" for label, value in _facts(result)), *result.notes]
    return "".join([*(display(title, rows, []) for title, rows in first), display(*last, remarks)])


def format_p(p: float) -> str:
    return "n/a" if math.isnan(p) else "<0.0001" if p < 0.0001 else f"{p:.4f}"


def common_slope_words(result: GroupComparison) -> str:
    error = error_of(math.nan, result.common_slope_ci)
    slope = format_number(result.common_slope, error if error < math.inf else abs(result.common_slope) / 10)
    return f"{slope} ({format_level(result.level)} interval {format_range(result.common_slope_ci, error)})"


def _facts(result: GroupComparison) -> list[tuple[str, str]]:
    points = f"{result.n:,} in {result.slopes_equal.df + 1:,} groups{left_out(result)}"
    facts = [("x", result.x_name), ("y", result.y_name), ("Method", result.method), ("Points", points)]
    return facts + unit_facts(result) + setting_facts(result.log)


def _tables(result: GroupComparison) -> list[tuple[str, Rows]]:
    whole = "; JSON has all"
    some = f" (the first {_MOST_GROUPS} of {len(result.groups):,}{whole})" if len(result.groups) > _MOST_GROUPS else ""
    common = "Tests" if result.slopes_differ else f"Common slope {common_slope_words(result)}"
    tables = [(f"Each group's own line{some}", _line_rows(result)), (common, _test_rows(result))]
    if result.each_slope_equals_value:
        rows = [[short_label(result.by_name), "F", "df", "p"]]
        for label, test in islice(result.each_slope_equals_value.items(), _MOST_GROUPS):
            rows.append([short_label(label), _statistic(test.statistic), f"1, {test.df}", format_p(test.p_value)])
        tables.append((f"Each slope against {result.test_slope:g}{some}", rows))
    if (count := len(result.pairs)) > 1:
        some = f" (the {_MOST_PAIRS} that differ most{whole})" if count > _MOST_PAIRS else ""
        tables.append((f"Pairs: p, adjusted for {count:,} comparisons{some}", _pair_rows(result)))
    return tables


def _line_rows(result: GroupComparison) -> Rows:
    groups = dict(islice(result.groups.items(), _MOST_GROUPS))
    fits = [group.fit for group in groups.values() if group.fit and group.status == "ok"]
    slope_se, intercept_se = least_error(fit.slope_se for fit in fits), least_error(fit.intercept_se for fit in fits)
    interval = f"{format_level(result.level)} interval"
    rows = [[short_label(result.by_name), "n", "r", "slope", interval, "intercept", "at common slope", ""]]
    for label, group in groups.items():
        line = [""] * 4
        if fit := group.fit:
            slope = format_number(fit.slope, slope_se), format_range(fit.slope_ci, slope_se)
            line = [f"{group.r:.3f}".replace("nan", "n/a"), *slope, format_number(fit.intercept, intercept_se)]
        last = [format_number(group.common_intercept, intercept_se), ""] if group.status == "ok" else ["", group.status]
        rows.append([short_label(label), f"{group.n:,}", *line, *last])
    is_shown = [True] * 4 + [bool(result.interval), True, not result.slopes_differ, True]
    return [list(compress(row, is_shown)) for row in rows]


def _test_rows(result: GroupComparison) -> Rows:
    def row(name: str, test: ChiSquare) -> list[str]:
        more = ["", ""]
        if isinstance(test, WaldTest):
            more = [format_p(test.small_sample_p_value), "no meaning" * result.slopes_differ]
        return [name, _statistic(test.statistic), f"{test.df:,}", format_p(test.p_value), *more]

    rows = [["that the groups have", "chi-square", "df", "p", "small-sample p", ""]]
    rows += [
        row("one slope", result.slopes_equal),
        row("one elevation", result.elevation),
        row("no shift", result.shift),
    ]
    if result.all_slopes_equal_value:
        rows.append(row(f"the slope {result.test_slope:g}", result.all_slopes_equal_value))
    return rows


def _pair_rows(result: GroupComparison) -> Rows:
    def least_p(pair: Pair) -> float:
        return min(pair.slopes_equal.p_value, 1.0 if result.slopes_differ else pair.elevation.p_value)

    rows = [["", "slope", "elevation", "shift"]]
    for pair in result.pairs if len(result.pairs) <= _MOST_PAIRS else sorted(result.pairs, key=least_p)[:_MOST_PAIRS]:
        slope, *later = (format_p(test.adjusted_p_value) for test in (pair.slopes_equal, pair.elevation, pair.shift))
        if pair.slopes_equal.adjusted_p_value < 1 - result.level:
            later = ["no meaning"] * 2
        rows.append([f"{short_label(pair.first)} and {short_label(pair.second)}", slope, *later])
    return rows


def _statistic(value: float) -> str:
    return f"{value:.2f}" if value < 1e6 else f"{value:.3g}"
