"""The numbers of a study as rows of text, each table under a header."""

import math
from dataclasses import replace
from typing import NamedTuple

from obliq.data.omit import NO_REASON
from obliq.show.agreement.phrases import (
    allowance,
    difference_error,
    error_ratio,
    estimate,
    identity_p,
    method_names,
    p_text,
    plain,
    share_text,
    total_allowance,
)
from obliq.show.layout import printable, short_label
from obliq.show.numbers import format_level, format_number, format_range
from obliq.show.report.rows import Facts, Rows, with_rest
from obliq.show.text import in_clusters, method_title
from obliq.studies.agreement.findings import Difference, RegressionLimits
from obliq.studies.agreement.result import Agreement

# Ids may differ only in the middle, so they are cut only where they can hardly be ids.
_LONGEST_ID = 120


class Section(NamedTuple):
    title: str
    rows: Rows
    remark: str = ""
    style: str = "numbers"
    """It is "words" for a table of sentences."""


def further_sections(study: Agreement, most: int) -> list[Section]:
    """The tables that go with no figure, for the page and the text to show in turn. Lists stop at `most` rows."""
    found = (
        _total_error(study),
        _other_limits(study),
        _limits_by_level(study),
        _both_ways(study),
        _censored(study, most),
    )
    return [each for each in found if each and each.rows[1:]]


def _total_error(study: Agreement) -> Section | None:
    if (total := study.total_error) is None:
        return None
    rows = [
        ["results", "within", "share, %", f"{format_level(study.level)} interval", "required, %", "verdict"],
        [f"{total.n:,}", f"{total.n_within:,}", *share_text(total), f"{100 * total.required:g}", total.verdict],
    ]
    singly = " Each result of y counts on its own." * bool(study.replicates)
    if isinstance(total.allowable, tuple) or isinstance(total.allowable_percent, tuple):
        singly += " Between the levels it changes evenly from one to the next."
    return Section("Total error", rows, f"The allowable total error is {total_allowance(study)}.{singly}")


def _other_limits(study: Agreement) -> Section:
    rows = [["", "estimate", f"{format_level(study.level)} interval"]]
    if ratio := study.ratio_limits:
        names = "y/x, geometric mean", "y/x, lower limit", "y/x, upper limit"
        found = zip(names, (ratio.mean, *ratio.limits), (ratio.mean_ci, *ratio.limits_ci), strict=True)
        rows += [[name, *estimate(value, limits)] for name, value, limits in found]
    tails = (1 - study.level) / 2, (1 + study.level) / 2
    for tail, value in zip(tails, study.percentile_limits or (), strict=False):
        rows.append(
            [f"y - x, percentile {100 * tail:.6g}", format_number(value, difference_error(study.difference)), ""]
        )
    remark = "Ratios suit a spread that is in proportion to the level. Percentiles assume no distribution"
    return Section(
        "Other limits of agreement", rows, remark + ("." if study.percentile_limits else ", but need more samples.")
    )


def lines_by_level(study: Agreement) -> RegressionLimits | None:
    """They are shown only if the differences or their spread change with the level."""
    found = study.difference
    return study.regression_limits if found.trend.significant or found.spread_trend.significant else None


def _limits_by_level(study: Agreement) -> Section | None:
    if (lines := lines_by_level(study)) is None:
        return None
    rows = [["mean of x and y", "mean y - x", "lower limit", "upper limit"]]
    first, last = float(study.plotted.mean.min()), float(study.plotted.mean.max())
    for at in sorted({first, last, *(each.at for each in study.bias if first < each.at < last)}):
        sd, *values = (a + b * at for a, b in (lines.sd, lines.mean, lines.lower, lines.upper))
        rows.append([f"{at:z.6g}", *(format_number(value, sd) if sd > 0 else "n/a" for value in values)])
    lower, upper = (f"{a:z.4g} {'-' if b < 0 else '+'} {abs(b):.4g}·m" for a, b in (lines.lower, lines.upper))
    remark = f"By regression of the differences, and of their spread, on the mean m: from {lower} to {upper}."
    return Section("Limits of agreement by level", rows, remark)


def _both_ways(study: Agreement) -> Section | None:
    if study.without_exclusions is None:
        return None
    reported, whole = _in_brief(study), _in_brief(study.without_exclusions)
    rows = [[name, value, whole[name]] for name, value in reported.items()]
    return Section("With and without the exclusions", [["", "as reported", "with them left in"], *rows])


