"""What a study found, in plain words."""

from typing import NamedTuple

import numpy as np

from obliq.show.agreement.phrases import (
    allowance,
    difference_error,
    estimate,
    method_names,
    p_text,
    plain,
    share_text,
    total_allowance,
)
from obliq.show.layout import printable, short_label
from obliq.show.numbers import format_level, format_number, format_range
from obliq.studies.agreement.bias import ANOTHER_RATIO, BENT, STRADDLES
from obliq.studies.agreement.findings import Bias, CoefficientTest, Outlier, Test, TotalError
from obliq.studies.agreement.linearity import FEWEST_TESTED
from obliq.studies.agreement.outliers import FEWEST_SCREENED
from obliq.studies.agreement.result import Agreement
from obliq.words import counted

_IDS_NAMED = 5
_NEARLY_ALL = 0.9
_FEWEST_TO_RULE_OUT_A_CURVE = 20
_OUT_OF_REACH = "It is so near the limit that no practical number of samples is likely to settle it."


class Conclusion(NamedTuple):
    topic: str
    text: str
    verdict: str | None = None


def title(study: Agreement) -> str:
    return "{1} against {0}".format(*method_names(study))


def overall_sentence(study: Agreement) -> str:
    """What the whole study comes to. It does not start with the verdict, which is shown beside it."""
    x_name, y_name = method_names(study)
    if study.verdict is None:
        return f"No limit was given, so there is no verdict on whether {y_name} agrees with {x_name}."
    deciding = [each for each in (*study.bias, study.total_error) if each and each.verdict == study.verdict]
    levels = [plain(each.at) for each in deciding if isinstance(each, Bias)]
    parts = [f"the bias at {_and(levels)}{_unit(study)}"] if levels else []
    parts += ["the total error"] * (len(deciding) > len(levels))
    what = " and ".join(parts) + (" are" if len(parts) > 1 else " is")
    clauses = [
        {
            "pass": f"{y_name} agrees with {x_name}: {what} within what is allowed",
            "fail": f"{y_name} does not agree with {x_name}: {what} beyond what is allowed",
            "inconclusive": f"It is not settled whether {y_name} agrees with {x_name}: {what} in doubt",
        }[study.verdict]
    ]
    if all(needed := [each.samples_needed or 0 for each in deciding]):
        clauses.append(f"about {max(needed):,} samples in all should settle it")
    if (whole := study.without_exclusions) and whole.verdict != study.verdict:
        clauses.append(f"with the excluded samples left in, the verdict is {whole.verdict}")
    if count := sum(each.agrees is False for each in study.censored):
        clauses.append(f"the methods disagree on {counted(count, 'result')} beyond the measuring range")
    return "; ".join(clauses) + "."


def conclusions(study: Agreement) -> list[Conclusion]:
    total = study.total_error
    found = [
        *(Conclusion(f"At {plain(each.at)}", _bias(study, each), each.verdict) for each in study.bias),
        Conclusion("Total error", _total_error(study, total), total.verdict) if total else None,
        Conclusion("Verdict", "None on the bias, because no allowable bias was given." * (not allowance(study))),
        Conclusion("Samples", _dependence(study)),
        Conclusion("Line", _line(study)),
        Conclusion("Differences", _differences(study)),
        Conclusion("Linearity", _linearity(study)),
        Conclusion("Outliers", _outliers(study)),
        Conclusion("Censored", _censored(study)),
        Conclusion("Excluded", _excluded(study)),
    ]
    return [each for each in found if each and each.text]


