"""From samples to every finding of a study."""

import math
from typing import NamedTuple

import numpy as np

import obliq
from obliq.arrays import Floats
from obliq.fitting.result import Fit
from obliq.methods.base import Method
from obliq.methods.request import Interval, Rng
from obliq.studies.agreement import differences, limits
from obliq.studies.agreement.allowance import Allowance
from obliq.studies.agreement.bias import ANOTHER_RATIO, BiasCurve
from obliq.studies.agreement.correlation import UNRELATED, are_related
from obliq.studies.agreement.dependence import find_dependence
from obliq.studies.agreement.errors import Chosen, choose_errors
from obliq.studies.agreement.findings import Bias, ErrorRatio, Linearity, Plotted, Replicates, Test, TotalError, Verdict
from obliq.studies.agreement.linearity import cusum, is_in_order_of_level, linearity_test
from obliq.studies.agreement.listing import censored_rows
from obliq.studies.agreement.outliers import FEWEST_SCREENED, find_outliers, most_sought
from obliq.studies.agreement.ratio import Leeway
from obliq.studies.agreement.regression import Regression
from obliq.studies.agreement.result import Agreement
from obliq.studies.agreement.samples import Samples
from obliq.studies.agreement.total_error import total_error
from obliq.studies.agreement.units import check_units, stated_unit

_FEW_SAMPLES = 20
_GRID = 81
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


class Plan(NamedTuple):
    """What was decided before the samples were seen."""

    method: Method | str
    levels: Floats | None
    allowance: Allowance
    total_allowance: Allowance
    unit: str | None
    intervals: tuple[Interval | None, float, int, Rng]
    """The arguments of `Method.request`."""


class Judgement(NamedTuple):
    """The verdicts and what they rest on. Planning needs no more of a study than this."""

    verdict: Verdict | None
    bias: tuple[Bias, ...]
    total: TotalError | None
    chosen: Chosen
    regression: Regression
    banded: Fit
    finer: Fit | None
    curve: BiasCurve
    linearity: Test
    is_related: bool


def judge(samples: Samples, plan: Plan) -> Judgement:
    chosen = choose_errors(plan.method, samples)
    request = chosen.method.request(*plan.intervals)
    regression = Regression.of(chosen.method, chosen.sample, request)
    dependence = find_dependence(regression.estimate, request, samples.difference)
    linearity, is_related = linearity_test(samples, dependence, request), are_related(samples, dependence)
    banded = regression.with_band()
    finer = regression.within_steps(samples, dependence) if request.interval == "auto" else None
    line = finer or banded
    leeway = Leeway.of(samples, line.slope) if chosen.source == "assumed" else Leeway()
    is_from_ranks = chosen.method.is_from_ranks and finer is None
    curve = BiasCurve(
        line,
        samples,
        dependence,
        plan.allowance,
        leeway,
        bool(linearity.significant),
        is_related,
        is_from_ranks,
    )
    levels = _quartiles(samples) if plan.levels is None else plan.levels
    bias, total = curve.at(levels), total_error(samples, plan.total_allowance, dependence, request.level)
    verdicts = [each.verdict for each in (*bias, total) if each and each.verdict]
    verdict = min(verdicts, key=_WORST_FIRST.index, default=None)
    return Judgement(verdict, bias, total, chosen, regression, banded, finer, curve, linearity, is_related)