def _in_brief(study: Agreement) -> dict[str, str]:
    def joined(value: str, interval: str, verdict: str | None = None) -> str:
        return f"{value} ({interval})" + (f", {verdict}" if verdict else "")

    found, total = study.difference, study.total_error
    return {
        "samples": f"{study.n:,}",
        "slope": joined(*estimate(study.fit.slope, study.fit.slope_ci)),
        **{
            f"bias at {plain(each.at)}": joined(*estimate(each.value, (each.low, each.high)), each.verdict)
            for each in study.bias
        },
        "limits of y - x": format_range(found.limits, difference_error(found)),
        **({"within, %": joined(*share_text(total), total.verdict)} if total else {}),
        **({"verdict": study.verdict} if study.verdict else {}),
    }


def _censored(study: Agreement, most: int) -> Section:
    words = {True: "agree", False: "disagree", None: "cannot tell"}
    rows = [
        [*map(short_label, (each.sample or each.place, each.x, each.y)), words[each.agrees]]
        for each in sorted(study.censored, key=lambda each: each.agrees is not False)[:most]
    ]
    allowed = ", to within the allowable total error" * bool(study.total_error)
    remark = f"These are in no other figure or number. Two results agree if one value could give both{allowed}."
    return Section(
        "Results beyond the measuring range",
        with_rest([["sample", "x", "y", "finding"], *rows], len(study.censored)),
        remark,
    )


def pair_rows(study: Agreement, most: int) -> Rows:
    """The paired results, for a report to file."""
    rows, censored = [], {each.sample or str(each.row + 1): each for each in study.censored}
    for name, x, y, status in zip(*(column[:most] for column in study.pairs), strict=True):
        numbers = ["" if math.isnan(value) else f"{value:z.7g}" for value in (x, y, y - x)]
        if status == "censored" and name in censored:
            numbers = [short_label(censored[name].x), short_label(censored[name].y), ""]
        percent = f"{100 * (y - x) / abs(x):z.1f}" if x and numbers[2] else ""
        rows.append([short_label(name, _LONGEST_ID), *numbers, percent, "" if status == "used" else status])
    return with_rest([["sample", "x", "y", "y - x", "% of x", "status"], *rows], len(study.pairs.ids))


def regression_rows(study: Agreement) -> Rows:
    fit, tests = study.fit, study.tests
    rows = [
        ["", "estimate", f"{format_level(study.level)} interval", "p"],
        ["slope", *estimate(fit.slope, tests.slope.ci), identity_p(study, tests.slope)],
        ["intercept", *estimate(fit.intercept, tests.intercept.ci), identity_p(study, tests.intercept)],
    ]
    if tests.joint is not None:
        rows.append(["both", "", "", p_text(tests.joint)])
    value, ci = study.concordance.value, study.concordance.ci
    concordance = ["Lin's concordance", format_number(value, 0.01), format_range(ci, 0.01), ""]
    return [*rows, ["correlation", format_number(study.r, 0.01), "", ""], concordance]


def rank_limits_remark(study: Agreement) -> str:
    """The published limits of a median line, which other programs print, where the tests go by other ones."""
    fit, published = study.fit, study.fit._published
    if published is None or published.name != "rank":
        return ""
    limits = published.uncertainty().coefficients(fit._line)
    slope, intercept = estimate(fit.slope, limits["slope_ci"])[1], estimate(fit.intercept, limits["intercept_ci"])[1]
    return (
        f"The published rank limits are {slope} for the slope, and {intercept} for the intercept. They are for "
        "comparison with other programs: they allow for neither rounding nor uneven scatter, and decide nothing here."
    )


def bias_rows(study: Agreement) -> Rows:
    interval = f"{format_level(study.level)} interval"
    rows = [["level", "bias", interval, "bias, %", interval]]
    if allowance(study):
        rows[0] += ["limit", "verdict"]
    for bias in study.bias:
        percent = estimate(bias.percent, (bias.percent_low, bias.percent_high))
        judged = [""] * (len(rows[0]) - 5) if bias.verdict is None else [f"±{bias.allowable:.5g}", bias.verdict]
        rows.append([plain(bias.at), *estimate(bias.value, (bias.low, bias.high)), *percent, *judged])
    return rows