def _bias(study: Agreement, bias: Bias) -> str:
    value, interval = estimate(bias.value, (bias.low, bias.high))
    percent = f", or {bias.percent:z.1f}%" if bias.at else ""
    found = f"{value}{_unit(study)} ({interval}){percent}"
    if near := bias.nearby:
        which = "the nearest sample shows" if near.n == 1 else f"the {near.n:,} nearest samples show"
        value, interval = estimate(near.value, (near.low, near.high))
        text = f"A straight line may not hold here. It would put the bias at {found}, and {which} {value} ({interval})."
    elif bias.extrapolated:
        text = f"Carried beyond the samples, the line would put the bias at {found}."
    elif bias.reason == ANOTHER_RATIO:
        text = f"With the errors that the line assumes, the bias would be {found}."
    else:
        text = f"The bias is {found}."
    if bias.reason is None:
        return text
    form = " {Reason} of {limit}." if bias.reason.endswith("limit") else " The limit is {limit}, but {reason}."
    text += form.format(limit=f"±{bias.allowable:.5g}", reason=bias.reason, Reason=bias.reason.capitalize())
    if bias.reason == ANOTHER_RATIO:
        more = f", or about {bias.samples_needed:,} samples in all" if bias.samples_needed else ""
        return f"{text} To settle it, measure duplicates by both methods for a Deming line{more}."
    if bias.if_curved:
        text += f" The interval would then be {format_range(bias.if_curved, bias.high - bias.low)}."
    if near and bias.verdict == "inconclusive":
        return f"{text} Measure more samples near this level."
    return (
        f"{text} {_needed(bias.samples_needed)}" if bias.reason in (STRADDLES, BENT) and not bias.extrapolated else text
    )


def _total_error(study: Agreement, total: TotalError) -> str:
    share, interval = share_text(total)
    text = (
        f"{total.n_within:,} of {total.n:,} results, or {share}% ({interval}), differ from x by no more than "
        f"{total_allowance(study)}. A pass needs the whole interval at {total.required:.0%} or more."
    )
    return f"{text} {_needed(total.samples_needed)}" if total.verdict == "inconclusive" else text


def _needed(count: int | None) -> str:
    return f"About {count:,} samples in all should settle it." if count else _OUT_OF_REACH


def _dependence(study: Agreement) -> str:
    if study.n_clusters:
        return f"The samples come in {study.n_clusters:,} clusters. The intervals and tests allow for that."
    if not study.effective_n:
        return ""
    worth = f"move together, so the {study.n:,} are worth about {study.effective_n:,.0f} independent ones"
    text = f"Neighbouring samples {'may move together' if study.effective_n > _NEARLY_ALL * study.n else worth}."
    if len(means := study.plotted.stretch_means()) > 1 and not study.linearity.significant:
        reach = format_range((means.min(), means.max()), np.ptp(means))
        text += f" Stretches of them lie from {reach} off the line: look for a drift."
    return f"{text} The intervals and tests allow for that."


def _line(study: Agreement) -> str:
    fit, tests, (least, most) = study.fit, study.tests, study.error_ratio.slopes
    low, high = tests.slope.ci
    is_open = bool(tests.slope.significant) and low + least - fit.slope <= 1 <= high + most - fit.slope
    is_stuck, is_curved = study.bias_method != fit.method, any(each.nearby for each in study.bias)
    is_sure = not (is_open or is_stuck or is_curved)
    sentences = [
        _tested("slope", fit.slope, tests.slope, 1, "proportional" * is_sure),
        _tested("intercept", fit.intercept, tests.intercept, 0, "constant" * is_sure),
    ]
    if tests.joint is not None and tests.joint.significant is not None:
        differs = "differs" if tests.joint.significant else "does not differ significantly"
        sentences.append(f"Taken as a whole, the line {differs} from y = x ({_p(tests.joint)}).")
    if is_stuck:
        sentences.append("This line sticks to a step of the rounded results, so go by the bias at each level.")
    elif is_open:
        slopes = format_range((least, most), high - low)
        sentences.append(f"That may be no bias: other ratios of the two methods' errors give slopes from {slopes}.")
    return " ".join(sentences)


def _tested(name: str, value: float, test: CoefficientTest, null: int, kind: str) -> str:
    """Without a kind of bias, no conclusion is drawn."""
    shown, interval = estimate(value, test.ci)
    if test.significant is None:
        return f"The {name} is {shown}, with no finite interval to test it by."
    if test.significant:
        return f"The {name}, {shown} ({interval}), differs from {null}{f': there is a {kind} bias' * bool(kind)}."
    return f"The {name}, {shown} ({interval}), could be {null}{f': no {kind} bias is shown' * bool(kind)}."


