"""The figures of the report."""

import re

import numpy as np

from obliq.arrays import Floats
from obliq.show.agreement.phrases import (
    difference_error,
)
from obliq.show.agreement.tables import lines_by_level
from obliq.show.layout import short_label, short_labels
from obliq.show.numbers import format_number
from obliq.show.report.chart import HALF, LETTER, SQUARE, Chart
from obliq.studies.agreement.findings import Difference
from obliq.studies.agreement.result import Agreement

_MOST_NAMED, _LONGEST_ID, _LONGEST_NAME = 8, 16, 32
_Places = tuple[Floats, Floats]


def scatter(study: Agreement) -> Chart:
    plotted, fit = study.plotted, study.fit
    x_name, y_name = _names(study)
    names = _titled(study, x_name), _titled(study, y_name)
    description = (
        f"{y_name} against {x_name} for {study.n:,} samples, with x from {study.x_range[0]:.4g} to "
        f"{study.x_range[1]:.4g}. The fitted line, of slope {fit.slope:.4g} and intercept {fit.intercept:z.3g}, is "
        "drawn with y = x."
    )
    both = [plotted.x, plotted.y, *plotted.omitted]
    chart = Chart.of("scatter", description, SQUARE, names, both, both)
    inside = (plotted.grid >= study.x_range[0]) & (plotted.grid <= study.x_range[1])
    grid, value, low, high = (values[inside] for values in (plotted.grid, *plotted.band))
    chart.area("band", grid, low, high)
    chart.line("identity", chart.x[:2], chart.x[:2])
    chart.line("fit", grid, value)
    return _with_points(chart, study, plotted.x, plotted.y, plotted.omitted)


def differences(study: Agreement) -> list[Chart]:
    plotted, percent = study.plotted, study.percent_difference
    x, y = plotted.omitted
    mean, title = x / 2 + y / 2, _titled(study, "y − x")
    charts = [_difference("difference", title, study, study.difference, plotted.difference, (mean, y - x))]
    if percent is not None:
        title, hollow = "y − x, % of the mean", (mean, 100 * (y - x) / np.where((x > 0) & (y > 0), mean, np.nan))
        charts.append(_difference("percent", title, study, percent, plotted.percent_difference, hollow))
    return charts


def bias(study: Agreement) -> Chart:
    plotted, allowed, (first, last) = study.plotted, study.plotted.allowable, study.x_range
    grid, (value, low, high) = plotted.grid, plotted.bias
    shown = [0.0, value, low, high, *([] if allowed is None else [allowed, -allowed])]
    nearby = {each.at: each.nearby for each in study.bias if each.nearby}
    shown += [[near.value, near.low, near.high] for near in nearby.values()]
    titles = _titled(study, "level of x"), _titled(study, "bias of y")
    description = f"The bias of y goes from {value[0]:z.3g} at {grid[0]:.4g} to {value[-1]:z.3g} at {grid[-1]:.4g}."
    description += "".join(f" At {each.at:g} the verdict is: {each.verdict}." for each in study.bias if each.verdict)
    chart = Chart.of("bias", description, HALF, titles, [grid], shown)
    inside = (grid >= first) & (grid <= last)
    chart.area("band", grid[inside], low[inside], high[inside])
    chart.level("identity", 0.0)
    if allowed is not None:
        chart.line("limit", grid, allowed)
        chart.line("limit", grid, -allowed)
    chart.line("beyond", grid, value)
    chart.line("fit", grid[inside], value[inside])
    for each in study.bias:
        chart.line("bar", [each.at, each.at], [each.low, each.high])
    for at, near in nearby.items():
        chart.line("nearby", [at, at], [near.low, near.high])
    chart.scatter("nearby", np.array(list(nearby)), np.array([near.value for near in nearby.values()]))
    chart.scatter("level", np.array([each.at for each in study.bias]), np.array([each.value for each in study.bias]))
    return chart


