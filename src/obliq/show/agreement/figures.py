"""The figures of the report."""

import numpy as np

from obliq.arrays import Floats
from obliq.show.agreement.chart import LETTER, Chart, Size
from obliq.show.agreement.tables import difference_error
from obliq.show.layout import short_label
from obliq.show.numbers import format_number
from obliq.studies.agreement.result import Agreement, Difference

_SQUARE, _HALF, _WIDE = Size(350, 315), Size(350, 260), Size(710, 210)
_MOST_NAMED, _LONGEST_ID, _LONGEST_NAME = 8, 16, 44


def scatter(study: Agreement) -> Chart:
    plotted, names = (
        study.plotted,
        (short_label(study.fit.x_name, _LONGEST_NAME), short_label(study.fit.y_name, _LONGEST_NAME)),
    )
    both = [plotted.x, plotted.y]
    chart = Chart.of("scatter", "y against x, with the fitted line and y = x", _SQUARE, names, both, both)
    inside = (plotted.grid >= study.x_range[0]) & (plotted.grid <= study.x_range[1])
    grid, value, low, high = (values[inside] for values in (plotted.grid, *plotted.band))
    chart.area("band", grid, low, high)
    chart.line("identity", chart.x[:2], chart.x[:2])
    chart.line("fit", grid, value)
    return _with_points(chart, study, plotted.x, plotted.y)


def differences(study: Agreement) -> list[Chart]:
    plotted, percent = study.plotted, study.percent_difference
    size = _WIDE if percent is None else _HALF
    charts = [_difference("difference", "y − x", size, study, study.difference, plotted.difference)]
    if percent is not None:
        charts.append(_difference("percent", "y − x, % of the mean", size, study, percent, plotted.percent_difference))
    return charts


def bias(study: Agreement) -> Chart:
    plotted, allowed, (first, last) = study.plotted, study.plotted.allowable, study.x_range
    grid, (value, low, high) = plotted.grid, plotted.bias
    shown = [0.0, value, low, high, *([] if allowed is None else [allowed, -allowed])]
    titles = f"level of {short_label(study.fit.x_name)}", "bias of y"
    chart = Chart.of("bias", "Bias against the level", _WIDE, titles, [grid], shown)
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
    chart.scatter("level", np.array([each.at for each in study.bias]), np.array([each.value for each in study.bias]))
    return chart


def residuals(study: Agreement) -> Chart:
    plotted, titles = study.plotted, ("mean of x and y", "y − fitted y")
    shown = [0.0, plotted.residual]
    chart = Chart.of("residuals", "Residuals against the level", _WIDE, titles, [plotted.mean], shown)
    chart.level("fit", 0.0)
    return _with_points(chart, study, plotted.mean, plotted.residual)


def _difference(name: str, title: str, size: Size, study: Agreement, found: Difference, values: Floats) -> Chart:
    mean, shown = study.plotted.mean, [0.0, values, found.limits_ci]
    texts = {value: format_number(value, difference_error(found)) for value in (*found.limits, found.mean)}
    size = size._replace(right=4 + LETTER * max(map(len, texts.values())))
    chart = Chart.of(name, f"{title} against the level", size, ("mean of x and y", title), [mean], shown)
    chart.strip("band", *found.mean_ci)
    for limits in found.limits_ci:
        chart.strip("limit-band", *limits)
    chart.level("identity", 0.0)
    for style, value in (("fit", found.mean), ("limit", found.limits[0]), ("limit", found.limits[1])):
        chart.level(style, value)
        chart.label(style, chart.x.high, value, texts[value].replace("-", "−"), to_left=False, gap=3)
    return _with_points(chart, study, mean, values)


def _with_points(chart: Chart, study: Agreement, x: Floats, y: Floats) -> Chart:
    flagged = list(study.plotted.flagged)
    chart.scatter("sample", np.delete(x, flagged), np.delete(y, flagged))
    chart.scatter("outlier", x[flagged], y[flagged])
    for index, outlier in zip(flagged[:_MOST_NAMED], study.outliers, strict=False):
        name = short_label(outlier.sample.removesuffix(f" (index {outlier.row})"), _LONGEST_ID)
        chart.label("outlier", x[index], y[index], name, to_left=outlier.difference > 0)
    return chart