def _differences(study: Agreement) -> str:
    found, error, (x_name, y_name) = study.difference, difference_error(study.difference), method_names(study)
    side = "lower" if found.mean < 0 else "higher"
    text = (
        f"On average {y_name} reads {format_number(abs(found.mean), error)}{_unit(study)} {side} than {x_name}. "
        f"About {format_level(study.level)} of the differences between single results should lie from "
        f"{format_range(found.limits, error)}"
    )
    if (percent := study.percent_difference) is not None:
        text += ", or from {:z.1f}% to {:z.1f}%".format(*percent.limits)
    if not (found.trend.significant or found.spread_trend.significant):
        return f"{text}."
    return f"{text}. They change with the level: see the {'limits by level' if study.regression_limits else 'notes'}."


def _linearity(study: Agreement) -> str:
    test = study.linearity
    if test.significant:
        return f"The points depart from a straight line ({_p(test)}), so the line and its bias may mislead."
    if levels := [plain(each.at) for each in study.bias if each.nearby]:
        return f"The samples near {_and(levels)} may lie off the line, though no curve is shown over the whole range."
    if test.significant is None:
        if study.n < FEWEST_TESTED:
            return "Not tested: there are too few samples to tell."
        return f"Not tested: too few {'clusters' if study.n_clusters else 'points'} lie off the line to tell."
    if (count := round(study.n_clusters or study.effective_n or study.n)) < _FEWEST_TO_RULE_OUT_A_CURVE:
        units = "clusters" if study.n_clusters else "independent samples" if study.effective_n else "samples"
        return f"No curve was found ({_p(test)}), but {count} {units} are too few to tell, unless it is a strong one."
    return f"There is no sign of a curve ({_p(test)})."


def _outliers(study: Agreement) -> str:
    count = len(study.outliers)
    if not count:
        return "None was flagged." if study.n >= FEWEST_SCREENED else "Not sought: there are too few samples."
    names = ", ".join(map(_outlier_name, study.outliers[:_IDS_NAMED])) + " and others" * (count > _IDS_NAMED)
    text = f"1 sample stands out: {names}. It is" if count == 1 else f"{count:,} samples stand out: {names}. They are"
    has_replicates = any(each.replicates_of for each in study.outliers)
    widens = " Replicates that disagree widen the limits of agreement: measure them again, or exclude the sample."
    return f"{text} kept in every figure and number.{widens * has_replicates}"


def _outlier_name(outlier: Outlier) -> str:
    if not outlier.replicates:
        return short_label(outlier.sample)
    least, most = min(outlier.replicates), max(outlier.replicates)
    what = "differences" if outlier.replicates_of == "y - x" else "replicates"
    return f"{short_label(outlier.sample)} ({what} from {least:z.7g} to {most:z.7g})"


def _censored(study: Agreement) -> str:
    if not (answers := [each.agrees for each in study.censored]):
        return ""
    words = {True: "agree on", False: "disagree on", None: "cannot be compared on"}
    found = [f"{word} {answers.count(answer):,}" for answer, word in words.items() if answer in answers]
    rows = (
        "1 row has a result that is only a limit, and is"
        if len(answers) == 1
        else f"{len(answers):,} rows have a result that is only a limit, and are"
    )
    return f"{rows} listed apart. The methods {_and(found)}."


def _excluded(study: Agreement) -> str:
    lacking = study.n_dropped - len(study.censored)
    what = "a result" + ", or a cluster" * bool(study.n_clusters) + ", or a time" * bool(study.input.time_column)
    sentences = [f"{counted(lacking, 'row')} lack{'s' * (lacking == 1)} {what}."] if lacking else []
    if study.n_omitted:
        sentences.append(
            f"{counted(study.n_omitted, 'row')} {'is' if study.n_omitted == 1 else 'are'} omitted, as asked."
        )
    if not sentences:
        return ""
    sentences.append(f"{study.n:,} samples were used.")
    if (whole := study.without_exclusions) and whole.verdict:
        also = "also " * (whole.verdict == study.verdict)
        sentences.append(f"With the excluded samples left in, the verdict is {also}{whole.verdict}.")
    return " ".join(sentences)


def _unit(study: Agreement) -> str:
    return f" {printable(study.unit)}" if study.unit else ""


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _p(test: Test) -> str:
    text = p_text(test)
    return f"p {text}" if text.startswith("<") else f"p = {text}"