def residuals(study: Agreement) -> Chart:
    plotted, titles = study.plotted, (_titled(study, "mean of x and y"), _titled(study, "y − fitted y"))
    x, y = plotted.omitted
    hollow = x / 2 + y / 2, y - study.fit.predict(x)
    shown = [0.0, plotted.residual, hollow[1]]
    least, most = plotted.residual.min(), plotted.residual.max()
    description = f"The residuals about the line, from {least:z.3g} to {most:z.3g}, against the level."
    chart = Chart.of("residuals", description, HALF, titles, [plotted.mean, hollow[0]], shown)
    chart.level("fit", 0.0)
    return _with_points(chart, study, plotted.mean, plotted.residual, hollow)


def series(study: Agreement) -> Chart | None:
    """Where neighbours move together, the reader must be able to see why the intervals are wide."""
    if study.plotted.series is None:
        return None
    places, blocks = study.plotted.series
    residual, titles = study.plotted.residual, ("samples in their order", _titled(study, "y − fitted y"))
    means = study.plotted.stretch_means()
    description = f"The residuals in order. Stretches have means from {means.min():z.3g} to {means.max():z.3g}."
    chart = Chart.of("series", description, HALF, titles, [places + 1], [0.0, residual])
    chart.level("identity", 0.0)
    for block, mean in enumerate(means):
        own = places[blocks == block] + 1
        chart.line("fit", [own.min(), own.max()], [mean, mean])
    return _with_points(chart, study, places.astype(float) + 1, residual, (np.empty(0), np.empty(0)))


def _difference(name: str, title: str, study: Agreement, found: Difference, values: Floats, hollow: _Places) -> Chart:
    mean, shown = study.plotted.mean, [0.0, values, found.limits_ci, hollow[1]]
    lines = limits_by_level(study) if found is study.difference else []
    shown += lines[1:]
    texts = {value: format_number(value, difference_error(found)) for value in (*found.limits, found.mean)}
    size = HALF._replace(right=4 + LETTER * max(map(len, texts.values())))
    description = (
        f"{title} for each sample, against the level. The mean is {texts[found.mean]}, and the limits of agreement "
        f"are {texts[found.limits[0]]} and {texts[found.limits[1]]}."
    )
    chart = Chart.of(name, description, size, (_titled(study, "mean of x and y"), title), [mean, hollow[0]], shown)
    chart.strip("band", *found.mean_ci)
    for limits in found.limits_ci:
        chart.strip("limit-band", *limits)
    chart.level("identity", 0.0)
    for style, value in (("fit", found.mean), ("limit", found.limits[0]), ("limit", found.limits[1])):
        chart.level(style, value)
        chart.label(style, chart.x.high, value, texts[value].replace("-", "−"), to_left=False, gap=3)
    for each in lines[1:]:
        chart.line("by-level", lines[0][[0, -1]], each[[0, -1]])
    return _with_points(chart, study, mean, values, hollow)


def limits_by_level(study: Agreement) -> list[Floats]:
    """The regression-based limits, as x, lower and upper."""
    if (lines := lines_by_level(study)) is None:
        return []
    grid = np.linspace(study.plotted.mean.min(), study.plotted.mean.max())
    grid = grid[lines.sd[0] + lines.sd[1] * grid > 0]
    return [grid, *(intercept + slope * grid for intercept, slope in (lines.lower, lines.upper))] if len(grid) else []


def _names(study: Agreement) -> list[str]:
    return short_labels([study.fit.x_name, study.fit.y_name], _LONGEST_NAME)


def _titled(study: Agreement, title: str) -> str:
    return title if not study.unit or study.unit in title else f"{title} ({short_label(study.unit, _LONGEST_ID)})"


def _with_points(chart: Chart, study: Agreement, x: Floats, y: Floats, hollow: _Places) -> Chart:
    if len(hollow[0]):
        chart.scatter("omitted", *hollow)
    flagged = list(study.plotted.flagged)
    chart.scatter("sample", np.delete(x, flagged), np.delete(y, flagged))
    chart.scatter("outlier", x[flagged], y[flagged])
    ids = [re.sub(r"^(row \d+) \(index .*\)$", r"\1", each.sample) for each in study.outliers[:_MOST_NAMED]]
    for index, outlier, name in zip(flagged, study.outliers, short_labels(ids, _LONGEST_ID), strict=False):
        chart.label("outlier", x[index], y[index], name, to_left=outlier.difference > 0)
    return chart
