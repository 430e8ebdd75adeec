"""Bland and Altman's differences and limits of agreement."""

import math
from dataclasses import replace

import numpy as np

from obliq.arrays import Floats
from obliq.core.uncertainty import t_quantile
from obliq.studies.agreement.correlation import centred_ranks
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.findings import Difference, Limits, Trend
from obliq.studies.agreement.rounding import NEGLIGIBLE, snapped
from obliq.studies.agreement.samples import FEWEST_SAMPLES, Means, Samples
from obliq.studies.agreement.scatter import Scatter, scatter_of

FEWEST_TO_REGRESS = 20
_FEWEST_FOR_TREND = 6
# SciPy's noncentral t has gaps near 3,000 degrees of freedom. By this many, MOVER's margins are within 1% of its.
_MOST_EXACT = 2000
_NO_TREND = Trend(math.nan, None, None)

# A part of a variance, and its degrees of freedom.
Component = tuple[float, float]


def percent_differences(samples: Samples) -> Floats:
    """In percent of the mean of the two methods. NaN unless both are positive."""
    return snapped(100 * samples.difference / np.where(samples.is_positive, samples.mean, np.nan), 1000.0)


def absolute_difference(samples: Samples, dependence: Dependence | None, level: float) -> Difference:
    found = mean_and_limits(samples, samples.difference, np.ones(len(samples.mean)), dependence, level)
    assert found is not None  # A study has enough samples and clusters.
    return _with_trends(found, samples.mean, samples.difference, samples.scatter, samples.step, dependence, level)


def percent_difference(samples: Samples, dependence: Dependence | None, level: float) -> Difference | None:
    values, kept = percent_differences(samples), samples.is_positive
    if (found := mean_and_limits(samples, values, samples.mean / 100, dependence, level)) is None:
        return None
    mean, values = samples.mean[kept], values[kept]
    scatter = scatter_of(mean, values, samples.relative_variances[kept], NEGLIGIBLE)
    step = 100 * samples.step / float(np.median(mean))
    return _with_trends(found, mean, values, scatter, step, dependence and dependence.select(kept), level)


def difference_notes(samples: Samples, absolute: Difference, percent: Difference | None) -> list[str]:
    notes = []
    if absolute.trend.direction:
        notes.append(
            f"The difference {absolute.trend.direction} with the level, so one mean difference does not hold for "
            "the whole range. Go by the bias at each level."
        )
    if absolute.spread_trend.direction:
        is_even = percent is not None and percent.spread_trend.significant is False
        notes.append(
            f"The spread of the differences {absolute.spread_trend.direction} with the level, so the limits of "
            "agreement are too wide at one end and too narrow at the other."
            + (" In percent it shows no such trend: prefer those limits, or the ratios." if is_even else "")
            + ("" if is_even or absolute.n < FEWEST_TO_REGRESS else " Prefer the limits by level.")
        )
    if percent is None:
        notes.append("There are no percent differences, because too few samples are positive by both methods.")
    elif left_out := absolute.n - percent.n:
        some = "1 sample" if left_out == 1 else f"{left_out:,} samples"
        notes.append(f"The percent differences leave out {some} with a result of zero or less.")
    if samples.has_replicates:
        notes.append("The SD and limits of agreement are for single measurements, so they exceed those of the means.")
    return notes


def independent_note(samples: Samples, level: float) -> str:
    """What other programs print, for dependent samples."""
    published = absolute_difference(samples, None, level)
    return (
        "The study allows for samples that move together. The formulas for independent samples would give the mean "
        "difference the interval {:.4g} to {:.4g}, and the limits of agreement {:.4g} to {:.4g}."
    ).format(*published.mean_ci, *published.limits)


def averaged_away(within: list[Means], unit: Floats) -> list[Component]:
    """What averaging took from the variance of single differences (Bland and Altman 1999)."""
    return [((1 - means.share) * means.variance(unit), means.df) for means in within if means.df]