def analyse(samples: Samples, plan: Plan) -> Agreement:
    notes = [*samples.notes, *check_units(samples, plan.unit is not None)]
    verdict, bias, total, chosen, regression, banded, finer, curve, linearity, is_related = judge(samples, plan)
    fit, line, request = regression.fit, finer or banded, regression.request
    dependence, leeway, level = curve.dependence, curve.leeway, request.level
    levels = np.array([each.at for each in bias])
    difference = differences.absolute_difference(samples, dependence, level)
    percent = differences.percent_difference(samples, dependence, level)
    outliers = find_outliers(samples, level)

    notes += [] if is_related else [UNRELATED]
    notes += [*chosen.notes, *fit.notes, *banded.notes]
    if finer is not None:
        notes.append(
            f"The results come in steps of {samples.step:.3g}, and the {fit.method} line sticks to a step. So the bias "
            "is that of a line through the means, with equal errors and with outliers pulled in."
        )
    if any(each.reason == ANOTHER_RATIO for each in bias):
        notes.append(
            "The replicates show errors that this line does not allow for. Use deming, which takes them from there."
            if samples.x.df and samples.y.df and not samples.paired
            else "A verdict depends on which method is the less precise, and single results cannot show that. "
            "Measure the samples in duplicate by both methods and use deming, or give it `x_sd` and `y_sd`."
        )
    if fit.n < _FEW_SAMPLES:
        screened = "" if fit.n >= FEWEST_SCREENED else f" Outliers are sought only from {FEWEST_SCREENED} samples up."
        notes.append(f"With only {fit.n} samples, the tests can miss large differences.{screened}")
    if outliers and len(outliers) >= most_sought(fit.n):
        notes.append(f"Outliers are sought in up to {most_sought(fit.n):,} of these samples, so there may be more.")
    if plan.levels is None:
        notes.append("No decision levels were given, so the bias is shown at the quartiles of x.")
    notes += [*curve.notes(levels), *differences.difference_notes(samples, difference, percent)]
    if dependence is not None:
        notes.append(differences.independent_note(samples, level))
        if linearity.significant and is_in_order_of_level(samples, dependence):
            notes.append("The samples are in order of level, so the curve may instead be a drift in time.")

    return Agreement(
        verdict=verdict,
        fit=fit,
        r=fit.r,
        concordance=limits.concordance(samples, dependence, level),
        error_ratio=ErrorRatio(chosen.ratio, chosen.source, (line.slope - leeway.less, line.slope + leeway.more)),
        tests=regression.identity_tests(samples.size),
        bias=bias,
        bias_method=line.method,
        bias_interval=line.interval,
        total_error=total,
        difference=difference,
        percent_difference=percent,
        ratio_limits=limits.ratio_limits(samples, dependence, level),
        regression_limits=limits.regression_limits(samples, level),
        percentile_limits=limits.percentile_limits(samples, level),
        linearity=Linearity(linearity.p_value, linearity.significant, *cusum(samples)),
        outliers=tuple(outliers.values()),
        replicates=Replicates(samples.x.repeatability(), samples.y.repeatability()) if samples.has_replicates else None,
        excluded=samples.excluded,
        omitted=samples.omitted,
        censored=censored_rows(samples.readings, plan.total_allowance, {each.row for each in samples.omitted}),
        n=fit.n,
        n_dropped=fit.n_dropped,
        n_omitted=fit.n_omitted,
        n_clusters=int(dependence.labels.max()) + 1 if dependence and not dependence.is_serial else None,
        effective_n=fit.effective_n,
        unit=plan.unit or fit.x_unit or stated_unit(samples.readings),
        x_range=samples.x_range,
        allowable=plan.allowance.absolute,
        allowable_percent=plan.allowance.percent,
        level=level,
        resamples=request.resamples,
        seed=request.seed,
        input=samples.readings.input,
        version=obliq.__version__,
        notes=tuple(dict.fromkeys(notes)),
        pairs=samples.pairs({each.row for each in outliers.values()}),
        plotted=_plotted(banded, curve, levels, tuple(outliers)),
    )


def _quartiles(samples: Samples) -> Floats:
    """The quartiles of x, to three digits of its range."""
    first, last = samples.x_range
    levels = np.quantile(samples.x.mean, [0.25, 0.5, 0.75], method="nearest")
    digits = 2 - math.floor(math.log10(last - first))
    rounded = levels.round(digits)
    inward = (rounded < first).astype(float) - (rounded > last)
    return np.unique((rounded + inward * 10.0**-digits).round(digits).clip(first, last))


def _plotted(fit: Fit, curve: BiasCurve, levels: Floats, flagged: tuple[int, ...]) -> Plotted:
    samples = curve.samples
    ends = np.concatenate([samples.x_range, levels])
    grid = np.unique(
        np.concatenate([np.linspace(*samples.x_range, _GRID), np.linspace(ends.min(), ends.max()), levels])
    )
    x, y = samples.x.mean, samples.y.mean
    return Plotted(
        x=x,
        y=y,
        mean=samples.mean,
        difference=samples.difference,
        percent_difference=differences.percent_differences(samples),
        residual=fit.residuals(x, y, along="y"),
        flagged=flagged,
        grid=grid,
        band=fit.band(grid),
        bias=curve.band(grid),
        allowable=curve.allowance.at(grid),
        omitted=samples.omitted_points(),
        series=None if not (sets := curve.dependence) or sets.places is None else (sets.places, sets.labels),
    )