def difference_rows(study: Agreement) -> Rows:
    level = format_level(study.level)
    columns = [["", "mean", "SD", "lower limit", "upper limit", "trend, p", "trend in spread, p"]]
    for title, found in (("y - x", study.difference), ("in %", study.percent_difference)):
        if found is not None:
            values, intervals = _difference_columns(found)
            columns += [[title, *values], [f"{level} interval", *intervals]]
    return [list(row) for row in zip(*columns, strict=True)]


def _difference_columns(found: Difference) -> tuple[list[str], list[str]]:
    error = difference_error(found)
    values = [format_number(value, error) for value in (found.mean, found.sd, *found.limits)]
    mean, lower, upper = (format_range(limits, error) for limits in (found.mean_ci, *found.limits_ci))
    return [*values, p_text(found.trend), p_text(found.spread_trend)], [mean, "", lower, upper, "", ""]


def outlier_rows(study: Agreement, most: int) -> Rows:
    rows = []
    for each in study.outliers[:most]:
        results = (f"{value:z.7g}" for value in (each.x, each.y, each.difference))
        by = f"replicates of {each.replicates_of}" if each.replicates_of else "difference"
        rows.append(
            [short_label(each.sample, _LONGEST_ID), *results, f"{each.statistic:.3g}", f"{each.critical:.3g}", by]
        )
    rows = with_rest([["sample", "x", "y", "y - x", "deviate", "critical", "by its"], *rows], len(study.outliers))
    return rows if study.replicates else [row[:-1] for row in rows]


def excluded_rows(study: Agreement, most: int) -> Rows:
    omitted = [
        each if each.reason == NO_REASON else replace(each, reason=f"omitted: {each.reason}") for each in study.omitted
    ]
    excluded = [*omitted, *study.excluded]
    rows = [
        [
            short_label(each.place, _LONGEST_ID),
            short_label(each.sample or "", _LONGEST_ID),
            short_label(each.reason, 120),
        ]
        for each in excluded[:most]
    ]
    rows = with_rest([["row", "sample", "reason"], *rows], len(excluded))
    return rows if any(each.sample for each in excluded) else [[place, reason] for place, _, reason in rows]


def replicate_rows(study: Agreement) -> Rows:
    if study.replicates is None:
        return []
    rows = [["method", "results", "for each sample", "SD", "CV, %", "df"]]
    for name, each in zip(method_names(study), (study.replicates.x, study.replicates.y), strict=True):
        number = str(each.most) if each.fewest == each.most else f"{each.fewest} to {each.most}"
        spreads = (format_number(value, value) for value in (each.sd, 100 * each.cv))
        rows.append([name, f"{each.measurements:,}", number, *spreads, f"{each.df:,}"])
    return rows


def settings(study: Agreement) -> Facts:
    source, fit = study.input, study.fit
    drawn = f"{study.resamples:,} resamples, " if study.bias_interval in ("bootstrap", "bca") else ""
    intervals = f"{fit.interval} for the line, {study.bias_interval} for the bias" if fit.interval else "none"
    cusum = "largest {0.max_cusum:.4g}, with {0.n_above:,} points above the Passing-Bablok line and {0.n_below:,} below"
    facts = [
        ("Input", f"{source.name}, {source.rows:,} rows" if source.name else f"{source.rows:,} rows"),
        ("Sheet", source.sheet),
        ("SHA-256", source.sha256 if source.name else f"{source.sha256} (of the values)"),
        ("x", ", ".join(source.x_columns)),
        ("y", ", ".join(source.y_columns)),
        ("Unit", study.unit),
        ("Ids", source.sample_column),
        ("Counts", source.counts_column),
        ("Clusters", source.cluster_column),
        ("Time", source.time_column),
        (
            "Samples",
            f"{study.n:,}{in_clusters(study.n_clusters)}, with x from {study.x_range[0]:.6g} to {study.x_range[1]:.6g}",
        ),
        ("Method", method_title(fit)),
        ("Error ratio", error_ratio(study)),
        ("CUSUM", cusum.format(study.linearity) if study.linearity.n_above else None),
        ("Intervals", f"{format_level(study.level)}; {intervals}; {drawn}seed {study.seed}"),
        ("Allowable", allowance(study) or "not given"),
        ("Total error", total_allowance(study)),
        ("Version", f"obliq {study.version}"),
    ]
    return [(label, printable(value)) for label, value in facts if value]