def mean_and_limits(
    samples: Samples, values: Floats, unit: Floats, dependence: Dependence | None, level: float
) -> Difference | None:
    """Of the values that are not NaN, each of which is a sample's difference over its `unit`. None for too few."""
    kept = ~np.isnan(values)
    if (kept.sum() if dependence is None else len(np.unique(dependence.labels[kept]))) < FEWEST_SAMPLES:
        return None
    values, averaged = values[kept], averaged_away([means.select(kept) for means in samples.within], unit[kept])
    n, center = len(values), float(values.mean())
    variance = float((values - values[0]).var(ddof=1))
    components: list[Component] = [(variance, n - 1), *averaged]
    sd, z = math.sqrt(sum(part for part, _ in components)), t_quantile(level, math.inf)
    margin = t_quantile(level, n - 1) * math.sqrt(variance / n)
    is_exact = len(components) == 1 and n <= _MOST_EXACT
    near, far = _exact_reach(sd, n, z, level) if is_exact else _recovered_reach(components, margin, z, level)
    if dependence := dependence and dependence.select(kept):
        components = [*_between_and_within(values - center, dependence), *averaged]
        own_margin = t_quantile(level, dependence.df) * dependence.mean_se(values)
        own_near, own_far = _recovered_reach(components, own_margin, z, level)
        # A few blocks may agree by chance, so the limits for independent samples are held too.
        if dependence.is_serial:
            margin, near, far = max(margin, own_margin), min(near, own_near), max(far, own_far)
        else:
            sd, margin, near, far = math.sqrt(sum(part for part, _ in components)), own_margin, own_near, own_far
    return Difference(
        n=n,
        mean=center,
        sd=sd,
        mean_ci=(center - margin, center + margin),
        limits=(center - z * sd, center + z * sd),
        limits_ci=((center - far, center - near), (center + near, center + far)),
        trend=_NO_TREND,
        spread_trend=_NO_TREND,
    )


def _between_and_within(centred: Floats, dependence: Dependence) -> list[Component]:
    """The variance of one difference, by a one-way analysis of variance (Bland and Altman 2007).

    The part within has fewer degrees of freedom where some sets scatter more than others.
    """
    n, sizes = len(centred), dependence.sizes
    means, count = np.bincount(dependence.labels, centred) / sizes, len(sizes)
    typical_size = (n - float(sizes @ sizes) / n) / (count - 1)
    between = float(sizes @ (means * means)) / (count - 1) / typical_size, dependence.df
    if n == count:
        return [between]
    squares = (centred - means[dependence.labels]) ** 2
    within = (1 - 1 / typical_size) * float(squares.sum()) / (n - count)
    return [between, (within, max((n - count) / dependence.inflation(squares / (squares.max() or 1.0)), 1.0))]


def _exact_reach(sd: float, n: int, z: float, level: float) -> Limits:
    """From the mean to the two ends of a limit's interval. √n·(μ + zσ − mean)/sd is a noncentral t."""
    from scipy.special import nctdtrit

    near, far = nctdtrit(n - 1, z * math.sqrt(n), [(1 - level) / 2, (1 + level) / 2]) * sd / math.sqrt(n)
    return float(near), float(far)


def _recovered_reach(components: list[Component], margin: float, z: float, level: float) -> Limits:
    """The same by MOVER: the margins of independent parts add in quadrature, each side on its own."""
    from scipy.special import chdtri

    variance = sum(part for part, _ in components)
    down, up = (
        math.hypot(*(part * (df / chdtri(df, tail) - 1) for part, df in components))
        for tail in ((1 - level) / 2, (1 + level) / 2)
    )
    reach, least, most = (z * math.sqrt(value) for value in (variance, max(variance - down, 0.0), variance + up))
    return reach - math.hypot(margin, reach - least), reach + math.hypot(margin, most - reach)


def _with_trends(
    found: Difference,
    mean: Floats,
    values: Floats,
    scatter: Scatter,
    step: float,
    dependence: Dependence | None,
    level: float,
) -> Difference:
    if len(values) < _FEWEST_FOR_TREND or not np.ptp(mean):
        return found
    # Residuals are counted in whole steps, or else a slight slope would order tied differences by their level.
    distances = np.round(np.abs(scatter.residuals) / (max(step, NEGLIGIBLE * float(np.abs(values).max())) or 1.0))
    trend, spread_trend = (_rank_trend(mean, each, dependence, level) for each in (values, distances))
    return replace(found, trend=trend, spread_trend=spread_trend)


def _rank_trend(first: Floats, second: Floats, dependence: Dependence | None, level: float) -> Trend:
    """Spearman's correlation, studentised so that uneven spread does not pass for a trend."""
    from scipy.special import ndtr

    first, second = centred_ranks(first), centred_ranks(second)
    products = first * second
    z = float(products.sum()) / (math.sqrt(products @ products) or 1.0)
    p_value = float(2 * ndtr(-abs(z)))
    if dependence is not None:
        p_value = max(dependence.slope_p_value(first, second), p_value if dependence.is_serial else 0.0)
    if p_value < 1 - level:
        return Trend(p_value, True, "grows" if z > 0 else "falls")
    return Trend(p_value, False, None)
